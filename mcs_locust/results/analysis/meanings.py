"""What each outcome, cause and ending means to a reader who has not seen the manual."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mcs_locust.results.analysis.summary import FailureKind
from mcs_locust.results.store.examples import FailureGroup
from mcs_locust.results.store.facts import Ending
from mcs_locust.turns.failure import Code
from mcs_locust.turns.outcome import Outcome


class Meaning(NamedTuple):
    label: str
    what: str
    action: str = ""


_WITHOUT_LOAD = "Agent maker: try the same words without load. If they work, look at the knowledge sources."

OUTCOMES = {
    Outcome.ANSWERED: Meaning("Answered", "The agent answered as expected."),
    Outcome.WRONG_ANSWER: Meaning(
        "Wrong answer",
        "The agent replied, but not with what the script expects.",
        "Agent maker: read the replies (--mcs-keep-replies), then fix the topic or the step's expectation.",
    ),
    Outcome.FALLBACK: Meaning(
        "Not understood or escalated",
        "The agent gave its stock reply for a question that it cannot place, or passed it to a person.",
        _WITHOUT_LOAD,
    ),
    Outcome.NO_REPLY: Meaning(
        "No reply",
        "The message was accepted, but the agent sent nothing back in time.",
        "Agent maker: look up these conversations for a flow, connector or back end that hangs.",
    ),
    Outcome.UNFINISHED: Meaning(
        "Never finished",
        "The agent was still talking when the turn's time ran out.",
        "Agent maker: look for a topic that loops. If such long turns are normal, raise --mcs-turn-timeout.",
    ),
    Outcome.SIGN_IN_REQUIRED: Meaning(
        "Sign-in required",
        "The agent asked the user to sign in, and the test could not.",
        "Tester: run mcs-locust login and set --mcs-sso-scope, or test a copy of the agent without sign-in.",
    ),
    Outcome.AGENT_ERROR: Meaning(
        "Agent error",
        "The platform sent an error message in place of an answer, or a step of the agent failed.",
        "Agent maker: look up the code and these conversations. Quote both in a support ticket.",
    ),
    Outcome.SEND_FAILED: Meaning(
        "Send failed",
        "The service refused the user's message, or the connection broke while it was sent.",
        "Tester: rule out your proxy and network. For HTTP 5xx, quote these times in a support ticket.",
    ),
    Outcome.CONNECT_FAILED: Meaning(
        "Could not connect",
        "No conversation could be started, or its connection was lost for good.",
        "Tester: run mcs-locust check. If it passes, look at your proxy's limit on connections.",
    ),
    Outcome.THROTTLED: Meaning(
        "Throttled",
        "The platform refused the turn because the environment had used up its quota for the moment.",
        "Administrator: ask for a higher quota, or invite fewer people at a time. All agents in the "
        "environment share the quota.",
    ),
    Outcome.OUT_OF_CREDITS: Meaning(
        "Out of credits",
        "The platform refused the turn because the Copilot Credits are used up.",
        "Administrator: add capacity or turn on pay-as-you-go. Other agents may be refused too.",
    ),
    Outcome.GENERATOR_ERROR: Meaning(
        "Fault in the test itself",
        "The load generator could not carry out the turn. It is not held against the agent.",
        "Tester: raise the limit on open files, or spread the users over more workers.",
    ),
    Outcome.INTERRUPTED: Meaning(
        "Interrupted",
        "The operator cut the turn short. It is not held against the agent.",
        "Tester: after the first interrupt, let the turns in flight finish.",
    ),
}

_NOT_UNDERSTOOD = Meaning(
    "Not understood", "The agent said that it could not place the question.", _WITHOUT_LOAD
)
FAILED_STEP = Meaning(
    "A tool failed",
    "A tool or another step of the agent failed, so the reply was no real answer, however fluent.",
    "Agent maker: look up the code in the history of that flow or connector, and check its own limits.",
)
_CAUSES: dict[str, Meaning] = {
    Code.FALLBACK: _NOT_UNDERSTOOD,
    Code.FALLBACK_PATTERN: _NOT_UNDERSTOOD,
    Code.LIKE_NONSENSE: Meaning(
        "Same reply as to nonsense",
        "The agent replied as it does to a meaningless message, so it did not understand the question.",
        _WITHOUT_LOAD,
    ),
    Code.NOT_HELPED: Meaning(
        "Could not help", "The agent said that it had no answer to the question.", _WITHOUT_LOAD
    ),
    Code.ESCALATION: Meaning(
        "Escalated to a person",
        "The agent handed the user over to a person, or tried to.",
        "Agent maker: if that is right, give the step allow_fallback. If not, find what triggers it.",
    ),
    Code.HOLDING_MESSAGE: Meaning(
        "Only asked to wait",
        "The agent asked the user to wait, and no answer followed in time.",
        OUTCOMES[Outcome.NO_REPLY].action,
    ),
    Code.NOT_CONTAINS: Meaning(
        "Forbidden words",
        "The answer held words that the script forbids.",
        OUTCOMES[Outcome.WRONG_ANSWER].action,
    ),
    Code.CAPTURE: Meaning(
        "Value missing from the answer",
        "The answer lacked a value that the script needs for a later step.",
        OUTCOMES[Outcome.WRONG_ANSWER].action,
    ),
    Code.NOT_OFFERED: Meaning(
        "Button or card missing",
        "The agent did not offer the button or card that the script uses next.",
        OUTCOMES[Outcome.WRONG_ANSWER].action,
    ),
    Code.TOOL_NOT_USED: Meaning(
        "Tool not used",
        "The agent replied without running the tool that the script expects.",
        "Agent maker: check the tool's description, from which the agent decides when to use it.",
    ),
    Code.NO_STEPS: Meaning(
        "No steps reported",
        "The script expects a tool, but the agent did not report its steps, so that could not be checked.",
        "Tester: test over the Agents SDK, or take the tool out of the step's expectation.",
    ),
    Code.STRAY_REPLY: Meaning(
        "Reply to an unknown message",
        "The only reply named a message that the test never sent.",
        "Tester: look for a relay that rewrites the ids of messages.",
    ),
    Code.NO_ACCESS: Meaning(
        "No access to the agent",
        "The platform said that the user may not talk to this agent.",
        "Administrator: share the agent with the test's users.",
    ),
    Code.CONSENT_CARD: Meaning(
        "Consent required",
        "A connector asked for the user's consent, and the test was not allowed to give it.",
        "Tester: add --mcs-accept-consent.",
    ),
    Code.CONNECTION_CARD: Meaning(
        "Connection required",
        "A tool needs the user's own connection, which only a person in a browser can set up.",
        "Tester: set it up for the test's users, or let the tool use its maker's credentials.",
    ),
    Code.CAP_REACHED: Meaning(
        "Cap reached before consent",
        "The cap on paid turns left no room to answer a consent card. It is not held against the agent.",
        "Tester: raise the cap (--mcs-max-turns).",
    ),
}
"""The codes that say more to a reader than their outcome does."""

ENDINGS = {
    Ending.TIME_LIMIT: "The load ran for its planned time.",
    Ending.STOPPED: "The operator or the locustfile stopped the load.",
    Ending.INTERRUPTED: "The run was interrupted before its planned end.",
    Ending.CAPACITY_SEARCH: "The capacity search ended the load.",
    Ending.MAX_TURNS: "The load ended at the cap on paid turns (--mcs-max-turns).",
    Ending.DATA_USED_UP: "The load ended when every row of its data file had been used.",
    Ending.OUT_OF_CREDITS: "A guard stopped the run because the Copilot Credits ran out.",
    Ending.THROTTLED: "A guard stopped the run because most turns were being throttled.",
    Ending.CERTAIN_FAILURE: "The run stopped spending once its failure had become certain.",
    Ending.WORKERS_LOST: "The run ended because its workers were lost.",
    Ending.GENERATOR_FAULT: "The run ended because the turn log could not be written, or mcs-locust crashed.",
}


def meaning_of(cause: FailureGroup) -> Meaning:
    if cause.error_code.startswith(Code.STEP_FAILED):  # The step's name and code follow.
        return FAILED_STEP
    return _CAUSES.get(cause.error_code) or OUTCOMES[cause.outcome]


def failure_kinds(counts: Mapping[Outcome, int], causes: Iterable[FailureGroup]) -> list[FailureKind]:
    """Some of a run's failures, by what they mean, the most common first. `causes` are the whole run's.

    Codes are counted only for the whole run. So a part of an outcome that has several meanings cannot be
    split, and keeps the outcome's own.
    """
    whole: dict[Outcome, Counter[Meaning]] = {outcome: Counter() for outcome in Outcome}
    for cause in causes:
        whole[cause.outcome][meaning_of(cause)] += cause.turns
    found: Counter[Meaning] = Counter()
    for outcome, count in counts.items():
        meanings = whole[outcome]
        if meanings.total() == count:
            found += meanings
        else:
            found[next(iter(meanings)) if len(meanings) == 1 else OUTCOMES[outcome]] += count
    return [FailureKind(*meaning, turns) for meaning, turns in (+found).most_common()]
