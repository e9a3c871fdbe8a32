"""Greetings, context, events, cards and sign-in, and our own trouble, on every route."""

import weakref

import gevent
import pytest
from gevent.monkey import get_original

from mcs_locust import Expectation, Until
from mcs_locust.auth.identity import Credentials
from mcs_locust.channels.chat import Chat
from mcs_locust.channels.preflight import Preflight
from mcs_locust.errors import SetupError
from mcs_locust.scripts.script import Say, Step
from tests.channels.rig import (
    DIRECT_LINE,
    ROUTES,
    assert_all_answered,
    endings,
    reach,
    shape,
    side_by_side,
    signing_in,
    truth_of,
)
from tests.channels.slow_motion import slow
from tests.support.runs import wait_until

GREETING = {"event": "startConversation"}
SCOPE = "api://simulated-desk/use"


@pytest.mark.parametrize("route", ROUTES)
def test_a_finished_conversation_is_freed_without_the_garbage_collector(sim, route, monkeypatch):
    """The load makes full collections rare, so a reference cycle would grow its memory."""
    shape(sim, rules=[{"when": {"text": "refused"}, "send": {"status": 502}}])
    monkeypatch.setattr(gevent.config, "track_greenlet_tree", False)
    with reach(sim, route) as client:
        for text in ("Hello", "refused"):
            with client.chat() as chat:
                router = weakref.ref(chat.driver.router)
                chat.say(text)
            del chat
            wait_until(
                lambda left=router: left() is None, f"the conversation of {text!r} to be freed", slow(5)
            )


def test_a_conversation_whose_token_was_refreshed_is_freed_too(sim, monkeypatch):
    grown = shape(sim, direct_line={"token_lifetime": 2})
    monkeypatch.setattr(gevent.config, "track_greenlet_tree", False)
    with reach(sim, "websocket") as client:
        with client.chat() as chat:
            router = weakref.ref(chat.driver.router)
            chat.say("Hello")
            wait_until(lambda: grown("refreshes"), "a refresh", slow(5))
        del chat
        wait_until(lambda: router() is None, "the conversation to be freed", slow(5))


def sent(sim, record):
    return [turn["text"] for turn in truth_of(sim, record, None)]


def test_the_greeting_is_paid_for_and_is_no_turn(sim):
    shape(sim, rules=[{"when": GREETING, "reply": [{"at": 0.5, "text": "Welcome"}]}])

    @side_by_side(ROUTES)
    def _(route):
        with reach(sim, route, greeting=True) as client:
            records = client.talk("Hello")
        assert_all_answered(sim, records, 1)
        greeting, question = truth_of(sim, records[0], None)
        assert question["received_at"] > greeting["received_at"] + slow(0.5)
        assert (client.tally.paid_turns, client.calls.count("greeting")) == (2, 1)


def test_an_agent_need_not_greet(sim):
    shape(sim, agent={"greeting": ""})

    @side_by_side(ROUTES)
    def _(route):
        with reach(sim, route, greeting=True, reply_timeout=0.5) as client:
            assert_all_answered(sim, client.talk("Hello", reply_timeout=10), 1)


def test_a_greeting_that_fails_stands_for_the_first_turn(sim):
    shape(sim, rules=[{"when": GREETING, "reply": [{"error": "OpenAIRateLimitReached"}]}])

    @side_by_side(ROUTES)
    def _(route):
        with reach(sim, route, greeting=True) as client:
            records = client.talk("Hello")
        assert endings(records) == [("throttled", "OpenAIRateLimitReached")]
        assert sent(sim, records[0]) == ["startConversation"]


def test_an_unprompted_greeting_is_not_the_answer(sim):
    shape(sim, agent={"unprompted_greeting": True}, rules=[{"reply": [{"at": 0.8, "text": "An answer."}]}])

    @side_by_side(DIRECT_LINE)
    def _(route):
        with reach(sim, route) as client:
            records = client.talk("Hello")
        assert_all_answered(sim, records, 1)
        assert (records[0].replies, client.tally.late_messages) == (["An answer."], 0)


@pytest.mark.parametrize("greeting", [False, True])
def test_context_and_events_reach_the_agent_in_order(sim, greeting):
    shape(sim, rules=[{"when": {"text": "site"}, "reply": [{"text": "You are in {context.site}."}]}])

    @side_by_side(ROUTES)
    def _(route):
        with reach(sim, route, greeting=greeting) as client, client.chat({"site": "Oslo"}) as chat:
            chat.notify("pageViewed", {"page": 7})
            assert chat.say("Which site?").replies == ["You are in Oslo."]
            assert chat.send_event("ping", [1]).replies == ["I received the event ping."]
        assert endings(chat.records) == [("answered", "")] * 2
        order = ["startConversation"] * greeting + ["pvaSetContext", "pageViewed", "Which site?", "ping"]
        assert sent(sim, chat.records[0]) == order


