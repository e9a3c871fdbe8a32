"""How a search spends its turns when response times set the ceiling."""

import random
from itertools import dropwhile

import pytest
from msgspec.structs import replace

from benchmarks.capacity import FAMILIES, simulated, straight
from benchmarks.capacity_model import congested, flat_until_a_cliff, following_load, slowing, staircase_turns
from mcs_locust.capacity.budget import Budget
from tests.capacity.searches import assert_found, find, finish, start

[STRAIGHT] = (each for each in FAMILIES if each.build is straight)


@pytest.mark.parametrize("ceiling", [30, 32.3, 41, 380])
def test_the_budget_is_three_quarters_of_a_staircase(ceiling):
    assert 3 * Budget([], 20, 180).left(ceiling) == pytest.approx(0.75 * staircase_turns(20, ceiling, 180))


def test_the_budget_shrinks_no_further_near_the_low_end():
    assert Budget([], 20, 180).left(5) == Budget([], 20, 180).left(30)


@pytest.mark.parametrize("seed", [27, 37, 103, 157])
def test_steps_that_narrowly_miss_do_not_overrun_the_budget(seed):
    result = simulated(STRAIGHT, seed)
    assert (result.capacity.limit, result.in_range) == ("agent", True)
    assert result.spent <= 0.75


@pytest.mark.parametrize(("ceiling", "seed"), [(59, 1), (92, 2), (117, 3), (309, 4)])
def test_times_that_stay_just_under_the_limit_are_followed_up_to_their_cliff(ceiling, seed):
    assert_found(find(flat_until_a_cliff(ceiling, random.Random(seed)), thresholds="p95<8s"), ceiling)


@pytest.mark.parametrize("seed", range(3))
def test_times_just_under_the_limit_at_every_rate_are_no_limit(seed):
    agent = following_load(100, random.Random(seed), lambda load: 0.92)
    assert find(agent, (20, 200), thresholds="p95<8s").limit == "above_range"


@pytest.mark.parametrize("seed", range(3))
def test_times_over_the_limit_at_every_rate_fail_the_range(seed):
    agent = following_load(100, random.Random(seed), lambda load: 1.2)
    assert find(agent, thresholds="p95<8s").limit == "below_range"


def test_a_limit_that_allows_no_slow_turn_is_found():
    agent = following_load(90, random.Random(1), lambda load: 0.3 if load <= 1 else 3)
    assert_found(find(agent, thresholds="within_8s>=100%"), 90)


def test_a_further_step_raises_a_result_that_a_stopped_search_keeps():
    for seed in range(20):
        generator = start(straight(120, random.Random(seed)), thresholds="p95<8s")
        search = generator.search
        generator.run(until=lambda: generator.now % 20 == 0 and search.rate and search.result().per_min)  # noqa: B023
        stopped, finished = search.result(), finish(generator)
        assert stopped.limit == finished.limit == "agent"
        if stopped.trials[-1].reason.startswith("cut short") and finished.per_min > 1.02 * stopped.per_min:
            return
    pytest.fail("No search went on to a higher result.")


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_a_stop_at_any_moment_keeps_a_result_that_was_confirmed(seed):
    generator = start(straight(120, random.Random(seed)), thresholds="p95<8s")
    search, results = generator.search, []

    def look():
        if generator.now % 4 == 0:
            results.append(search.result().per_min)

    generator.run(until=look)
    assert all(dropwhile(lambda per_min: not per_min, results))
    assert any(results)


@pytest.mark.parametrize("step", [30, 60])
@pytest.mark.parametrize(("ceiling", "seed"), [(65, 1), (92, 2), (107, 3), (140, 4)])
def test_short_steps_find_the_ceiling_of_an_agent_that_takes_a_minute_to_slow_down(step, ceiling, seed):
    result = find(congested(ceiling, random.Random(seed)), step=step, thresholds="p95<8s")
    assert result.limit == "agent"
    assert 0.7 * ceiling <= result.per_min <= ceiling <= result.upper_per_min


@pytest.mark.parametrize("seed", range(8))
def test_quick_topics_do_not_hide_the_ceiling_of_a_slow_one(seed):
    chance = random.Random(seed)
    slow_topic, is_slow = slowing(150, chance), []

    def agent(now):
        outcome, seconds = slow_topic(now)
        is_slow.append(chance.random() < 0.1)
        return outcome, seconds if is_slow[-1] else 0.3 * seconds

    generator = start(agent, thresholds="p95[each]<8s")
    observe = generator.search.observe
    generator.search.observe = lambda turn: observe(
        replace(turn, script="slow" if is_slow[int(turn.key) - 1] else "quick")
    )
    result = finish(generator)
    assert result.limit == "agent"
    assert 0.7 * 150 <= result.per_min <= 1.02 * 150
