"""The turn machine decides when a turn is over, what its outcome is, and how long it took.

    SENT ──first message──▶ TALKING ──quiet period──▶ SETTLED ──think time──▶ CLOSED

The reply timeout closes a SENT turn as `no_reply`, and the turn timeout closes a TALKING one as `unfinished`.
An end signal, an error message, the step's end rule or a failure closes the turn in any state.

The machine has no clock: every input carries its time. `router.py` decides which turn gets an activity.
"""

import math
from enum import Enum, auto

from mcs_locust.text.formatting import listed, shorten
from mcs_locust.turns.activity import Activity, SignInCard, Stamp
from mcs_locust.turns.cards import shown_text
from mcs_locust.turns.failure import CallName, Code, TurnFailure
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.patterns import PatternTooSlow
from mcs_locust.turns.record import EndedBy, Turn
from mcs_locust.turns.replies.wording import is_follow_up
from mcs_locust.turns.reply_content import ReplyContent
from mcs_locust.turns.reported_work import ReportedWork, unused_tools, work_failures
from mcs_locust.turns.rules import Rules
from mcs_locust.turns.spans import UNEXPLAINED, Breakdown
from mcs_locust.turns.support_evidence import MOST_ENTRIES
from mcs_locust.turns.timing import silence_between
from mcs_locust.turns.turn_times import TurnTimes, milliseconds

ENDS_CONVERSATION = {EndedBy.END_OF_CONVERSATION, EndedBy.HANDOFF}
END_SIGNALS = {str(each): each for each in (EndedBy.TURN_COMPLETE, EndedBy.STREAM_END, *ENDS_CONVERSATION)}
"""The types and event names with which the service marks the exact end of a turn."""
_LONGEST_ACCOUNT = 300


class TurnState(Enum):
    SENT = auto()
    TALKING = auto()
    SETTLED = auto()
    """The answer looks complete, but a message that replies to this turn would still lengthen it."""
    CLOSED = auto()


SENT, TALKING, SETTLED, CLOSED = TurnState


