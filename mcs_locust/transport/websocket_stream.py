"""One WebSocket connection. Its bytes are stamped as they arrive, even if they are read a moment later."""

import contextlib
import socket
import ssl
from collections.abc import Callable

import gevent
from gevent.event import Event
from websocket import ABNF, WebSocketException

from mcs_locust.patches.websocket_client_reading import (
    IncompleteFrame,
    open_websocket,
    ping_frame,
    whole_frame,
)
from mcs_locust.transport.calls import Net
from mcs_locust.transport.clock import now
from mcs_locust.transport.connections import MAX_BYTES, NETWORK_ERRORS, PIECE, SocketReader, Unreadable
from mcs_locust.turns.failure import Code

STREAM_ERRORS = (*NETWORK_ERRORS, WebSocketException)

OnMessage = Callable[[bytes | bytearray, float, float], None]
"""Gets a message, its time of arrival, and by how much a stall of ours may have delayed that stamp."""
OnEnd = Callable[[Exception], None]
"""Gets the reason why the stream has closed, which may be an exception from `OnMessage`."""

_MOST_UNREAD = 8
"""Once this many pieces wait, they are read at once, so that a fast peer cannot fill our memory."""


class WebSocketStream:
    def __init__(self, url: str, sock: socket.socket, net: Net) -> None:
        """Shakes hands over `sock`."""
        reader, self._received, self._message = SocketReader(sock), bytearray(), bytearray()
        self._connection = open_websocket(url, sock, reader.read, self._received)
        self.heard_at = reader.received_at
        self.is_open = True
        self.pong = Event()
        """Set when the latest ping has come back, or the stream has closed."""
        self._sock, self._net = sock, net
        self._recv = getattr(sock, "read", sock.recv)  # For TLS, `recv` only calls `read`.
        self._pings, self._ping_text, self._reads_in_batches, self._bytes_left = 0, b"", False, MAX_BYTES
        self._unread: list[tuple[bytes, float, float]] = []
        loop = gevent.get_hub().loop
        self._readable = loop.io(sock.fileno(), 1, priority=loop.MAXPRI)
        sock.settimeout(0)

    def listen(self, on_message: OnMessage, on_end: OnEnd) -> None:
        """Both are called in the event loop, so they must never wait."""
        self._on_message, self._on_end = on_message, on_end
        self._readable.start(self._receive)
        if self._received:  # The first frames came with the handshake.
            gevent.get_hub().loop.run_callback(self._stamp, b"")

    def ping(self) -> None:
        self._pings += 1
        self._ping_text = b"%04d" % (self._pings % 10_000)
        self.pong.clear()
        with contextlib.suppress(OSError):
            self._sock.send(ping_frame(self._ping_text))

    def read_in_batches_until(self, event: Event) -> None:
        """Wait for `event`. On return, everything that has arrived has been read."""
        self._reads_in_batches = True
        try:
            event.wait()
        finally:
            self._reads_in_batches = False
            self._read_arrived()

    def close(self) -> None:
        if not self.is_open:
            return
        self.is_open, self._unread = False, []
        # They refer back to us, and the cycle would wait for the garbage collector.
        vars(self).update(_on_message=None, _on_end=None)
        # We do not wait for the server's half of the closing handshake, because some servers never send it.
        with contextlib.suppress(*STREAM_ERRORS):
            self._connection.send_close()
        self._readable.stop()
        self._readable.close()
        self._sock.close()
        self.pong.set()

    def _receive(self) -> None:
        try:
            if piece := self._recv(PIECE):
                self._stamp(piece)
                return
            error: OSError = ConnectionResetError()
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError, BlockingIOError):
            return
        except OSError as raised:
            error = raised.with_traceback(None)  # Its traceback would make a reference cycle.
        self._read_arrived()
        self._end(error)

    def _stamp(self, piece: bytes) -> None:
        self.heard_at = at = now()
        self._unread.append((piece, at, self._net.watch.max_delay(at)))
        if not self._reads_in_batches or len(self._unread) >= _MOST_UNREAD:
            self._read_arrived()
        elif len(self._unread) == 1:
            self._net.batches.add(self._read_arrived)

    def _read_arrived(self) -> None:
        pieces, self._unread = self._unread, []
        try:
            for piece, at, max_delay in pieces:
                if self.is_open:
                    self._read(piece, at, max_delay)
        except Exception as error:
            self._end(error)

    def _read(self, piece: bytes, at: float, max_delay: float) -> None:
        if not self._received and (whole := whole_frame(self._connection, piece)):
            if whole[0] == ABNF.OPCODE_PONG:
                self._on_pong(whole[1])
            else:
                self._on_message(whole[1], at, max_delay)
            return
        self._bytes_left -= len(piece)
        if self._bytes_left < 0:
            raise Unreadable(Code.TOO_LARGE)
        self._received += piece
        while self._received:
            try:
                opcode, frame = self._connection.recv_data_frame(control_frame=True)
            except IncompleteFrame:
                return
            if opcode == ABNF.OPCODE_CLOSE:
                raise Unreadable(Code.STREAM_CLOSED)
            if opcode == ABNF.OPCODE_PONG:
                self._on_pong(frame.data)
            elif opcode != ABNF.OPCODE_PING:
                self._message += frame.data  # The library would take quadratic time to join the fragments.
                if frame.fin:
                    message, self._message = self._message, bytearray()
                    self._on_message(message, at, max_delay)
            if not self._message:
                self._bytes_left = MAX_BYTES

    def _on_pong(self, payload: bytes) -> None:
        self._net.server_sends_pongs |= payload.isdigit()  # A server may send pongs unasked.
        if payload == self._ping_text:
            self.pong.set()

    def _end(self, error: Exception) -> None:
        if self.is_open:
            on_end = self._on_end
            self.close()
            on_end(error)
