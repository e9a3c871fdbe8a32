"""Between which rates the trials so far put the ceiling, and which rate should be offered now.

The rate doubles until something goes wrong. Then the search confirms a rate just under the estimated ceiling
or, with no estimate, halves the bracket. If response times set the ceiling, `latency_plan` chooses the rates.
Each decision is worked out anew from all trials, so a report that comes late still corrects the search.
"""

import math
from collections.abc import Sequence

from mcs_locust.capacity.assessment import Assessment, BreachCause
from mcs_locust.capacity.ceiling_estimate import Estimate
from mcs_locust.capacity.latency_plan import LatencyPlan
from mcs_locust.capacity.quota_estimate import WINDOW_S, QuotaMeasurement
from mcs_locust.capacity.rate_choice import CLOSE, NOTCH, rounded
from mcs_locust.config.rates import RateRange

FEWEST_TURNS = 5
_GROWTH, _SLOW_GROWTH = 2.0, 1.3
_LOWEST, _AIM, _HIGHEST = 0.92, 0.96, 0.995
"""The shares of the estimated ceiling between which a rate is worth confirming, and the one to choose."""
_CHECK = 1.1
"""An estimate that is not yet checked is probed at this multiple of it."""
_EXTRA_STEPS = 2
"""A rate whose breach could be chance gets this many more steps to pass, and then counts as failed."""


def probe_seconds(step_time: float) -> float:
    """How long a rate is held when the search only wants to know whether to go higher."""
    return min(WINDOW_S, step_time / 3)


