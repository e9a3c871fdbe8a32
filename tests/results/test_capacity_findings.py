"""A search's verdict. The search of `searched` confirmed 120 turns a minute, in conversations of 4 turns."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from mcs_locust.results.outputs.build import build
from mcs_locust.results.outputs.terminal import closing_summary
from mcs_locust.results.store.facts import Sample
from mcs_locust.results.store.suspected_replies import SUSPECTED_REPLIES, SuspectedReply
from tests.results.folders import START, says_how_to_settle, searched, write_run


@pytest.fixture
def search(judge):
    def search(limit, per_min=120, *, step=180, upper=None, set_by="", script_turns=4, **settings):
        rows, capacity = searched(limit, per_min)
        capacity.upper_per_min, capacity.set_by, capacity.trials[1].seconds = upper, set_by, step
        facts = {"capacity": capacity, "samples": [Sample(START, 9, 50)], "script_turns": script_turns}
        return judge(rows, settings={"quota": "9000/min"} | settings, seconds=120, **facts)

    return search


@pytest.mark.parametrize(
    ("limit", "given", "verdict"),
    [
        ("agent", {}, "pass"),
        ("agent", {"forecast": "1800", "upper": 130}, "pass"),
        ("agent", {"forecast": "1801", "upper": 130}, "inconclusive"),
        ("agent", {"forecast": "1951", "upper": 130}, "fail"),
        ("agent", {"forecast": "1801"}, "fail"),
        ("agent", {"forecast": "1000", "script_turns": 10}, "fail"),
        ("agent", {"forecast": "1000", "script_turns": 1}, "inconclusive"),
        ("agent", {"forecast": "7201", "script_turns": 1}, "fail"),
        ("agent", {"forecast": "1000", "script_turns": 1, "turns_per_conversation": "7"}, "pass"),
        ("agent", {"forecast": "1000", "quota": "100/min"}, "inconclusive"),
        ("agent", {"thresholds": "p95<1ms"}, "inconclusive"),
        ("agent", {"thresholds": "p95[each]<2s,failed[each]<1%"}, "pass"),
        ("above_range", {}, "pass"),
        ("above_range", {"forecast": "1350"}, "pass"),
        ("above_range", {"forecast": "1351"}, "inconclusive"),
        ("above_range", {"step": 15}, "inconclusive"),
        ("unproven", {"step": 15}, "inconclusive"),
        ("below_range", {"per_min": None}, "fail"),
        ("below_range", {"per_min": None, "set_by": "notices"}, "inconclusive"),
        ("agent", {"forecast": "1951", "upper": 130, "set_by": "notices"}, "inconclusive"),
        ("agent", {"forecast": "1800", "upper": 130, "set_by": "notices"}, "pass"),
        ("generator", {"forecast": "9000"}, "inconclusive"),
        ("unfinished", {"per_min": None}, "inconclusive"),
    ],
)
def test_a_search_is_judged_by_its_result(search, limit, given, verdict):
    summary = search(limit, **given)
    assert (summary.verdict, summary.capacity_per_min) == (verdict, given.get("per_min", 120))
    assert summary.criteria[-1].samples == (120 if summary.capacity_per_min else 0)
    assert verdict != "inconclusive" or all(map(says_how_to_settle, summary.reasons)), summary.reasons


def test_the_result_is_a_range_with_its_cause(search):
    finding = search("agent", upper=130, set_by="quota").reasons[0]
    assert "120 to 130 turns a minute, or 1,800 to 1,950 conversations an hour. A quota set" in finding
    assert search("agent", upper=130, set_by="latency", script_turns=1).reasons == [
        "The agent's capacity is 120 to 130 turns a minute. Response times set that limit."
    ]


@pytest.mark.parametrize("per_min", [120, 90], ids=["as the first release kept it", "already taken off"])
def test_at_the_top_of_the_range_a_saved_up_burst_is_taken_off(search, per_min):
    """A bucket of 90 a minute, with 90 saved up, admits exactly 120 a minute for 3 minutes."""
    summary = search("above_range", per_min)
    assert summary.criteria_cover == "the 120 turns that confirmed 120 a minute"
    capacity = summary.capacity
    assert (capacity.confirmed.per_min, capacity.sustainable.per_min, capacity.upper) == (120, 90, None)
    assert "at least 90 turns a minute" in capacity.finding
    assert "higher" not in capacity.finding


def test_a_forecast_over_the_quota_does_not_read_as_met(search):
    summary = search("agent", forecast="1500", quota="100/min")
    assert [each.status for each in summary.criteria if each.name == "forecast"] == ["no_data"]
    screen = " ".join(closing_summary(summary).split())
    assert "needs 6,000 turns an hour, and the quota is 2,000" in screen
    assert "NOT SHOWN forecast" in screen
    assert "users over 3 hours" in screen


@pytest.mark.parametrize(
    ("limit", "finding"),
    [("agent", "The agent's capacity is 120 turns a minute"), ("above_range", "so short a step cannot show")],
)
def test_a_search_in_a_folder_of_format_1_has_no_upper_end(tmp_path, limit, finding):
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "run")
    facts = json.loads((folder / "run.json").read_bytes())
    trial = {"rate_per_min": 120, "started_at": facts["load_started_at"], "seconds": 6, "turns": 12}
    trial |= {"failed": 0, "dropped": 0, "p95_ms": 1128, "passed": True, "reason": "held for a full step"}
    facts["capacity"] = {"per_min": 120, "limit": limit, "trials": [trial]}
    (folder / "run.json").write_text(json.dumps(facts), encoding="utf-8")
    capacity = build(folder).capacity
    assert (capacity.upper, capacity.set_by) == (None, "")
    assert finding in capacity.finding


@pytest.mark.parametrize(
    ("patterns", "verdict", "words"),
    [
        ({}, "inconclusive", 'such as "We are busy."'),
        ({"error_pattern": "busy"}, "fail", "Failed turns set that limit"),
        ({"answer_pattern": "busy"}, "inconclusive", "Run the search again"),
    ],
)
def test_a_limit_set_by_suspected_notices_quotes_one_until_it_is_settled(tmp_path, patterns, verdict, words):
    rows, capacity = searched("below_range", None)
    capacity.set_by = "notices"
    for row in rows[:240:2]:
        row.reply_key = "key"
    folder = write_run(tmp_path, rows, capacity=capacity, seconds=120)
    suspects = [SuspectedReply("key", "We are busy.", 5, "notice")]
    (folder / SUSPECTED_REPLIES).write_bytes(msgspec.json.encode(suspects))
    summary = build(folder, **patterns)
    assert summary.verdict == verdict
    assert words in summary.reasons[0]


def test_a_result_that_was_lowered_for_chance_rests_on_the_step_above_it(search):
    summary = search("agent", 114, upper=130, set_by="latency")
    assert (summary.verdict, summary.capacity_per_min) == ("pass", 114)
    assert summary.criteria_cover == "the 120 turns that confirmed 120 a minute"
