"""A conversation as a locustfile sees it: steps go in, and the records of turns come out."""

import random
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, Protocol, Self, Unpack

from msgspec.structs import replace

from mcs_locust.auth.identity import Identity
from mcs_locust.channels.agent import Agent
from mcs_locust.channels.auditor import PendingAudit
from mcs_locust.channels.channel import START_EVENT
from mcs_locust.channels.driver import TurnDriver
from mcs_locust.channels.turn_detail import current_turn, detail_of
from mcs_locust.scripts.script import Choose, Say, SendEvent, Step, Submit, Values, fill_all
from mcs_locust.scripts.steps import StepOptions, UserMessage, event, make_step, message_for, rules_for
from mcs_locust.text.printable import printable
from mcs_locust.transport.clock import WallClock, now
from mcs_locust.turns.activity import Activity
from mcs_locust.turns.failure import CallName, ChannelError, Code, TurnFailure
from mcs_locust.turns.machine import TurnMachine
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.patterns import PatternTooSlow
from mcs_locust.turns.record import EndedBy, Turn
from mcs_locust.turns.rules import Rules

_STEPS_LEFT_OUT = "The agent ended or handed off a conversation, so its other steps were left out."
_MIN_PAUSE = 1.0
"""The least pause after a turn that got no message, so that a user with no think time does not spin."""


class Speaker(Protocol):
    """Whoever holds the conversation: a Locust user, the pre-flight, or `mcs-locust check`."""

    agent: Agent
    identity: Identity | None
    random: random.Random
    wall_clock: WallClock

    def wait_for_permit(self, *, is_turn: bool, continuing: bool) -> float:
        """Return when the next paid message may go out, with the moment at which the user wanted to send."""

    def permit_consent(self) -> bool:
        """Whether the cap has room for pressing Allow, which is a paid message within a turn."""

    def began(self, turn: TurnMachine, script: str, step: str, utterance: str) -> None: ...

    def on_activities(self, activities: list[Activity]) -> None:
        """These have come, and the turn has yet to get them. It must never wait."""

    def finished(self, record: Turn | None) -> None:
        """The permit has been used. A greeting or `notify` has a record only if it failed."""

    def think(self, seconds: float) -> None: ...

    def audit(self, pending: PendingAudit) -> None:
        """The conversation has closed, but a late reply to it may still come."""


def record_of(turn: TurnMachine, speaker: Speaker, script: str, step: str, utterance: str) -> Turn:
    """The record of a turn as it stands. It is final once the turn has closed."""
    agent = speaker.agent
    record = turn.result(speaker.wall_clock.iso(turn.sent_at), script, step, utterance)
    record.simulated = agent.net.simulated
    record.reply = record.text if agent.settings.keep_replies else ""
    record.activity_id = turn.activity_id if agent.route.has_activity_ids else ""
    return record


class _LeaveBlock(Exception):
    """Ends the `with` block quietly. The cause has been reported already."""


