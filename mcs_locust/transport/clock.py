"""The clock that turns are timed on, and how far it can be trusted."""

import functools
import time
from datetime import UTC, datetime

import gevent

now = time.perf_counter
"""This clock is monotonic too, and on Windows it is finer than `time.monotonic`."""

_TICK = 0.05
_STALL = 0.1
"""A tick that comes this much too late counts as a stall."""
BACKLOG_SECONDS = 0.25
"""For this long after a stall, what we read may have arrived during the stall."""


class WallClock:
    """Gives the dates in the log. It is set once, so a later change of the system clock has no effect."""

    def __init__(self, epoch: float | None = None) -> None:
        self._offset = (time.time() if epoch is None else epoch) - now()

    def epoch(self) -> float:
        return now() + self._offset

    def iso(self, moment: float) -> str:
        second, milliseconds = divmod(int((moment + self._offset) * 1000), 1000)
        return f"{_iso_second(second)}.{milliseconds:03}Z"


@functools.lru_cache(512)
def _iso_second(second: int) -> str:
    return f"{datetime.fromtimestamp(second, UTC):%Y-%m-%dT%H:%M:%S}"


class StallWatch:
    """Notices when this process could not react: a busy CPU, a blocking call, a suspended container.

    A frame that waited in the socket meanwhile gets a late stamp, and the agent is not to blame for that.
    """

    def __init__(self) -> None:
        self.max_lag = self._stalled = 0.0
        self._due = now() + _TICK
        self._stall_began = self._stall_ended = -1e9
        self._ticker = gevent.spawn(self._tick)

    def max_delay(self, moment: float) -> float:
        """How long something that we read at `moment` may have waited in its socket."""
        if moment - self._stall_ended < BACKLOG_SECONDS:
            return moment - self._stall_began
        lag = moment - self._due
        return lag if lag > _STALL else 0.0

    def stalled_so_far(self) -> float:
        """The seconds spent in stalls. If they grew during a call, its failure may be our own fault."""
        lag = now() - self._due
        return self._stalled + (lag if lag > _STALL else 0.0)

    def close(self) -> None:
        self._ticker.kill(block=False)

    def _tick(self) -> None:
        while True:
            gevent.sleep(_TICK)
            moment = now()
            lag = moment - self._due
            self.max_lag = max(self.max_lag, lag)
            if lag > _STALL:
                self._stalled += lag
                if self._due - self._stall_ended > _TICK * 2:
                    self._stall_began = self._due
                self._stall_ended = moment
            self._due = moment + _TICK
