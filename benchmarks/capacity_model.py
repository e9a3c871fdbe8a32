"""Agents with a hidden ceiling, and a load generator on a simulated clock to search them with."""

import heapq
import itertools
import math
import random
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

from mcs_locust.capacity.search import CapacitySearch
from mcs_locust.capacity.trial import Observation
from mcs_locust.simulator.rate_limits import Congestion
from mcs_locust.turns.outcome import Outcome

Agent = Callable[[float], tuple[Outcome, float]]
"""From the time at which a turn arrives to its outcome and the seconds that it takes."""

TICK_S = 0.25
SPREAD = 0.25
"""Reply times are log-normal, with this sigma."""
LATENCY_LIMIT = "p95<8s"
_MEDIAN_AT_LIMIT_S = 8 / math.exp(SPREAD * NormalDist().inv_cdf(0.95))


def under_quota(
    admit: Callable[[float], bool], chance: random.Random, *, median_s: float = 4.6, errors: float = 0.0
) -> Agent:
    def agent(now: float) -> tuple[Outcome, float]:
        if not admit(now):
            return Outcome.THROTTLED, median_s * chance.uniform(0.1, 0.4)
        outcome = Outcome.AGENT_ERROR if chance.random() < errors else Outcome.ANSWERED
        return outcome, median_s * chance.lognormvariate(0, SPREAD)

    return agent


def collapsing(ceiling: float, chance: random.Random, failure: Outcome = Outcome.AGENT_ERROR) -> Agent:
    """Fails every turn while the last minute holds too many, and counts the failed ones too."""
    congestion = Congestion(ceiling)

    def agent(now: float) -> tuple[Outcome, float]:
        if congestion.delay_factor(now) > 1:
            return failure, 120.0 if failure is Outcome.NO_REPLY else 1.0
        return Outcome.ANSWERED, 4.6 * chance.lognormvariate(0, SPREAD)

    return agent


def congested(ceiling: float, chance: random.Random) -> Agent:
    """Overloads as the simulator does: above some rate, times grow with the square of the rate."""
    idle = chance.uniform(0.3, 0.6)
    congestion = Congestion(ceiling * math.sqrt(idle))
    return lambda now: (
        Outcome.ANSWERED,
        _MEDIAN_AT_LIMIT_S * idle * congestion.delay_factor(now) * chance.lognormvariate(0, SPREAD),
    )


def slowing(ceiling: float, chance: random.Random, *, straight: bool = False) -> Agent:
    """Its p95 reaches the limit at the ceiling: along a queue's curve, or along a straight line."""
    idle = chance.uniform(0.3, 0.5)
    if straight:
        return following_load(ceiling, chance, lambda load: idle + (1 - idle) * load)
    return following_load(ceiling, chance, lambda load: idle / max(0.04, 1 - (1 - idle) * load))


def flat_until_a_cliff(ceiling: float, chance: random.Random) -> Agent:
    """Its p95 is 7.3 s, just under the limit, at every rate up to the ceiling, and three times that above."""
    return following_load(ceiling, chance, lambda load: 7.3 / 8 * (3 if round(load, 6) > 1 else 1))


def following_load(ceiling: float, chance: random.Random, p95_at: Callable[[float], float]) -> Agent:
    """`p95_at` goes from the last 20 seconds' share of the ceiling to the p95 as a share of its limit."""
    recent: deque[float] = deque()

    def agent(now: float) -> tuple[Outcome, float]:
        recent.append(now)
        while recent[0] < now - 20:
            recent.popleft()
        load = (len(recent) - 1) * 60 / max(now - recent[0], 10) / ceiling
        return Outcome.ANSWERED, _MEDIAN_AT_LIMIT_S * p95_at(load) * chance.lognormvariate(0, SPREAD)

    return agent


@dataclass
class Generator:
    """Drives a search as the plugin does. Every report is up to a second late."""

    search: CapacitySearch
    agent: Agent
    chance: random.Random
    think_s: tuple[float, float] = (30.0, 60.0)
    users: float = math.inf
    now: float = 1.8e9
    turns: int = 0

    def __post_init__(self) -> None:
        self._reports: list[tuple[float, int, Observation]] = []
        self._order = itertools.count()
        self._busy_until: list[float] = []
        self._due = 0.5

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        while not self.search.done and not until():
            self.search.advance(self.now)
            per_second = self.search.rate / 60
            while self._due < per_second * TICK_S:
                self._offer(self.now + self._due / per_second)
                self._due += 1
            self._due -= per_second * TICK_S
            self.now += TICK_S
            while self._reports and self._reports[0][0] <= self.now:
                self.search.observe(heapq.heappop(self._reports)[2])

    def _offer(self, at: float) -> None:
        while self._busy_until and self._busy_until[0] <= at:
            heapq.heappop(self._busy_until)
        if len(self._busy_until) >= self.users:
            self.search.dropped()
            return
        self.search.offered()
        self.turns += 1
        outcome, seconds = self.agent(at)
        free = seconds + self.chance.uniform(*self.think_s)
        heapq.heappush(self._busy_until, at + free)
        answered = outcome is Outcome.ANSWERED
        # A worker reports on a waiting turn every second. Fewer reports keep the model quick.
        changes = [(waited, None, False) for waited in range(0, math.ceil(seconds), 5)]
        changes += [(seconds, outcome, not answered)] + [(free, outcome, True)] * answered
        arrives = at
        for waited, state, closed in changes:
            time_ms = seconds * 1000 if state is Outcome.ANSWERED else None
            turn = Observation(
                self.search.trial,
                str(self.turns),
                "chat",
                "1",
                state,
                time_ms,
                time_ms,
                waited * 1000,
                closed,
            )
            arrives = max(arrives, at + waited + self.chance.random())
            heapq.heappush(self._reports, (arrives, next(self._order), turn))


def staircase_turns(low: float, ceiling: float, step_time: float) -> float:
    """Steps of 10% from the low end, up to and including the first one above the ceiling."""
    rates = [low]
    while rates[-1] <= ceiling:
        rates.append(rates[-1] * 1.1)
    return sum(rates) * step_time / 60
