"""Reads each finished conversation's history once, when its audit is due. `turns/audit.py` judges it."""

import heapq
from array import array
from collections.abc import Callable, Collection
from functools import partial

import gevent
from gevent.pool import Pool

from mcs_locust.channels.directline.history_reader import DirectLineHistory
from mcs_locust.transport.clock import now
from mcs_locust.turns.activity import read_activity
from mcs_locust.turns.audit import ConversationAudit
from mcs_locust.turns.failure import CallName, ChannelError

_TICK = 0.1
_MAX_READERS = 100
_FIRST_RETRY = 0.5
_MAX_RETRIES, _MAX_RETRIES_IF_FINAL = 6, 2
_PATIENCE = 90.0
"""An audit that is this many seconds overdue is given up, so that a dead service cannot hold up the end."""


class PendingAudit:
    """All that is kept of a finished conversation."""

    __slots__ = ("audit", "due_at", "history", "read_at", "retries", "seen")

    def __init__(
        self, history: DirectLineHistory, audit: ConversationAudit, seen: Collection[int], due_at: float
    ) -> None:
        self.history, self.audit, self.seen = history, audit, array("q", seen)
        self.due_at = self.read_at = max(due_at, now())
        self.retries = 0


class Auditor:
    def __init__(self, supervise: Callable[[Callable[[], None]], None]) -> None:
        """`supervise` calls our background work, and notices if it crashes."""
        self._supervise = supervise
        self._queue: list[tuple[float, int, PendingAudit]] = []
        self._readers = Pool(_MAX_READERS)
        self._scheduler: gevent.Greenlet | None = None
        self._closed = False

    @property
    def pending(self) -> int:
        return len(self._queue) + len(self._readers)

    def add(self, pending: PendingAudit) -> None:
        if self._closed:
            return
        at = min(pending.read_at, now() + pending.history.until_refresh())
        heapq.heappush(self._queue, (at, id(pending), pending))
        if self._scheduler is None:
            self._scheduler = gevent.spawn(self._supervise, self._schedule)

    def close(self) -> None:
        """What is still pending stays unaudited."""
        self._closed = True
        self._queue.clear()
        self._readers.kill(block=False)
        if self._scheduler is not None:
            self._scheduler.kill(block=False)

    def _schedule(self) -> None:
        while True:
            gevent.sleep(_TICK)
            while self._queue and self._queue[0][0] <= now() and not self._readers.full():
                pending = heapq.heappop(self._queue)[2]
                if now() < pending.due_at + _PATIENCE:
                    self._readers.spawn(self._supervise, partial(self._attend, pending))

    def _attend(self, pending: PendingAudit) -> None:
        is_due = now() >= pending.read_at
        try:
            if is_due:
                _read(pending)
                return
            pending.history.refresh_token()
        except ChannelError as error:
            failure = error.failure
            if is_due:
                pending.read_at = now() + max(failure.retry_after, _FIRST_RETRY * 2**pending.retries)
                pending.retries += 1
            is_hopeless = pending.retries > (_MAX_RETRIES_IF_FINAL if failure.is_final else _MAX_RETRIES)
            if is_hopeless or now() > pending.history.expires_at:
                return
        self.add(pending)


def _read(pending: PendingAudit) -> None:
    began = now()
    for _, raws in pending.history.unread_pages(CallName.AUDIT):
        pending.audit.receive_history((read_activity(raw, now()) for raw in raws), pending.seen)
    pending.audit.heard_until(began)
