"""Receiving from Direct Line by WebSocket.

The stream listens all the time, so frames are stamped on arrival, even while a send is in flight. A dead
connection is as silent as an agent that has finished, so a ping must come back before a turn may close.
"""

from functools import partial
from http.cookies import CookieError

import gevent
import msgspec
from gevent.event import Event
from gevent.lock import Semaphore
from websocket import WebSocketBadStatusException, WebSocketException

from mcs_locust.channels.directline.conversation import DirectLine
from mcs_locust.transport.calls import Call, http_error, network_failure
from mcs_locust.transport.clock import now
from mcs_locust.transport.connections import Unreadable, decode
from mcs_locust.transport.websocket_stream import STREAM_ERRORS, WebSocketStream
from mcs_locust.turns.activity import read_activity
from mcs_locust.turns.failure import CallName, ChannelError, Code
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.raw_activity import ActivitySet
from mcs_locust.turns.raw_fields import text_of

_PONG_TIMEOUT = 2.0
_REPLAY_SECONDS = 1.0
"""Frames that come this soon after a reconnect may be replays of older ones."""
_MIN_LIFETIME = 0.5
"""A socket that closes sooner than this does not count as a successful reconnect."""
_decode_strictly = msgspec.json.Decoder(ActivitySet).decode


class WebSocketChannel(DirectLine):
    route = "websocket"
    _stream: WebSocketStream | None = None
    _is_closed = False

    def open(self, *, greeting: bool) -> None:
        self._reconnecting, self._replays_until = Semaphore(), 0.0
        self._listen(self._connect(self._start_conversation()))

    def sleep_until(self, woken: Event) -> None:
        assert self._stream
        self._stream.read_in_batches_until(woken)

    def observe(self) -> float:
        asked, stream = now(), self._stream
        assert stream
        # The stream may close whenever we wait, so we check it again each time.
        if not stream.is_open:
            gevent.sleep(0.1)
            self._reconnecting.wait()  # In mid-reconnect, the outage would still count as silence.
        elif self._ping(stream) and stream.is_open:
            self._note_delivered(asked)
        elif stream.is_open and self._is_dead() and stream.is_open:
            stream.close()
            self._replace_stream(ConnectionResetError(), stream.heard_at)  # It may have died right then.
        return self._delivered_until

    @property
    def seconds_to_observe(self) -> float:
        return _PONG_TIMEOUT

    def close(self) -> None:
        self._is_closed = True
        super().close()
        if self._stream:
            self._stream.close()

    def _ping(self, stream: WebSocketStream) -> bool:
        stream.ping()
        if stream.pong.wait(_PONG_TIMEOUT):
            return True
        # After a stall of ours, the pong may be waiting behind others. No pong after that is no accident.
        return bool(self.net.watch.max_delay(now()) and stream.pong.wait(_PONG_TIMEOUT))

    def _is_dead(self) -> bool:
        """No pong came. If the server never sends one, the best sign is an activity that we have missed."""
        try:
            return self.net.server_sends_pongs or bool(self._catch_up())
        except ChannelError:
            return True

    def _connect(self, url: str) -> WebSocketStream:
        with Call(self.net, CallName.OPEN_STREAM):
            origin, target = self.net.locate(url)
            url, sock = origin.url.replace("http", "ws", 1) + target, origin.connect_websocket()
            try:
                self._stream = WebSocketStream(url, sock, self.net)
            except WebSocketBadStatusException as error:
                # Not even a 429 counts as `throttled` here, since it says nothing about the agent's quota.
                wait, date = ((error.resp_headers or {}).get(name, "") for name in ("retry-after", "date"))
                body = error.resp_body or b""
                raise http_error(Outcome.CONNECT_FAILED, error.status_code, wait, body, date) from None
            except (WebSocketException, ValueError, CookieError):
                sock.close()
                raise Unreadable(Code.HANDSHAKE_FAILED) from None
        return self._stream

    def _listen(self, stream: WebSocketStream) -> None:
        if self._is_closed:  # A greenlet that has been killed in mid-reconnect may still run once more.
            stream.close()
            return
        self._opened_at = now()
        # The history has no typing, so only a missing pong can show that a socket died while the agent typed.
        # A socket that has just opened is surely alive, so it tells whether this server sends pongs at all.
        if not self.net.server_sends_pongs:
            stream.ping()
        stream.listen(self._on_message, self._replace_stream)

    def _on_message(self, message: bytes | bytearray, at: float, max_delay: float) -> None:
        try:
            activity_set = _decode_strictly(message)
        except (ValueError, RecursionError):
            if not message.strip():
                return
            # Broken JSON may have held the answer, so we let it raise, and then read the history.
            activity_set = ActivitySet.of(decode(message))
        raws = self.history.take(activity_set)
        if at < self._replays_until:
            self._deliver_old(raws, at)
        elif raws:
            self.listener.deliver([read_activity(raw, at, max_delay) for raw in raws])

    def _replace_stream(self, error: Exception, lost_at: float | None = None) -> None:
        if now() - self._opened_at > _MIN_LIFETIME:
            self._recovered()
        self._greenlets = [each for each in self._greenlets if not each.dead]
        self._greenlets.append(self._spawn_receiver(partial(self._reconnect, error, lost_at or now())))

    def _reconnect(self, cause: Exception, lost_at: float) -> None:
        if not isinstance(cause, STREAM_ERRORS):
            raise cause
        failure = network_failure(cause, Outcome.CONNECT_FAILED)
        while self._wait_to_retry(failure):
            try:
                with self._reconnecting:
                    with Call(self.net, CallName.RECONNECT) as call:
                        answer = self.history.get_from_watermark(call, "")
                    # With no watermark, the new stream begins at that call, so we read the history after it.
                    self._catch_up()
                    stream = self._connect(text_of(answer.get("streamUrl")))
            except ChannelError as error:
                failure = error.failure
            else:
                self._replays_until = now() + _REPLAY_SECONDS
                self.listener.reconnected(now() - lost_at)
                self._listen(stream)
                return
