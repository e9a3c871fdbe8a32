"""Pooled connections for the turns, and the responses that come over them.

We use the pool and the C parser of geventhttpclient but not its client, which repeats requests by itself and
hides the moment of sending. WebSockets connect through the same pools, with the same proxy and certificates.
"""

import base64
import functools
import json
import math
import re
import socket
import weakref
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

import gevent
import msgspec
from geventhttpclient import HTTPParseError, ProxyError

from mcs_locust.patches.geventhttpclient_connections import StreamingParser, TlsPool
from mcs_locust.transport.clock import now
from mcs_locust.transport.tls_and_proxy import proxy_for, tls_context
from mcs_locust.turns.failure import Code
from mcs_locust.turns.raw_fields import mapping_of

PIECE = 16_384
MAX_BYTES = 16 * 2**20
"""The limit for one body, WebSocket message or streamed event. Direct Line's own is 256K characters."""

_MAX_HEADER_BYTES = 256 * 2**10
_MAX_IDLE = 30.0
"""Load balancers drop idle connections silently, and a message that is lost on one cannot be sent again."""
_SESSION_RETRY = 10.0
"""If a server does not resume TLS sessions, we offer it a new one only after this many seconds."""
_POOL_SIZE = 1_000_000
_ORIGIN = re.compile(r"(?:http|ws)(s?)://([^\0- \x7f?#@]+)", re.IGNORECASE | re.ASCII)


class Unreadable(Exception):
    """The peer broke the protocol. The only argument is a `Code`."""


NETWORK_ERRORS = (OSError, HTTPParseError, ProxyError, Unreadable)


class SocketReader:
    """Reads a socket and notes the time of each read. It raises `Unreadable` once `bytes_left` is used up."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self.received_at = 0.0
        self.bytes_left = _MAX_HEADER_BYTES

    def read(self) -> bytes:
        data = self.sock.recv(PIECE)
        self.received_at = now()
        self.bytes_left -= len(data)
        if self.bytes_left < 0:
            raise Unreadable(Code.TOO_LARGE)
        if len(data) == PIECE:
            gevent.sleep(0)  # A peer that writes faster than we read would starve every other greenlet.
        return data


class Response(StreamingParser):
    def __init__(self, origin: "Origin", sock: socket.socket, *, is_reused: bool = False) -> None:
        super().__init__()
        self.may_be_stale = is_reused
        """True until a byte comes over a connection that had been idle, which its server may have closed."""
        self.reader = SocketReader(sock)
        self._origin: Origin | None = origin

    def read_headers(self) -> None:
        while not self.headers_complete or self.status_code < 200:
            self._receive()
        self.reader.bytes_left = MAX_BYTES

    def chunks(self) -> Iterator[bytes]:
        """The body as it arrives. `reader.received_at` is when the latest piece arrived."""
        while True:
            pieces, self.pieces = self.pieces, []
            yield from pieces
            if self.message_complete:
                return
            self._receive()

    def json(self) -> dict[str, Any]:
        """Read the whole body, and close the response."""
        try:
            return decode(b"".join(self.chunks()))
        finally:
            self.close()

    def error_body(self) -> bytes:
        """Empty if the body is long or broken, so that the failure is still named after its status."""
        self.reader.bytes_left = _MAX_HEADER_BYTES
        try:
            return b"".join(self.chunks())
        except NETWORK_ERRORS:
            return b""

    def header(self, name: str) -> str:
        return self.header_values.get(name, "")

    def close(self) -> None:
        if self._origin:
            self._origin.give_back(self.reader.sock, reusable=not self.should_close())
            self._origin = None

    def _receive(self) -> None:
        data = self.reader.read()
        self.may_be_stale &= not data
        self.feed(data)
        if not data and not self.message_complete:
            raise ConnectionResetError


def decode(data: bytes | bytearray | str) -> dict[str, Any]:
    try:
        try:
            return mapping_of(msgspec.json.decode(data))
        except ValueError:
            # The slower library also takes half a surrogate pair, which a text that was cut off can end in.
            return mapping_of(json.loads(data))
    except (ValueError, RecursionError):
        raise Unreadable(Code.NOT_JSON) from None


def _encode(body: object) -> bytes:
    try:
        return msgspec.json.encode(body)
    except (TypeError, UnicodeEncodeError):
        # The slower library also takes a subclass of `str` or `float`, and half a surrogate pair.
        return json.dumps(body).encode()


def split_url(url: str) -> tuple[str, str]:
    """The origin, with ws:// turned into http://, and the path with its query."""
    scheme, _, rest = url.partition("://")
    host, _, path = rest.partition("/")
    if " " in path or not (path.isascii() and path.isprintable()):
        raise Unreadable(Code.NOT_AN_ADDRESS)
    return _origin_of(scheme, host), "/" + path


