"""Estimates the rate at which response times reach their limit, from the turns of all trials.

A percentile of one trial varies by several percent, and an agent may take a minute to slow down. So the
turns are grouped by the load just before them, and `latency_curve` finds the limit from the groups.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from statistics import fmean

from mcs_locust.capacity.assessment import Assessment, BreachCause
from mcs_locust.capacity.ceiling_estimate import Estimate
from mcs_locust.capacity.latency_curve import Groups, crossing, variance
from mcs_locust.config.measurement import SLOW
from mcs_locust.config.thresholds import Threshold, topic_of
from mcs_locust.turns.outcome import Outcome

_MEMORIES_S = 5, 15, 30, 60
"""An agent's speed follows the load of the last so many seconds. The one that fits best is used."""
_CLEARLY_BETTER = 16
"""A longer memory is chosen only if it lowers the sum of squares by this many variances."""
_GROUP_WIDTH = 0.1
"""Loads that differ by less than this share are grouped."""
_CHECKS = 0.93, 1.35
"""The estimate is checked once a trial between these multiples of it was too slow."""

_Timed = list[tuple[float, float]]
"""When each turn was sent, and the logarithm of its time as a multiple of the limit."""


def estimate_latency(tried: Sequence[Assessment]) -> Estimate | None:
    """None until a trial has been too slow, and two rates lie under any that has clearly failed."""
    missed = (each for trial in tried for each in trial.measurements if each.missed)
    # Later trials lie nearer to the ceiling, so the topics of the latest miss are those that set it.
    limits = {each.threshold: each.topics for each in missed if each.against[SLOW] >= 2}
    estimates = (_estimate(tried, threshold, topics) for threshold, topics in limits.items())
    return min(filter(None, estimates), key=lambda each: each.per_min, default=None)


def _estimate(tried: Sequence[Assessment], threshold: Threshold, topics: Sequence[str]) -> Estimate | None:
    # Times may jump at the ceiling, and a line through the turns beyond the jump would put it far too low.
    failures = (each.rate for each in tried if each.clear and each.cause is BreachCause.SLOW)
    failed_at = min(failures, default=math.inf)
    timed = {each: _timed(each, threshold, topics) for each in tried if each.rate < failed_at}
    groups = _by_load(tried, [turn for turns in timed.values() for turn in turns])
    if len({each.rate for each in timed}) < 2 or len(groups) < 2 or not 0 < threshold.allowed_share < 1:
        return None
    found = crossing(groups, threshold.allowed_share)
    near = (turns for each, turns in timed.items() if _CHECKS[0] <= each.rate / found.load <= _CHECKS[1])
    # The agent may have been slow only towards the end of a trial.
    halves = ([time > 0 for _, time in turns[len(turns) // 2 :]] for turns in near)
    slow_nearby = any(sum(slow) >= 2 and fmean(slow) > threshold.allowed_share for slow in halves)
    checked = failed_at < math.inf or (found.grows and slow_nearby)
    return Estimate(BreachCause.SLOW, found.load, found.upper, found.standard_error, checked)


def _timed(tried: Assessment, threshold: Threshold, topics: Sequence[str]) -> _Timed:
    """Under the scope `each`, only the `topics` that missed count, because quick ones would hide them."""
    limit, trial = threshold.within_ms or threshold.limit, tried.trial
    # Of the latest turns only the quick ones have been answered, and those would flatter the agent.
    until = math.inf if trial.settled else trial.periods[-1].end - 1.5 * limit / 1000 - 1
    return [
        (turn.sent_at, math.log(ms / limit))
        for turn in tried.figures.within(threshold.scope).turns
        if turn.outcome is Outcome.ANSWERED
        and (not topics or topic_of(*turn.step) in topics)
        and turn.sent_at < until
        and (ms := getattr(turn, threshold.column))
    ]


def _by_load(tried: Sequence[Assessment], timed: _Timed) -> Groups:
    periods = [(period.start, period.end, each.rate) for each in tried for period in each.trial.periods]
    totals = [0.0, *accumulate(rate * (end - start) for start, end, rate in periods)]
    by_second = defaultdict(list)
    for at, time in timed:
        by_second[round(at)].append(time)

    @cache
    def offered_by(at: int) -> float:
        position = max(0, bisect_left(periods, (at,)) - 1)
        start, end, rate = periods[position]
        return totals[position] + rate * max(0.0, min(at, end) - start)

    def grouped(memory: int) -> Groups:
        loads: dict[int, float] = defaultdict(float)
        times: dict[int, list[float]] = defaultdict(list)
        for at, of_second in by_second.items():
            if load := (offered_by(at) - offered_by(at - memory)) / memory:
                group = round(math.log(load) / _GROUP_WIDTH)
                loads[group] += load * len(of_second)
                times[group] += of_second
        return {loads[group] / len(times[group]): times[group] for group in loads}

    best, longest = grouped(_MEMORIES_S[0]), max(end - start for start, end, _ in periods)
    for groups in (grouped(memory) for memory in _MEMORIES_S[1:] if memory <= longest):
        # Too long a memory would put the ceiling too low, so it must fit clearly better.
        if variance(groups) * (len(timed) + _CLEARLY_BETTER) < variance(best) * len(timed):
            best = groups
    return best