class Bracket:
    def __init__(
        self, tried: Sequence[Assessment], latency: Estimate | None, rates: RateRange, step_time: float
    ) -> None:
        self.tried, self._rates, self._step_time = tried, rates, step_time
        failures = [each for each in tried if self._has_failed(each)]
        self._failure = min(failures, key=lambda each: (each.rate, not each.clear), default=None)
        """The lowest rate that has failed. It stays failed even if a stored burst lets it pass later."""
        self._failed_at = self._failure.rate if self._failure else math.inf
        # A probe that ends sooner than the failure took to show would prove nothing.
        took = min(WINDOW_S, self._failure.trial.seconds) if self._failure else 0.0
        self._probe_seconds = max(probe_seconds(step_time), took)

        self.quotas = {
            each: QuotaMeasurement(tried[: position + 1], step_time)
            for position, each in enumerate(tried)
            if each.clear and each.cause in (BreachCause.REFUSED, BreachCause.FAILED)
        }
        self._unchecked = latency if latency and not latency.checked else None
        estimates = [*(each.estimate for each in self.quotas.values()), None if self._unchecked else latency]
        self._estimate = min(filter(None, estimates), key=lambda each: each.per_min, default=None)
        self._limiting = self._estimate if self._estimate_is_the_limit() else None
        self._is_slow = self._limiting is not None and self._limiting.cause is BreachCause.SLOW

        self.upper = min(self._failed_at, self._estimate.upper if self._estimate else math.inf)
        confirmed = sorted(filter(self._is_confirmed, tried), key=lambda each: -each.rate)
        self.best = next(iter(confirmed), None)
        self.best_settled = next((each for each in confirmed if each.trial.settled), None)
        """The result rests on this step, because a higher one that still waits for replies may yet fail."""

    @property
    def most_to_claim(self) -> float:
        """A step can pass by luck, so the result also stays under what all the trials together support."""
        if not self._estimate or self._estimate.cause is not BreachCause.SLOW:
            return math.inf
        return self._estimate.lower

    @property
    def is_refining(self) -> bool:
        """Whether the search has its result, and any further trial can only narrow the range."""
        return self._is_slow and self.best_settled is not None

    @property
    def cause(self) -> BreachCause | None:
        """What sets the ceiling, if anything has."""
        limiting = self._limiting or self._failure
        return limiting.cause if limiting else None

    def hold(self, rate: float) -> float:
        """How long this rate must be held to confirm it."""
        short_is_enough = rate == self._rates.high or self._refills_quickly()
        # A step under a minute would never fill a one-minute window.
        return self._step_time if short_is_enough else max(self._step_time, WINDOW_S)

    def pause(self) -> float:
        """How long the agent gets to recover before a lower rate, so that the excess cannot spoil it."""
        if self.cause is BreachCause.REFUSED:
            return min(WINDOW_S, self._step_time) if self._refills_quickly() else WINDOW_S
        return min(WINDOW_S, max(self._step_time, sum(each.trial.seconds for each in self.tried)))

    def is_full(self, tried: Assessment) -> bool:
        return max(each.seconds for each in tried.trial.periods) >= self.hold(tried.rate)

    def decide(self) -> float | str:
        """The rate to offer now or, if the search is over, the `limit` of its result."""
        last, low, high = self.tried[-1], self._rates.low, self._rates.high
        if self.best and self.best.rate == high:
            return "above_range" if self._step_time >= WINDOW_S else "unproven"
        ours = self.cause is BreachCause.GENERATOR
        if not self._allows(low):
            return "generator" if ours else "below_range"
        if self._must_measure_quota():
            return self._failed_at
        if self._limiting and self._is_slow:
            return self._follow_latency(self._limiting)
        if self.best and self._is_close(self.best.rate):
            return "generator" if ours else "agent"
        if self._allows(last.rate) and (self._is_close(last.rate) or not self._is_probed(last)):
            return last.rate
        return min(max(self._next_rate(), low), high)

    def _follow_latency(self, estimate: Estimate) -> float | str:
        quotas = (each.estimate.per_min * _HIGHEST for each in self.quotas.values() if each.estimate)
        too_high, low = min([self._failed_at, *quotas]), self._rates.low
        probed = (each.rate for each in self.tried if each.trial.seconds >= self._probe_seconds / 2)
        probed_at = max((rate for rate in probed if rate < too_high), default=low)
        plan = LatencyPlan(
            self.tried,
            estimate,
            self._rates,
            hold=self.hold(low),
            probed_at=probed_at,
            too_high=too_high,
            # Short probes climb far above the ceiling, and that alone can cost more than a staircase.
            has_budget=probe_seconds(self._step_time) >= WINDOW_S,
        )
        is_probed = self._is_probed(self.tried[-1])
        return (plan.to_refine(self.best, is_probed) or "agent") if self.best else plan.to_confirm(is_probed)

    def _next_rate(self) -> float:
        last, in_doubt = self.tried[-1], self._in_doubt()
        if self._limiting:
            return rounded(min(self._limiting.per_min * _AIM, self._failed_at / NOTCH))
        # Slight slowness is best explained by trying another rate, and any other doubt by more turns.
        slow = last.cause is BreachCause.SLOW
        if last.rate in in_doubt and self._allows(last.rate) and not slow:
            return last.rate
        climb = rounded(last.rate * (_SLOW_GROWTH if slow else _GROWTH))
        if not self._failure and not any(each > last.rate for each in in_doubt):
            return climb
        allowed = [each for each in self.tried if self._allows(each.rate)]
        if self._unchecked:
            check = rounded(min(self._unchecked.per_min * _CHECK, self._failed_at / NOTCH))
            near = [each for each in allowed if each.rate >= check / 1.05]
            if sum(each.trial.seconds for each in near) < 2 * self._probe_seconds:
                return last.rate if last in near and last.rate <= check * 1.05 else check
        probed = {each.rate for each in allowed if each.trial.seconds >= self._probe_seconds / 2}
        lower = max(probed - in_doubt, default=self._rates.low)
        if self._is_close(lower):
            return lower
        # A rate that is in doubt serves as the top of the bracket, and is settled only if it ends up there.
        upper = min(each for each in (self._failed_at, *in_doubt) if each > lower)
        if upper == math.inf:
            return climb
        return upper if lower * CLOSE >= upper else rounded(math.sqrt(lower * upper))

    def _allows(self, rate: float) -> bool:
        """Whether the evidence so far leaves room for confirming this rate."""
        if rate >= self._failed_at or not self._estimate:
            return rate < self._failed_at
        if rate == self._rates.low:
            # An estimate of the latency is too noisy to fail the whole range, so the low end must show it.
            return self._estimate.cause is BreachCause.SLOW or rate <= self._estimate.per_min
        return rate <= self._estimate.per_min * _HIGHEST

    def _is_confirmed(self, tried: Assessment) -> bool:
        if not tried.passed or not self.is_full(tried):
            return False
        # A step a little above a noisy estimate is not repeated, because `most_to_claim` corrects it.
        plausible = math.isfinite(self.most_to_claim) and tried.rate < self.upper
        return plausible or self._allows(tried.rate)

    def _is_close(self, rate: float) -> bool:
        """Whether confirming this rate would end the search."""
        near_estimate = self._limiting is not None and rate >= self._limiting.per_min * _LOWEST
        return near_estimate or rate * CLOSE >= self._failed_at

    def _is_probed(self, tried: Assessment) -> bool:
        trial = tried.trial
        enough_turns = trial.offered >= FEWEST_TURNS or trial.seconds >= self._step_time
        return trial.settled or (trial.seconds >= self._probe_seconds and enough_turns)

    def _has_failed(self, tried: Assessment) -> bool:
        if tried.clear or not tried.breaches:
            return tried.clear
        same_rate = [each for each in self.tried if each.rate == tried.rate]
        patience = max(self._step_time, WINDOW_S) + _EXTRA_STEPS * self._step_time
        return tried is same_rate[-1] and sum(each.trial.seconds for each in same_rate) >= patience

    def _in_doubt(self) -> set[float]:
        """The rates at which several turns went wrong, or any turn in the same way as at the failed rate."""
        latest = {each.rate: each for each in self.tried}
        cause = self._failure.cause if self._failure else None
        troubled = (
            each for each in self.tried if each.worrying or (cause is not None and each.cause is cause)
        )
        return {each.rate for each in troubled if not latest[each.rate].passed}

    def _estimate_is_the_limit(self) -> bool:
        """It is not if a lower rate has failed for another reason, or if one has failed far below it."""
        if not self._estimate or not self._failure:
            return self._estimate is not None
        same_cause = self._estimate.cause is self._failure.cause
        if same_cause and self._estimate.cause is BreachCause.SLOW:
            return True  # Times that stay flat and then jump put the estimate above the failure.
        return self._estimate.per_min < self._failed_at * (CLOSE if same_cause else 1)

    def _refills_quickly(self) -> bool:
        return self._limiting is not None and self._limiting.refills_quickly

    def _must_measure_quota(self) -> bool:
        """A failed rate goes on until its quota is measured, and is repeated once if it ended too soon."""
        last = self.tried[-1]
        if self._failure not in self.quotas or last.rate != self._failed_at:
            return False
        for each, measurement in self.quotas.items():
            # If one measurement showed no quota, another at a lower rate would show none either.
            if measurement.complete and (each.rate == last.rate or not measurement.estimate):
                return False
        if last.trial.settled:
            return last is self._failure and last.cause is BreachCause.REFUSED
        return last.trial.seconds < max(self._step_time, WINDOW_S) + 1.1 * WINDOW_S