class Chat:
    """Use it in a `with` block. It connects at the first step, and a failed turn leaves the block."""

    def __init__(
        self,
        speaker: Speaker,
        name: str,
        context: Mapping[str, Any] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.variables = dict(variables or {})
        """The data row and the captured values."""
        self.driver = TurnDriver(speaker.agent, speaker.identity, speaker.permit_consent)
        self.driver.on_activities = speaker.on_activities
        self.last_turn: TurnMachine | None = None
        self._speaker, self._agent = speaker, speaker.agent
        self._context = fill_all(context, None)
        self._steps = 0
        self._label = ""
        self._waited = 0.0
        """The wait for a greeting or an unanswered event. It counts toward the next turn's wait."""
        self._opened = self._over = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self._over = True
        self._close()
        return isinstance(error, _LeaveBlock)

    def say(self, text: str | Sequence[str], **options: Unpack[StepOptions]) -> Turn:
        """Send `text`, or one of several, and return once the turn has closed and the user has thought."""
        return self._turn(make_step(Say((text,) if isinstance(text, str) else tuple(text)), options))

    def choose(self, option: str | int | None = None, **options: Unpack[StepOptions]) -> Turn:
        """Pick a suggested action or a button: by title, by position from 1, or at random."""
        return self._turn(make_step(Choose(option), options))

    def submit(
        self,
        action: str | None = None,
        inputs: Mapping[str, str] | None = None,
        **options: Unpack[StepOptions],
    ) -> Turn:
        """Fill in the previous turn's Adaptive Card and press the button with this title or id."""
        values = {name: str(value) for name, value in (inputs or {}).items()}
        return self._turn(make_step(Submit(action, values), options))

    def send_event(self, name: str, value: object = None, **options: Unpack[StepOptions]) -> Turn:
        """Send a custom event that the agent answers."""
        return self._turn(make_step(SendEvent(name, value), options))

    def notify(self, name: str, value: object = None) -> None:
        """Send a custom event that the agent does not answer. It is no turn."""
        self._send_without_turn(*self._prepare(Step(SendEvent(name, value, reply=False)), None))

    def play(self, step: Step) -> None:
        """Take one step of a script. Only a script's text has variables."""
        if not self._steps:
            self._context = fill_all(self._context, self.variables)
        if isinstance(step.action, SendEvent) and not step.action.reply:
            self._send_without_turn(*self._prepare(step, self.variables))
        else:
            self._turn(step, self.variables)

    def _turn(self, step: Step, variables: Values = None) -> Turn:
        rules, message = self._prepare(step, variables)
        turn = self._permitted(rules, is_turn=True)
        self._speaker.began(turn, self.name, self._label, message.utterance)
        try:
            if message.activity is None:
                turn.fail(TurnFailure(Outcome.WRONG_ANSWER, Code.NOT_OFFERED), EndedBy.NOT_OFFERED)
            elif self._connect(turn):
                self.driver.take_turn(turn, message.activity)
        except BaseException as error:
            outcome = Outcome.GENERATOR_ERROR if isinstance(error, Exception) else Outcome.INTERRUPTED
            turn.fail(TurnFailure(outcome), EndedBy.STOPPED)
            self._speaker.finished(self._record(turn, message))
            raise
        record = self._record(turn, message)
        if record.outcome is not Outcome.ANSWERED:
            self._give_up(turn, record, rules.think_time)
        self.last_turn = turn
        self.variables |= turn.content.captured
        if self.driver.router.conversation_ended:
            self._close()  # The service may hang up now, which must not look like a lost stream.
        self._speaker.finished(record)
        self._speaker.think(turn.thinks_until - now())
        return record

    def _prepare(self, step: Step, variables: Values) -> tuple[Rules, UserMessage]:
        if self._over:
            raise _LeaveBlock
        self._steps += 1
        self._label = step.label or str(self._steps)
        if self._agent.settings.greeting and not self._opened:
            rules = replace(self._rules(Step(SendEvent(START_EVENT)), None), is_greeting=True)
            greeting = UserMessage(event(START_EVENT, self._context or None), "[greeting]")
            self._send_without_turn(rules, greeting)
        if self.driver.router.conversation_ended:
            self._agent.complain(_STEPS_LEFT_OUT)
            self._speaker.think(_MIN_PAUSE)
            raise _LeaveBlock
        rules = self._rules(step, variables)
        message = message_for(step.action, self.last_turn, self._speaker.random, variables)
        return replace(rules, question=message.utterance, place=self._steps), message

    def _permitted(self, rules: Rules, *, is_turn: bool) -> TurnMachine:
        wanted_at = self._speaker.wait_for_permit(is_turn=is_turn, continuing=self._opened)
        moment, earlier, self._waited = now(), self._waited, 0.0
        turn = TurnMachine(rules, moment, self.driver.channel.conversation_id, earlier + moment - wanted_at)
        turn.stalled_before = self._agent.net.watch.stalled_so_far()
        current_turn.set(turn)
        return turn

    def _rules(self, step: Step, variables: Values) -> Rules:
        agent = self._agent
        rules = rules_for(step, agent.settings, agent.classifier, self._speaker.random, variables)
        return replace(
            rules,
            step=f"{self.name}/{self._label}",
            quiet_period=None if agent.route.marks_turn_ends else rules.quiet_period,
            poll_interval=agent.settings.poll_interval if agent.route.polls else 0.0,
        )

    def _send_without_turn(self, rules: Rules, message: UserMessage) -> None:
        """Send a greeting or an unanswered event. A failure is recorded in place of the next turn."""
        assert message.activity
        turn = self._permitted(replace(rules, think_time=0.0), is_turn=False)
        connected = self._connect(turn)
        if connected and rules.is_greeting:
            self.driver.take_turn(turn, message.activity)
            self._report_greeting(turn)
            self.last_turn = turn
        elif connected:
            self._agent.tally.paid_turns += 1
            self.driver.notify(turn, message.activity)
        if turn.has_failed:
            self._give_up(turn, self._record(turn, message), rules.think_time)
        # The silence that ends a greeting is our way to see its end, so the user did not wait for it.
        heard_at = max(self.driver.acknowledged_at, turn.messages[-1].client if turn.messages else 0.0)
        self._waited = heard_at - turn.wanted_at + turn.overdue
        self._speaker.finished(None)

    def _report_greeting(self, turn: TurnMachine) -> None:
        """An agent need not greet, so silence is no failure."""
        error = ChannelError(turn.failure) if turn.has_failed and turn.failure else None
        milliseconds = turn.result().response_ms
        self._agent.net.report(str(CallName.GREETING), milliseconds and milliseconds / 1000, error)

    def _connect(self, turn: TurnMachine) -> bool:
        if not self._opened:
            self._opened = True
            try:
                self.driver.channel.open(greeting=turn.rules.is_greeting)
            except ChannelError as error:
                turn.fail(error.failure, EndedBy.CONNECT)
            turn.conversation_id = self.driver.channel.conversation_id
        # The agent can lose context that comes before the greeting, so we send it afterwards.
        if self._context and not turn.rules.is_greeting and not turn.ended_by:
            context, self._context = self._context, None
            self.driver.notify(turn, event("pvaSetContext", context))
        return not turn.ended_by

    def _close(self) -> None:
        current_turn.set(None)
        if pending := self.driver.close():
            self._speaker.audit(pending)

    def _give_up(self, turn: TurnMachine, record: Turn, think_time: float) -> NoReturn:
        self._over, self.last_turn = True, turn
        self._close()
        if turn.failure and turn.failure.code is Code.PATTERN_TOO_SLOW:
            self._agent.complain(printable(str(PatternTooSlow(turn.failure.service_code))))
        self._speaker.finished(record)
        thinking_since = turn.messages[-1].client if turn.messages else now()
        self._speaker.think(max(0.0 if turn.messages else _MIN_PAUSE, thinking_since + think_time - now()))
        raise _LeaveBlock

    def _record(self, turn: TurnMachine, message: UserMessage) -> Turn:
        turn.stop_waiting(now())
        record = record_of(turn, self._speaker, self.name, self._label, message.utterance)
        record.detail = detail_of(turn, record, self._agent.evidence_quota)
        return record
