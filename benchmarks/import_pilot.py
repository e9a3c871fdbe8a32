"""Time and memory of `mcs-locust import` for large pilots. It fails if the largest misses its budget.

python -m benchmarks.import_pilot [CONVERSATIONS ...] [--form zip json] [--keep DIR]

The simulator writes each pilot first, with rows of 20 kB. That takes longer than the import, and the largest
JSON file has 2.4 GB. `--keep` saves the pilots for the next time. In a terminal, the import shows its bar.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mcs_locust.scripts.loader import load_scripts

ROW_BYTES = 20_000
MOST_SECONDS, MOST_MB = 60, 500
COMMAND = [sys.executable, "-m", "mcs_locust.cli"]


def write_pilot(folder: Path, count: int, form: str) -> tuple[Path, dict[str, object]]:
    """The export, and the simulator's own counts of what is in it."""
    export, counts = folder / f"pilot-{count}.{form}", folder / f"counts-{count}-{form}.txt"
    if not counts.exists():
        options = [f"--pilot={count}", f"--row-size={ROW_BYTES}", f"--export={export}", "--json"]
        counts.write_bytes(subprocess.check_output([*COMMAND, "simulate", *options]))
    return export, json.loads(counts.read_bytes())


def measure(folder: Path, count: int, form: str) -> bool:
    export, truth = write_pilot(folder, count, form)
    with tempfile.TemporaryDirectory() as output:
        began = time.perf_counter()
        process = subprocess.Popen([*COMMAND, "import", export, "-o", output], stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        usage = {} if status else json.loads(Path(output, "usage.json").read_bytes())
        if any(usage.get(name) != value for name, value in truth.items()):
            sys.exit(f"The import of {export} does not give the simulator's counts.")
        began = time.process_time()
        load_scripts([f"{output}/scripts", f"{output}/with-actions"])
        loading = time.process_time() - began
    peak_mb = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    cpu = used.ru_utime + used.ru_stime
    print(f"{count:>13,} {form:>5} {seconds:>7.1f} {cpu:>7.1f} {peak_mb:>8.0f} {loading:>15.2f}", flush=True)
    return cpu < MOST_SECONDS and peak_mb < MOST_MB


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("counts", nargs="*", type=int, default=[10_000, 100_000])
    parser.add_argument("--form", nargs="+", choices=["zip", "json"], default=["zip", "json"])
    parser.add_argument("--keep", type=Path)
    args = parser.parse_args()
    print(
        f"{'conversations':>13} {'form':>5} {'wall s':>7} {'CPU s':>7} {'peak MB':>8} {'scripts load s':>15}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        pilots = args.keep or Path(scratch)
        pilots.mkdir(parents=True, exist_ok=True)
        within_budget = [measure(pilots, count, form) for form in args.form for count in args.counts]
    sys.exit(0 if all(within_budget) else "Over budget.")
