"""Estimates a quota from the turns that it admitted while it was refusing others.

A quota can save up unused turns and spend them in a burst, so a rate above it may pass for minutes. Once
refusals have begun the savings are gone, and the rate of the turns that still get through is the quota.
A whole minute of refusals measures any quota. The measurement ends sooner only if their pattern rules out a
one-minute window.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import linear_regression, median

from mcs_locust.capacity.assessment import Assessment, BreachCause
from mcs_locust.capacity.ceiling_estimate import Estimate
from mcs_locust.config.figures import REFUSALS
from mcs_locust.config.measurement import TOLERATED
from mcs_locust.config.thresholds import Threshold
from mcs_locust.turns.outcome import Outcome

WINDOW_S = 60.0
"""The period over which Copilot Studio counts its quota."""
_REPORT_DELAY_S = 1.0
"""Send times are worked out from the workers' reports, so they may be late by this much."""
_REFUSAL_DELAY_S = 2.5
"""A turn that was sent less than this long ago may have been refused without our knowing it yet."""
_STRAY_SHARE = 0.02
"""While fewer than this share of turns are refused, the quota is not taken to have run out."""
_FEWEST_ADMITTED = 20
"""A measurement of under a minute needs this many admitted turns."""


class QuotaMeasurement:
    """Measures the last of these trials, which has clearly failed.

    A back end's quota may show as errors, so the trial's most common failure counts as a refusal too.
    """

    def __init__(self, tried: Sequence[Assessment], step_time: float) -> None:
        self.complete = False
        """Going on at this rate would show nothing more."""
        self.estimate: Estimate | None = None
        self._last, self._step_time = tried[-1], step_time
        failure = REFUSALS[0] if self._last.cause is BreachCause.REFUSED else None
        failure = failure or self._last.figures.failures.most_common(1)[0][0]
        refusals = REFUSALS if failure in REFUSALS else (failure,)
        self._refusable = min(0.9, max(_allowed_share(each, self._last.thresholds) for each in refusals))
        period = self._last.trial.periods[-1]
        turns = sorted((turn.sent_at, turn.outcome not in refusals) for turn in self._last.figures.turns)
        turns = [turn for turn in turns if turn[0] >= period.start]
        refused = [position for position, (_, admitted) in enumerate(turns) if not admitted]
        if not refused:
            return
        self._began = turns[_onset(refused)][0] + _REPORT_DELAY_S / 2
        self._ended = period.end - (0 if self._last.trial.settled else _REFUSAL_DELAY_S)
        self._admitted_at = sorted(
            turn.sent_at for each in tried for turn in each.figures.turns if turn.outcome not in refusals
        )
        since = max(self._began, self._ended - WINDOW_S)
        recent = [admitted for at, admitted in turns if since < at <= self._ended]
        if len(recent) >= 3:
            self._measure(recent)

    def _measure(self, recent: list[bool]) -> None:
        """`recent` tells for each turn since the refusals began, for at most a minute, if it was admitted."""
        seconds, rate = self._ended - self._began, self._last.rate
        before, after = self._minute_up_to(self._began), self._minute_up_to(self._ended)
        # A full one-minute window holds the same number of turns all the time, give or take late reports.
        margin = 2 + 0.04 * before + math.sqrt(rate / 60 * _REPORT_DELAY_S)
        share, steady = _steady_share(recent, rate)
        throttled = self._last.cause is BreachCause.REFUSED
        if seconds >= WINDOW_S:
            self.complete = True
            # A limiter that also counts refused turns admits almost nothing now, which hides its quota.
            if after > before / 3 and (throttled or steady):
                self._found(rate * share if steady else after, 1 / after + 0.01, refills_quickly=False)
        elif not throttled:
            # Errors count as a quota only if some turns get through, so an outage ends the measurement.
            self.complete = seconds >= WINDOW_S / 4 and not any(recent)
        elif sum(recent) < _FEWEST_ADMITTED:
            return
        elif steady and abs(after - before) > margin and seconds >= min(WINDOW_S / 2, self._step_time / 4):
            self._found(rate * share, 0.04, refills_quickly=after > before)
        elif after > before + margin and seconds >= self._step_time and _comes_in_cycles(recent):
            # A window of a few seconds admits turns in clumps, so the share peaks at the end of each cycle.
            shares = [total / count for count, total in enumerate(accumulate(recent), 1)]
            self._found(rate * max(shares[len(shares) // 2 :]), 0.08, refills_quickly=True)

    def _found(self, quota: float, error: float, *, refills_quickly: bool) -> None:
        # The ceiling is the rate at which this quota refuses as many turns as the thresholds allow.
        ceiling, cause = quota / (1 - self._refusable), self._last.cause or BreachCause.REFUSED
        self.estimate = Estimate(cause, ceiling, ceiling * (1 + error), refills_quickly=refills_quickly)
        self.complete = True

    def _minute_up_to(self, end: float) -> int:
        return bisect_right(self._admitted_at, end) - bisect_right(self._admitted_at, end - WINDOW_S)


def _onset(refused: list[int]) -> int:
    """Of the positions of the refused turns, the one at which the quota ran out."""
    # From there on, refusals come more often than stray ones do.
    first = min(range(len(refused)), key=lambda count: count - _STRAY_SHARE * refused[count])
    gaps = {earlier: later - earlier for earlier, later in pairwise(refused[first:])}
    # A stray refusal shortly before would let the last of a stored burst count towards the quota.
    usual = median(gaps.values()) if gaps else 0
    return next((position for position, gap in gaps.items() if gap <= 2 * usual), refused[first])


def _steady_share(admitted: list[bool], rate: float) -> tuple[float, bool]:
    """The share of turns that were admitted, and whether they came at the steady pace of a token bucket."""
    totals = list(accumulate(admitted))
    share, start = linear_regression(range(len(totals)), totals)
    drift = [total - start - share * position for position, total in enumerate(totals)]
    # Late reports shuffle the turns of a second. A worker's batch of reports can even sort them by outcome,
    # because the turns that ended soonest seem to have been sent last.
    if_sorted = max(0.0, share * (1 - share)) * rate / 60 * _REPORT_DELAY_S
    if_shuffled = 3 * math.sqrt(if_sorted)
    return share, max(drift) - min(drift) <= 1.5 + math.hypot(if_shuffled, if_sorted)


def _comes_in_cycles(admitted: list[bool]) -> bool:
    """Whether each third of these turns holds both admitted and refused ones."""
    third = len(admitted) // 3
    return all(len(set(admitted[start : start + third])) == 2 for start in (0, third, 2 * third))


def _allowed_share(failure: Outcome, thresholds: Sequence[Threshold]) -> float:
    """The share of all turns that may fail in this way."""
    limits = [each.allowed_share for each in thresholds if each.counts(failure)]
    named = any(each.names(failure) and each.is_run_wide for each in thresholds)
    return min(limits if named else [*limits, TOLERATED])
