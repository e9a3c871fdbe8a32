"""Which rate to offer once response times are known to set the ceiling, and when to stop.

Such a ceiling is never known exactly, so the search buys precision with turns. First it gets a step to pass,
at a safer rate if the budget is running out. Then it tries higher steps for as long as the budget covers them
and they are likely to raise the result by enough.
"""

import math
from collections.abc import Sequence

from mcs_locust.capacity.assessment import Assessment, BreachCause
from mcs_locust.capacity.budget import Budget
from mcs_locust.capacity.ceiling_estimate import CAUTION, Estimate
from mcs_locust.capacity.rate_choice import CLOSE, NOTCH, rounded
from mcs_locust.config.rates import RateRange

_LEAST_GAIN = 0.1
"""A further step must promise to raise the result by this much for each whole staircase that it costs."""
_LONGEST_STEP, _MOST_BEHIND = 1.25, 0.7
"""A slow trial is given up after this many steps, or once it has too many slow turns by this many standard
deviations of a whole step's count."""
_WORTH_A_STEP = 0.18
"""A trial is left for a rate that is higher by this share, times the part of its step that is then lost."""
_PLAUSIBLE = 1.5
"""The ceiling may well lie this many standard errors above the estimate."""
_FAR = 1.3
"""Turns at a rate that differs from the estimate by more than this factor say little about it."""


class LatencyPlan:
    def __init__(
        self,
        tried: Sequence[Assessment],
        estimate: Estimate,
        rates: RateRange,
        *,
        hold: float,
        probed_at: float,
        too_high: float,
        has_budget: bool,
    ) -> None:
        """`probed_at` is the highest rate that has run for a while and is under `too_high`."""
        self._tried, self._estimate, self._rates = tried, estimate, rates
        self._hold, self._too_high = hold, too_high
        self._budget = Budget(tried, rates.low, hold)
        # A little is kept back, because a trial runs on until the search next looks at it.
        self._left = self._budget.left(min(estimate.lower, probed_at)) / NOTCH if has_budget else math.inf
        self._aim = min(self._best_guess(probed_at), rates.high)

    def to_confirm(self, is_probed: bool) -> float:
        """The rate to offer while no step has passed. `is_probed` is about the last trial."""
        last, low = self._tried[-1], self._rates.low
        safe = max(low, min(self._aim, self._estimate.lower))
        aim = self._aim if self._left >= self._aim + safe else safe
        # The safe rate is tried whatever is left, because a result far under the ceiling is of no use.
        missed = (each.rate for each in self._tried if self._is_given_up(each))
        rate = min([aim, max(self._left, safe), *(each / NOTCH for each in missed if each * NOTCH > aim)])
        if last.rate < self._too_high and not (is_probed and self._is_outgrown(rate)):
            can_wait = last.rate <= safe * NOTCH or self._left >= safe
            hopeful = last.passed or (can_wait and last.rate <= max(aim * NOTCH, self._estimate.per_min))
            # An estimate is too noisy to fail the whole range, so the low end runs until it passes or fails.
            if last.rate == low or (hopeful and not self._is_given_up(last)):
                return last.rate
        return self._untried(rate, 0.99) if rate > low else low

    def to_refine(self, best: Assessment, is_probed: bool) -> float | None:
        """The rate to offer after this step has passed, or None if the search should end."""
        last, estimate = self._tried[-1], self._estimate
        under_way = not last.trial.settled and best.rate < last.rate < self._too_high
        left_behind = self._is_given_up(last) or (is_probed and self._is_outgrown(self._aim))
        if under_way and not left_behind and self._left > last.rate * (NOTCH - 1):
            return last.rate
        above = max(best.rate, estimate.per_min)
        slow = (each.rate for each in self._tried if each.cause is BreachCause.SLOW and each.rate > best.rate)
        # If no turns have been slow near the estimate, a trial just above it brings down the range's top.
        check = self._untried(above * CLOSE, 1.01)
        if min([self._too_high, estimate.upper, *slow]) > above * _FAR and self._can_try(check):
            return check
        claim = min(best.rate, estimate.lower)
        if claim * CLOSE >= min(self._too_high, estimate.per_min * (1 + _PLAUSIBLE * estimate.uncertainty)):
            return None
        rate = self._untried(max(self._aim, best.rate * 1.02), 1.01)
        cost = rate / self._budget.staircase(min(self._too_high, estimate.per_min))
        is_worth_it = self._claim_after(rate) / claim - 1 >= _LEAST_GAIN * cost
        return rate if is_worth_it and self._can_try(rate) else None

    def _can_try(self, rate: float) -> bool:
        return rate < self._too_high and rate <= min(self._left, self._rates.high)

    def _best_guess(self, probed_at: float) -> float:
        """The highest rate that is likely to pass."""
        estimate = self._estimate
        # Times may stay flat and then jump, so no step goes more than halfway to a rate that has failed.
        halfway = probed_at if probed_at * CLOSE >= self._too_high else math.sqrt(probed_at * self._too_high)
        if self._is_vague() and halfway < estimate.per_min * (
            1 + _PLAUSIBLE * min(0.3, estimate.standard_error)
        ):
            return halfway
        return min(halfway, estimate.per_min * (1 - max(0.03, 0.8 * estimate.uncertainty)))

    def _is_vague(self) -> bool:
        """Whether the estimate says too little to choose a rate by."""
        return self._estimate.standard_error > self._estimate.uncertainty

    def _claim_after(self, rate: float) -> float:
        """The result if a step at this rate passes, and its turns narrow the estimate without moving it."""
        if self._is_vague():
            return rate
        per_min = self._estimate.per_min
        near = sum(
            each.rate * self._steps(each) for each in self._tried if 1 / _FAR < each.rate / per_min < _FAR
        )
        return min(
            rate, per_min * (1 - CAUTION * self._estimate.uncertainty * math.sqrt(near / (near + rate)))
        )

    def _is_outgrown(self, aim: float) -> bool:
        last = self._tried[-1]
        return last.rate < aim * (1 - _WORTH_A_STEP * min(1.0, max(1 / 3, self._steps(last))))

    def _is_given_up(self, tried: Assessment) -> bool:
        """Whether a slow trial is so far behind that a new step would pass sooner.

        Near the ceiling, showing that a rate clearly fails would take many steps and change little.
        """
        steps = self._steps(tried)
        return tried.cause is BreachCause.SLOW and (
            steps >= _LONGEST_STEP
            or any(
                each.excess > _MOST_BEHIND * math.sqrt(each.threshold.allowed_share * each.samples / steps)
                for each in tried.measurements
                if each.missed
            )
        )

    def _steps(self, tried: Assessment) -> float:
        return max(1.0, tried.trial.seconds) / self._hold

    def _untried(self, rate: float, nudge: float) -> float:
        """A rate near this one that no slow trial has had, so that each trial is judged on its own turns."""
        slow = {each.rate for each in self._tried if each.cause is BreachCause.SLOW}
        while (chosen := rate if rate == self._rates.high else rounded(rate)) in slow:
            rate *= nudge
        return max(chosen, self._rates.low)
