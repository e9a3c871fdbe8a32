"""A pass needs the planned load, and the forecast."""

import random

import pytest

from mcs_locust.config.rates import parse_stages
from mcs_locust.results.outputs.build import build
from mcs_locust.results.outputs.terminal import closing_summary
from mcs_locust.results.store.facts import Delivery, Ending, Sample
from tests.results.folders import START, says_how_to_settle, turn, turns, write_run
from tests.support.runs import read_csv

ROOMY = {"quota": "9000/min"}


def offered(rate, length=1, pause=0.0, seed=None):
    """The turns of a schedule. In a rate of conversations, each has `length` turns, `pause` apart."""
    stages = parse_stages(rate)
    starts = stages.offsets(None if seed is None else random.Random(seed))
    rows = [turn(at + n * pause, conversation_id=f"c{at}") for at in starts for n in range(length)]
    return [row for row in rows if row.sent_at < turn(stages.seconds).sent_at], stages.seconds


def assert_verdict(summary, verdict, words=""):
    assert (summary.verdict, words in " ".join(summary.reasons)) == (verdict, True), summary.reasons
    assert verdict != "inconclusive" or says_how_to_settle(summary.reasons[0]), summary.reasons


@pytest.mark.parametrize(
    ("delivery", "ending", "verdict", "words"),
    [
        (Delivery("turn", 13_500, 5), Ending.DATA_USED_UP, "inconclusive", "5 of 13,500 planned turns"),
        (Delivery("turn", 100, 89), Ending.MAX_TURNS, "inconclusive", "Raise the cap"),
        (Delivery("turn", 100, 90), Ending.MAX_TURNS, "pass", "cap on paid turns"),
        (Delivery("conversation", 50, 5), Ending.MAX_TURNS, "inconclusive", "50 planned conversations"),
        (Delivery("user-second", 1000, 400), Ending.TIME_LIMIT, "inconclusive", "40% of their planned time"),
        (Delivery("user-second", 20, 20, True), Ending.MAX_TURNS, "inconclusive", "load shape"),
        (None, Ending.MAX_TURNS, "pass", "cap on paid turns"),
    ],
)
def test_the_planned_load(judge, delivery, ending, verdict, words):
    assert_verdict(judge(turns(answered=5), delivery=delivery, ending=ending), verdict, words)


@pytest.mark.parametrize(
    ("rate", "sent", "ending", "verdict"),
    [
        ("450/min for 30m", 5, Ending.DATA_USED_UP, "inconclusive"),
        ("120/min", 20, Ending.TIME_LIMIT, "inconclusive"),
        ("120/min for 30m", 120, Ending.TIME_LIMIT, "pass"),
        ("120/min", 120, Ending.MAX_TURNS, "pass"),
        ("4/min", 3, Ending.TIME_LIMIT, "pass"),
    ],
)
def test_a_folder_of_the_first_release_is_set_against_its_rate(judge, rate, sent, ending, verdict):
    assert_verdict(judge(turns(answered=sent), settings={"rate": rate}, ending=ending), verdict)


@pytest.mark.parametrize(
    ("rate", "verdict"),
    [
        ("100/min for 5m", "pass"),
        ("98/min for 5m", "inconclusive"),
        ("0-100/min for 10m, 100/min for 3m, 100-0/min for 10m", "pass"),
        ("20/min for 5m, 600/min for 1m, 20/min for 5m", "inconclusive"),
        (", ".join(["20/min for 1m, 300/min for 1m"] * 5), "inconclusive"),
        ("0-100/min for 10m", "inconclusive"),
        ("0-150/min for 10m", "pass"),
    ],
)
def test_a_staged_run_is_judged_by_the_peak_that_it_kept_up(judge, rate, verdict):
    rows, seconds = offered(rate)
    settings = {"rate": rate, "forecast": "1500", **ROOMY}
    assert_verdict(judge(rows, settings=settings, seconds=seconds, script_turns=4), verdict)


def test_a_peak_in_the_warm_up_does_not_count(judge):
    rows, seconds = offered(rate := "100/min for 4m, 20/min for 4m")
    settings = {"rate": rate, "forecast": "1500", "warm_up": "4m", **ROOMY}
    summary = judge(rows, settings=settings, seconds=seconds, script_turns=4)
    assert_verdict(summary, "inconclusive", "300 conversations an hour, 20% of the forecast")


@pytest.mark.parametrize("seed", [None, *range(8)])
@pytest.mark.parametrize(
    ("rate", "length"), [("33.3/min for 2m", 1), ("500 conversations/h for 10m", 4), ("2000/h for 20s", 1)]
)
def test_exactly_the_forecast_passes_whatever_chance_and_rounding_do(judge, rate, length, seed):
    rows, seconds = offered(rate, length, 40, seed)
    settings = {"rate": rate, "forecast": "500", "arrivals": "even" if seed is None else "poisson"}
    facts = {"seconds": seconds, "script_turns": 4, "delivery": Delivery("turn", 1, 1)}
    assert_verdict(judge(rows, settings=settings, **facts), "pass")


