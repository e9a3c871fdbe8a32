"""Finds the load at which too many turns are slow, from their times at each load.

At each load, a line through the nearby turns shows how times grow. It moves their times to that load, where
the slow ones are counted. A spread is the standard deviation of the logarithms of the times.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import mul
from statistics import NormalDist, fmean, median
from typing import NamedTuple

Groups = dict[float, list[float]]
"""For each load, the logarithms of its turns' times as multiples of the limit."""

_NEAR = 0.25
"""A load that differs by more than this share counts for little."""
_WIDER = 0.5
"""The same for the line's slope, which is far better known if more distant loads lie on the line too."""
_MOST_MISFIT = 2
"""Loads lie on a line if their speeds miss it by at most this multiple of what chance explains."""
_LEAST_FALL = 0.3
"""Where no turns show it, speed is taken to fall by at least this many percent for each percent of load."""
_STANDARD_ERRORS = 3
_SPACING, _CANDIDATES = 1.05, range(-20, 10)
"""The ceiling is sought at these powers of the spacing, times the highest load."""
_CUTS = -0.45, -0.15, 0.15, 0.45
"""Slow turns are counted at these distances from the limit, in spreads, because one count varies more."""
_STRIDE = 0.4
"""The spread is measured between percentiles that lie this many standard deviations apart."""
_NORMAL = NormalDist()


class Crossing(NamedTuple):
    load: float
    standard_error: float
    """As a share of the load."""
    upper: float
    grows: bool
    """Times clearly grow with the load."""


def crossing(groups: Groups, allowed_share: float) -> Crossing:
    curve = _Curve(groups, allowed_share)
    readings = [curve.at(max(groups) * _SPACING**power) for power in _CANDIDATES]
    # Chance can make the readings cross the limit several times. The crossing that fits most of them wins.
    votes = list(accumulate(max(-2.0, min(2.0, each.excess / each.error)) for each in readings))
    position = votes.index(min(votes))
    under, over = readings[position], readings[min(position + 1, len(readings) - 1)]
    between = under.excess / (under.excess - over.excess) if under.excess < 0 <= over.excess else 0
    load = under.load * _SPACING**between
    too_slow = (each.load for each in readings[position + 1 :] if each.seen > _STANDARD_ERRORS * each.error)
    upper = max(next(too_slow, 2 * max(groups)), load * (_SPACING + _STANDARD_ERRORS * under.load_error))
    return Crossing(load, under.load_error, upper, under.grows)


def variance(groups: Groups) -> float:
    """The variance of the times among turns that met the same load."""
    squares = sum(_dot(times, times) - sum(times) ** 2 / len(times) for times in groups.values())
    return max(1e-6, squares / max(1, sum(len(times) - 1 for times in groups.values())))


class _Reading(NamedTuple):
    load: float
    excess: float
    """How far the percentile lies over its limit at this load, in spreads."""
    seen: float
    """The same if times grow only as fast as they were seen to."""
    error: float
    """The standard error of both."""
    load_error: float
    """The share of the load that would move the percentile by that error."""
    grows: bool


class _Line(NamedTuple):
    """In a queue, speed (the reciprocal of the time) falls in a straight line as the load grows."""

    load: float
    speed: float
    """The line goes through this load and speed, which are the means of the turns."""
    fall: float
    """By how much the speed falls for each further turn a minute."""
    fall_error: float
    fits: bool

    def log_speed(self, load: float, fall: float) -> float:
        return math.log(max(self.speed - fall * (load - self.load), self.speed / 10))


