"""Finishes a results folder whose turns a benchmark has made up."""

from pathlib import Path
from typing import Any

from mcs_locust.results.store.facts import Ending, RunFacts
from mcs_locust.results.store.folder import RunFolder

START = 1_900_000_000.0


def finish_run(folder: RunFolder, seconds: float, **facts: Any) -> Path:
    """The load began at `START`, and ran for its planned `seconds`."""
    times: dict[str, Any] = {"started_at": START, "load_started_at": START, "load_ended_at": START + seconds}
    folder.write_facts(
        RunFacts(product_version="benchmark", ending=Ending.TIME_LIMIT, complete=True, **times, **facts)
    )
    folder.close()
    return folder.path
