"""The measuring rules. Tests that begin with a J number are the ways in which the usual method goes wrong."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcs_locust.config.settings import Settings
from mcs_locust.turns.activity import parse_activity
from mcs_locust.turns.expectation import Expectation, Until
from mcs_locust.turns.failure import Code, TurnFailure
from mcs_locust.turns.machine import TurnMachine, TurnState
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.record import EndedBy
from mcs_locust.turns.reply_content import MAX_REPLY_CHARACTERS
from mcs_locust.turns.rules import Rules
from tests.support.timeline import Timeline

THROTTLE = "An error has occurred.\nError code: GenAIToolPlannerRateLimitReached"
ERROR = "An error has occurred.\nError code: SystemError"
FALLBACK = "I'm sorry, I'm not sure how to help with that. Can you try rephrasing?"
CARD = [{"contentType": "application/vnd.microsoft.card.oauth", "content": {"connectionName": "c"}}]


def test_the_rules_default_to_the_settings():
    rules, defaults = Rules(), Settings.parse({})
    for name in ("quiet_period", "reply_timeout", "turn_timeout"):
        assert getattr(rules, name) == getattr(defaults, name)


def test_the_rules_cannot_be_changed():
    with pytest.raises(AttributeError):
        Timeline().send().turn.rules.reply_timeout = 1


def test_a_turn_goes_through_its_states():
    line = Timeline(think_time=45).send().types(0.5)
    assert (line.turn.state, line.turn.so_far()) == (TurnState.SENT, None)
    assert line.says(1).turn.state is TurnState.TALKING
    line.turn.advance(11)
    so_far = line.turn.so_far()
    assert (line.turn.state, so_far.outcome, so_far.response_ms) == (
        TurnState.SETTLED,
        Outcome.ANSWERED,
        1000,
    )
    assert line.says(20).turn.state is TurnState.SETTLED
    assert (line.finish().ended_by, line.turn.state) == ("quiet_period", TurnState.CLOSED)


@pytest.mark.parametrize(("is_greeting", "closed_at"), [(True, 12), (False, 122)])
def test_after_a_sign_in_a_greeting_waits_only_for_the_quiet_period(is_greeting, closed_at):
    line = Timeline(is_greeting=is_greeting).send().says(0.5, "", attachments=CARD)
    line.router.sending_more()
    line.router.card_answered("exchange", 1, 2)
    assert (line.finish().ended_by, line.closed_at) == ("reply_timeout", closed_at)


def test_a_late_message_for_a_greeting_is_not_counted():
    line = Timeline().send(is_greeting=True).says(1)
    line.finish()
    greeting = line.asked
    line.send(12).says(13, reply_to=greeting)
    assert (line.tally.watched_turns, line.tally.late_messages) == (0, 0)


@pytest.mark.parametrize("polled", [False, True])
def test_three_replies_within_twenty_seconds_take_19884_ms(polled):
    line = Timeline(think_time=45).send()
    for at in (2.5149444, 11.1631171, 19.8836917):
        line.says(at, polled_at=at + 0.7 if polled else None)
    result = line.finish()
    assert (result.outcome, round(result.response_ms)) == (Outcome.ANSWERED, 19_884)
    assert round(result.first_response_ms) == 2_515
    assert round(result.server_ms) == 19_884
    assert result.clock == ("server" if polled else "client")
    assert result.max_gap_ms == 8720.6


def test_j1_the_echo_is_no_answer():
    line = Timeline().send().types(1)
    result = line.finish()
    assert (result.outcome, result.response_ms, line.closed_at) == (Outcome.NO_REPLY, None, 120)


@pytest.mark.parametrize("delay", [12, 70, 119])
def test_j2_silence_before_the_first_message_does_not_count(delay):
    line = Timeline().send().types(0.2).event(0.3, "DynamicPlanReceived").says(delay)
    assert line.finish().response_ms == delay * 1000


def test_j3_a_late_message_is_never_credited_to_the_next_turn():
    line = Timeline().send().says(0.3, "We have your request.")
    line.finish()
    earlier = line.asked
    line.send(10.3).says(11).says(20.3, reply_to=earlier)
    assert line.finish().response_ms == 700
    tally = line.tally
    assert (tally.late_messages, tally.late_turns, tally.watched_turns) == (1, 1, 1)
    assert tally.longest_late_gap_s == pytest.approx(20)


def test_a_user_who_leaves_thinks_only_while_a_late_reply_is_looked_for():
    turn = Timeline(think_time=300).send().says(2).turn
    assert turn.deadline == 302
    turn.make_last()
    assert turn.deadline == 120


def test_j4_the_answer_after_a_holding_message_counts_while_the_user_thinks():
    line = Timeline(think_time=30).send().says(0.3, "One moment.").says(25)
    assert line.finish().response_ms == 25_000
    assert line.closed_at == 55
    assert line.tally.late_messages == 0


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"text": THROTTLE}, Outcome.THROTTLED),
        ({"text": ERROR}, Outcome.AGENT_ERROR),
        ({"text": FALLBACK}, Outcome.FALLBACK),
        ({"attachments": CARD}, Outcome.SIGN_IN_REQUIRED),
        ({"text": " "}, Outcome.NO_REPLY),
    ],
)
def test_j5_a_quick_refusal_is_a_failure_without_a_time(fields, outcome):
    line = Timeline().send()
    line.agent(0.5, **fields)
    result = line.finish()
    assert (result.outcome, result.response_ms, result.first_response_ms) == (outcome, None, None)


def test_j6_typing_and_events_restart_the_silence_but_set_no_time():
    line = Timeline().send().says(1).types(9).event(18, "Anything")
    assert line.finish().response_ms == 1000
    assert line.closed_at == 28


def test_j6_an_agent_that_never_falls_silent_is_unfinished():
    line = Timeline().send().says(1)
    for at in range(5, 400, 5):
        line.types(at)
    assert (line.finish().outcome, line.turn.ended_by) == (Outcome.UNFINISHED, "turn_timeout")


def test_j7_a_refused_send_fails_whatever_comes_afterwards():
    line = Timeline().send(acknowledged=False).says(3)
    line.router.send_failed(TurnFailure(Outcome.SEND_FAILED, status=502, service_code="BotError"))
    result = line.says(20).finish()
    assert (result.outcome, result.error_code, result.response_ms) == (
        Outcome.SEND_FAILED,
        "HTTP 502 BotError",
        None,
    )


def test_a_rate_limit_message_outranks_the_failed_send_that_it_came_with():
    line = Timeline().send(acknowledged=False).says(1, THROTTLE)
    line.router.send_failed(TurnFailure(Outcome.SEND_FAILED, status=502))
    assert line.finish().outcome is Outcome.THROTTLED


def test_j8_no_frame_at_all_is_a_clean_timeout():
    assert Timeline().send(echo=False).finish().outcome is Outcome.NO_REPLY


def test_j9_time_spent_reconnecting_is_neither_silence_nor_response_time():
    line = Timeline().send().says(1)
    line.turn.was_disconnected(8)
    assert line.turn.deadline == 19
    result = line.says(4, polled_at=9.5).finish()
    assert (result.response_ms, result.clock) == (4000, "server")


def test_j10_a_stream_that_cannot_be_restored_fails_the_turn():
    line = Timeline().send().says(1)
    line.turn.stream_lost(TurnFailure(Outcome.CONNECT_FAILED, Code.STREAM_CLOSED))
    assert line.finish().outcome is Outcome.CONNECT_FAILED


def test_a_settled_turn_keeps_its_answer_when_the_stream_is_lost():
    line = Timeline(think_time=45).send().says(1)
    line.turn.advance(11)
    line.turn.stream_lost(TurnFailure(Outcome.CONNECT_FAILED, Code.STREAM_CLOSED))
    assert line.finish().response_ms == 1000


def test_j11_replies_that_beat_the_acknowledgement_keep_their_arrival_time():
    line = Timeline().send(acknowledged=False, echo=False).says(0.2).says(0.4)
    line.router.acknowledged(line.asked)
    assert line.finish().response_ms == 400


def test_j12_silence_is_no_error_and_adds_nothing_to_the_time():
    line = Timeline().send().says(2)
    result = line.finish()
    assert (result.outcome, result.error_code, result.response_ms, line.closed_at) == (
        Outcome.ANSWERED,
        "",
        2000,
        12,
    )


def test_j13_users_think_for_30_to_60_seconds_from_the_last_message():
    assert Settings.parse({}).think_time == (30, 60)
    line = Timeline(think_time=40).send().says(5).types(9)
    line.finish()
    assert line.closed_at == 45


def test_a_message_with_no_reply_id_counts_first_and_within_the_quiet_period_and_is_late_after():
    line = (
        Timeline(think_time=45).send().says(15, reply_to=None).says(24, reply_to=None).says(35, reply_to=None)
    )
    assert line.finish().response_ms == 24_000
    assert (line.tally.late_messages, line.tally.longest_late_gap_s) == (1, 11)


def test_one_poll_can_bring_a_timely_and_a_late_message():
    line = Timeline().send()
    line.says(1, reply_to=None, polled_at=30).says(25, reply_to=None, polled_at=30)
    assert (line.finish().response_ms, line.tally.late_messages) == (1000, 1)


def test_unprompted_messages_are_ignored():
    line = Timeline().send().says(0.1, reply_to="never-sent").says(-0.5, reply_to=None, polled_at=1)
    assert line.finish().outcome is Outcome.NO_REPLY
    assert line.tally.late_messages == 0


def test_a_settled_turn_never_becomes_unfinished():
    line = Timeline(think_time=45).send().says(1)
    for at in range(20, 400, 5):
        line.says(at)
    result = line.finish()
    assert (result.outcome, result.response_ms) == (Outcome.ANSWERED, 295_000)


def test_think_time_may_outlast_the_turn_timeout():
    line = Timeline(think_time=600).send().says(1)
    assert (line.finish().outcome, line.closed_at) == (Outcome.ANSWERED, 601)


@pytest.mark.parametrize(
    "signal",
    [
        {"type": "event", "name": "turn.complete"},
        {"type": "event", "name": "handoff.initiate"},
        {"type": "endOfConversation"},
    ],
)
def test_an_end_signal_closes_at_once_and_thinking_follows(signal):
    line = Timeline(think_time=30).send().says(2)
    line.agent(2.1, **signal)
    assert (line.finish().response_ms, line.closed_at, line.turn.thinks_until) == (2000, None, 32)
    assert line.router.conversation_ended == (signal.get("name") != "turn.complete")
    silent = Timeline().send()
    silent.agent(1, **signal)
    assert silent.finish().outcome is Outcome.NO_REPLY


def test_an_earlier_turns_end_signal_does_not_close_this_one():
    line = Timeline().send(until=Until(messages=1)).says(1)
    earlier = line.asked
    assert line.send(1).event(1.1, "turn.complete", reply_to=earlier).says(3).finish().response_ms == 2000


def test_an_error_after_part_of_an_answer_closes_the_turn():
    line = Timeline().send().says(1).says(2, ERROR)
    assert (line.finish().outcome, line.closed_at) == (Outcome.AGENT_ERROR, None)


@pytest.mark.parametrize("until", [Until(messages=2), Until(text="HERE IT IS")])
def test_an_end_rule_waits_past_the_quiet_period_and_then_closes_at_once(until):
    line = Timeline(until=until).send().says(0.3, "One moment.").says(20, "Here it is.")
    assert (line.finish().response_ms, line.closed_at) == (20_000, None)


def test_an_end_event_sets_no_time():
    assert Timeline(until=Until(event="done")).send().says(1).event(15, "done").finish().response_ms == 1000


def test_an_unmet_expectation_waits_for_the_reply_timeout():
    expect = Expectation(contains=("balance",))
    line = Timeline(expect=expect).send().says(1, "We have your request.")
    assert (line.finish().outcome, line.closed_at) == (Outcome.WRONG_ANSWER, 120)
    line = Timeline(expect=expect).send().says(1, "One moment.").says(90, "Your Balance", reply_to=None)
    assert line.says(95, "Anything else?").finish().response_ms == 95_000


@pytest.mark.parametrize(
    ("expect", "outcome"),
    [
        (Expectation(not_contains=("PARCEL",)), Outcome.WRONG_ANSWER),
        (Expectation(not_contains=("letter",), regex=(r"no\. \d+",)), Outcome.ANSWERED),
        (Expectation(contains=("Order form",), card=True), Outcome.ANSWERED),
        (Expectation(regex=("^x",)), Outcome.WRONG_ANSWER),
    ],
)
def test_expectations_cover_all_messages_and_cards(expect, outcome):
    content = {"body": [{"type": "TextBlock", "text": "Order form"}]}
    card = {"contentType": "application/vnd.microsoft.card.adaptive", "content": content}
    line = Timeline(expect=expect).send().says(1, "Parcel no. 7").says(2, "", attachments=[card])
    assert line.finish().outcome is outcome


def test_a_missing_card_or_capture_is_a_wrong_answer():
    assert Timeline(expect=Expectation(card=True)).send().says(1).finish().error_code == "expect"
    assert Timeline(capture={"n": r"REQ-(\d+)"}).send().says(1).finish().error_code == "capture"
    line = Timeline(capture={"n": r"REQ-(\d+)", "all": r"REQ-\d+"}).send().says(1, "It is REQ-007.")
    assert line.turn.content.captured == {"n": "007", "all": "REQ-007"}


def test_a_fallback_is_an_answer_only_if_the_step_expects_it():
    def outcome(text):
        return Timeline(expect=Expectation(contains=(text,))).send().says(1, FALLBACK).finish().outcome

    assert (outcome("rephrasing"), outcome("balance")) == (Outcome.ANSWERED, Outcome.FALLBACK)


def test_duplicates_are_dropped():
    line = Timeline().send()
    raw = line.agent(1, text="Once.")
    line.feed(1, raw, polled_at=8)
    assert (line.finish().response_ms, line.turn.content.replies) == (1000, ["Once."])


def test_after_a_sign_in_the_time_runs_from_the_finished_exchange():
    line = Timeline().send().says(0.5, "Please sign in.", attachments=CARD)
    line.router.sending_more()
    line.event(0.6, "turn.complete")
    line.router.card_answered("exchange", 0.7, 2)
    result = line.says(5, reply_to="exchange").finish()
    assert (result.outcome, result.response_ms, line.turn.content.replies) == (
        Outcome.ANSWERED,
        3000,
        ["An answer."],
    )


def test_an_answer_that_beats_the_end_of_the_exchange_is_timed_from_its_start():
    line = Timeline().send().says(0.5, "", attachments=CARD)
    line.router.sending_more()
    line.says(4)
    line.router.card_answered("exchange", 1, 4.1)
    assert line.finish().response_ms == 3000


def test_a_stall_of_ours_is_not_charged_to_the_agent():
    result = Timeline().send().says(2, max_delay=7).finish()
    assert (result.response_ms, result.clock) == (2000, "server")
    assert Timeline().send().says(2, max_delay=7, timestamp=None).finish().outcome is Outcome.GENERATOR_ERROR


def test_a_reply_stamped_before_its_question_gets_no_time_of_zero():
    assert Timeline().send().says(-0.3, polled_at=1).finish().response_ms == 1000


def test_streamed_text_has_its_own_time_but_a_status_line_does_not():
    line = Timeline().send().types(0.2, text="Searching", channelData={"streamType": "informative"})
    result = line.types(0.9, text="The", entities=[{"streamType": "streaming"}]).says(3).finish()
    assert (result.first_text_ms, result.first_response_ms) == (900, 3000)


def test_without_a_quiet_period_only_the_stream_ends_the_turn():
    line = Timeline(quiet_period=None).send().says(1).says(200)
    line.agent(200, type="stream_end")
    assert line.finish().response_ms == 200_000
    assert Timeline(quiet_period=None).send().says(1).finish().outcome is Outcome.UNFINISHED


def test_an_agent_that_floods_a_turn_cannot_fill_our_memory():
    line = Timeline().send()
    for _ in range(50):
        line.says(1, "x" * 250_000)
    assert sum(map(len, line.turn.content.replies)) <= MAX_REPLY_CHARACTERS
    assert line.says(2, THROTTLE).finish().outcome is Outcome.THROTTLED


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.integers(1, 90_000), min_size=1, max_size=6), st.integers(0, 8), st.randoms())
def test_polled_in_any_order_with_duplicates_and_in_any_batches_the_result_is_the_same(
    times, before_ack, rng
):
    source = Timeline().send()
    raws = [source.agent(ms / 1000, text="Part.", polled_at=0) for ms in times]
    raws.append({"type": "message", "id": source.asked, "timestamp": "2027-01-15T09:00:00Z"})
    raws += rng.choices(raws, k=3)
    rng.shuffle(raws)
    line = Timeline().send(acknowledged=False, echo=False)
    activities = [parse_activity(raw, 91, unheard=91) for raw in raws]
    line.router.receive(activities[:before_ack])
    line.acknowledged(0)
    rest = activities[before_ack:]
    while rest:
        size = rng.randint(1, 4)
        line.router.receive(rest[:size])
        rest = rest[size:]
    result = line.finish()
    assert result.outcome is Outcome.ANSWERED
    assert (result.first_response_ms, result.response_ms) == (min(times), max(times))
    assert len(line.turn.messages) == len(times)


_ANYTHING = st.sampled_from(
    [
        {"text": "Part."},
        {"text": "Part.", "reply_to": None},
        {"text": "Part.", "reply_to": "foreign"},
        {"text": THROTTLE},
        {"text": FALLBACK},
        {"type": "typing"},
        {"type": "event", "name": "turn.complete"},
        {"attachments": CARD},
    ]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 60), _ANYTHING), max_size=12), st.floats(0, 90), st.booleans())
def test_every_turn_closes_with_one_outcome_that_nothing_changes_afterwards(steps, think_time, expects):
    line = Timeline(think_time=think_time, expect=Expectation(contains=("part",)) if expects else None).send()
    at, times = 0.0, []
    for gap, fields in steps:
        at += gap
        line.agent(at, **fields)
        times.append(round(at * 1000, 1))
    result = line.finish()
    assert line.closed_at is None or line.closed_at <= 300 + think_time
    assert (
        (result.response_ms in times) if result.outcome is Outcome.ANSWERED else (result.response_ms is None)
    )
    assert line.says(at + 500, THROTTLE).finish() == result


def test_a_step_that_was_not_offered_is_a_wrong_answer_and_no_silence():
    turn = TurnMachine(Rules(), 0.0)
    turn.fail(TurnFailure(Outcome.WRONG_ANSWER, Code.NOT_OFFERED), EndedBy.NOT_OFFERED)
    assert (turn.result().outcome, turn.result().error_code) == (Outcome.WRONG_ANSWER, "not offered")


def test_a_silent_turn_names_the_limit_that_ended_it():
    line = Timeline(reply_timeout=600).send()
    assert line.finish().outcome is Outcome.NO_REPLY
    assert (line.turn.ended_by, line.closed_at) == ("turn_timeout", 300)