def test_a_suggested_action_and_a_card(sim):
    @side_by_side(ROUTES)
    def _(route):
        with reach(sim, route) as client, client.chat() as chat:
            chat.say("I need a new laptop")
            chat.choose("developer")
            chat.submit("Order", {"reason": "Builds"}, capture={"ticket": r"REQ-\d+"})
            chat.say(f"status of {chat.variables['ticket']}", expect="waiting for approval")
        assert endings(chat.records) == [("answered", "")] * 4


def test_a_choice_that_was_not_offered_is_a_wrong_answer_and_sends_nothing(sim):
    with reach(sim) as client, client.chat() as chat:
        chat.say("transfer funds")
        chat.choose("Gold")
    assert endings(chat.records) == [("answered", ""), ("wrong_answer", "not offered")]
    assert sent(sim, chat.records[0]) == ["transfer funds"]


@pytest.mark.parametrize("reply_to", ["exchange", "question"])
@pytest.mark.parametrize("card", ["greeting", "question"])
def test_single_sign_on(sim, card, reply_to):
    slow_card = {"when": {"text": "."}, "reply": [{"at": 0.5, "do": "sign_in_card"}, {"do": "answer"}]}
    sign_in = {"reply_to": reply_to, "card": "greeting" if card == "greeting" else "never"}
    grown = shape(sim, sign_in=sign_in, rules=[slow_card] if card == "question" else [])

    @side_by_side(DIRECT_LINE)
    def _(route):
        with reach(sim, route, greeting=card == "greeting", sso_scope=SCOPE, **signing_in(sim)) as client:
            assert_all_answered(sim, client.talk("Hello"), 1)
        assert client.calls.count("sign_in") == 1

    assert (grown("token_exchanges"), grown("refused_exchanges")) == (2, 0)


def test_single_sign_on_and_then_consent_on_the_agents_sdk_route(sim):
    reply = [{"do": "sign_in_card"}, {"do": "consent_card"}, {"at": 0.1, "text": "An answer."}]
    shape(sim, rules=[{"reply": reply}])
    with reach(sim, "agents_sdk", sso_scope=SCOPE, accept_consent=True) as client:
        assert_all_answered(sim, client.talk("Hello"), 1)
    assert client.calls.count("sign_in") == 2


def test_a_refused_exchange(sim):
    grown = shape(sim, sign_in={"card": "question", "refuse": True})

    @side_by_side(DIRECT_LINE)
    def _(route):
        with reach(sim, route, sso_scope=SCOPE) as client:
            records = client.talk("Hello", "Again")
        assert endings(records) == [("sign_in_required", "exchange refused HTTP 502 BotRejectedActivity")]

    assert grown("refused_exchanges") == 2


@pytest.mark.parametrize(
    ("resource", "code"),
    [
        ("https://graph.microsoft.com/.default", "card for another resource"),
        (f"{SCOPE}r", "card for another resource"),
        ("", "card without single sign-on"),
    ],
)
def test_a_card_for_another_resource_gets_no_token(sim, resource, code):
    shape(sim, sign_in={"card": "question", "resource": resource}, record_requests=True)
    with reach(sim, credentials=Credentials(user_token="marked-token"), sso_scope=SCOPE) as client:
        records = client.talk("Hello")
    assert endings(records) == [("sign_in_required", code)]
    requests = [request for request in sim.requests() if records[0].conversation_id in request["path"]]
    assert requests
    assert "marked-token" not in str(requests)


def test_an_agent_that_asks_for_ever_has_refused(sim):
    shape(sim, rules=[{"reply": [{"do": "sign_in_card"}] * 20}])
    with reach(sim, sso_scope=SCOPE) as client:
        assert endings(client.talk("Hello")) == [("sign_in_required", "exchange refused")]


@pytest.mark.parametrize("language", ["en", "de"])
def test_consent_is_given_only_on_request_and_is_paid_for(sim, language):
    shape(sim, rules=[{"reply": [{"do": "consent_card", "language": language}, {"do": "answer"}]}])

    @side_by_side(ROUTES)
    def _(route):
        with reach(sim, route) as client:
            records = client.talk("Hello")
        assert endings(records) == [("sign_in_required", "consent card")]
        assert not truth_of(sim, records[0], "consent")
        with reach(sim, route, accept_consent=True) as client:
            assert_all_answered(sim, client.talk("Hello"), 1)
        assert client.tally.paid_turns == 2