class TurnMachine:
    def __init__(self, rules: Rules, sent_at: float, conversation_id: str = "", waited: float = 0.0) -> None:
        """`waited` is for how many seconds the user has wanted to send already."""
        self.rules = rules
        self.wanted_at = sent_at - waited
        self.stalled_before = 0.0
        """For how long our process had stalled in all, when the turn began."""
        self.wait: float | None = None
        """The seconds from `wanted_at` until the message left, or until the attempt to send it failed."""
        self.overdue = 0.0
        """For how long an unreachable service kept this turn open, and so kept its user from going on."""
        self.conversation_id = conversation_id
        self.activity_id = ""
        self.heard_stray = False
        """True if a message came that replies to something we never sent."""
        self.heard: list[tuple[str, str, Stamp]] = []
        """The type, name and stamp of each activity, for a support ticket."""
        self.heard_count = 0
        self.calls: list[tuple[CallName, float, int, dict[str, str]]] = []
        """The name, time, status and request ids of each call that the user made for this turn."""
        self._noted: TurnFailure | None = None
        self._resumed = self._is_last = False
        self._reply_timeout = rules.reply_timeout
        self.sent_at = sent_at
        self._start(Stamp(sent_at))

    def sending(self, at: float) -> None:
        """Restart the clock as the message leaves, so that connecting is not part of the response time."""
        self.sent_at, self.wait = at, at - self.wanted_at
        self._count_from(Stamp(at))

    def stop_waiting(self, at: float) -> None:
        """If the message has not left by now, it never will."""
        self.wait = at - self.wanted_at if self.wait is None else self.wait

    def resume(self, origin: Stamp) -> None:
        """Start again from `origin` after a sign-in. The card and its prompt do not count as a reply."""
        self._resumed = True
        if self.rules.is_greeting:  # The card may have been the whole greeting, so wait only briefly.
            self._reply_timeout = self.rules.quiet_period or self._reply_timeout
        self._start(origin)

    def _start(self, origin: Stamp) -> None:
        self.times = TurnTimes(origin, self.rules.poll_interval)
        self.state = SENT
        self.ended_by: EndedBy | None = None
        self.sign_in: SignInCard | None = None
        """A card that the driver has yet to answer. If it does not, the turn fails."""
        self.messages = self.times.messages
        self.content = ReplyContent(self.rules)
        self._work: ReportedWork | None = None
        self._longest_silence = 0.0
        self._doubt: TurnFailure | None = None
        """How the send failed, if the agent may have got our message all the same."""
        self._doubted_at = -math.inf
        self._count_from(origin)

    def _count_from(self, origin: Stamp) -> None:
        self.times.origin = origin
        self.last_activity = origin
        """When the agent last sent anything: a message, typing or an event."""
        self._gave_up_at = self._silent_since = origin.client
        self._limit = origin.client + self.rules.turn_timeout

    # Inputs

    def accepted_by(self, moment: float) -> None:
        """The service had our message at this moment, if not earlier."""
        self.times.accepted_by = min(self.times.accepted_by, moment)

    def echoed(self, stamp: Stamp) -> None:
        """The service sent our message back, which tells when it arrived by the service's clock."""
        self.times.origin, self.times.was_echoed = Stamp(self.origin.client, 0.0, stamp.server), True
        self.accepted_by(stamp.client)

    def send_in_doubt(self, failure: TurnFailure, at: float) -> None:
        """The turn gets this failure unless an answer comes. The agent was at work at least until `at`."""
        self._doubt, self._doubted_at = failure, at

    def receive(self, activity: Activity) -> bool:
        """Take one of the agent's activities. Returns False if it came too late to belong to this turn."""
        if self.ended_by:
            return False
        stamp, quiet = activity.stamp, self.rules.quiet_period
        self.heard[MOST_ENTRIES - 1 :] = [(activity.type, activity.name[:_LONGEST_ACCOUNT], stamp)]
        self.heard_count += 1
        if self.messages:
            silence = silence_between(self.last_activity, stamp)
            if quiet is not None and min(silence, stamp.client - self._doubted_at) >= quiet:
                self._settle()
                if not (activity.reply_to or self._awaited or activity.type == EndedBy.END_OF_CONVERSATION):
                    return False
            if self.state is SETTLED and self._is_prompt(activity):
                self._read(activity)  # The next step may answer it, but it sets no time.
                return True
            self._longest_silence = max(self._longest_silence, silence)
        self.last_activity, self._silent_since = stamp, max(stamp.client, self._doubted_at)
        if activity.events:
            self._work = self._work or ReportedWork()
            self._work.add(stamp, activity.events)
        if activity.sign_in:
            self.sign_in = activity.sign_in
        elif activity.is_message:
            self._message(activity)
        elif activity.type == "typing":
            if activity.text and not self.times.first_text:
                self.times.first_text = stamp
        # After a sign-in, the agent still marks the end of the reply that held the card. We ignore that.
        elif self.messages or not self._resumed or activity.reply_to != self.activity_id:
            self._signal(activity.name if activity.type == "event" else activity.type)
        return True

    def make_last(self) -> None:
        """The user will send no more, so its thinking matters only while a late reply is looked for."""
        self._is_last = True

    def was_disconnected(self, seconds: float) -> None:
        """We could not hear the agent for this long, so that time does not count toward the quiet period."""
        if self.state is TALKING:
            self._silent_since += seconds

    def fail(self, failure: TurnFailure, ended_by: EndedBy) -> None:
        self._note(failure)
        self._close(ended_by)

    def stream_lost(self, failure: TurnFailure) -> None:
        """A settled turn keeps its answer. The failure then falls to the next turn, which cannot be sent."""
        if self.state is SETTLED and not self._awaited:
            self._close(EndedBy.QUIET_PERIOD)
        elif not self.ended_by:
            self.fail(failure, EndedBy.STREAM_LOST)

    def advance(self, now: float) -> None:
        """Let time pass. The caller must already have fed in everything that arrived before `now`."""
        if self._settles_at <= min(now, self._limit):
            self._settle()
        if self.ended_by or now < self.deadline:
            return
        self._gave_up_at = self.deadline
        if self.state is SENT:
            shorter = self.rules.turn_timeout < self._reply_timeout
            self._close(EndedBy.TURN_TIMEOUT if shorter else EndedBy.REPLY_TIMEOUT)
        elif self.state is TALKING:
            self.fail(TurnFailure(Outcome.UNFINISHED), EndedBy.TURN_TIMEOUT)
        elif self._awaited:
            self._close(EndedBy.REPLY_TIMEOUT)
        else:
            self._close(EndedBy.QUIET_PERIOD if now >= self._settles_at else EndedBy.TURN_TIMEOUT)

    # Outputs

    @property
    def origin(self) -> Stamp:
        return self.times.origin

    @property
    def deadline(self) -> float:
        """When the turn closes if nothing more comes."""
        reply_due = self.origin.client + self._reply_timeout
        if not self.messages:
            return min(reply_due, self._limit)
        if (settles_at := self._settles_at) > self._limit and self.state is TALKING:
            return self._limit
        thinks_until = self.thinks_until
        end = max(settles_at, thinks_until, reply_due if self._awaited else 0.0)
        return min(end, max(self._limit, thinks_until) if self.state is TALKING else self._limit)

    @property
    def next_change_at(self) -> float:
        """The next time at which `advance` would change the state."""
        return min(self._settles_at, self._limit) if self.state is TALKING else self.deadline

    @property
    def thinks_until(self) -> float:
        until = (self.messages[-1] if self.messages else self.last_activity).client + self.rules.think_time
        return min(until, self.origin.client + self.rules.audit_time) if self._is_last else until

    @property
    def has_failed(self) -> bool:
        """True if neither a later message nor a sign-in could still save the turn."""
        return bool(self._noted and self._noted.outcome.precedence >= Outcome.SIGN_IN_REQUIRED.precedence)

    @property
    def awaits_promised_answer(self) -> bool:
        """True after a holding message. A greeting is not waited for, because an agent need not greet."""
        return self.content.ends_on_holding and not (self.ended_by or self.rules.is_greeting)

    @property
    def breakdown(self) -> Breakdown:
        """Where the time went, up to the last message. A turn with none lasts until we gave up on it."""
        if not self._work:
            return UNEXPLAINED
        gave_up = max(self.last_activity, Stamp(self._gave_up_at), key=lambda stamp: stamp.client)
        said = () if self.content.ends_on_holding else self.messages
        return self._work.explain(said, gave_up, self.times)

    @property
    def failure(self) -> TurnFailure | None:
        """The worst failure so far, or None if the turn counts as answered."""
        if self._work and self._work.may_have_failed and not self.sign_in:
            # Among equals the step stands first, because it names the tool.
            found = filter(None, (*work_failures(self.breakdown), self._noted))
            worst = max(found, key=_precedence, default=None)
            if worst and worst is not self._noted:
                return worst
        if self.has_failed:
            return self._noted
        if self.sign_in:
            return TurnFailure(Outcome.SIGN_IN_REQUIRED)
        if not self.messages and self.ended_by is not EndedBy.NOT_OFFERED:
            return TurnFailure(Outcome.NO_REPLY, Code.STRAY_REPLY if self.heard_stray else None)
        whole = self.content.failure(handed_off=self.ended_by is EndedBy.HANDOFF)
        if worst := max(filter(None, (self._noted, whole)), key=_precedence, default=None):
            return worst
        if self._awaited:
            return TurnFailure(Outcome.WRONG_ANSWER, self._awaited)
        if self.content.has_forbidden_text:
            return TurnFailure(Outcome.WRONG_ANSWER, Code.NOT_CONTAINS)
        if self._unused_tools:
            code = Code.TOOL_NOT_USED if self.breakdown.spans else Code.NO_STEPS
            return TurnFailure(Outcome.WRONG_ANSWER, code)
        if not self.times.knows_last_arrival:
            return TurnFailure(Outcome.GENERATOR_ERROR, Code.ARRIVAL_TIME_UNKNOWN)
        return None

    def so_far(self) -> Turn | None:
        """The record up to now, or None before any answer."""
        if self.state is SENT or (self.content.ends_on_holding and not self.ended_by):
            return None
        return self.result()

    def result(self, sent_at: str = "", script: str = "", step: str = "", utterance: str = "") -> Turn:
        """The turn's record, which is final once the turn has closed. The arguments are copied into it."""
        content = self.content
        outcome = failure.outcome if (failure := self.failure) else Outcome.ANSWERED
        record = Turn(sent_at=sent_at, script=script, step=step, utterance=utterance, outcome=outcome)
        if failure:
            record.error_code = failure.text
            if outcome is Outcome.WRONG_ANSWER:
                tools = [f"the tool {name}" for name in self._unused_tools]
                is_tool = failure.code in (Code.TOOL_NOT_USED, Code.NO_STEPS)
                missing = tools if is_tool else content.expected(failure.code)
                record.expected = shorten(listed(missing), _LONGEST_ACCOUNT)
        else:
            record.reply_key = "".join(content.marks.key) if content.marks.is_short else ""
            record.reply_accepted = content.is_accepted
        self.times.enter_in(record, is_answered=not failure)
        record.wait_ms = None if self.wait is None else milliseconds(self.wait)
        record.conversation_id, record.displayed_cost = self.conversation_id, self.breakdown.displayed_cost
        record.messages, record.ended_by = len(self.messages), str(self.ended_by or "")
        record.replies, record.cards, record.captured = content.replies, content.cards, content.captured
        record.suggested_actions = [suggestion.value for suggestion in content.suggestions]
        return record

    # Changes of state

    def _message(self, activity: Activity) -> None:
        if not self.messages:
            self.state = TALKING
        self.messages.append(activity.stamp)
        self.times.max_gap = self._longest_silence
        self._read(activity)
        if (until := self.rules.until) and not (self.ended_by or self.content.ends_on_holding):
            counted = until.messages is not None and len(self.messages) >= until.messages
            seen = (
                until.text and until.text.casefold() in shown_text(activity.text, activity.cards).casefold()
            )
            if counted or seen:
                self._close(EndedBy.END_RULE)

    def _read(self, activity: Activity) -> None:
        try:
            if failure := self.content.add(activity, self.conversation_id):
                self._note(failure)
        except PatternTooSlow as error:
            failure = TurnFailure(Outcome.GENERATOR_ERROR, Code.PATTERN_TOO_SLOW, service_code=error.shown)
            self.fail(failure, EndedBy.STOPPED)
        if failure and failure.outcome is not Outcome.FALLBACK:
            self._close(EndedBy.ERROR_MESSAGE)

    def _is_prompt(self, activity: Activity) -> bool:
        """True for a survey or an "Are you still there?" a quiet period after a complete answer."""
        if not activity.is_message or activity.sign_in or self._awaited:
            return False
        if silence_between(self.messages[-1], activity.stamp) < (self.rules.quiet_period or math.inf):
            return False
        return is_follow_up(shown_text(activity.text, activity.cards))

    def _signal(self, name: str) -> None:
        if self.rules.until and name == self.rules.until.event:
            self._close(EndedBy.END_RULE)
        elif name in END_SIGNALS:
            self._close(END_SIGNALS[name])

    def _settle(self) -> None:
        if self.state is TALKING:
            self.state = SETTLED
            self._limit = max(self._limit, self.thinks_until)  # The user may think past the turn timeout.

    def _close(self, ended_by: EndedBy) -> None:
        self.state, self.ended_by = CLOSED, self.ended_by or ended_by
        if self._doubt and (not self.messages or self.content.ends_on_holding):
            self._note(self._doubt)

    def _note(self, failure: TurnFailure) -> None:
        if not self._noted or failure.outcome.precedence > self._noted.outcome.precedence:
            self._noted = failure

    @property
    def _settles_at(self) -> float:
        quiet = self.rules.quiet_period
        return self._silent_since + quiet if self.messages and quiet is not None else math.inf

    @property
    def _awaited(self) -> Code | None:
        """What the turn stays open for, however long the agent is silent."""
        if self.content.unmet:
            return self.content.unmet
        if self.rules.until and self.ended_by is not EndedBy.END_RULE:
            return Code.UNTIL
        return Code.HOLDING_MESSAGE if self.awaits_promised_answer else None

    @property
    def _unused_tools(self) -> list[str]:
        """The turn does not wait for them, because an agent reports a step before it answers."""
        expect = self.rules.expect
        return unused_tools(expect.tools, self.breakdown) if expect and expect.tool else []


def _precedence(failure: TurnFailure) -> int:
    return failure.outcome.precedence
