"""Estimates the rate at which response times reach their limit, from the turns of all trials.

A percentile of one trial varies by several percent, and an agent may take a minute to slow down. So the
turns are grouped by the load just before them, and a line is fitted through the groups near the limit.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from operator import itemgetter, mul
from statistics import NormalDist, fmean
from typing import NamedTuple

from mcs_locust.capacity.assessment import Assessment, BreachCause
from mcs_locust.capacity.ceiling_estimate import Estimate
from mcs_locust.config.measurement import SLOW
from mcs_locust.config.thresholds import Threshold
from mcs_locust.turns.outcome import Outcome

_MEMORIES_S = 5, 15, 30, 60
"""An agent's speed follows the load of the last so many seconds. The one that fits best is used."""
_CLEARLY_BETTER = 16
"""A longer memory is chosen only if it lowers the sum of squares by this many variances."""
_NEAR = 0.25
"""A load that differs from the ceiling by more than this share counts for little."""
_WIDER = 0.5
"""The same for the line's slope, which is far better known if more distant loads lie on the line too."""
_MOST_MISFIT = 2
"""Loads lie on a line if their speeds miss it by at most this multiple of what chance explains."""
_GROUP_WIDTH = 0.1
"""Loads that differ by less than this share are grouped."""
_LEAST_FALL = 0.3
"""Near the limit, speed is taken to fall by at least this many percent for each percent of load."""
_CHECKS = 0.93, 1.35
"""The estimate is checked once a trial between these multiples of it was too slow."""
_STANDARD_ERRORS = 3
_MOST_UNCERTAINTY = 0.08
"""A gap between quick and slow questions makes the error look boundless, even at a rate that passes."""

_Timed = list[tuple[float, float]]
"""When each turn was sent, and the logarithm of its time as a multiple of the limit."""
_Groups = dict[float, list[float]]
"""For each load, the times of the turns that met it, as in `_Timed`."""


def estimate_latency(tried: Sequence[Assessment]) -> Estimate | None:
    """None until a trial has been too slow."""
    slow_at: dict[Threshold, float] = {}
    for each in sorted(tried, key=lambda each: each.rate):
        for measurement in each.measurements:
            if measurement.missed and measurement.against[SLOW] >= 2:
                slow_at.setdefault(measurement.threshold, each.rate)
    estimates = (_estimate(tried, threshold, rate) for threshold, rate in slow_at.items())
    return min(filter(None, estimates), key=lambda each: each.per_min, default=None)


