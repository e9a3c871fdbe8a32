"""Turns a step into the activity to send and the rules that judge the reply."""

import json
import re
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple, TypedDict

from msgspec.structs import replace

from mcs_locust.config.settings import Settings
from mcs_locust.errors import SetupError
from mcs_locust.scripts.script import Action, Choose, Say, SendEvent, Step, Submit, Values, fill, fill_all
from mcs_locust.turns.activity import Suggestion
from mcs_locust.turns.cards import submission
from mcs_locust.turns.classifier import ReplyClassifier
from mcs_locust.turns.expectation import Expectation, Until
from mcs_locust.turns.machine import TurnMachine
from mcs_locust.turns.patterns import checked_pattern
from mcs_locust.turns.rules import Rules

Outgoing = dict[str, Any]


class StepOptions(TypedDict, total=False):
    """The options of `say`, `choose`, `submit` and `send_event`. Times are seconds."""

    expect: str | Sequence[str] | re.Pattern[str] | Expectation
    until: Until
    capture: Mapping[str, str | re.Pattern[str]]
    allow_fallback: bool
    label: str
    think_time: float | tuple[float, float]
    quiet_period: float
    reply_timeout: float
    turn_timeout: float


class UserMessage(NamedTuple):
    activity: Outgoing | None
    """None if the agent did not offer the action or the card that the step needs."""
    utterance: str


def make_step(action: Action, options: StepOptions) -> Step:
    """A step from Python. Play it with no variables, since its text is literal."""
    given: dict[str, Any] = dict(options)
    if unknown := given.keys() - StepOptions.__optional_keys__:
        known = ", ".join(StepOptions.__annotations__)
        raise SetupError(f"A step takes {known}, but not {', '.join(unknown)}.")
    expect = given.get("expect")
    if isinstance(expect, Expectation):
        given["expect"] = replace(expect, regex=tuple(map(_checked, expect.regex)))
    elif isinstance(expect, Sequence):
        given["expect"] = Expectation(contains=(expect,) if isinstance(expect, str) else tuple(expect))
    elif expect is not None:
        given["expect"] = Expectation(regex=(_checked(expect),))
    given["capture"] = {name: _checked(pattern) for name, pattern in (given.get("capture") or {}).items()}
    if isinstance(seconds := given.get("think_time"), int | float):
        given["think_time"] = (seconds, seconds)
    return Step(action, **given)


def _checked(pattern: Any) -> str:
    """The text of a pattern, which may be a compiled one."""
    if not isinstance(text := getattr(pattern, "pattern", pattern), str):
        raise SetupError(f"A step expects or captures text or a compiled pattern, but got {pattern!r}.")
    # The `regex` library gives these flags the same values as `re`, but not the one for ASCII.
    known = "imsxa" if isinstance(pattern, re.Pattern) else "imsx"
    flags = "".join(each for each in known if getattr(pattern, "flags", 0) & getattr(re, each.upper()))
    source = f"(?{flags}){text}" if flags else text
    try:
        checked_pattern(source)
    except ValueError as error:
        raise SetupError(f"The step's pattern {text!r} cannot be used: {error}.") from None
    return source


def rules_for(
    step: Step, settings: Settings, classifier: ReplyClassifier, rng: Random, variables: Values
) -> Rules:
    expect, until = step.expect, step.until
    filled = {}
    if variables is not None and (expect or step.capture):
        escaped = {name: re.escape(value) for name, value in variables.items()}
        filled = {
            each: fill(each, escaped) for each in (*step.capture.values(), *(expect.regex if expect else ()))
        }
    if expect:
        contains, not_contains = fill_all((expect.contains, expect.not_contains), variables)
        expect = replace(expect, contains=tuple(contains), not_contains=tuple(not_contains))
    if until and until.text:
        until = Until(messages=until.messages, text=fill(until.text, variables), event=until.event)
    quiet_period = step.quiet_period or settings.quiet_period
    # The run's turn timeout must not cut off a step that asks for a longer wait.
    longest_wait = (step.reply_timeout or 0) + quiet_period if step.reply_timeout or step.quiet_period else 0
    return Rules(
        quiet_period=quiet_period,
        reply_timeout=step.reply_timeout or settings.reply_timeout,
        turn_timeout=step.turn_timeout or max(settings.turn_timeout, 2 * longest_wait),
        audit_time=settings.audit_time or step.reply_timeout or settings.reply_timeout,
        think_time=rng.uniform(*(step.think_time or settings.think_time)),
        expect=expect,
        until=until,
        capture=step.capture,
        filled=filled,
        allow_fallback=bool(step.allow_fallback),
        classifier=classifier,
        label=step.label or "",
    )


def message_for(action: Action, previous: TurnMachine | None, rng: Random, variables: Values) -> UserMessage:
    match action:
        case Say(texts):
            return _text(fill(rng.choice(texts), variables))
        case Choose(option):
            offered = list(previous.content.suggestions if previous else ())
            if isinstance(option, str):
                option = fill(option, variables)
                name = option.casefold()
                offered = [each for each in offered if name in (each.title.casefold(), each.value.casefold())]
            elif option is not None:
                offered = offered[option - 1 : option] if option > 0 else []
            if not offered:
                return UserMessage(None, f"[choose {option or 'any'}]")
            return _choice(rng.choice(offered))
        case Submit(button, inputs):
            button = button and fill(button, variables)
            value = submission(
                previous.content.cards if previous else (), button, fill_all(inputs, variables)
            )
            return UserMessage(None if value is None else postback(value), f"[submit {button or 'card'}]")
        case SendEvent(name, value):
            return UserMessage(event(fill(name, variables), fill_all(value, variables)), f"[event {name}]")


def event(name: str, value: object = None) -> Outgoing:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        raise SetupError(f"The value of the event {name!r} cannot be written as JSON.") from None
    return {"type": "event", "name": name} | ({} if value is None else {"value": value})


def postback(value: object) -> Outgoing:
    return {"type": "message", "value": value, "channelData": {"postBack": True}}


def _choice(button: Suggestion) -> UserMessage:
    if button.data is None:
        return _text(button.value)
    return UserMessage(
        postback(button.data) | ({"text": button.value} if button.has_text else {}), button.value
    )


def _text(text: str) -> UserMessage:
    return UserMessage({"type": "message", "text": text}, text)
