import csv
import errno
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcs_locust.errors import SetupError
from mcs_locust.results.store.folder import RunFolder, as_csv
from mcs_locust.results.store.turn_log import TurnLog
from mcs_locust.text.cells import neutralise, restore
from mcs_locust.turns.record import TURN_COLUMNS, Turn
from tests.results.folders import turn, turns, write_run


def rows_of(path):
    with (path / "turns.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_runs_that_start_together_get_folders_that_sort_in_order(tmp_path):
    paths = [write_run(tmp_path / "a" / "b", []) for _ in range(12)]
    assert paths == sorted(set(paths))


def test_equal_values_of_different_types_keep_their_own_forms():
    assert as_csv([[1, True, 1.0, "1"], [0.0, False, 0, None]]) == b"1,true,1.0,1\r\n0.0,false,0,\r\n"


def test_a_parent_that_cannot_hold_a_folder_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="--mcs-results"):
        RunFolder.create(str(tmp_path / "file"))


def test_rows_are_on_disk_at_once_with_the_columns_of_a_row_only(tmp_path):
    folder = RunFolder.create(str(tmp_path))
    said = 'Größe, "休暇"\r\nnext line'
    folder.append(
        [Turn(sent_at="t", script="s", step="1", utterance=said, outcome="answered", replies=["x"])]
    )
    (row,) = rows_of(folder.path)
    folder.close()

    assert tuple(row) == TURN_COLUMNS
    assert (row["utterance"], row["response_ms"], row["simulated"]) == (said, "", "false")
    assert (folder.path / "turns.csv").read_bytes().startswith(b"\xef\xbb\xbfsent_at,")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+A1", "@SUM(A1)", "\tx", "  =1", "\uff1d1", "'=1"])
def test_formulas_are_neutralised_and_read_back(tmp_path, text):
    path = write_run(tmp_path, [turn(script=text, utterance=text, reply=text)])
    assert {rows_of(path)[0][column] for column in ("script", "utterance", "reply")} == {"'" + text}
    (example,) = TurnLog(path / "turns.csv").slowest
    assert (example.script, example.utterance, example.reply) == (text, text, text)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.text("'=-a \t\n\r;\""))
def test_any_text_is_restored(text):
    assert restore(neutralise(text)) == text


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("text", ["hi;=1+1", "hi\t=1+1", 'a, b;" =1"', "a\n=1;@x\t-2;'+3", ";\t;=1"])
def test_no_formula_appears_where_a_spreadsheet_splits_on_another_separator(tmp_path, separator, text):
    path = write_run(tmp_path, [turn(utterance=text, reply=text)])
    lines = (path / "turns.csv").read_text(encoding="utf-8-sig").splitlines()
    cells = [cell.lstrip('" ') for line in lines for cell in line.split(separator)]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    (example,) = TurnLog(path / "turns.csv").slowest
    assert (example.utterance, example.reply) == (text, text)


def test_a_full_disk_leaves_whole_rows(tmp_path):
    class Cramped:
        def __getattr__(self, name):
            return getattr(real, name)

        def write(self, data):
            if real.tell() > 1000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real.write(data[:70])

    folder = RunFolder.create(str(tmp_path))
    real, folder._turns = folder._turns, Cramped()
    folder.append(turns(answered=2))
    with pytest.raises(OSError, match="No space"):
        folder.append(turns(no_reply=50))
    folder.append(turns(throttled=1))
    folder.close()
    assert [row["outcome"] for row in rows_of(folder.path)] == ["answered", "answered", "throttled"]


def test_writing_needs_no_heavy_library():
    code = "import sys, mcs_locust.results.store.folder; sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_log_cut_at_any_byte_gives_its_whole_rows(tmp_path):
    log = write_run(tmp_path, [turn(0), turn(1, 1234.5, utterance='休暇,\r\n"x"')]) / "turns.csv"
    whole = log.read_bytes()
    for size in range(whole.index(b"\n2030", whole.index(b"\n") + 1) + 2, len(whole) - 2):
        log.write_bytes(whole[:size])
        read = TurnLog(log)
        assert (read.torn, [each.response_ms for each in read.turns]) == (True, [1000]), size


@pytest.mark.parametrize(
    ("old", "new", "hint"),
    [
        (b",", b";", "line 1.*column sent_at.*with commas"),
        (b"1234.5", b'"1.234,5"', "line 2.*'1.234,5' is not a number"),
        (b"1234.5", b"1234,5", "line 2.*cells, and the header has"),
        (b"1234.5", b"nan", "not a number"),
        (b"1234.5", b"", "no response_ms"),
        (b".000Z", b"", "line 2.*is not a time"),
        (b"answered", b"fine", "'fine' is not an outcome"),
        (b"hello", b"gr\xfc\xdfe", "not UTF-8"),
    ],
)
def test_a_log_that_was_saved_differently_is_refused(tmp_path, old, new, hint):
    log = write_run(tmp_path, [turn(0, 1234.5), turn(1)]) / "turns.csv"
    log.write_bytes(log.read_bytes().replace(old, new))
    with pytest.raises(SetupError, match=hint):
        TurnLog(log)
