"""Time and memory of `mcs-locust report` for large runs. It fails if the largest misses its budget.

python -m benchmarks.report [TURNS ...]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.made_up_run import START, finish_run
from mcs_locust.results.store.facts import Sample
from mcs_locust.results.store.folder import REPORT, RunFolder
from mcs_locust.text.formatting import timestamp
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.record import TurnRow
from mcs_locust.turns.tally import Tally

PER_SECOND = 8000 / 60
THRESHOLDS = "p95<8s,first_p95<4s,throttled<5%,within_8s>=90%,p95[script-7]<8s,p95[*/2]<8s"
MOST_SECONDS, MOST_MB, MOST_PAGE_KB = 20, 1000, 5000


def rows(count: int) -> Iterator[TurnRow]:
    """Conversations of four turns from 50 scripts, at the platform's whole quota, with 3% throttled."""
    chance = random.Random(1)
    for index in range(count):
        conversation = f"{index // 4:022}-eu"
        row = TurnRow(
            sent_at=timestamp(START + index / PER_SECOND),
            script=f"script-{index // 4 % 50}",
            step=str(index % 4 + 1),
            conversation_id=conversation,
            activity_id=f"{conversation}|{index % 4:07}",
            utterance="How many days of leave do I have left, and can I carry them over?",
            outcome=Outcome.ANSWERED,
            messages=2,
            ended_by="quiet_period",
            clock="client",
            worker="worker-1",
            simulated=True,
        )
        if chance.random() < 0.03:
            row.outcome, row.error_code = Outcome.THROTTLED, "GenAIToolPlannerRateLimitReached"
        else:
            row.response_ms = ms = chance.lognormvariate(8, 0.4)
            row.first_response_ms, row.server_ms, row.max_gap_ms = ms * 0.4, ms - 30, ms * 0.6
        yield row


def write_run(parent: str, count: int) -> Path:
    folder, pending, seconds = RunFolder.create(parent), rows(count), count / PER_SECOND
    while batch := list(islice(pending, 1000)):
        folder.append(batch)
    return finish_run(
        folder,
        seconds,
        simulated=True,
        settings={"thresholds": THRESHOLDS, "warm_up": "0.5"},
        tally=Tally(paid_turns=count),
        samples=[Sample(START + second, 6000, 0) for second in range(int(seconds))],
    )


def measure(count: int) -> bool:
    with tempfile.TemporaryDirectory() as parent:
        path = write_run(parent, count)
        began = time.perf_counter()
        command = [sys.executable, "-m", "mcs_locust.cli", "report", str(path)]
        _, _, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        seconds, page_kb = time.perf_counter() - began, (path / REPORT).stat().st_size / 1000
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{count:>10,} {seconds:>8.2f} {cpu:>8.2f} {peak_mb:>8.0f} {page_kb:>8.0f}", flush=True)
    return seconds < MOST_SECONDS and peak_mb < MOST_MB and page_kb < MOST_PAGE_KB


if __name__ == "__main__":
    print(f"{'turns':>10} {'wall s':>8} {'CPU s':>8} {'peak MB':>8} {'page kB':>8}")
    within_budget = [measure(int(count)) for count in sys.argv[1:] or (100, 100_000, 1_000_000)]
    sys.exit(0 if all(within_budget) else "Over budget.")
