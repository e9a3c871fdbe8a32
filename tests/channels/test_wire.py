"""Odd and hostile bytes: each gives one outcome, soon, and never an exception or a made-up time."""

import contextlib
import json
import socket
import subprocess
import sys
from datetime import UTC, datetime
from types import SimpleNamespace

import gevent
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from mcs_locust.auth.identity import Credentials
from mcs_locust.channels.directline import history_reader
from mcs_locust.channels.directline.polling import PollingChannel
from mcs_locust.channels.directline.websocket import WebSocketChannel
from mcs_locust.transport import batches
from mcs_locust.transport.clock import now
from mcs_locust.transport.connections import decode
from mcs_locust.turns.activity import read_activity
from mcs_locust.turns.expectation import Expectation, Until
from mcs_locust.turns.machine import TurnMachine
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.raw_activity import ActivitySet
from mcs_locust.turns.router import ActivityRouter
from mcs_locust.turns.rules import Rules
from mcs_locust.turns.tally import Tally
from tests.channels.rig import Client, endings
from tests.channels.slow_motion import leeway_ms, slow
from tests.channels.wire import CONTINUATION, ECHO, PING, Canned, activity_set, frame, http, message

ANSWER = activity_set(ECHO, message("Grüße"))
fuzzed = settings(
    derandomize=True, max_examples=100, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


@pytest.mark.parametrize(
    "frames",
    [
        frame(b"") + frame(b" \r\n") + frame(b"[1]") + frame(b'{"future": "shape"}') + frame(ANSWER),
        frame(ANSWER[:9], last=False) + frame(b"?", PING) + frame(ANSWER[9:], CONTINUATION),
        frame(ANSWER, 2),
        frame(activity_set(ECHO, None, 7, message("Grüße"), message("Grüße"), watermark="\ud800")),
    ],
    ids=["nothing in them", "fragments", "binary", "duplicate and junk"],
)
def test_frames_that_hold_the_answer(canned, frames):
    canned.on_send = frames
    with Client(canned.host) as client:
        assert client.talk("Hello")[0].replies == ["Grüße"]
    assert client.tally.reconnects == 0


def endless_fragments(sock):
    with contextlib.suppress(OSError):
        sock.sendall(frame(b"[", last=False))
        while True:
            sock.sendall(frame(b" " * 50_000, CONTINUATION, last=False) + frame(b"", PING))


@pytest.mark.parametrize(
    "frames",
    [frame(b"\xff\xfe{"), frame(b"[" * 100_000), frame(b"x", CONTINUATION), b"\xff\x00", endless_fragments],
    ids=["not UTF-8", "too deep", "stray fragment", "reserved bits", "endless fragments"],
)
def test_a_frame_that_cannot_be_read_is_made_up_for_from_the_history(canned, frames):
    canned.on_send = frames
    canned.answers["GET .*/activities"] = http(ANSWER)
    with Client(canned.host) as client:
        (record,) = client.talk("Hello")
    assert (record.replies, record.response_ms, client.tally.reconnects) == (["Grüße"], 1000, 1)


def test_nothing_is_missed_between_the_catch_up_and_a_stream_with_no_watermark(canned):
    """Such a stream begins at the reconnect call, so the catch-up has to follow that call."""

    def reconnect(sock):
        canned.answers["GET .*/activities"] = http(ANSWER)
        sock.sendall(http({"streamUrl": f"{canned.origin}/stream"}))

    canned.on_send, canned.answers[r"/c\?watermark="] = frame(b"", 8), reconnect
    with Client(canned.host, reply_timeout=3) as client:
        assert client.talk("Hello")[0].replies == ["Grüße"]


def test_a_flood_of_frames_does_not_shut_out_the_timeouts(canned, impatient):
    flood = (
        f"import os\nos.set_blocking(1, True)\nwhile True: os.write(1, {frame(b'{}' + b' ' * 60)!r} * 256)"
    )
    writers = []

    def start_flood(sock):
        writers.append(
            subprocess.Popen([sys.executable, "-c", flood], stdout=sock, stderr=subprocess.DEVNULL)
        )

    def upgrade(sock):
        canned.accept_upgrade(sock)
        gevent.sleep(60)  # The writer makes this socket block, so we must not read it.

    canned.on_send, canned.answers["/stream"] = start_flood, upgrade
    try:
        with Client(canned.host, reply_timeout=0.5) as client:
            assert endings(client.talk("Hello")) == [("no_reply", "")]
    finally:
        for writer in writers:
            writer.kill()
            writer.wait()


def endless(start):
    def answer(sock):
        sock.sendall(start)
        while True:
            sock.sendall(b"a" * 65_536)

    return answer


@pytest.mark.parametrize(
    ("call", "answer", "code"),
    [
        ("/token", endless(b"HTTP/1.1 200 X\r\nA: "), "generate_token too large"),
        ("/token", endless(b"HTTP/1.1 200 X\r\n\r\n"), "generate_token too large"),
        ("/token", b"SSH-2.0-OpenSSH\r\n", "generate_token not HTTP"),
        ("/token", http({"error": {"code": "Id 7\x1b"}}, 500), "generate_token HTTP 500"),
        ("/token", http({"token": "t\r\nX-Injected: 1"}), "start_conversation unusable token"),
        (
            "/conversations",
            http({"conversationId": "c", "streamUrl": "ws://[x/"}),
            "open_stream not an address",
        ),
        ("/stream", endless(b"HTTP/1.1 101 X\r\nA: "), "open_stream too large"),
        ("/stream", http(b"<html>"), "open_stream HTTP 200"),
        ("/stream", http(b"", 302, "Location: /elsewhere\r\n"), "open_stream handshake failed"),
        ("/stream", b"HTTP/1.1 101 X\r\n\r\n", "open_stream handshake failed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_answers_that_open_no_conversation(canned, call, answer, code):
    canned.answers[call] = answer
    with Client(canned.host) as client:
        assert endings(client.talk("Hello")) == [("connect_failed", code)]


def test_one_users_cookie_is_not_sent_for_another(canned):
    canned.upgrade_headers = "Set-Cookie: affinity=server-1; Domain=127.0.0.1\r\n"
    with Client(canned.host) as client:
        assert endings(client.talk("Hello") + client.talk("Hello")) == [("answered", "")] * 2
    assert "affinity" not in "".join(canned.requests)


def test_a_history_without_end_fails_the_turn(canned, monkeypatch):
    monkeypatch.setattr(history_reader, "_MAX_PAGES", 20)
    canned.answers["GET .*/activities"] = lambda sock: sock.sendall(
        http(activity_set(ECHO, watermark=len(canned.requests)))
    )
    with Client(canned.host, transport="polling", reply_timeout=0.3) as client:
        assert endings(client.talk("Hello")) == [("connect_failed", "endless history")]


def test_a_polled_answer_with_no_echo_is_timed_on_our_clock(canned):
    def send(sock):
        canned.answers["GET .*/activities"] = http(activity_set(message("No echo before it")))
        sock.sendall(http({"id": "c|0"}))

    canned.answers["POST .*/activities"] = send
    with Client(canned.host, transport="polling") as client:
        (record,) = client.talk("Hello")
    assert (record.outcome, record.clock) == ("answered", "client")
    assert record.response_ms < slow(50) + leeway_ms()


def test_the_wait_for_a_poll_is_not_in_the_time_after_a_sign_in(canned):
    def stamped(*words, **more):
        return message(*words, timestamp=datetime.now(UTC).isoformat(), **more)

    def send(sock):
        if not said:
            said.extend([stamped("Hello", None, 0), stamped("", attachments=[card])])
            sock.sendall(http({"id": "c|0"}))
        else:
            said.append(stamped("An answer at once.", "c|2", 3))
            sock.sendall(http({"id": "c|2"}))

    content = {"tokenExchangeResource": {"uri": "api://desk/use"}}
    said, card = [], {"contentType": "application/vnd.microsoft.card.oauth", "content": content}
    canned.answers["POST .*/activities"] = send
    canned.answers["GET .*/activities"] = lambda sock: sock.sendall(http(activity_set(*said)))
    options = {"transport": "polling", "poll_interval": 0.7, "sso_scope": "api://desk/use"}
    with Client(canned.host, Credentials(user_token="t"), **options) as client:
        assert client.talk("Hello", until=Until(messages=1))[0].response_ms < leeway_ms()


@pytest.fixture
def endless_batches(monkeypatch):
    """A frame is then read only when something else asks for it."""
    monkeypatch.setattr(batches, "_DELAY", 3600)


def answer_while_the_user_sleeps(stream):
    gevent.sleep(slow(0.1))
    stream.sendall(frame(activity_set(ECHO, message("An answer."))))


def test_a_reply_keeps_its_time_of_arrival_however_late_it_is_read(canned, monkeypatch):
    monkeypatch.setattr(batches, "_DELAY", slow(1.5))
    canned.on_send = answer_while_the_user_sleeps
    with Client(canned.host) as client:
        began = now()
        (record,) = client.talk("Hello")
    assert now() - began > slow(1.4)
    assert (record.outcome, record.clock) == ("answered", "client")
    assert record.response_ms == pytest.approx(slow(100), abs=leeway_ms())


def test_a_turn_does_not_close_over_a_message_that_has_yet_to_be_read(canned, endless_batches):
    canned.on_send = answer_while_the_user_sleeps
    with Client(canned.host, reply_timeout=0.5) as client:
        assert client.talk("Hello")[0].replies == ["An answer."]


def posts(canned, *handlers):
    """Each handler in turn answers one POST, and gets a function that sends activities by the WebSocket."""
    waiting = iter(handlers)

    def push(*activities):
        canned.stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        canned.stream.sendall(frame(activity_set(*activities)))
        gevent.sleep(slow(0.05))

    canned.answers["POST .*/activities"] = lambda sock: sock.sendall(next(waiting)(push))


def test_an_error_message_just_before_a_refusal_names_the_cause(canned, endless_batches):
    def refuse(push):
        push(ECHO, message("Error code: GenAIToolPlannerRateLimitReached"))
        return http({"error": {"code": "BotRejectedActivity"}}, 502)

    posts(canned, refuse)
    with Client(canned.host) as client:
        assert client.talk("Hello")[0].outcome == "throttled"


def test_a_reply_just_before_the_end_of_a_held_sign_in_is_timed_from_its_start(canned, endless_batches):
    exchange = {"tokenExchangeResource": {"uri": "api://desk/use"}}
    card = {"contentType": "application/vnd.microsoft.card.oauth", "content": exchange}

    def ask_to_sign_in(push):
        push(ECHO, message("", attachments=[card]))
        return http({"id": "c|0"})

    def answer_slowly(push):
        gevent.sleep(slow(0.5))
        push(message("An answer.", "c|2", 3))
        return http({"id": "c|2"})

    posts(canned, ask_to_sign_in, answer_slowly)
    with Client(canned.host, Credentials(user_token="t"), sso_scope="api://desk/use") as client:
        assert client.talk("Hello")[0].response_ms >= slow(490)


def test_a_message_that_came_before_ours_is_no_reply_to_it(canned, endless_batches):
    unprompted = {"type": "message", "from": {"role": "bot"}, "text": "And there is more."}
    with Client(canned.host, reply_timeout=0.5) as client, client.chat() as chat:
        chat.say("Hello")
        canned.stream.sendall(frame(activity_set(unprompted)))
        gevent.sleep(slow(0.1))
        canned.answers["POST .*/activities"] = http({"id": "c|2"})
        chat.say("Again")
    assert [record.outcome for record in chat.records] == ["answered", "no_reply"]
    assert client.tally.late_turns == 1


def test_a_reply_that_comes_just_before_the_socket_ends_is_read(canned, endless_batches):
    def answer_and_hang_up(stream):
        answer_while_the_user_sleeps(stream)
        stream.shutdown(socket.SHUT_WR)

    canned.on_send = answer_and_hang_up
    with Client(canned.host) as client:
        assert client.talk("Hello", until=Until(messages=1))[0].replies == ["An answer."]


@pytest.mark.parametrize("transport", ["websocket", "polling"])
def test_a_receiver_that_crashes_fails_the_turn_as_ours(transport):
    with (
        Canned().running() as canned,
        Client(canned.host, transport=transport) as client,
        client.chat() as chat,
    ):
        canned.answers["GET .*/activities"] = http(ANSWER)
        chat.driver.on_activities = lambda _: 1 / 0
        chat.say("Hello")
    assert endings(chat.records) == [("generator_error", "receiver crashed")]


_WORDS = [
    *("message", "typing", "event", "bot", "user", "c|0", "turn.complete", "endOfConversation", "\ud800"),
    *("application/vnd.microsoft.card.oauth", "application/vnd.microsoft.card.adaptive", "Error code: X1."),
    *("2030-01-01T00:00:00Z", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59.9999999-23:59"),
]
_KEYS = [
    *("role", "actions", "title", "value", "contentType", "content", "tokenExchangeResource", "uri"),
    *("streamType", "data", "text", "body", "id"),
]
_FIELDS = [
    *("type", "id", "replyToId", "from", "timestamp", "text", "name"),
    *("suggestedActions", "attachments", "channelData", "entities", "value", "valueType"),
]
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(_WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KEYS), inner, max_size=4),
    max_leaves=8,
)
activities = st.dictionaries(st.sampled_from(_FIELDS), anything, max_size=4).map(
    lambda odd: message("Hi") | odd
)


@fuzzed
@given(
    st.fixed_dictionaries({"activities": st.lists(activities, max_size=3) | anything, "watermark": anything})
)
@example({"watermark": "\ud800"})
def test_any_activity_set_gives_one_outcome_that_can_be_written(raw):
    router, turn = ActivityRouter(Tally()), TurnMachine(Rules(expect=Expectation(not_contains=("x",))), 0.0)
    router.begin(turn)
    router.acknowledged("c|0")
    channel = PollingChannel("", "", lambda _: "", None, None, None)
    router.receive([read_activity(each, 1.0) for each in channel.history.take(ActivitySet.of(raw))])
    turn.advance(1000.0)
    result = turn.result()
    assert turn.ended_by
    assert result.response_ms == (1000 if result.outcome is Outcome.ANSWERED else None)
    assert channel.history.get_from_watermark(SimpleNamespace(json=lambda _, url, token: url), "").isascii()
    assert json.dumps([result.replies, result.error_code], ensure_ascii=False).encode()


@fuzzed
@given(st.lists(activities, max_size=2), st.text(max_size=3) | anything)
@example([message("Hi") | {"value": [1], "valueType": "x", "name": "y", "entities": [{}]}], "7")
@example([message("\ud800")], 7)
@example([message("Hi") | {"replyToId": None}], None)
def test_a_websocket_message_reads_the_same_as_a_page_of_the_history(raws, watermark):
    text, delivered = json.dumps({"activities": raws, "watermark": watermark}), []
    listener = SimpleNamespace(deliver=delivered.extend)
    channel = WebSocketChannel("", "", lambda _: "", None, None, listener)
    channel._replays_until = 0.0
    channel._on_message(text.encode(), 1.0, 0.0)
    page = ActivitySet.of(decode(text))
    assert repr(delivered) == repr([read_activity(each, 1.0) for each in page.activities])
    assert channel.history._watermark == page.watermark
