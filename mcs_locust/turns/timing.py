"""Gives times from stamps.

Our own clock is exact for what we hear at once. For what was polled, replayed or read after a stall, the
service's timestamps are exact. But they begin only when the service accepts our message, so they hide a
message that waited in its queue. Our clock gives bounds that show such a wait.
"""

from collections.abc import Sequence

from mcs_locust.turns.activity import Stamp

MAX_USABLE_DELAY = 0.5
"""If a stall of ours may have delayed a stamp by more seconds, only the service's timestamps can time it."""
_PREFER_SERVER_CLOCK = 0.1
_SKEW = 0.05
"""The clocks of the service's own machines may differ by this much."""


Elapsed = tuple[float, str]
"""The seconds, and the name of the clock that gave them."""


def times_since(
    origin: Stamp, stamps: Sequence[Stamp], accepted_by: float, poll_interval: float
) -> list[Elapsed | None]:
    """For each stamp, the time since our message left at `origin`, or None if no clock can tell.

    `accepted_by` is a moment on our clock at which the service surely had the message.
    """
    times = [
        (max(0.0, stamp.client - origin.client), "client") if stamp.max_delay <= MAX_USABLE_DELAY else None
        for stamp in stamps
    ]
    if origin.server is None or all(map(_is_exact, stamps)):
        return times
    taken = {
        index: stamp.server - origin.server
        for index, stamp in enumerate(stamps)
        if stamp.server is not None and stamp.server >= origin.server
    }
    at_least = {
        index: stamps[index].earliest - origin.client for index in taken if not _is_exact(stamps[index])
    }
    # Each reply bounds the wait in the queue too, which matters if the service held our POST until its end.
    accepted_by = min([accepted_by, *(stamps[index].client - seconds for index, seconds in taken.items())])
    longest_queue = max(0.0, accepted_by - origin.client)
    was_queued = longest_queue > poll_interval + MAX_USABLE_DELAY or any(
        seconds > taken[index] + _SKEW for index, seconds in at_least.items()
    )
    for index, seconds in at_least.items():
        if was_queued:
            times[index] = max(longest_queue + taken[index], seconds), "client"
        else:
            times[index] = taken[index], "server"
    return times


def silence_between(earlier: Stamp, later: Stamp) -> float:
    """The seconds for which the agent was surely silent."""
    if earlier.server is None or later.server is None or (_is_exact(earlier) and _is_exact(later)):
        return max(0.0, later.earliest - earlier.client)
    return max(0.0, later.server - earlier.server)


def _is_exact(stamp: Stamp) -> bool:
    return not stamp.unheard and stamp.max_delay <= _PREFER_SERVER_CLOCK