class _Curve:
    def __init__(self, groups: Groups, allowed_share: float) -> None:
        self._loads, self._times = list(groups), [sorted(times) for times in groups.values()]
        self._counts = [len(times) for times in self._times]
        self._speeds = [math.exp(-fmean(times)) for times in self._times]
        self._variance, self._allowed = variance(groups), allowed_share
        self._spread = self._spread_near_percentile(max(groups, key=lambda load: len(groups[load])))

    def at(self, load: float) -> _Reading:
        known = min(load, max(self._loads))
        nearness = self._nearness(known, _NEAR)
        line, wider = self._fit(nearness), self._fit(self._nearness(known, _WIDER))
        slope = wider if wider.fits else line
        seen_fall, fall = max(0.0, slope.fall), max(slope.fall, _LEAST_FALL * line.speed / line.load)

        def gain(start: float, end: float, fall: float) -> float:
            return line.log_speed(end, fall) - line.log_speed(start, fall)

        seen = [gain(each, load, seen_fall) for each in self._loads]
        assumed = [
            gain(each, known, fall if each > known else seen_fall) + gain(known, load, fall)
            for each in self._loads
        ]
        weights = list(map(mul, nearness, self._counts))
        samples = sum(weights) ** 2 / _dot(weights, nearness)
        luck = math.sqrt(self._allowed * (1 - self._allowed) / samples)
        error = math.hypot(
            luck / _NORMAL.pdf(_NORMAL.inv_cdf(self._allowed)),
            slope.fall_error * (load - line.load) / line.speed / self._spread,
        )
        load_error = error * self._spread * math.exp(line.log_speed(load, fall)) / fall / load
        excess = self._excess(assumed, nearness)
        seen_excess = excess if fall == seen_fall else self._excess(seen, nearness)
        return _Reading(
            load, excess, seen_excess, error, load_error, slope.fall > _STANDARD_ERRORS * slope.fall_error
        )

    def _spread_near_percentile(self, load: float) -> float:
        """The standard deviation of normal times that lie as densely as these do around the percentile."""
        nearness = self._nearness(load, _NEAR)
        line = self._fit(nearness)
        turns = sorted(
            (time + line.log_speed(each, max(0.0, line.fall)), near)
            for each, near, times in zip(self._loads, nearness, self._times, strict=True)
            for time in times
        )
        totals = list(accumulate(near for _, near in turns))
        shares = (_NORMAL.cdf(_STRIDE * count - _NORMAL.inv_cdf(self._allowed)) for count in range(-4, 2))
        times = [turns[bisect_left(totals, share * totals[-1])][0] for share in shares]
        # The median ignores a gap between quick and slow questions.
        local = max(1e-3, median(later - earlier for earlier, later in pairwise(times)) / _STRIDE)
        # Those few times may lie close together by chance, which is just when they flatter the agent.
        return max(local, min(1.5 * local, math.sqrt(self._variance)))

    def _excess(self, gains: Sequence[float], nearness: Sequence[float]) -> float:
        """The excess of a `_Reading`, once each load's times have been lowered by its gain."""
        total = _dot(nearness, self._counts)
        # A count of none or of all would put the percentile endlessly far from its limit.
        least = min(0.3 / max(1.0, total), self._allowed / 4, (1 - self._allowed) / 4)

        def at_cut(cut: float) -> float:
            pairs = zip(self._times, gains, strict=True)
            slow = [len(times) - bisect_right(times, gain + cut * self._spread) for times, gain in pairs]
            return cut + _NORMAL.inv_cdf(min(1 - least, max(least, _dot(nearness, slow) / total)))

        return fmean(map(at_cut, _CUTS)) - _NORMAL.inv_cdf(self._allowed)

    def _nearness(self, load: float, reach: float) -> list[float]:
        return [1 / (1 + (math.log(each / load) / reach) ** 2) ** 2 for each in self._loads]

    def _fit(self, nearness: list[float]) -> _Line:
        weights, speeds = list(map(mul, nearness, self._counts)), self._speeds
        mean_load, mean_speed = fmean(self._loads, weights), fmean(speeds, weights)
        distances = [load - mean_load for load in self._loads]
        levers = list(map(mul, weights, distances))
        leverage, noise = _dot(levers, distances), self._variance * mean_speed**2
        fall = -_dot(levers, speeds) / leverage
        squares = sum(lever**2 / count for lever, count in zip(levers, self._counts, strict=True))
        misses = [
            (speed - mean_speed + fall * away) ** 2 for speed, away in zip(speeds, distances, strict=True)
        ]
        fits = _dot(weights, misses) <= _MOST_MISFIT * noise * sum(nearness)
        return _Line(mean_load, mean_speed, fall, math.sqrt(noise * squares) / leverage, fits)


def _dot(first: Sequence[float], second: Sequence[float]) -> float:
    return math.fsum(map(mul, first, second))
