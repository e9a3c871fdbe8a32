"""Does the work that can wait for a moment, for many users in one go.

After each sleep, a process finds its code gone from the CPU's caches, so work for one user alone costs more
than the same work along with that of others. No stamp ever waits for a batch, so no time is affected.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import gevent

from mcs_locust.transport.clock import now

_DELAY = 0.05
_SLICE = 0.001
"""After this many seconds of work, the sockets get their turn, so that what has arrived is stamped."""


class Batches:
    def __init__(self) -> None:
        self._waiting: deque[Callable[[], None]] = deque()

    def add(self, work: Callable[[], None]) -> None:
        """`work` runs in the event loop, so it must never wait."""
        if not self._waiting:
            self._run_in(_DELAY)
        self._waiting.append(work)

    def _run_in(self, seconds: float) -> None:
        timer = gevent.get_hub().loop.timer(seconds)
        timer.start(self._run, timer)

    def _run(self, timer: Any) -> None:
        timer.close()
        waiting, slice_ends = self._waiting, now() + _SLICE
        try:
            while waiting and now() < slice_ends:
                waiting.popleft()()
        finally:
            if waiting:
                self._run_in(0)
