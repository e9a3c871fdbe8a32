"""What we rely on in websocket-client. The sockets are in memory."""

import contextlib
import gc
import io
import weakref

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from websocket import ABNF, WebSocket, WebSocketBadStatusException, WebSocketException

from mcs_locust.patches.websocket_client_reading import (
    IncompleteFrame,
    open_websocket,
    ping_frame,
    whole_frame,
)
from tests.channels.wire import CONTINUATION, frame, http, upgrade_response

URL = "ws://127.0.0.1/stream"
COOKIE = "Set-Cookie: affinity=1; Domain=127.0.0.1\r\n"


class Socket:
    def __init__(self, answer=upgrade_response, frames=b""):
        self._answer, self._frames = answer, frames
        self.request, self.closed, self.is_full = "", False, False
        self.received = bytearray()

    def open(self):
        return open_websocket(URL, self, lambda: self.recv(1000), self.received)

    def gettimeout(self):
        return 0

    def send(self, data):
        if self.is_full:
            raise BlockingIOError(11, "full")
        self.request = data.decode()
        self._incoming = io.BytesIO(self._answer(self.request) + self._frames)
        return len(data)

    def recv(self, size):
        return self._incoming.read(size)

    def close(self):
        self.closed = True


def test_a_cookie_that_the_library_would_share_goes_to_no_other_user():
    def sets_cookie():
        return Socket(lambda request: upgrade_response(request, COOKIE))

    WebSocket().connect(URL, socket=sets_cookie())
    (after_the_library := sets_cookie()).open()
    (after_the_patch := Socket()).open()
    assert "affinity" in after_the_library.request
    assert "affinity" not in after_the_patch.request


def test_a_connection_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        plain, patched = weakref.ref(WebSocket()), weakref.ref(Socket().open())
        assert (plain() is None, patched() is None) == (False, True)
    finally:
        gc.enable()


def test_fragments_come_one_by_one_and_are_not_checked_for_utf8():
    frames = frame(b"\xc3", last=False) + frame(b"\xff", CONTINUATION)
    connection = Socket(frames=frames).open()
    received = [connection.recv_data_frame(control_frame=True) for _ in range(2)]
    assert [(opcode, each.data, each.fin) for opcode, each in received] == [
        (ABNF.OPCODE_TEXT, b"\xc3", 0),
        (ABNF.OPCODE_CONT, b"\xff", 1),
    ]


def test_a_frame_that_comes_byte_by_byte_is_read_once_it_is_whole():
    connection = (sock := Socket()).open()
    *first, last = frame(b"x" * 200)
    for byte in first:
        sock.received.append(byte)
        with pytest.raises(IncompleteFrame):
            connection.recv_data_frame()
    sock.received += bytes([last]) + frame(b"next")
    assert [connection.recv_data_frame()[1].data for _ in range(2)] == [b"x" * 200, b"next"]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    st.sampled_from([0x81, 0x8A, 0x01, 0x82, 0x88, 0x89, 0xC1]),
    st.sampled_from([b"\x00", b"\x02", b"\x7d", b"\x7e", b"\x7e\x00\x7e", b"\x7e\x00\x02", b"\x7f", b"\x82"]),
    st.sampled_from([0, 1, 2, 3, 125, 126, 127, 130]),
)
@example(0x81, b"\x7f", 127)
@example(0x81, b"\x82", 130)
def test_the_short_cut_for_a_whole_frame_agrees_with_the_library(first, length, size):
    connection, piece = (sock := Socket()).open(), bytes([first]) + length + b"x" * size
    if whole := whole_frame(connection, piece):
        sock.received += piece
        opcode, read = connection.recv_data_frame(control_frame=True)
        assert (opcode, read.data, read.fin, sock.received) == (*whole, 1, b"")


@pytest.mark.parametrize("before", [frame(b"longer")[:2], frame(b"", last=False)])
def test_the_short_cut_is_taken_only_between_messages(before):
    connection, text = (sock := Socket()).open(), b"x" * 1000
    assert whole_frame(connection, b"\x81\x7e\x03\xe8" + text) == (ABNF.OPCODE_TEXT, text)
    sock.received += before
    with contextlib.suppress(IncompleteFrame):
        connection.recv_data_frame()
    assert whole_frame(connection, frame(b"text")) is None


def test_our_ping_is_the_one_that_the_library_would_send_and_has_a_fresh_mask():
    ours, theirs = ping_frame(b"0042"), ABNF.create_frame(b"0042", ABNF.OPCODE_PING)
    theirs.get_mask_key = lambda _: ours[2:6]
    assert ours == theirs.format()
    assert len({ping_frame(b"0042") for _ in range(5)}) > 1


def test_a_header_that_is_longer_than_one_read_is_whole():
    sock = Socket(lambda _: http(b"", 429, f"Long: {'x' * 2500}\r\nShort: y\r\n"))
    with pytest.raises(WebSocketBadStatusException) as raised:
        sock.open()
    assert raised.value.resp_headers == {"long": "x" * 2500, "short": "y", "content-length": "0"}


def test_a_full_socket_raises_and_the_library_does_not_wait():
    connection = (sock := Socket()).open()
    sock.is_full = True
    with pytest.raises(BlockingIOError):
        connection.ping()


def test_a_redirect_is_a_failed_handshake():
    """websocket-client 1.9.0 and older take it for an open connection, on which no reply ever comes."""
    sock = Socket(lambda _: http(b"", 302, "Location: /elsewhere\r\n"))
    with pytest.raises(WebSocketException):
        sock.open()
    assert sock.closed


def test_a_refusal_has_its_status_headers_and_whole_body():
    sock = Socket(lambda _: http(b"x" * 20_000, 429, "Retry-After: 7\r\n"))
    with pytest.raises(WebSocketBadStatusException) as raised:
        sock.open()
    error = raised.value
    assert (error.status_code, error.resp_headers["retry-after"], len(error.resp_body)) == (429, "7", 20_000)
    assert sock.closed