@functools.lru_cache(64)
def _origin_of(scheme: str, host: str) -> str:
    if not (found := _ORIGIN.fullmatch(f"{scheme}://{host}")) or not _is_host(host):
        raise Unreadable(Code.NOT_AN_ADDRESS)
    return f"http{found[1].lower()}://{host}"


def _is_host(host_and_port: str) -> bool:
    try:
        parts = urlsplit(f"//{host_and_port}")
        return bool((parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        return False


class Origin:
    """The connections to one host. All users of the process share the idle ones."""

    def __init__(self, url: str) -> None:
        self.url = url
        parts, proxy = urlsplit(url), urlsplit(proxy_for(url) or "")
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
        name = f"[{host}]" if ":" in host else host.encode("idna").decode()
        self._head = f"Host: {name}{f':{port}' if parts.port else ''}\r\nUser-Agent: mcs-locust\r\n"
        self._head += "Accept-Encoding: identity\r\n"  # Without this, a server may compress as it likes.
        peer = (proxy.hostname, proxy.port or 80) if proxy.hostname else (host, port)
        user, password = unquote(proxy.username or ""), unquote(proxy.password or "")
        options: dict[str, Any] = {"size": _POOL_SIZE, "connection_timeout": None, "network_timeout": None}
        options |= {"proxy_user": user, "proxy_password": password} if user else {}
        self._pool = TlsPool(*peer, name, port, use_proxy=bool(proxy.hostname), **options)
        self._pool.tls = tls_context() if parts.scheme == "https" else None
        self._proxied_url = url if proxy.hostname and not self._pool.tls else ""
        """A plain HTTP request goes to the proxy with no tunnel, so it must name the whole URL."""
        if self._proxied_url and user:
            login = base64.b64encode(f"{user}:{password}".encode()).decode()
            self._head += f"Proxy-Authorization: Basic {login}\r\n"
        self._idle_since: weakref.WeakKeyDictionary[socket.socket, float] = weakref.WeakKeyDictionary()
        self._session_taken_at = -math.inf

    def take(self, *, fresh: bool = False) -> Response:
        """A connection, as the response that will come over it. A `fresh` one has not been used before."""
        while True:
            sock: socket.socket = self._pool.get_fresh_socket() if fresh else self._pool.get_socket()
            idle_since = self._idle_since.pop(sock, None)
            if idle_since is None or now() - idle_since < _MAX_IDLE:
                return Response(self, sock, is_reused=idle_since is not None)
            self._pool.release_socket(sock)

    def connect_websocket(self) -> Any:
        """A new connection outside the pool, as a browser would open. The caller closes it."""
        return self._pool.connect(tunnel=True)

    def give_back(self, sock: Any, *, reusable: bool) -> None:
        # A proxy for plain HTTP may hang up after each response without saying so, as tinyproxy does.
        if not reusable or self._proxied_url:
            self._pool.release_socket(sock)
            return
        # Resuming a TLS session, as a browser does, saves parsing the certificates for each conversation.
        # The server sends its ticket after the handshake, so we take it from a connection that has been used.
        if self._pool.tls and not self._pool.session and now() - self._session_taken_at > _SESSION_RETRY:
            self._pool.session, self._session_taken_at = sock.session, now()
        self._idle_since[sock] = now()
        self._pool.return_socket(sock)

    def request(self, method: str, target: str, token: str, body: object, accept: str) -> bytes:
        if not (token.isascii() and token.isprintable()):
            raise Unreadable(Code.UNUSABLE_TOKEN)
        head = f"{method} {self._proxied_url}{target} HTTP/1.1\r\n{self._head}Accept: {accept}\r\n"
        if token:
            head += f"Authorization: Bearer {token}\r\n"
        content = b"" if body is None else _encode(body)
        if method == "POST":
            head += f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n"
        return f"{head}\r\n".encode() + content

    def close(self) -> None:
        self._pool.close()
