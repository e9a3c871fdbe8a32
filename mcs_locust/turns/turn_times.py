"""The stamps of one turn, and the figures that they give."""

import math
from collections.abc import Sequence

from mcs_locust.turns.activity import Stamp
from mcs_locust.turns.record import TurnRow
from mcs_locust.turns.timing import Elapsed, times_since


class TurnTimes:
    __slots__ = ("_poll_interval", "accepted_by", "first_text", "max_gap", "messages", "origin", "was_echoed")

    def __init__(self, origin: Stamp, poll_interval: float) -> None:
        self.origin, self._poll_interval = origin, poll_interval
        self.messages: list[Stamp] = []
        self.first_text: Stamp | None = None
        self.max_gap = 0.0
        self.accepted_by, self.was_echoed = math.inf, False

    @property
    def lacks_echo(self) -> bool:
        """True if the service's clock would time a reply better, and our message has no time on it yet."""
        return not self.was_echoed and any(each.earliest < each.client for each in self.messages)

    @property
    def knows_last_arrival(self) -> bool:
        last = self.messages[-1]
        return not last.max_delay or self._elapsed([last])[0] is not None

    def seconds(self, stamps: Sequence[Stamp]) -> list[float]:
        """From our message to each stamp. Where no clock can tell, it is the time of arrival."""
        timed = zip(stamps, self._elapsed(stamps), strict=True)
        return [time[0] if time else stamp.client - self.origin.client for stamp, time in timed]

    def enter_in(self, row: TurnRow, *, is_answered: bool) -> None:
        if is_answered:
            times = self._elapsed(self.messages)
            first, (last, row.clock) = min(filter(None, times))[0], max(filter(None, times))
            row.response_ms = milliseconds(last)
            row.first_response_ms = milliseconds(first) if times[0] else None
            if self.first_text and (streamed := self._elapsed([self.first_text])[0]):
                row.first_text_ms = milliseconds(streamed[0])
        stamps = [stamp.server for stamp in self.messages if stamp.server is not None]
        if stamps and self.origin.server is not None:
            row.server_ms = milliseconds(max(stamps) - self.origin.server)
        row.max_gap_ms = milliseconds(self.max_gap) if self.messages else None

    def _elapsed(self, stamps: Sequence[Stamp]) -> list[Elapsed | None]:
        return times_since(self.origin, stamps, self.accepted_by, self._poll_interval)


def milliseconds(seconds: float) -> float:
    return round(seconds * 10_000) / 10  # Rounding to a decimal place takes several times as long.
