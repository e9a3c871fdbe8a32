"""Times the search. Each trial offers turns, waits for its last replies, and may be followed by a pause."""

import math
from collections.abc import Sequence

from mcs_locust.capacity.assessment import Assessment, BreachCause, with_slowdown_limit
from mcs_locust.capacity.bracket import FEWEST_TURNS, Bracket, probe_seconds
from mcs_locust.capacity.ceiling_estimate import Estimate
from mcs_locust.capacity.findings import capacity_found
from mcs_locust.capacity.latency_estimate import estimate_latency
from mcs_locust.capacity.quota_estimate import WINDOW_S
from mcs_locust.capacity.result import Capacity
from mcs_locust.capacity.trial import Observation, Trial, TrialPeriod
from mcs_locust.config.measurement import FEW_FAILURES, TOLERATED
from mcs_locust.config.rates import RateRange
from mcs_locust.config.thresholds import Threshold
from mcs_locust.errors import SetupError
from mcs_locust.text.formatting import format_duration

_BUDGET_IN_STEPS = 6
_MOST_TRIALS = 40
_REPORT_WAIT_S = 35.0
"""A turn is first reported when its conversation has started, which may take a whole HTTP timeout."""
_CLOSING_CHECK_S = 5.0
"""How often a search that only waits for its last turns to close looks at all the trials again."""
_STRAGGLER_WAIT_S = 15.0
"""After this long, the search stops waiting for a few last turns that are too few to matter."""


