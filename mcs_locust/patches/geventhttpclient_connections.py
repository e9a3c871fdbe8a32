"""geventhttpclient's connection pool and response parser, which it documents only as parts of its client."""

import math
import socket
import ssl
import time
from typing import Any, cast

from geventhttpclient.connectionpool import ConnectionPool
from geventhttpclient.response import HTTPResponse

_DNS_LIFETIME = 30.0
_FIRST_PATIENCE = 0.5
"""The seconds after which a host's next address is tried. They double when every address was silent."""


class TlsPool(ConnectionPool):
    """Replaces `SSLConnectionPool`, which cannot resume a TLS session or open a socket outside the pool."""

    tls: ssl.SSLContext | None = None
    session: ssl.SSLSession | None = None
    """Offered to each new connection, and dropped if the server does not resume it."""
    _addresses: tuple[float, Any] = (-math.inf, None)
    _working_address: Any = None

    def connect(self, *, tunnel: bool) -> Any:
        """A new socket outside the pool. With `tunnel`, it goes through the proxy by CONNECT."""
        sock = self._reach_host()
        try:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if tunnel and self._use_proxy:
                self._setup_proxy(sock)
            if self.tls:
                name = self._request_host.strip("[]")
                sock = self.tls.wrap_socket(
                    sock, server_hostname=name, do_handshake_on_connect=False, session=self.session
                )
                sock.do_handshake()
                if not sock.session_reused:
                    self.session = None
        except BaseException:
            sock.close()  # The library leaves a socket whose handshake timed out to the garbage collector.
            raise
        return sock

    def get_fresh_socket(self) -> Any:
        """A new socket of the pool. `get_socket` prefers an idle one."""
        sock = self._create_socket()
        self._semaphore.acquire()
        return sock

    def _reach_host(self) -> Any:
        """The library gives each address the same time, so a silent first one delays every connection."""
        addresses = sorted(self._resolve(), key=lambda each: each[-1] != self._working_address)
        patience, first_error = _FIRST_PATIENCE, None
        while addresses:
            for address in list(addresses):
                try:
                    return self._reach(address, patience if len(addresses) > 1 else None)
                except OSError as error:
                    # Only our own limit has no error number. A silent address gets another try.
                    if error.errno is not None or not isinstance(error, TimeoutError):
                        addresses.remove(address)
                        first_error = first_error or error
            patience *= 2
        raise first_error or socket.gaierror

    def _reach(self, address: Any, seconds: float | None) -> Any:
        sock = self._create_tcp_socket(*address[:3])
        try:
            sock.settimeout(seconds)
            sock.connect(address[-1])
            sock.settimeout(None)
        except BaseException:
            sock.close()
            raise
        self._working_address = address[-1]
        return sock

    def _create_socket(self) -> Any:
        return self.connect(tunnel=bool(self.tls))

    def _resolve(self) -> Any:
        # The library resolves the host for each connection, so a ramp-up would queue for gevent's threads.
        if time.monotonic() - self._addresses[0] > _DNS_LIFETIME:
            try:
                self._addresses = time.monotonic(), super()._resolve()
            except OSError:
                if not self._addresses[1]:
                    raise
        return self._addresses[1]


def send_and_await_answer(sock: Any, request: bytes) -> None:
    """gevent would read before it waits. That read nearly always fails, which is slow over TLS."""
    if (sent := sock.send(request)) < len(request):
        sock.sendall(request[sent:])
    sock._wait(sock._read_event)


class StreamingParser(HTTPResponse):
    """The library's readers wait for a set number of bytes. We need each piece of a body as it arrives."""

    def __init__(self) -> None:
        super().__init__(headers_type=dict)  # type: ignore[arg-type]
        self.header_values = cast(dict[str, str], self.info())
        """By their names in lower case. Of a repeated header, the last one is kept."""
        self.pieces: list[bytes] = []
        self._name = ""
        self._value: str | None = None

    # A name or a value comes in two parts if a read ends inside it. The library joins them more slowly.

    def _on_header_field(self, string: str) -> None:
        self._name = self._name + string if self._value is None else string
        self._value = None

    def _on_header_value(self, string: str) -> None:
        self._value = self.header_values[self._name.lower()] = (self._value or "") + string

    def _on_body(self, buf: bytearray) -> None:
        self.pieces.append(bytes(buf))
