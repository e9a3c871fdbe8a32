"""How near the capacity search comes to hidden ceilings, and what it spends beside a staircase of 10% steps.

It fails if any search misses its goal: a rate at most 10% below the ceiling and 2% above it, on at most the
row's share of the staircase's turns. A search that reaches the top of its range gives only a lower bound,
which may be further below the ceiling.
"""

import argparse
import math
import random
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, NamedTuple

import msgspec

from benchmarks.bench import bench, credentials, forget_own_settings, machine, shown, table
from benchmarks.capacity_model import (
    LATENCY_LIMIT,
    Agent,
    Generator,
    collapsing,
    congested,
    flat_until_a_cliff,
    slowing,
    staircase_turns,
    under_quota,
)
from mcs_locust.capacity.result import Capacity
from mcs_locust.capacity.search import CapacitySearch
from mcs_locust.config.rates import RateRange, parse_rate_range
from mcs_locust.config.thresholds import parse_thresholds
from mcs_locust.results.store.facts import RunFacts
from mcs_locust.simulator.rate_limits import SlidingWindow, TokenBucket

RANGES = RateRange(20, 400), RateRange(30, 700), RateRange(50, 1000)
Builder = Callable[[int, random.Random], Agent]
Span = Callable[[RateRange, int], tuple[float, float]]
"""From a range and a seed to the lowest and highest ceiling to hide."""


def from_half_above_low(rates: RateRange, seed: int) -> tuple[float, float]:
    """Every other ceiling lies near the low end, where the staircase is hardest to beat."""
    return rates.low * 1.5, rates.low * 2 if seed % 2 else rates.high / 1.05


def just_above_low(rates: RateRange, seed: int) -> tuple[float, float]:
    return rates.low * 1.05, rates.low * 1.5


def just_under_high(rates: RateRange, seed: int) -> tuple[float, float]:
    return rates.high / 1.4, rates.high / 1.05


class Family(NamedTuple):
    name: str
    build: Builder
    thresholds: str | None = None
    between: Span = from_half_above_low
    most_spent: float = 0.75
    rates: RateRange | None = None
    step_time: float = 180


class Result(NamedTuple):
    capacity: Capacity
    ceiling: float
    spent: float
    """As a share of the staircase's turns."""

    @property
    def error(self) -> float:
        return (self.capacity.per_min or 0) / self.ceiling - 1

    @property
    def accurate(self) -> bool:
        lower_bound = self.capacity.limit in ("above_range", "unproven")
        return (-1 if lower_bound else -0.1) <= self.error <= 0.02

    @property
    def in_range(self) -> bool:
        """Whether the ceiling lies in the range that the search gave."""
        return (self.capacity.per_min or 0) <= self.ceiling <= (self.capacity.upper_per_min or math.inf)


def window(errors: float = 0.0) -> Builder:
    return lambda ceiling, chance: under_quota(SlidingWindow(ceiling).admit, chance, errors=errors)


def bucket(seconds: float) -> Builder:
    return lambda ceiling, chance: under_quota(
        TokenBucket(ceiling, burst=max(2, ceiling * seconds / 60)).admit, chance
    )


def hardly_any_burst(ceiling: int, chance: random.Random) -> Agent:
    return bucket(chance.uniform(0.1, 1))(ceiling, chance)


def straight(ceiling: int, chance: random.Random) -> Agent:
    return slowing(ceiling, chance, straight=True)


FAMILIES = (
    Family("One-minute window", window()),
    Family("The same, 0.3% errors", window(0.003)),
    Family("Bucket, burst of 2 s", bucket(2)),
    Family("Bucket, burst of 15 s", bucket(15)),
    Family("Bucket, burst of 60 s", bucket(60)),
    Family("Bucket of 60 s, near the high end", bucket(60), between=just_under_high),
    Family("Errors beyond a limit", collapsing),
    Family("Latency, queue's curve", slowing, LATENCY_LIMIT),
    Family("Latency, simulator's overload", congested, LATENCY_LIMIT),
    Family("Latency, straight line", straight, LATENCY_LIMIT),
    Family("Latency, flat until a cliff", flat_until_a_cliff, LATENCY_LIMIT),
    Family(
        "Bucket of 2,300, steps of 12 s",
        hardly_any_burst,
        between=lambda rates, seed: (2300, 2300),
        most_spent=0.5,
        rates=RateRange(600, 9000),
        step_time=12,
    ),
    # So near the low end, the staircase may have only two steps, so these rows have no limit on turns.
    Family("Window, under 1.5 x low end", window(), None, just_above_low, math.inf),
    Family("Bucket of 60 s, under 1.5 x low end", bucket(60), None, just_above_low, math.inf),
    Family("Queue's curve, under 1.5 x low end", slowing, LATENCY_LIMIT, just_above_low, math.inf),
    Family("Overload, under 1.5 x low end", congested, LATENCY_LIMIT, just_above_low, math.inf),
)