class CapacitySearch:
    """Call `advance` a few times a second, offer turns at `rate`, and report on each of them."""

    def __init__(
        self,
        rates: RateRange,
        step_time: float,
        thresholds: Sequence[Threshold] | None = None,
        *,
        reply_timeout: float = 120.0,
    ) -> None:
        if rates.high * step_time / 60 < FEWEST_TURNS:
            raise SetupError(
                f"--mcs-step-time: {format_duration(step_time)} at {rates.high:g}/min holds fewer than "
                f"{FEWEST_TURNS} turns, which is too few to judge. Give a longer step or a higher range."
            )
        self.rate = 0.0
        """Turns a minute to offer now."""
        self.done = False
        # With short steps, measuring a one-minute quota and confirming a rate still take a minute each.
        seconds = _BUDGET_IN_STEPS * step_time + 2 * max(0.0, WINDOW_S - step_time)
        self.most_turns = math.ceil(rates.high * seconds / 60)
        """The search never offers more turns than this."""
        self._rates = rates
        self._step_time = step_time
        self._thresholds = thresholds or (FEW_FAILURES,)
        self._longest_wait = reply_timeout + _REPORT_WAIT_S
        # Judging takes time in proportion to the turns, so a long step is checked less often.
        self._check_interval = max(probe_seconds(step_time) / 12, step_time / 120)
        self._trials: list[Trial] = []
        self._assessments: dict[int, Assessment] = {}
        """The settled trials by their number, each until there is news of it."""
        self._latency: Estimate | None = None
        self._revised_in = 0, 0.0
        """The number of the trial, and the third of its step, in which that estimate was last revised."""
        self._offered = 0
        self._now = self._check_at = -math.inf

    @property
    def trial(self) -> int:
        """The number of the current trial, for the `Observation` of each turn that is offered now."""
        return len(self._trials)

    def offered(self) -> None:
        if self._trials:
            self._trials[-1].offered += 1
            self._offered += 1

    def dropped(self) -> None:
        if self._trials:
            self._trials[-1].dropped += 1

    def overloaded(self) -> None:
        if self._trials and not self._trials[-1].settled:
            self._trials[-1].overloads += 1

    def observe(self, observation: Observation) -> None:
        if 0 < observation.trial <= len(self._trials):
            self._trials[observation.trial - 1].observe(observation, self._now)
            self._assessments.pop(observation.trial, None)

    def advance(self, now: float) -> None:
        self._now = now
        if not self._trials:
            self._start(Trial(self._rates.low))
        trial = self._trials[-1]
        period = trial.periods[-1]
        if self.rate:
            period.seconds = now - period.start
            if not self._can_afford(self.rate, seconds=1):
                self.rate = 0.0
        if self.done or now < self._check_at:
            return
        if self.rate:
            self._check_at = (
                period.start + (period.seconds // self._check_interval + 1) * self._check_interval
            )
            # A trial that the generator has disturbed can no longer pass, so it is started afresh.
            spoiled = trial.overloads and trial.seconds >= probe_seconds(self._step_time)
            if spoiled or self._bracket().decide() != self.rate:
                self.rate, self._check_at = 0.0, now
        else:
            self._check_at = now + min(1.0, self._check_interval)
            if trial.settled or self._has_its_replies(trial):
                trial.settled = True
                self._move_on(trial)

    def result(self) -> Capacity:
        if not self._trials:
            return Capacity(per_min=None, limit="unfinished")
        return capacity_found(self._bracket())

    def _bracket(self) -> Bracket:
        thresholds, tried = with_slowdown_limit(self._thresholds, self._trials[0]), []
        for number, trial in enumerate(self._trials, 1):
            known = self._assessments.get(number)
            tried.append(known if known and known.thresholds == thresholds else Assessment(trial, thresholds))
            if trial.settled:
                self._assessments[number] = tried[-1]
        self._revise_latency(tried)
        return Bracket(tried, self._latency, self._rates, self._step_time)

    def _revise_latency(self, tried: Sequence[Assessment]) -> None:
        """The estimate wavers with each slow turn, and would break off good steps.

        So during a trial it is revised only after each third of a step, unless that trial may be the first to
        show where replies get too slow.
        """
        last, checked = tried[-1], bool(self._latency and self._latency.checked)
        thirds = 3 * last.trial.seconds // self._step_time
        if last.trial.settled or (not checked and last.cause is BreachCause.SLOW):
            self._latency = estimate_latency(tried)
        elif thirds and (self.trial, thirds) != self._revised_in:
            self._revised_in, revised = (self.trial, thirds), estimate_latency(tried)
            self._latency = revised if revised and revised.checked else self._latency

    def _has_its_replies(self, trial: Trial) -> bool:
        waited, waiting = self._now - trial.periods[-1].end, trial.waiting
        if waiting + trial.unreported <= (trial.offered * TOLERATED / 2 if waited > _STRAGGLER_WAIT_S else 0):
            return True
        return waited >= (self._longest_wait if waiting else _REPORT_WAIT_S)

    def _move_on(self, last: Trial) -> None:
        bracket = self._bracket()
        rate = bracket.decide()
        if (
            isinstance(rate, str)
            or self.trial >= _MOST_TRIALS
            or not self._can_afford(rate, bracket.hold(rate))
        ):
            # An open turn can still get slower or fail, so the search waits for those of the confirmed rate.
            best = bracket.best.trial if bracket.best else None
            self.done = (
                best is None
                or all(each.closed for each in best.observations.values())
                or self._now >= best.periods[-1].end + self._longest_wait
            )
            self._check_at = self._now + min(_CLOSING_CHECK_S, self._check_interval)
            return
        start_at = last.periods[-1].end + (bracket.pause() if rate < last.rate else 0)
        if self._now < start_at:
            self._check_at = start_at
        elif rate == last.rate and not bracket.tried[-1].clear and not last.overloads:
            self._start(self._trials.pop())
        else:
            self._start(Trial(rate))

    def _start(self, trial: Trial) -> None:
        self._trials.append(trial)
        self._assessments.pop(self.trial, None)
        trial.periods.append(TrialPeriod(self._now))
        trial.settled, self.rate, self._check_at = False, trial.rate, self._now + self._check_interval

    def _can_afford(self, rate: float, seconds: float) -> bool:
        spent = max(self._offered, sum(each.rate * each.seconds / 60 for each in self._trials))
        return spent + rate * seconds / 60 + 1 <= self.most_turns
