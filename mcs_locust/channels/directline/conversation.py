"""What both Direct Line routes share: starting, sending, and catching up with the history."""

import random
import secrets
from typing import Any
from urllib.parse import quote

import gevent

from mcs_locust.channels.channel import Channel
from mcs_locust.channels.directline.history_reader import DirectLineHistory
from mcs_locust.scripts.steps import Outgoing
from mcs_locust.transport.calls import Call, OnSend
from mcs_locust.transport.clock import now
from mcs_locust.transport.connections import Unreadable
from mcs_locust.turns.activity import read_activity
from mcs_locust.turns.failure import CallName, ChannelError, Code, TurnFailure
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.raw_activity import RawActivity
from mcs_locust.turns.raw_fields import text_of

_MAX_BACKOFF = 8.0


class DirectLine(Channel):
    title = "Direct Line"
    history: DirectLineHistory

    def __post_init__(self) -> None:
        # An id that begins with dl_ must be in the token, and we can put it there only with a secret.
        self._user = {"id": ("dl_" if self.credential(False) else "mcs_") + secrets.token_hex(16)}
        self.history = DirectLineHistory(self.net, self.directline)
        self._delivered_until = self._stalled_until_then = self._backoff = 0.0
        self._failing_since: float | None = None
        self._greenlets: list[gevent.Greenlet] = []
        self._refresh_timer: Any = None

    def send(self, activity: Outgoing, name: CallName, on_send: OnSend, reply_timeout: float) -> str:
        body = {**activity, "from": self._user, "locale": self.settings.locale}
        with Call(self.net, name, Outcome.SEND_FAILED) as call:
            answer = call.json("POST", f"{self.history.url}/activities", self.history.token, body, on_send)
            if not (activity_id := text_of(answer.get("id"))):
                raise Unreadable(Code.NO_ACTIVITY_ID)
        return activity_id

    def close(self) -> None:
        if self._refresh_timer is not None:
            self._refresh_timer.close()
        while self._greenlets:
            self._greenlets.pop(0).kill(block=False)

    def _start_conversation(self) -> str:
        """Returns the address of the conversation's WebSocket."""
        base = self.directline
        self._note_delivered(now())
        with Call(self.net, CallName.GENERATE_TOKEN) as call:
            if secret := self.credential(False):
                self.history.keep_token(
                    call.json("POST", f"{base}/tokens/generate", secret, {"user": self._user})
                )
            else:
                self.history.keep_token(call.json("GET", self.url))
        with Call(self.net, CallName.START_CONVERSATION) as call:
            body = {"user": self._user, "locale": self.settings.locale}
            started = call.json("POST", f"{base}/conversations", self.history.token, body)
            self.conversation_id = text_of(started.get("conversationId"))
            if not self.conversation_id:
                raise Unreadable(Code.NO_CONVERSATION_ID)
            if started.get("token"):
                self.history.keep_token(started, is_same_age=True)
        self.history.url = f"{base}/conversations/{quote(self.conversation_id, safe='')}"
        # Few conversations last until then, so they get a greenlet for it only when it is due.
        self._refresh_timer = gevent.get_hub().loop.timer(self.history.until_refresh())
        self._refresh_timer.start(lambda: self._greenlets.append(self._spawn_receiver(self._keep_refreshing)))
        return text_of(started.get("streamUrl"))

    def _keep_refreshing(self) -> None:
        while True:
            try:
                self.history.refresh_token()
            except ChannelError as error:
                if error.failure.is_final or now() > self.history.expires_at:
                    self._give_up(error.failure)
                    return
            gevent.sleep(self.history.until_refresh())

    # Receiving

    def _deliver_old(self, raws: list[RawActivity], at: float) -> int:
        """These were polled or replayed, so they may be much older than `at`."""
        if not raws:
            return 0
        stall = self.net.watch.stalled_so_far() - self._stalled_until_then
        unheard = at - self._delivered_until
        return self.listener.deliver([read_activity(raw, at, stall, unheard) for raw in raws])

    def _note_delivered(self, until: float) -> None:
        """Every activity from before this time has been delivered."""
        self._delivered_until = max(self._delivered_until, until)
        self._stalled_until_then = self.net.watch.stalled_so_far()

    def _catch_up(self) -> int:
        """Read what is new in the history. Returns how many activities we had not seen."""
        fresh, asked_at = 0, 0.0
        for asked_at, raws in self.history.unread_pages(CallName.GET_ACTIVITIES):  # noqa: B007
            fresh += self._deliver_old(raws, now())
        self._note_delivered(asked_at)
        return fresh

    def _wait_to_retry(self, failure: TurnFailure) -> bool:
        """Returns False if receiving has failed for a whole reply timeout, or cannot succeed."""
        self._failing_since = self._failing_since or now()
        left = self._failing_since + self.settings.reply_timeout - now()
        if failure.is_final or left <= 0:
            self._give_up(failure)
            return False
        gevent.sleep(min(left, max(failure.retry_after, self._backoff * random.uniform(0.5, 1))))
        self._backoff = min(_MAX_BACKOFF, self._backoff * 2 or 0.25)
        return True

    def _recovered(self) -> None:
        self._failing_since, self._backoff = None, 0.0

    def _give_up(self, failure: TurnFailure) -> None:
        # A 429 for a poll, a reconnect or a refresh says nothing about the agent's quota.
        throttled = failure.outcome is Outcome.THROTTLED
        self.listener.lost(failure._replace(outcome=Outcome.CONNECT_FAILED) if throttled else failure)