def _estimate(tried: Sequence[Assessment], threshold: Threshold, slow_at: float) -> Estimate | None:
    timed = {each: _timed(each, threshold) for each in tried}
    groups = _by_load(tried, [turn for turns in timed.values() for turn in turns])
    if len(groups) < 2:
        return None
    ceiling, error, grows = _crossing(groups, threshold.allowed_share, slow_at)
    near = (turns for each, turns in timed.items() if _CHECKS[0] <= each.rate / ceiling <= _CHECKS[1])
    # The agent may have been slow only towards the end of a trial.
    halves = ([time > 0 for _, time in turns[len(turns) // 2 :]] for turns in near)
    checked = grows and any(sum(slow) >= 2 and fmean(slow) > threshold.allowed_share for slow in halves)
    uncertainty = min(_MOST_UNCERTAINTY, error / _STANDARD_ERRORS / ceiling)
    return Estimate(BreachCause.SLOW, ceiling, 1.02 * ceiling + error, uncertainty, checked)


def _timed(tried: Assessment, threshold: Threshold) -> _Timed:
    limit, trial = threshold.within_ms or threshold.limit, tried.trial
    # Of the latest turns only the quick ones have been answered, and those would flatter the agent.
    until = math.inf if trial.settled else trial.periods[-1].end - 1.5 * limit / 1000 - 1
    return [
        (turn.sent_at, math.log(ms / limit))
        for turn in tried.figures.within(threshold.scope).turns
        if turn.outcome is Outcome.ANSWERED
        and turn.sent_at < until
        and (ms := getattr(turn, threshold.column))
    ]


def _by_load(tried: Sequence[Assessment], timed: _Timed) -> _Groups:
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

    def grouped(memory: int) -> _Groups:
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
        if _variance(groups) * (len(timed) + _CLEARLY_BETTER) < _variance(best) * len(timed):
            best = groups
    return best


def _variance(groups: _Groups) -> float:
    """The variance of the times among turns that met the same load."""
    squares = sum(_dot(times, times) - sum(times) ** 2 / len(times) for times in groups.values())
    return max(0.0, squares) / max(1, sum(len(times) - 1 for times in groups.values()))


def _crossing(groups: _Groups, allowed_share: float, ceiling: float) -> tuple[float, float, bool]:
    """Improve a guess at the ceiling. Also give its margin of error, and whether times clearly grow."""
    # In a queue, speed (the reciprocal of the time) falls in a straight line as the load grows.
    loads, speeds = list(groups), [math.exp(-fmean(times)) for times in groups.values()]
    counts, variance = [len(times) for times in groups.values()], _variance(groups)
    for _ in range(4):
        nearness = _nearness(loads, ceiling, _NEAR)
        line = _fit(loads, speeds, counts, nearness, variance)
        wider = _fit(loads, speeds, counts, _nearness(loads, ceiling, _WIDER), variance)
        slope = wider if wider.fits else line
        fall = max(slope.fall, _LEAST_FALL * line.speed / line.load)
        # Each turn's time is compared with the line, to find the speed at which few enough are too slow.
        shifts = (math.log(max(line.speed - fall * (load - line.load), line.speed / 10)) for load in loads)
        turns = [
            (time + shift, near)
            for shift, near, times in zip(shifts, nearness, groups.values(), strict=True)
            for time in times
        ]
        turns.sort(key=itemgetter(0))
        needed = math.exp(_percentile(turns, 1 - allowed_share))
        ceiling = min(1.5 * ceiling, max(ceiling / 1.5, line.load + (line.speed - needed) / fall))
    weights = list(map(mul, nearness, counts))
    share_off = _percentile_error(turns, allowed_share, samples=sum(weights) ** 2 / _dot(weights, nearness))
    error = math.hypot(needed * share_off, slope.fall_error * (ceiling - line.load))
    return ceiling, error / fall, slope.fall > slope.fall_error


class _Line(NamedTuple):
    load: float
    speed: float
    """The line goes through this load and speed, which are the means of the turns."""
    fall: float
    """By how much the speed falls for each further turn a minute."""
    fall_error: float
    fits: bool


def _fit(
    loads: list[float], speeds: list[float], counts: list[int], nearness: list[float], variance: float
) -> _Line:
    weights = list(map(mul, nearness, counts))
    mean_load, mean_speed = fmean(loads, weights), fmean(speeds, weights)
    distances = [load - mean_load for load in loads]
    levers = list(map(mul, weights, distances))
    leverage, noise = _dot(levers, distances), variance * mean_speed**2
    fall = -_dot(levers, speeds) / leverage
    squares = sum(lever**2 / count for lever, count in zip(levers, counts, strict=True))
    misses = [(speed - mean_speed + fall * away) ** 2 for speed, away in zip(speeds, distances, strict=True)]
    fits = _dot(weights, misses) <= _MOST_MISFIT * noise * sum(nearness)
    return _Line(mean_load, mean_speed, fall, _STANDARD_ERRORS * math.sqrt(noise * squares) / leverage, fits)


def _percentile_error(turns: Sequence[tuple[float, float]], allowed_share: float, samples: float) -> float:
    """The margin of error of the time that `allowed_share` of the turns exceed, as a share of that time."""
    luck = _STANDARD_ERRORS * math.sqrt(allowed_share * (1 - allowed_share) / samples)
    seen = 1 - math.exp(_percentile(turns, 1 - allowed_share - luck) - _percentile(turns, 1 - allowed_share))
    # The slowest few turns may lie close together by chance, which is just when they flatter the agent.
    # So the error is at least that of log-normal times with the same quartiles.
    normal = NormalDist()
    sigma = (_percentile(turns, 0.75) - _percentile(turns, 0.25)) / (2 * normal.inv_cdf(0.75))
    return max(seen, luck and sigma * luck / normal.pdf(normal.inv_cdf(allowed_share)))


def _nearness(loads: Sequence[float], ceiling: float, reach: float) -> list[float]:
    return [1 / (1 + (math.log(load / ceiling) / reach) ** 2) ** 2 for load in loads]


def _percentile(weighted: Sequence[tuple[float, float]], fraction: float) -> float:
    """`weighted` holds sorted values, each with its weight."""
    totals = list(accumulate(map(itemgetter(1), weighted)))
    return weighted[bisect_left(totals, fraction * totals[-1])][0]


def _dot(first: Sequence[float], second: Sequence[float]) -> float:
    return math.fsum(map(mul, first, second))