@pytest.mark.parametrize(("minutes", "verdict"), [(2, "inconclusive"), (5, "inconclusive"), (12, "pass")])
def test_long_conversations_reach_their_load_only_after_a_while(judge, minutes, verdict):
    rows, seconds = offered(rate := f"600 conversations/h for {minutes}m", 10, 50)
    settings = {"rate": rate, "forecast": "600", **ROOMY}
    assert_verdict(judge(rows, settings=settings, seconds=seconds, script_turns=10), verdict)


def test_a_run_that_ends_before_the_later_turns_follow_is_not_credited_with_them(judge):
    rows, seconds = offered(rate := "2000 conversations/h for 40s", 2, 32)
    settings = {"rate": rate, "forecast": "2000", **ROOMY}
    assert_verdict(judge(rows, settings=settings, seconds=seconds, script_turns=2), "inconclusive")


def test_a_run_that_stopped_at_a_certain_failure_does_not_pass_looser_limits(judge):
    summary = judge(turns(answered=5), delivery=Delivery("turn", 100, 5), ending=Ending.CERTAIN_FAILURE)
    assert_verdict(summary, "inconclusive", "5 of 100 planned turns")
    assert_verdict(summary, "inconclusive", "only when the agent or its limits have changed")


@pytest.mark.parametrize(("forecast", "verdict"), [(1500, "pass"), (1600, "inconclusive")])
def test_users_are_judged_while_all_of_them_ran(judge, forecast, verdict):
    rows, seconds = offered("0-100/min for 10m, 100/min for 5m")
    samples = [Sample(START + 6 * users, users, 0) for users in range(101)]
    settings = {"forecast": str(forecast), **ROOMY}
    summary = judge(rows, settings=settings, seconds=seconds, samples=samples, script_turns=4)
    assert_verdict(summary, verdict, "" if verdict == "pass" else "number of users (-u) to about 107")


def test_the_burst_of_users_who_start_together_is_no_peak(judge):
    rows = [turn(user / 20 + 50 * cycle) for user in range(100) for cycle in range(4)]
    summary = judge(rows, settings={"forecast": "2000", **ROOMY}, seconds=200, script_turns=4)
    assert_verdict(summary, "inconclusive", "1,800 conversations an hour")


def test_single_questions_settle_no_forecast_until_a_conversations_length_is_given(tmp_path):
    settings = {"rate": "60/min", "forecast": "400"}
    path = write_run(tmp_path, turns(answered=60), settings=settings, script_turns=1)
    assert_verdict(build(path), "inconclusive", "60 turns a minute")
    assert "conversations an hour" not in closing_summary(build(path))
    assert_verdict(build(path, turns_per_conversation="4"), "pass")
    assert_verdict(build(path, turns_per_conversation="10"), "inconclusive", "90% of the forecast")


@pytest.mark.parametrize(
    ("rate", "quota", "verdict"),
    [
        ("50/min for 20m", "100/min", "inconclusive"),
        ("50/min for 20m", "100/min, 3000/h", "pass"),
        ("50/min for 20m", "40/min, 3000/h", "inconclusive"),
        ("50/min for 1h", "100/min", "pass"),
        ("150/min for 20m", "100/min", "pass"),
        ("50/min for 10m, 20/min for 2h", "100/min", "inconclusive"),
    ],
)
def test_a_forecast_over_the_quota_needs_an_hours_worth_of_turns(judge, rate, quota, verdict):
    rows, seconds = offered(rate)
    settings = {"rate": rate, "forecast": "750", "quota": quota}
    summary = judge(rows, settings=settings, seconds=seconds, script_turns=4)
    assert_verdict(summary, verdict)
    assert ("needs 3,000 turns an hour" in closing_summary(summary)) == (verdict != "pass")


def test_conversations_of_python_users_count_at_the_length_that_finished_ones_have(judge):
    """Half have 2 turns and half 10. Failures and the end of the run cut many of the long ones short."""
    chance, rows = random.Random(1), []
    for number in range(1200):
        for position in range(10 if number % 2 else 2):
            if (at := number / 4 + position * 10) < 300:
                outcome = "throttled" if chance.random() < 0.1 else "answered"
                rows.append(turn(at, outcome=outcome, conversation_id=f"c{number}"))
                if outcome != "answered":
                    break
    assert judge(rows, seconds=300).turns_per_conversation == pytest.approx(6, abs=0.3)
    too_short = [row for row in rows if row.sent_at < turn(60).sent_at]
    assert judge(too_short, seconds=60).turns_per_conversation is None


def test_dropped_conversations_are_not_counted_as_turns(tmp_path):
    rows, _ = offered("1080 conversations/h for 1m", 3, 0.1)
    facts = {"samples": [Sample(START, 5, 2)], "delivery": Delivery("conversation", 20, 18)}
    path = write_run(tmp_path, rows, settings={"rate": "1200 conversations/h"}, **facts)
    summary = build(path)
    assert_verdict(summary, "inconclusive", "2 of 20 offered conversations (10%) found no free user")
    assert (summary.dropped_turns, summary.dropped_conversations, summary.offered_per_min) == (0, 2, 54)
    assert "2 conversations dropped" in closing_summary(summary)
    first = read_csv(path / "timeline.csv")[0]
    assert (first["offered"], first["dropped"], first["dropped_conversations"]) == (first["turns"], "0", "2")
