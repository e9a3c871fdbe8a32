"""Lets websocket-client read from bytes that we have received, so that reading a frame never waits.

The commonest frames take a short cut past the library.
"""

import contextlib
import os
import socket
from collections.abc import Callable

from websocket import ABNF, WebSocket
from websocket._handshake import CookieJar

_NO_LOCK = contextlib.nullcontext()
_WHOLE = {0x80 | opcode: opcode for opcode in (ABNF.OPCODE_TEXT, ABNF.OPCODE_PONG)}
"""By a frame's first byte, whose high bit says that no fragment follows (RFC 6455, section 5.2)."""
_LENGTH_FOLLOWS = 126


class IncompleteFrame(Exception):
    """The library keeps what it has read of the frame, and goes on from there at the next call."""


def open_websocket(
    url: str, sock: socket.socket, read: Callable[[], bytes], received: bytearray
) -> WebSocket:
    """Shake hands, with `read` for the answer and without following a redirect.

    From then on, the connection takes its frames from `received`, which the caller fills. The caller also
    joins the fragments of a message.
    """
    connection = WebSocket(fire_cont_frame=True, skip_utf8_validation=True, enable_multithread=False)
    own = _LibrarySocket(sock, read, received)
    # The library's own `recv` would make a reference cycle, and its lock costs time for every frame.
    vars(connection.frame_buffer).update(recv=None, recv_strict=own.take, lock=_NO_LOCK)
    try:
        connection.connect(url, socket=own, redirect_limit=0, suppress_origin=True)
    finally:
        # The process has one cookie jar, so a load balancer's cookie would pin all users to one server.
        CookieJar.jar.clear()
    connection.handshake_response = None  # Its headers would stay in memory as long as the connection.
    return connection


def whole_frame(connection: WebSocket, piece: bytes) -> tuple[int, bytes] | None:
    """The opcode and payload, if `piece` is exactly one short message or pong that begins afresh.

    Nearly every piece is. The library reads all others, but it would take much longer for these.
    """
    if len(piece) < 2 or connection.frame_buffer.header or connection.cont_frame.recving_frames:
        return None
    start, size = (4, int.from_bytes(piece[2:4])) if piece[1] == _LENGTH_FOLLOWS else (2, piece[1])
    if piece[1] <= _LENGTH_FOLLOWS and len(piece) == start + size and (opcode := _WHOLE.get(piece[0])):
        return opcode, piece[start:]
    return None


def ping_frame(payload: bytes) -> bytes:
    """A masked ping with a payload of four bytes. Each turn sends one, and the library builds it slowly."""
    mask = os.urandom(4)
    return b"\x89\x84" + mask + (int.from_bytes(mask) ^ int.from_bytes(payload)).to_bytes(4)


class _LibrarySocket:
    __slots__ = ("_read", "_received", "_sock")

    def __init__(self, sock: socket.socket, read: Callable[[], bytes], received: bytearray) -> None:
        self._sock, self._read, self._received = sock, read, received

    def take(self, size: int) -> bytes:
        received = self._received
        if len(received) < size:
            raise IncompleteFrame
        data = bytes(received[:size])
        del received[:size]
        return data

    def recv(self, size: int) -> bytes:
        """Only the handshake calls this."""
        if not self._received:
            self._received += self._read()
        if not self._received:
            raise ConnectionResetError
        # The library asks for a header byte by byte, but takes any piece that stops short of the line's end.
        if size == 1:
            size = len(self._received.partition(b"\n")[0]) or 1
        return self.take(min(size, len(self._received)))

    def send(self, data: bytes) -> int:
        # We send a few bytes at a time. If they do not fit, the peer has stopped reading.
        if not (sent := self._sock.send(data)):
            raise BrokenPipeError
        return sent

    def gettimeout(self) -> int:
        return 0  # The library then adds no waiting of its own. We set the time limits ourselves.

    def close(self) -> None:
        self._sock.close()
