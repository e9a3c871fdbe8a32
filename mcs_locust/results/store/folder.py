"""Writing a run's folder while the run goes. The load's process imports this, so it must stay light."""

import contextlib
import csv
import functools
import io
import itertools
import os
import shutil
import sys
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO, Self

import msgspec

from mcs_locust.errors import SetupError
from mcs_locust.evaluation.scores import Evaluation
from mcs_locust.results.store.facts import RunFacts
from mcs_locust.results.store.open_turns import OPEN_TURNS, unlogged_turns
from mcs_locust.text.cells import neutralise
from mcs_locust.turns.record import TURN_COLUMNS, TurnRow
from mcs_locust.turns.span_rows import SpanRow

TURNS, FACTS, EVALUATION = "turns.csv", "run.json", "evaluation.json"
SUMMARY, TIMELINE, JUNIT, REPORT = "summary.json", "timeline.csv", "junit.xml", "report.html"
MARKDOWN, SPANS, EVIDENCE = "summary.md", "spans.csv", "evidence.json"
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
"""Without it, Excel reads UTF-8 in the local code page."""

_values = attrgetter(*TURN_COLUMNS)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._logged_turns = 0
        self._turns = (path / TURNS).open("x+b", buffering=0)
        _lock(self._turns)
        _write(self._turns, BYTE_ORDER_MARK + as_csv([TURN_COLUMNS]))

    @classmethod
    def create(cls, parent: str) -> Self:
        """Make a new sub-folder, named by the time in UTC."""
        try:
            return cls(_new_folder(Path(parent).expanduser()))
        except OSError as error:
            raise SetupError(
                f"--mcs-results: no run folder can be made in {parent} ({error.strerror}). "
                "Name a folder that you can write to."
            ) from None

    def append(self, rows: Iterable[TurnRow]) -> None:
        """Write all of the rows or, raising OSError, none of them."""
        cells = list(map(_values, rows))
        _write(self._turns, as_csv(cells))
        self._logged_turns += len(cells)

    def append_spans(self, rows: Iterable[SpanRow]) -> None:
        """Write all of the rows or, raising OSError, none of them."""
        with (self.path / SPANS).open("ab", buffering=0) as file:
            header = b"" if file.tell() else BYTE_ORDER_MARK + as_csv([SpanRow.__struct_fields__])
            _write(file, header + as_csv(map(msgspec.structs.astuple, rows)))

    def append_open_turns(self, lines: bytes) -> None:
        with (self.path / OPEN_TURNS).open("ab") as file:
            file.write(lines)

    def remove_open_turns(self) -> None:
        with contextlib.suppress(OSError):
            (self.path / OPEN_TURNS).unlink()

    def restore(self) -> bool:
        """If the folder or its turn log has gone, write both again from the open file, and return True."""
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(self._turns.fileno()), (self.path / TURNS).stat()):
                return False
        self.path.mkdir(parents=True, exist_ok=True)
        with open(self._turns.fileno(), "rb", closefd=False) as old, (self.path / TURNS).open("wb") as new:
            try:
                old.seek(0)
                shutil.copyfileobj(old, new)
            finally:
                self._turns.seek(0, os.SEEK_END)
        self._turns.close()
        self._turns = (self.path / TURNS).open("r+b", buffering=0)
        _lock(self._turns)
        self._turns.seek(0, os.SEEK_END)
        return True

    def write_facts(self, facts: RunFacts) -> None:
        # The count lets the report notice lost rows, as when a spreadsheet keeps only its first million.
        content = msgspec.structs.asdict(facts) | {
            "logged_turns": self._logged_turns,
            "saved_at": time.time(),
        }
        replace_file(self.path / FACTS, msgspec.json.encode(content))

    def write_evaluation(self, evaluation: Evaluation) -> None:
        replace_file(self.path / EVALUATION, as_json(evaluation))

    def close(self) -> None:
        self._turns.close()


def _write(file: BinaryIO, data: bytes) -> None:
    whole_rows = file.tell()
    try:
        while data:
            data = data[file.write(data) :]
    except OSError:
        with contextlib.suppress(OSError):
            file.seek(whole_rows)
            file.truncate()
        raise


def adopt_open_turns(folder: Path) -> None:
    """Give the open turns of a killed run their rows. Nothing changes while the run may be going."""
    if not (folder / OPEN_TURNS).is_file():
        return
    with contextlib.suppress(OSError, KeyError, csv.Error), (folder / TURNS).open("r+b") as turns:
        is_ours = turns.readline().endswith(as_csv([TURN_COLUMNS]))
        turns.seek(-1, os.SEEK_END)
        if turns.read() == b"\n" and is_ours and _lock(turns):
            turns.write(as_csv(map(_values, unlogged_turns(folder / TURNS))))
            turns.flush()
            (folder / OPEN_TURNS).unlink()


def _lock(file: BinaryIO) -> bool:
    """The lock ends with its process, so it shows whether a run is alive. False if it cannot be had."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode("utf-8", "backslashreplace")


def as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def replace_file(path: Path, content: bytes) -> None:
    """A reader, or a process that is killed meanwhile, finds either the old content or the new."""
    draft = path.with_name(f".{path.name}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@functools.lru_cache(256, typed=True)  # Most cells repeat those of the row above.
def _cell(value: object) -> object:
    if isinstance(value, str):
        return neutralise(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    return round(value, 3) if isinstance(value, float) else value


def _new_folder(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    paths = (parent / (f"{name}-{count:03}" if count > 1 else name) for count in itertools.count(1))
    while True:
        with contextlib.suppress(FileExistsError):
            (path := next(paths)).mkdir()
            return path