def test_consent_is_not_given_beyond_the_cap(sim, monkeypatch):
    shape(sim, agent={"consent": True})
    monkeypatch.setattr(Preflight, "permit_consent", lambda _: False)
    with reach(sim, accept_consent=True) as client:
        records = client.talk("Hello")
    assert endings(records) == [("generator_error", "no room in the cap for consent")]
    assert (sent(sim, records[0]), client.tally.paid_turns) == (["Hello"], 1)


@pytest.mark.parametrize("text", ["${x}", "$${x}"])
def test_text_from_python_is_literal_everywhere(sim, text):
    shape(sim, rules=[{"when": {"text": "."}, "reply": [{"text": "You said {text}"}]}])
    expect = Expectation(contains=(text,), not_contains=("${y}",), regex=("said|${y}",))
    with reach(sim) as client, client.chat({"site": text}) as chat:
        chat.notify(text, {"page": [text]})
        chat.send_event(text, text)
        turn = chat.say(text, expect=expect, until=Until(text=text), capture={"x": "said (.+)|${y}"})
    assert (turn.ended_by, turn.captured) == ("end_rule", {"x": text})
    events = [
        each for each in sim.state()["context_events"] if each["conversation_id"] == turn.conversation_id
    ]
    assert [each["value"] for each in events] == [{"site": text}, {"page": [text]}, text]
    assert sent(sim, turn) == ["pvaSetContext", text, text, text]


def test_a_script_keeps_its_variables(sim):
    shape(sim, rules=[{"when": {"text": "."}, "reply": [{"text": "{text} {context.site}"}]}])
    with reach(sim) as client, Chat(Preflight(client.agent), "s", {"site": "${a} $${a}"}, {"a": "1"}) as chat:
        chat.play(Step(Say(("${a}",))))
    assert chat.last_turn.content.replies == ["1 1 ${a}"]


def test_a_stall_is_never_charged_to_the_agent(sim):
    """The answer comes while this process is blocked, and then the limits of the turn run out."""
    shape(sim, rules=[{"reply": [{"at": 0.5, "text": "An answer."}]}])
    with (
        reach(sim, "websocket") as socket,
        reach(sim, "polling") as polling,
        reach(sim, "agents_sdk") as stream,
    ):
        clients = (socket, polling, stream)
        talks = [gevent.spawn(client.talk, "Hello", reply_timeout=1) for client in clients]
        overrun = gevent.spawn(socket.talk, "Hello", turn_timeout=1.5)
        while sum(client.calls.count("send_activity") for client in clients) < 4:
            gevent.sleep(0.005)
        get_original("time", "sleep")(slow(2))
        for talk in talks[:2]:
            assert_all_answered(sim, talk.get(), 1)
            assert talk.get()[0].clock == "server"
        assert endings(talks[2].get()) == [("generator_error", "arrival time unknown")]
        assert overrun.get()[0].outcome in ("answered", "generator_error")


def test_an_error_in_the_users_own_code_closes_the_conversation(sim):
    def task():
        with client.chat() as chat:
            chat.say("Hello")
            chat.say("Again", expct="a typing error")

    with reach(sim) as client, pytest.raises(SetupError, match="not expct"):
        task()


@pytest.mark.parametrize("route", ROUTES)
def test_a_user_that_is_killed_in_mid_turn_is_interrupted_and_leaves_nothing(sim, route):
    shape(sim, rules=[{"reply": [{"at": 5, "text": "Too late."}]}])
    chats = []

    def task():
        with client.chat() as chat:
            chats.append(chat)
            chat.say("Hello")

    with reach(sim, route) as client:
        users = [gevent.spawn(task) for _ in range(12)]
        gevent.sleep(0)
        for number, user in enumerate(users):  # Each one is at another stage of connecting or sending.
            gevent.sleep(0.002 * number)
            user.kill()
    assert [endings(chat.records) for chat in chats] == [[("interrupted", "")]] * 12


def test_opening_a_conversation_to_try_it_is_free(sim):
    with reach(sim) as client:
        assert Preflight(client.agent).connect() is None
    assert client.calls == ["region_lookup", "generate_token", "start_conversation", "open_stream"]


def test_any_true_value_allows_a_fallback_and_gives_a_row_that_a_worker_can_send(sim):
    with reach(sim) as client:
        (record,) = client.talk("Hello", allow_fallback=1)
    assert record.reply_accepted is True
