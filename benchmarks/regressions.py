"""How often `mcs-locust compare --fail-if-worse` raises a false alarm, and how often it finds a real change.

python -m benchmarks.regressions [--first-seed N] [--pairs N] [--goals-only]

Each pair is two runs of one modelled agent, written as results folders and read back. It fails if a goal is
missed. The tests were tuned on seeds under 10,000, so the default seeds start there.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.bench import table
from benchmarks.made_up_run import START, finish_run
from mcs_locust.releases.change import Finding
from mcs_locust.releases.comparison import compare_releases
from mcs_locust.releases.release import open_release
from mcs_locust.results.store.facts import Sample
from mcs_locust.results.store.folder import RunFolder
from mcs_locust.text.formatting import timestamp
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.record import TurnRow
from mcs_locust.turns.tally import Tally

SECONDS = 900
THRESHOLDS = "p95<25s,failed<2%"
MOST_FALSE_ALARMS, FEWEST_FOUND = 0.05, 0.9


@dataclass(frozen=True)
class Topic:
    name: str
    weight: float
    median_ms: float
    sigma: float
    failing: float


@dataclass(frozen=True)
class Case:
    """What happens to one topic in B. That topic is as often the rarest as the busiest."""

    name: str
    slower: float = 1.0
    failing: float = 0.0
    turns: tuple[int, int] = (300, 600)
    outages: float = 0.0
    """The chance that a run, A or B, fails every turn for 10 to 45 s."""
    has_goal: bool = False

    @property
    def changed(self) -> bool:
        return self.slower > 1 or self.failing > 0


CASES = (
    Case("No change", has_goal=True),
    Case("A topic fails every turn", failing=1, has_goal=True),
    Case("A topic takes twice the time", slower=2, has_goal=True),
    Case("No change, 3,000 turns", turns=(3000, 3000)),
    Case("No change, an outage in one run of five", outages=0.2),
    Case("A topic fails half its turns", failing=0.5),
    Case("A topic takes 1.5 times the time", slower=1.5),
    Case("A topic takes twice the time, 150 turns", slower=2, turns=(150, 150)),
)


def agent(chance: random.Random) -> list[Topic]:
    """The topics' shares follow Zipf's law, so the rarest has 3% to 7% of the turns."""
    return [
        Topic(
            f"topic {rank}",
            1 / rank,
            chance.uniform(2000, 8000),
            chance.uniform(0.25, 0.55),
            chance.uniform(0, 0.01),
        )
        for rank in range(1, chance.randint(6, 12) + 1)
    ]


def rows(chance: random.Random, topics: list[Topic], turns: int, outages: float) -> Iterator[TurnRow]:
    """Conversations of one to three turns on one topic. A failure ends its conversation."""
    day = chance.lognormvariate(0, 0.04)
    # A slow spell also triples the failures. One in four hits a single topic, as a slow back end would.
    spells = [
        (
            _period(chance, 30, 150),
            chance.uniform(1.5, 3),
            [chance.choice(topics)] if chance.random() < 0.25 else topics,
        )
        for _ in range(chance.randint(0, 2))
    ]
    outage = _period(chance, 10, 45) if chance.random() < outages else range(0)
    for conversation in range(turns // 2):
        (topic,), at = chance.choices(topics, [each.weight for each in topics]), chance.uniform(0, SECONDS)
        for _ in range(chance.randint(1, 3)):
            spell = max(
                (size for period, size, hit in spells if int(at) in period and topic in hit), default=1
            )
            row = TurnRow(
                sent_at=timestamp(START + at),
                script=topic.name,
                step=topic.name,
                conversation_id=f"c{conversation}",
                utterance="hello",
                outcome=Outcome.AGENT_ERROR,
            )
            if int(at) in outage or chance.random() < topic.failing * (3 if spell > 1 else 1):
                yield row
                break
            tail = chance.uniform(2, 5) if chance.random() < 0.03 else 1
            ms = topic.median_ms * chance.lognormvariate(0, topic.sigma) * tail * spell * day
            row.outcome, row.response_ms, row.first_response_ms = (
                Outcome.ANSWERED,
                ms,
                ms * chance.uniform(0.3, 1),
            )
            yield row
            at = (at + ms / 1000 + chance.uniform(30, 60)) % SECONDS


def _period(chance: random.Random, shortest: int, longest: int) -> range:
    start = chance.randrange(SECONDS)
    return range(start, start + chance.randint(shortest, longest))


def write_run(parent: str, turns: list[TurnRow]) -> Path:
    folder = RunFolder.create(parent)
    folder.append(turns)
    return finish_run(
        folder,
        SECONDS,
        settings={"thresholds": THRESHOLDS},
        tally=Tally(paid_turns=len(turns), watched_turns=len(turns)),
        samples=[Sample(START, 25, 0)],
    )


def judge(case: Case, seed: int) -> tuple[str, bool]:
    """The comparison's verdict, and whether it calls the changed topic worse."""
    chance = random.Random(seed)
    before, turns = agent(chance), chance.randint(*case.turns)
    old = chance.choice(before)
    new = replace(old, median_ms=old.median_ms * case.slower, failing=case.failing or old.failing)
    after = [new if topic is old else topic for topic in before]
    with tempfile.TemporaryDirectory() as parent:
        a, b = (write_run(parent, list(rows(chance, each, turns, case.outages))) for each in (before, after))
        comparison = compare_releases(open_release(a), open_release(b))
    return comparison.verdict, old.name in {change.topic for change in comparison.found(Finding.WORSE)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--goals-only", action="store_true")
    args = parser.parse_args()
    lines, met = [], True
    for case in (each for each in CASES if each.has_goal or not args.goals_only):
        results = [judge(case, args.first_seed + index) for index in range(args.pairs)]
        verdicts, named = Counter(verdict for verdict, _ in results), sum(named for _, named in results)
        counts = [verdicts["worse"], verdicts["inconclusive"], verdicts["not_worse"]]
        lines.append([case.name, *map(str, counts), str(named) if case.changed else ""])
        if case.has_goal:
            # Either exit code stops a pipeline, so both count as false alarms.
            alarms = args.pairs - verdicts["not_worse"]
            met &= (
                named >= FEWEST_FOUND * args.pairs
                if case.changed
                else alarms <= MOST_FALSE_ALARMS * args.pairs
            )
    print(table(["Pairs", "Worse", "Inconclusive", "No worse", "The topic is named"], lines))
    sys.exit(0 if met else "A goal was missed.")


if __name__ == "__main__":
    main()
