"""A search claims only what its trials show."""

import itertools
import random
from statistics import median

import pytest
from msgspec.structs import replace

from benchmarks.capacity import FAMILIES, simulated, straight
from benchmarks.capacity_model import collapsing, slowing, staircase_turns, under_quota
from mcs_locust.simulator.rate_limits import Congestion, SlidingWindow, TokenBucket
from mcs_locust.turns.outcome import Outcome
from tests.capacity.searches import assert_found, find, finish, healthy, quota, start


@pytest.mark.parametrize(
    ("agent", "thresholds", "set_by"),
    [
        (quota(SlidingWindow(90)), None, "quota"),
        (quota(TokenBucket(90)), "p95<20s", "quota"),
        (slowing(90, random.Random(1)), "p95<8s", "latency"),
        (collapsing(90, random.Random(1)), None, "failures"),
    ],
)
def test_the_result_is_a_narrow_range_with_its_cause(agent, thresholds, set_by):
    result = find(agent, thresholds=thresholds)
    assert_found(result, 90)
    assert result.upper_per_min < 1.2 * result.per_min
    assert result.set_by == set_by


def test_the_top_of_the_range_counts_without_a_saved_up_burst():
    result = find(healthy)
    assert (result.trials[-1].rate_per_min, result.trials[-1].seconds) == (400, 180)
    assert (result.limit, result.per_min, result.upper_per_min, result.set_by) == (
        "above_range",
        300,
        None,
        "",
    )


def test_a_bucket_of_77_searched_to_100_is_not_overstated():
    result = find(quota(TokenBucket(77)), (20, 100))
    assert 70 <= result.per_min <= 77
    assert result.upper_per_min is None or result.upper_per_min >= 77


def test_a_quota_of_175_searched_to_400_in_steps_of_15_seconds_is_unproven():
    result = find(quota(SlidingWindow(175), median_s=0.3), (20, 400), 15, think_s=(0, 1))
    assert not any(trial.failed for trial in result.trials)
    assert (result.limit, result.per_min <= 175) == ("unproven", True)


@pytest.mark.parametrize(("step", "limit"), [(59, "unproven"), (60, "above_range")])
def test_the_top_of_the_range_needs_a_step_of_a_minute(step, limit):
    assert find(healthy, (100, 200), step).limit == limit


@pytest.mark.parametrize("ceiling", [175, 330])
def test_short_steps_that_meet_a_one_minute_quota_confirm_for_a_minute(ceiling):
    result = find(quota(SlidingWindow(ceiling), median_s=0.3), (100, 4000), 15, think_s=(0, 1))
    assert_found(result, ceiling)
    assert result.trials[-1].seconds >= 60


def slower_above(ceiling, factor):
    congestion = Congestion(ceiling / 3, 20)
    return lambda now: (Outcome.ANSWERED, 2.0 * (factor if congestion.delay_factor(now) > 1 else 1))


@pytest.mark.parametrize("thresholds", [None, "failed<5%"])
def test_replies_20_times_slower_are_a_limit_when_no_threshold_is_on_time(thresholds):
    result = find(slower_above(90, 20), thresholds=thresholds)
    assert (result.limit, result.set_by) == ("agent", "latency")
    assert 72 <= result.per_min <= 90 <= result.upper_per_min
    assert any("slowing down" in trial.reason for trial in result.trials)


@pytest.mark.parametrize(("factor", "thresholds"), [(5, None), (20, "p95<60s")])
def test_slower_replies_that_are_allowed_are_no_limit(factor, thresholds):
    assert find(slower_above(90, factor), (20, 200), thresholds=thresholds).limit == "above_range"


def test_a_few_slow_questions_among_quick_ones_are_no_limit():
    chance = random.Random(1)
    result = find(lambda now: (Outcome.ANSWERED, 30.0 if chance.random() < 0.2 else 0.5), (20, 200))
    assert result.limit == "above_range"


@pytest.mark.parametrize("burst", [4, 20])
def test_a_rate_that_was_half_throttled_is_never_exceeded(burst):
    generator = start(quota(TokenBucket(2300, burst=burst)), (600, 9000), 12)
    result = finish(generator)
    assert_found(result, 2300)
    highest = 9000
    for trial in result.trials:
        assert trial.rate_per_min <= highest
        if not trial.passed and "chance" not in trial.reason:
            highest = trial.rate_per_min
    assert highest <= 4800
    assert generator.turns <= staircase_turns(600, 2300, 12) / 2


