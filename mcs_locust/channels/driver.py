"""Drives the turn machine over a channel. It sends, listens to the channel, and answers sign-in cards."""

import math
from collections.abc import Callable
from typing import Any

import gevent
from gevent.event import Event

from mcs_locust.auth.identity import Identity
from mcs_locust.channels.agent import Agent
from mcs_locust.channels.auditor import PendingAudit
from mcs_locust.scripts.steps import Outgoing, postback
from mcs_locust.transport.clock import now
from mcs_locust.turns.activity import Activity, SignInCard
from mcs_locust.turns.cards import CONSENT
from mcs_locust.turns.failure import CallName, ChannelError, Code, TurnFailure
from mcs_locust.turns.machine import TurnMachine
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.record import EndedBy
from mcs_locust.turns.router import ActivityRouter
from mcs_locust.turns.timing import MAX_USABLE_DELAY

_KEEP_ALIVE = 20.0
"""The longest wait without a check of the connection. Microsoft's own client pings its socket as often."""
_MAX_CARDS = 5
"""An agent that sends more sign-in cards than this in one turn has not accepted our answer."""
_LONG_SEND = 1.0
"""If a send took this many seconds to fail, the agent may well be at work on it."""


class TurnDriver:
    def __init__(self, agent: Agent, identity: Identity | None, permit_consent: Callable[[], bool]) -> None:
        self.router = ActivityRouter(agent.tally)
        self.broken: TurnFailure | None = None
        """Why the channel can deliver nothing more."""
        self.on_activities: Callable[[list[Activity]], None] | None = None
        self.channel = agent.channel(self, identity)
        self._agent, self._identity, self._permit_consent = agent, identity, permit_consent
        self._changed = Event()
        self._sleeps_for: TurnMachine | None = None
        self._alarm: Any = None
        self._checks_at = self._observed_until = 0.0
        self.acknowledged_at = 0.0
        """When the latest send returned."""

    def close(self) -> PendingAudit | None:
        """Returns what is needed to look for late replies, if some turn is still owed that."""
        if not hasattr(self, "channel"):
            return None
        self.channel.close()
        history, audit = self.channel.history, self.router.audit
        del self.channel  # It refers back to us, and the cycle would wait for the garbage collector.
        if self.router.conversation_ended:
            audit.heard_until(math.inf)
        due_at = audit.due_at
        return PendingAudit(history, audit, self.router.seen, due_at) if history and due_at else None

    def notify(self, turn: TurnMachine, activity: Outgoing) -> None:
        """Send something that is no turn, and ignore its replies. If it cannot be sent, `turn` fails."""
        self.router.sending_more()
        try:
            self.router.notified(self.channel.notify(_marked(activity)))
        except ChannelError as error:
            self.router.notified("")
            outcome = max(error.outcome, Outcome.SEND_FAILED, key=lambda each: each.precedence)
            turn.fail(error.failure._replace(outcome=outcome), EndedBy.SEND)
        self.acknowledged_at = now()

    def take_turn(self, turn: TurnMachine, activity: Outgoing) -> None:
        """Send `activity`, and return when `turn` has closed."""
        if self.channel.outlives_its_stream:
            self.broken = None
        self._agent.held_turns.wait_for_slot(turn.wanted_at)
        if self.broken:
            turn.fail(self.broken, EndedBy.CONNECT)
            return
        self.router.begin(turn)
        self._send(turn, activity)
        self._listen(turn)
        self.router.end()
        heard_until = turn.last_activity.earliest if turn.messages else 0.0
        self.router.audit.heard_until(max(self._observed_until, heard_until))

    def deliver(self, activities: list[Activity]) -> int:
        if self.on_activities:
            self.on_activities(activities)
        fresh = self.router.receive(activities)
        # Most activities only move the deadline, and then the sleeping user need not be woken.
        if (turn := self._sleeps_for) and (turn.ended_by or turn.sign_in):
            self._changed.set()
        elif turn and turn.messages:
            self._set_alarm(turn.next_change_at)
        return fresh

    def reconnected(self, seconds_disconnected: float) -> None:
        self._agent.tally.reconnects += 1
        if turn := self.router.turn:
            # If the history brought an activity, the silence has restarted, and only the time since counts.
            turn.was_disconnected(min(seconds_disconnected, now() - turn.last_activity.client))

    def lost(self, failure: TurnFailure) -> None:
        self.broken = self.broken or failure
        self._changed.set()

    def _send(self, turn: TurnMachine, activity: Outgoing) -> None:
        pay, watch = self._payment(), self._agent.net.watch

        def on_send() -> None:
            pay()
            # A stall of our own process is no wait for the service.
            if (own_delay := watch.stalled_so_far() - turn.stalled_before) > MAX_USABLE_DELAY:
                turn.wanted_at += own_delay
                turn.stalled_before += own_delay
            turn.sending(now())

        name = CallName.SEND_EVENT if turn.rules.is_greeting else CallName.SEND_ACTIVITY
        stalled, failure = watch.stalled_so_far(), None
        try:
            activity_id = self.channel.send(_marked(activity), name, on_send, turn.deadline - turn.sent_at)
        except ChannelError as error:
            # The results name the call only if it was not the send itself.
            failure = error.failure._replace(call=None) if error.failure.call is name else error.failure
        self.acknowledged_at = now()
        turn.accepted_by(self.acknowledged_at - (watch.stalled_so_far() - stalled))
        turn.conversation_id = self.channel.conversation_id
        if not failure:
            self.router.acknowledged(activity_id)
        elif self.channel.history and turn.wait is not None and _may_have_arrived(failure):
            self._listen_despite(failure, turn)
        else:
            self.router.send_failed(failure)

    def _listen_despite(self, failure: TurnFailure, turn: TurnMachine) -> None:
        """Direct Line gives up on a POST after 15 s, but the agent goes on, and its reply still comes."""
        self.router.send_in_doubt(failure, self.acknowledged_at)
        if self.acknowledged_at - turn.sent_at >= _LONG_SEND:
            return
        # A quick refusal is final, unless the service shows that it has our message.
        has_looked = any(self.channel.observe() >= self.acknowledged_at for _ in range(2))
        if has_looked and not (turn.activity_id or turn.messages):
            turn.fail(failure, EndedBy.SEND)

    def _payment(self) -> Callable[[], None]:
        """Call the result as a message leaves. A send that is repeated after a 401 is paid once."""
        unpaid = True

        def pay() -> None:
            nonlocal unpaid
            self._agent.tally.paid_turns += unpaid
            unpaid = False

        return pay

    def _listen(self, turn: TurnMachine) -> None:
        cards, stalled = 0, self._agent.net.watch.stalled_so_far()
        self._checks_at = now() + _KEEP_ALIVE
        while not turn.ended_by or (turn.sign_in and not turn.has_failed):
            if turn.sign_in:
                cards += 1
                self._answer_card(turn, turn.sign_in, too_many=cards > _MAX_CARDS)
            elif self.broken:
                turn.stream_lost(self.broken)
            else:
                self._wait(turn)
        turn.overdue = max(0.0, turn.overdue - self.channel.seconds_to_observe)
        if turn.times.lacks_echo and self.channel.history and not (self.broken or turn.has_failed):
            self.channel.observe()
        # A stall of our process makes time limits run out and servers hang up. The agent is not to blame.
        failure = self._agent.net.watch.stalled_so_far() - stalled > MAX_USABLE_DELAY and turn.failure
        if failure and failure.outcome in (Outcome.UNFINISHED, Outcome.CONNECT_FAILED):
            turn.fail(TurnFailure(Outcome.GENERATOR_ERROR, Code.PROCESS_STALLED), turn.ended_by)

    def _wait(self, turn: TurnMachine) -> None:
        began, changes_at = now(), turn.next_change_at
        if began < min(changes_at, self._checks_at):
            self._changed.clear()
            self._set_alarm(changes_at)
            self._sleeps_for = turn
            try:
                self.channel.sleep_until(self._changed)
            finally:
                self._sleeps_for = None
                self._alarm.close()
            return
        delivered_until = self._observed_until = self.channel.observe()
        self._checks_at = now() + _KEEP_ALIVE
        if began >= changes_at and turn.messages:
            turn.overdue += max(0.0, now() - max(began, turn.thinks_until))
        # The agent may be at work while it holds our POST, so an earlier poll proves no silence.
        if not turn.sign_in and delivered_until >= self.acknowledged_at:
            turn.advance(delivered_until)

    def _set_alarm(self, changes_at: float) -> None:
        if self._alarm is not None:
            self._alarm.close()
        self._alarm = gevent.get_hub().loop.timer(max(0.0, min(changes_at, self._checks_at) - now()) + 0.001)
        self._alarm.start(self._changed.set, update=True)

    def _answer_card(self, turn: TurnMachine, card: SignInCard, *, too_many: bool) -> None:
        began = math.inf
        try:
            reply = Code.EXCHANGE_REFUSED if too_many else self._reply_to(card)
            if isinstance(reply, Code):
                raise ChannelError(TurnFailure(Outcome.SIGN_IN_REQUIRED, reply))
            if card.consent and not self._permit_consent():
                raise ChannelError(TurnFailure(Outcome.GENERATOR_ERROR, Code.CAP_REACHED))
            on_send = self._payment() if card.consent else None
            self.router.sending_more()
            began = now()
            activity_id = self.channel.send(
                _marked(reply), CallName.SIGN_IN, on_send, turn.rules.reply_timeout
            )
        except ChannelError as error:
            failure = error.failure
            is_slow = self.channel.history and now() - began >= _LONG_SEND
            if card.consent and is_slow and _may_have_arrived(failure):  # The tool runs once it is allowed.
                self.router.card_in_doubt(failure, began, now())
                return
            if failure.outcome is Outcome.SEND_FAILED and failure.status:
                answer = failure.status, failure.service_code
                failure = TurnFailure(Outcome.SIGN_IN_REQUIRED, Code.EXCHANGE_REFUSED, None, *answer)
            elif failure.outcome is Outcome.NO_REPLY:
                failure = TurnFailure(Outcome.SIGN_IN_REQUIRED, Code.EXCHANGE_TIMED_OUT)
            turn.fail(failure, EndedBy.SIGN_IN)
            self.router.notified("")
        else:
            self.router.card_answered(activity_id, began, now())

    def _reply_to(self, card: SignInCard) -> Outgoing | Code:
        """The activity that answers the card, or the reason why we cannot answer it."""
        settings = self._agent.settings
        if card.consent:
            return postback(CONSENT) if settings.accept_consent else Code.CONSENT_CARD
        if card.connection:
            return Code.CONNECTION_CARD
        if not card.resource:
            return Code.CARD_WITHOUT_SSO
        if not self._identity or card.resource != settings.sso_scope:
            return Code.CARD_FOR_ANOTHER_RESOURCE
        token = self._agent.token(self._identity, card.resource)
        value = {"id": card.exchange_id, "connectionName": card.connection_name, "token": token}
        return {"type": "invoke", "name": "signin/tokenExchange", "value": value}


def _may_have_arrived(failure: TurnFailure) -> bool:
    """`BotRejectedActivity` says that the agent itself failed, so whatever it sent is no answer."""
    if failure.outcome is not Outcome.SEND_FAILED or failure.service_code == "BotRejectedActivity":
        return False
    return failure.status in (502, 504) or failure.code in (Code.TIMED_OUT, Code.CONNECTION_LOST)


def _marked(activity: Outgoing) -> Outgoing:
    """Transcripts keep this mark, so that an import of real conversations can leave our load out."""
    return activity | {"channelData": activity.get("channelData", {}) | {"mcsLocust": True}}
