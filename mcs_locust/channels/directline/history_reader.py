"""A Direct Line conversation's history: the token that opens it, and how far we have read it."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from mcs_locust.transport.calls import Call, Net
from mcs_locust.transport.clock import now
from mcs_locust.transport.connections import Unreadable
from mcs_locust.turns.failure import CallName, ChannelError, Code, TurnFailure
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.raw_activity import ActivitySet, RawActivity
from mcs_locust.turns.raw_fields import text_of

_DOCUMENTED_TOKEN_LIFETIME = 1800.0
_MAX_PAGES = 1_000


class DirectLineHistory:
    """It holds no socket and no greenlet, so the audit can keep it after the conversation has closed."""

    __slots__ = ("_base", "_net", "_watermark", "expires_at", "token", "url")

    def __init__(self, net: Net, base: str) -> None:
        self._net, self._base = net, base
        self.url = self.token = self._watermark = ""
        self.expires_at = 0.0

    def keep_token(self, answer: dict[str, Any], *, is_same_age: bool = False) -> None:
        if not (token := text_of(answer.get("token"))):
            raise Unreadable(Code.NO_TOKEN)
        self.token, lifetime = token, answer.get("expires_in")
        if isinstance(lifetime, int | float) and 0 < lifetime < 1e8:
            self.expires_at = now() + lifetime
        elif not is_same_age:
            self.expires_at = now() + _DOCUMENTED_TOKEN_LIFETIME

    def until_refresh(self) -> float:
        # An expired token cannot be refreshed. Trying at half of its remaining life allows for failures.
        return max(0.2, (self.expires_at - now()) / 2)

    def refresh_token(self) -> None:
        with Call(self._net, CallName.REFRESH_TOKEN) as call:
            self.keep_token(call.json("POST", f"{self._base}/tokens/refresh", self.token))

    def get_from_watermark(self, call: Call, path: str) -> dict[str, Any]:
        return call.json("GET", f"{self.url}{path}?watermark={quote(self._watermark, safe='')}", self.token)

    def take(self, activity_set: ActivitySet) -> list[RawActivity]:
        """Its activities, which then count as read."""
        self._watermark = activity_set.watermark or self._watermark
        return activity_set.activities

    def unread_pages(self, name: CallName) -> Iterator[tuple[float, list[RawActivity]]]:
        """When each page was asked for, and its activities. Nothing older than the last page is left."""
        for _ in range(_MAX_PAGES):
            began, watermark = now(), self._watermark
            with Call(self._net, name) as call:
                page = self.get_from_watermark(call, "/activities")
                if not isinstance(page.get("activities"), list):
                    raise Unreadable(Code.NO_ACTIVITIES)
            yield began, self.take(ActivitySet.of(page))
            if not page["activities"] or self._watermark == watermark:
                return
        raise ChannelError(TurnFailure(Outcome.CONNECT_FAILED, Code.ENDLESS_HISTORY))
