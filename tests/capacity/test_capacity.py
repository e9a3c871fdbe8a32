import math
import random
from itertools import pairwise

import msgspec
import pytest

from benchmarks.capacity_model import congested, slowing, staircase_turns, under_quota
from mcs_locust.capacity.assessment import Assessment, BreachCause
from mcs_locust.capacity.search import CapacitySearch
from mcs_locust.capacity.trial import Observation, Trial
from mcs_locust.config.rates import RateRange
from mcs_locust.config.thresholds import parse_thresholds
from mcs_locust.errors import SetupError
from mcs_locust.simulator.rate_limits import Congestion, SlidingWindow, TokenBucket
from mcs_locust.turns.outcome import Outcome
from tests.capacity.searches import assert_found, find, finish, healthy, quota, start


@pytest.mark.parametrize("ceiling", [50, 79, 175, 270])
@pytest.mark.parametrize("burst_s", [None, 5, 60], ids=["window", "small bucket", "full bucket"])
def test_a_quota_is_found_on_half_the_turns_of_a_staircase(ceiling, burst_s):
    limiter = TokenBucket(ceiling, burst=ceiling * burst_s / 60) if burst_s else SlidingWindow(ceiling)
    generator = start(quota(limiter))
    assert_found(finish(generator), ceiling)
    assert generator.turns <= staircase_turns(20, ceiling, 180) / 2


@pytest.mark.parametrize(("agent", "ceiling"), [(slowing, 290), (congested, 130)])
def test_a_latency_limit_is_found(agent, ceiling):
    assert_found(find(agent(ceiling, random.Random(3)), thresholds="p95<8s,eval>=80%"), ceiling)


@pytest.mark.parametrize("step", [6, 20])
@pytest.mark.parametrize("limiter", [SlidingWindow, TokenBucket])
def test_time_can_be_scaled_down(limiter, step):
    result = find(quota(limiter(35, 3), median_s=0.3), (200, 3000), step, think_s=(0, 1))
    assert_found(result, 700)