def simulated(family: Family, seed: int, ranges: Sequence[RateRange] = RANGES) -> Result:
    chance, rates = random.Random(f"{family.name} {seed}"), family.rates or ranges[seed // 2 % len(ranges)]
    ceiling = math.ceil(math.exp(chance.uniform(*map(math.log, family.between(rates, seed)))) - 1e-6)
    thresholds = parse_thresholds(family.thresholds) if family.thresholds else None
    search = CapacitySearch(rates, family.step_time, thresholds)
    generator = Generator(search, family.build(ceiling, chance), chance)
    generator.run()
    staircase = staircase_turns(rates.low, ceiling, family.step_time)
    return Result(search.result(), ceiling, generator.turns / staircase)


def row(family: Family, results: Sequence[Result]) -> list[str]:
    errors, spent = [each.error for each in results], [each.spent for each in results]
    cheap = sum(each <= family.most_spent for each in spent)
    return [
        family.name,
        f"{min(errors):+.1%} to {max(errors):+.1%}",
        f"{sum(each.accurate for each in results)} of {len(results)}",
        f"{sum(each.in_range for each in results)} of {len(results)}",
        f"{median(spent):.0%}, {max(spent):.0%}",
        f"{family.most_spent:.0%}: {cheap} of {len(results)}" if math.isfinite(family.most_spent) else "-",
    ]


def on_a_simulated_clock(seeds: range, ranges: Sequence[RateRange]) -> bool:
    header = "Agent", "Error", "Accurate", "In the range given", "Staircase's turns: median, most", "At most"
    results = {family: [simulated(family, seed, ranges) for seed in seeds] for family in FAMILIES}
    print(table(header, (row(*each) for each in results.items())))
    return all(each.accurate and each.spent <= kind.most_spent for kind in results for each in results[kind])


class RealRun(NamedTuple):
    name: str
    profile: dict[str, Any]
    ceiling: float
    rates: RateRange
    step_time: float
    thresholds: str | None = None


_QUICK = {"agent": {"delay": "0.2-0.4", "gap": 0}}
REAL_RUNS = (
    RealRun("Bucket of 77", {"quota": {"kind": "bucket", "limit": 77}}, 77, RateRange(20, 100), 180),
    RealRun(
        "One-minute window, short steps", _QUICK | {"quota": {"limit": 175}}, 175, RateRange(20, 400), 15
    ),
    RealRun(
        "Bucket, hardly any burst",
        _QUICK | {"quota": {"kind": "bucket", "limit": 2300, "burst": 20}},
        2300,
        RateRange(600, 9000),
        12,
    ),
    RealRun("One-minute window", {"quota": {"limit": 175}}, 175, RateRange(20, 400), 180),
    RealRun("Window of 5 s", _QUICK | {"quota": {"limit": 55, "window": 5}}, 660, RateRange(100, 2000), 15),
    RealRun(
        "Bucket, burst of 5 s",
        _QUICK | {"quota": {"kind": "bucket", "limit": 540, "burst": 45}},
        540,
        RateRange(100, 2000),
        15,
    ),
    RealRun(
        "Latency",
        # Delays are uniform, so their p95 is 0.78 s until the overload stretches them.
        {"agent": {"delay": "0.4-0.8", "gap": 0}, "overload": {"limit": 40, "window": 5}},
        480 * math.sqrt(2 / 0.78),
        RateRange(100, 2000),
        15,
        "first_p95<2s",
    ),
)


def with_real_processes(run: RealRun) -> Result:
    with bench(run.profile) as (simulator, launcher):
        options = {"think_time": "30-60", "quiet_period": 10} if run.step_time >= 60 else {}
        process = launcher.forked(
            simulator.addresses.token_endpoint,
            env=credentials(simulator),
            find_capacity=f"{run.rates.low}-{run.rates.high}/min",
            step_time=run.step_time,
            thresholds=run.thresholds,
            **options,
        )
        process.wait(40 * max(run.step_time, 60))
        staircase = staircase_turns(run.rates.low, run.ceiling, run.step_time)
        facts = msgspec.json.decode((process.results / "run.json").read_bytes(), type=RunFacts)
        return Result(facts.capacity, run.ceiling, len(simulator.turns()) / staircase)


def in_real_time() -> bool:
    """Only the error is judged here."""
    forget_own_settings()
    results = [(run, with_real_processes(run)) for run in REAL_RUNS]
    header = "Agent", "Range", "Step", "Ceiling", "Found", "Limit", "Error", "Staircase's turns"
    rows = (
        [
            run.name,
            f"{run.rates.low}-{run.rates.high}/min",
            f"{run.step_time} s",
            f"{run.ceiling:.0f}",
            f"{shown(result.capacity.per_min, '{:.0f}')} to {shown(result.capacity.upper_per_min, '{:.0f}')}",
            f"{result.capacity.limit} {result.capacity.set_by}".strip(),
            f"{result.error:+.1%}",
            f"{result.spent:.0%}",
        ]
        for run, result in results
    )
    print(table(header, rows))
    return all(result.accurate for _, result in results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ceilings", type=int, default=30, help="Hidden ceilings for each kind of agent.")
    parser.add_argument("--seed", type=int, default=7000, help="The first ceiling's seed.")
    parser.add_argument("--real", action="store_true", help="Run locust against the simulator: 40 minutes.")
    parser.add_argument("--ranges", type=parse_rate_range, nargs="+", default=RANGES, help="Like 20-400/min.")
    given = parser.parse_args()
    seeds = range(given.seed, given.seed + given.ceilings)
    met = in_real_time() if given.real else on_a_simulated_clock(seeds, given.ranges)
    print(machine())
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
