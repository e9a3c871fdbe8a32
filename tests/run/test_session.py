"""What a user tells of its open turn: for the journal of open turns, and for a capacity search."""

from types import SimpleNamespace

import gevent
import pytest

from mcs_locust.run.worker.session import UserSession
from mcs_locust.transport.clock import WallClock, now
from mcs_locust.turns.activity import Activity, SignInCard, Stamp
from mcs_locust.turns.failure import TurnFailure
from mcs_locust.turns.machine import TurnMachine
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.record import EndedBy
from mcs_locust.turns.rules import Rules


class OpenTurn:
    """It was sent a minute ago, so each of its messages is old enough to be reported."""

    def __init__(self):
        agent = SimpleNamespace(
            next_identity=lambda: None,
            net=SimpleNamespace(simulated=True),
            settings=SimpleNamespace(keep_replies=False),
            route=SimpleNamespace(has_activity_ids=True),
        )
        self.load = SimpleNamespace(
            agent=agent, wall_clock=WallClock(), add=lambda _: None, began=0, speaking=set(), with_news=set()
        )
        self.session = UserSession(self.load, gevent.Greenlet(), dict)
        self.turn = TurnMachine(Rules(quiet_period=10, think_time=100), now() - 60)
        self.session.began(self.turn, "script", "1", "Hello")

    def message(self, second, **more):
        stamp = Stamp(self.turn.sent_at + second)
        self.session.on_activities(
            [activity := Activity("message", stamp, text="Twelve days.", is_message=True, **more)]
        )
        return activity

    def news(self):
        records = (each.news() for each in list(self.load.with_news))
        return [record.response_ms for record in records if record]


@pytest.fixture
def user():
    return OpenTurn()


def test_each_new_message_is_reported_once_and_then_the_user_is_not_asked_again(user):
    for second in (1, 2):
        user.turn.receive(user.message(second))
        assert user.news() == [second * 1000]
        assert not user.load.with_news


def test_a_user_who_has_had_only_the_echo_and_typing_is_not_asked(user):
    user.message(0, from_agent=False)
    user.session.on_activities([Activity("typing", Stamp(now()))])
    assert not user.load.with_news


def test_a_message_that_waits_for_the_send_to_return_is_reported_when_the_turn_has_it(user):
    held_back = user.message(1)
    assert user.news() == []
    user.turn.receive(held_back)
    assert user.news() == [1000]


def test_a_report_in_the_middle_of_a_sign_in_has_nothing_of_the_turn(user):
    user.turn.receive(user.message(1))
    assert user.news() == [1000]
    user.turn.receive(user.message(2, sign_in=SignInCard(resource="api://agent")))
    assert user.news() == []
    user.turn.resume(Stamp(user.turn.sent_at + 3))
    assert user.news() == []
    user.turn.receive(user.message(5))
    assert user.news() == [2000]


def test_a_search_sees_each_change_of_an_open_turn(user):
    def seen():
        observation = user.session.observe()
        return observation.outcome, observation.response_ms, bool(observation.reply_key)

    assert seen() == (None, None, False)
    for second in (1, 2):
        user.turn.receive(user.message(second))
        assert seen() == seen() == (Outcome.ANSWERED, second * 1000, False)
    user.turn.advance(user.turn.sent_at + 20)
    assert seen() == (Outcome.ANSWERED, 2000, True)
    for outcome in (Outcome.UNFINISHED, Outcome.GENERATOR_ERROR):
        user.turn.fail(TurnFailure(outcome), EndedBy.STOPPED)
        assert seen() == (outcome, None, False)