@pytest.mark.parametrize("seed", range(3))
def test_reports_that_come_in_batches_do_not_hide_a_bucket(seed):
    """A real worker reports once a second, so the short turns of that second seem to be sent together."""
    bucket, chance = TokenBucket(2300, burst=20), random.Random(seed)

    def agent(now):
        return (
            (Outcome.ANSWERED, chance.uniform(0.2, 0.4)) if bucket.admit(now) else (Outcome.THROTTLED, 0.05)
        )

    generator = start(agent, (600, 9000), 12, think_s=(0, 0))
    search, observe, batch = generator.search, generator.search.observe, []
    generator.chance.random = lambda: 0.0
    search.observe = lambda turn: turn.closed and batch.append(turn)

    def report():
        while batch and generator.now % 1 == 0:
            observe(batch.pop())

    generator.run(until=report)
    assert_found(search.result(), 2300)
    assert generator.turns <= 0.35 * staircase_turns(600, 2300, 12)


def test_slow_growth_near_the_low_end_costs_less_than_a_staircase_and_is_seldom_overstated():
    """So few turns are sent here that chance moves the estimate by about 6%."""
    [family] = (each for each in FAMILIES if each.build is straight)
    results = [simulated(family, seed) for seed in range(7001, 7090, 2)]
    assert max(each.spent for each in results) <= 0.75
    assert all(each.ceiling <= each.capacity.upper_per_min for each in results)
    assert sum(each.error > 0 for each in results) <= 0.1 * len(results)
    assert max(each.error for each in results) <= 0.02
    assert -0.08 < median(each.error for each in results) < -0.02


@pytest.mark.parametrize("seed", [30145, 30279, 30363])
def test_a_step_that_is_passing_is_finished_when_the_budget_covers_no_higher_one(seed):
    [family] = (each for each in FAMILIES if each.build is straight)
    result = simulated(family, seed)
    first, *_, last = result.capacity.trials
    assert last.rate_per_min > 1.15 * first.rate_per_min
    assert result.spent <= 0.8  # A step at the safe rate may take the search a little over its budget.


def test_a_step_that_may_have_passed_by_luck_is_not_claimed_in_full():
    results = [
        find(slowing(32, random.Random(seed), straight=True), thresholds="p95<8s") for seed in range(6)
    ]
    lowered = [(each, trial) for each in results for trial in each.trials if "vary by chance" in trial.reason]
    assert lowered
    for result, trial in lowered:
        assert trial.passed
        assert 0.75 * trial.rate_per_min < result.per_min < trial.rate_per_min
        assert f"proves only {result.per_min:g}/min" in trial.reason


def suspect_refusals(generator, *, from_turn=0):
    """Each refusal arrives as an answer, and is marked as suspected once this many turns have been sent."""
    observe, held = generator.search.observe, []

    def disguise(turn):
        if turn.outcome is Outcome.THROTTLED:
            turn = replace(turn, outcome=Outcome.ANSWERED, response_ms=500.0, first_response_ms=500.0)
            held.append(replace(turn, suspected=True))
        observe(turn)
        while held and generator.turns >= from_turn:
            observe(held.pop())

    generator.search.observe = disguise
    return generator


@pytest.mark.parametrize("from_turn", [0, 700], ids=["at once", "minutes later"])
def test_suspected_notices_are_a_limit(from_turn):
    result = finish(suspect_refusals(start(quota(SlidingWindow(90))), from_turn=from_turn))
    assert_found(result, 90)
    assert result.set_by == "notices"
    assert any("suspected notice" in trial.reason for trial in result.trials)


@pytest.mark.parametrize("stray", [205, 215, 225])
def test_a_stray_refusal_just_before_a_bucket_runs_out_does_not_raise_the_result(stray):
    bucket, turns = TokenBucket(74), itertools.count()
    agent = under_quota(lambda now: next(turns) != stray and bucket.admit(now), random.Random(1))
    assert_found(find(agent, (30, 700)), 74)