def test_the_timetable_keeps_to_the_step_time_and_the_range():
    result = find(quota(SlidingWindow(175)))
    assert all(20 <= trial.rate_per_min <= 400 and trial.seconds <= 180 for trial in result.trials)
    pauses = [b.started_at - a.started_at - a.seconds for a, b in pairwise(result.trials)]
    assert max(pauses) == pytest.approx(60, abs=1)
    *_, refused, confirmed = result.trials
    assert (refused.passed, refused.seconds < 90) == (False, True)
    assert "throttled" in refused.reason
    assert (confirmed.rate_per_min, confirmed.seconds, confirmed.failed) == (result.per_min, 180, 0)
    assert confirmed.turns == pytest.approx(result.per_min * 3, abs=2)
    assert confirmed.p95_ms == pytest.approx(4600 * math.exp(1.645 * 0.25), rel=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_stray_failures_below_the_threshold_do_not_lower_the_answer(seed):
    assert_found(find(under_quota(SlidingWindow(90).admit, random.Random(seed), errors=0.005)), 90)


@pytest.mark.parametrize("thresholds", [None, "p95<30s", "throttled<50%"])
def test_failures_at_every_rate_are_never_passed(thresholds):
    result = find(quota(SlidingWindow(1000), errors=0.08), thresholds=thresholds)
    assert (result.limit, result.per_min) == ("below_range", None)


def test_a_threshold_can_allow_more_failures():
    assert_found(find(quota(SlidingWindow(100)), thresholds="failed<20%"), 125)


@pytest.mark.parametrize("failure", [Outcome.THROTTLED, Outcome.AGENT_ERROR, Outcome.NO_REPLY])
def test_an_agent_that_collapses_is_not_judged_by_what_it_still_answers(failure):
    arrivals = []

    def agent(now):
        arrivals.append(now)
        if len(arrivals) > 130 and arrivals[-131] > now - 60:
            return failure, 120.0 if failure is Outcome.NO_REPLY else 1.0
        return healthy(now)

    assert_found(find(agent), 130)


@pytest.mark.parametrize("limiter", [SlidingWindow, TokenBucket])
@pytest.mark.parametrize("ceiling", [10, 44, 49])
def test_below_the_range(limiter, ceiling):
    result = find(quota(limiter(ceiling)), (50, 400))
    assert (result.limit, result.per_min) == ("below_range", None)


def test_one_slow_turn_in_the_first_probe_does_not_fail_the_range():
    agent, stragglers = slowing(24, random.Random(1)), [(Outcome.ANSWERED, 30.0)]
    result = find(lambda now: stragglers.pop() if stragglers else agent(now), thresholds="p95<8s")
    assert not result.trials[0].passed
    assert (result.limit, result.per_min >= 20) == ("agent", True)


def test_a_small_pool_is_not_blamed_on_the_agent():
    result = find(healthy, users=100)
    assert result.limit == "generator"
    assert 105 <= result.trials[-1].rate_per_min <= 128
    assert result.per_min == pytest.approx(0.75 * result.trials[-1].rate_per_min, abs=1)
    assert any(trial.dropped and "no free user" in trial.reason for trial in result.trials)


def test_an_agent_that_ties_up_the_pool_is_blamed():
    result = find(slowing(100, random.Random(1)), thresholds="p95<8s", users=20, think_s=(1, 2))
    assert any(trial.dropped for trial in result.trials)
    assert_found(result, 100)


def test_an_overloaded_generator_is_the_limit():
    generator = start(healthy)
    generator.run(until=lambda: generator.search.rate > 200 and generator.search.overloaded())
    result = generator.search.result()
    assert result.limit == "generator"
    assert 0.75 * 180 <= result.per_min <= 0.75 * 200


def test_one_stall_only_costs_a_repeat():
    generator = start(healthy)
    generator.run(until=lambda: generator.search.rate == 400)
    generator.search.overloaded()
    result = finish(generator)
    assert [trial.passed for trial in result.trials[-2:]] == [False, True]
    assert result.limit == "above_range"


def test_our_own_errors_are_not_the_agents():
    result = find(lambda now: (Outcome.GENERATOR_ERROR, 0.1))
    assert (result.limit, result.per_min, result.trials[0].failed) == ("generator", None, 0)


def test_turns_that_are_never_reported_confirm_nothing():
    generator = start(healthy)
    generator.search.observe = lambda turn: None
    assert finish(generator).per_min is None


def test_a_step_in_which_the_schedule_stood_still_confirms_nothing():
    generator = start(healthy)
    generator.run(until=lambda: generator.search.rate == 400 and generator.turns > 700)
    generator.now += 170
    assert "were offered" in finish(generator).trials[5].reason


def test_the_answer_waits_for_open_turns():
    """Here each turn at the top rate gets its real answer after a holding message."""
    generator = start(healthy, step=20, rates=(200, 400), thresholds="p95<8s")
    search, observe, at_the_top = generator.search, generator.search.observe, set()

    def lengthen(turn):
        if search.rate == 400:
            at_the_top.add(search.trial)
        late = turn.closed and turn.trial in at_the_top
        observe(msgspec.structs.replace(turn, response_ms=25_000.0) if late else turn)

    search.observe = lengthen
    assert_found(finish(generator), 399)


def test_a_search_that_is_stopped_is_unfinished():
    generator = start(quota(SlidingWindow(175)))
    assert generator.search.result().limit == "unfinished"
    generator.run(until=lambda: generator.turns > 900)
    result = generator.search.result()
    assert (result.limit, result.per_min) == ("unfinished", None)
    assert (result.trials[-1].passed, result.trials[-1].reason) == (False, "cut short")


def test_a_step_too_short_to_judge_is_refused():
    with pytest.raises(SetupError, match="--mcs-step-time"):
        CapacitySearch(RateRange(1, 20), 6, None)


def turn(outcome=Outcome.ANSWERED, ms=1000.0, *, step="1", closed=True):
    times = (ms, ms / 2) if outcome is Outcome.ANSWERED else (None, None)
    return Observation(1, "key", "chat", step, outcome, *times, ms, closed)


def test_a_closed_turn_is_not_reopened_by_an_older_report():
    search = CapacitySearch(RateRange(20, 400), 180, None)
    search.advance(0)
    for each in (turn(Outcome.THROTTLED), turn(None, closed=False)):
        search.observe(each)
    [trial] = search.result().trials
    assert (trial.turns, trial.failed) == (1, 1)


@pytest.mark.parametrize(
    ("thresholds", "odd", "count", "cause"),
    [
        (None, turn(Outcome.FALLBACK), 1, BreachCause.FAILED),
        (None, turn(Outcome.WRONG_ANSWER, closed=False), 50, None),
        (None, turn(Outcome.SEND_FAILED), 5, BreachCause.REFUSED),
        ("failed<=1%", turn(Outcome.FALLBACK), 1, None),
        ("fallback<10%", turn(Outcome.FALLBACK), 9, None),
        ("fallback<10%", turn(Outcome.FALLBACK), 10, BreachCause.FAILED),
        ("fallback<10%", turn(Outcome.NO_REPLY), 1, BreachCause.FAILED),
        ("failed[chat/1]<10%", turn(Outcome.FALLBACK, step="2"), 1, BreachCause.FAILED),
        ("answered>=95%", turn(Outcome.FALLBACK), 5, None),
        ("answered>=95%", turn(Outcome.FALLBACK), 6, BreachCause.FAILED),
        ("p95<8s", turn(ms=9000), 4, None),
        ("p95<8s", turn(ms=9000), 5, BreachCause.SLOW),
        ("p95<8s", turn(None, 9000, closed=False), 5, BreachCause.SLOW),
        ("first_p95<8s", turn(ms=9000), 50, None),
        ("p95[*/2]<8s", turn(ms=9000, step="2"), 1, BreachCause.SLOW),
        ("p95[*/1]<8s", turn(ms=9000, step="2"), 50, None),
        ("within_8s>=90%", turn(ms=9000), 10, None),
        ("within_8s>=90%", turn(ms=9000), 11, BreachCause.SLOW),
    ],
)
def test_thresholds_on_a_hundred_turns(thresholds, odd, count, cause):
    trial = Trial(100)
    for key, each in enumerate([odd] * count + [turn()] * (100 - count)):
        trial.observe(msgspec.structs.replace(each, key=str(key)), now=60)
    breaches = Assessment(trial, parse_thresholds(thresholds) if thresholds else ()).breaches
    assert [each.cause for each in breaches] == ([cause] if cause else [])


def test_a_threshold_that_no_turn_fell_under_is_named():
    assert "no turn tested p95[rare]<1s" in find(healthy, thresholds="p95[rare]<1s").trials[-1].reason


@pytest.mark.parametrize("seed", [2, 8])
def test_a_wavering_estimate_does_not_break_off_a_passing_step_for_ever(seed):
    """The agent's time jumps from 0.85 s to 1.3 s when ten turns fall in a second, which no line fits.

    Arrivals are late by 8 ms on average, so that happens to a tenth of the turns at 533 a minute.
    """
    chance, congestion, arrivals = random.Random(seed), Congestion(5, window=1, power=4), [0.0]

    def agent(now):
        arrivals.append(max(arrivals[-1], now + chance.expovariate(125)))
        return Outcome.ANSWERED, 0.08 * congestion.delay_factor(arrivals[-1]) + chance.uniform(0.01, 0.015)

    generator = start(agent, (210, 840), step=4, think_s=(0, 0))
    generator.chance.seed(seed)
    assert_found(finish(generator), 533)
