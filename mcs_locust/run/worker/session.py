"""One virtual user's part in the load: its permits, its turn in flight, and how it stops."""

import random
from collections.abc import Callable
from typing import Any, NoReturn

import gevent
from gevent.event import AsyncResult, Event

from mcs_locust.capacity.trial import Observation
from mcs_locust.channels.auditor import PendingAudit
from mcs_locust.channels.chat import record_of
from mcs_locust.run import messages
from mcs_locust.run.worker.worker_load import WorkerLoad
from mcs_locust.scripts.script import DataTable
from mcs_locust.transport.clock import now
from mcs_locust.turns.activity import Activity, Stamp
from mcs_locust.turns.machine import CLOSED, SETTLED, TurnMachine
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.record import Turn
from mcs_locust.turns.timing import MAX_USABLE_DELAY

_START_SPREAD = 1.0
_NEWS_DELAY = 0.4
"""Messages often come in quick succession, and then only the last one is worth saving."""


class UserSession:
    """The `Speaker` of a virtual user, which runs in `greenlet` and adds `context` to its turns' events."""

    def __init__(
        self, load: WorkerLoad, greenlet: gevent.Greenlet, context: Callable[[], dict[str, Any]]
    ) -> None:
        self.load, self.agent, self.wall_clock = load, load.agent, load.wall_clock
        self.identity = load.agent.next_identity()
        self.random = load.add(self)
        self.parked = False
        self.has_spoken = False
        """Whether the user has sent anything since its task began."""
        self._greenlet, self._context = greenlet, context
        self._stopping = self._started = self._wants_permit = False
        self._answer: AsyncResult | None = None
        self._trial, self._late, self._scheduled = 0, 0.0, False
        self._overdue = 0.0
        self._reported_message: Stamp | None = None
        self._open: tuple[TurnMachine, str, str, str, str] | None = None
        self._observed_at: object = None
        self._observed: tuple[tuple[Outcome | None, float | None, float | None], str]
        greenlet.rawlink(lambda _: load.remove(self))

    def wait_for_permit(self, *, is_turn: bool, continuing: bool) -> float:
        """Returns the moment at which the user wanted to send, or the schedule offered the turn."""
        load = self.load
        self._scheduled = load.is_scheduled(is_turn=is_turn, continuing=continuing)
        if not self._started and not self._scheduled and not continuing:
            # Locust starts each second's users in one burst. They would stall each other, and stay in step.
            self._started = True
            gevent.sleep(random.random() * _START_SPREAD)
        while load.has_lost_controller:
            self.think(0.5 + random.random())
        self.think(0)
        self.has_spoken, self._late = True, 0.0
        while self._scheduled or load.assignment.capped:
            self._wants_permit = True
            want = messages.WantPermit(load.run, next(load.tickets), self._scheduled, continuing)
            self._trial = self._ask(want)
            if not (self._scheduled and self.agent.net.watch.max_delay(now()) > MAX_USABLE_DELAY):
                break
            # After a stall, the waiting permits would all be used in one burst.
            load.busy.discard(self)
            load.send(messages.Unused(load.run, True))
            self.think(0)
        load.busy.add(self)
        overdue, self._overdue = self._overdue, 0.0
        return now() - (self._late if self._scheduled else overdue)

    def permit_consent(self) -> bool:
        """Whether the cap has room for pressing Allow, which is a paid message within a turn."""
        load, self._wants_permit = self.load, True
        if not load.assignment.capped:
            return True
        # A master that has died never answers, and this turn must still end.
        with gevent.Timeout(messages.CONTROLLER_SILENCE * 3, False):
            return self._ask(messages.WantConsent(load.run, next(load.tickets))) >= 0
        return False

    def granted(self, grant: messages.Grant) -> None:
        # The order to stop may be right behind the permit, before this user has woken.
        if self._wants_permit:
            self.load.busy.add(self)
        self._late = grant.late
        assert self._answer is not None
        self._answer.set(grant.value)

    def began(self, turn: TurnMachine, script: str, step: str, utterance: str) -> None:
        self._open = turn, f"{id(self)}/{turn.sent_at}", script, step, utterance
        self.load.began += 1
        self.load.speaking.add(self)

    def on_activities(self, activities: list[Activity]) -> None:
        for activity in activities:
            if activity.is_message and activity.from_agent and self._open:
                self.load.with_news.add(self)

    def finished(self, record: Turn | None) -> None:
        observation = self.observe() if self.load.settings.find_capacity else None
        if self._open:
            self.load.speaking.discard(self)
            self.load.with_news.discard(self)
            self._overdue = self._open[0].overdue
        elif record:
            self.load.began += 1
        self._open = None
        self.load.busy.discard(self)
        if self.load.assignment.capped and self.load.settings.accept_consent:
            self.load.send(messages.Released(self.load.run))
        if record:
            self.load.record(record, observation, self._context())

    def think(self, seconds: float) -> None:
        if self._stopping or self.load.closed:
            raise gevent.GreenletExit  # Not StopUser, which a task's `except Exception` would swallow.
        if seconds > 0:
            gevent.sleep(seconds)

    def audit(self, pending: PendingAudit) -> None:
        self.load.auditor.add(pending)

    def observe(self) -> Observation | None:
        if not self._open:
            return None
        turn, key, script, step, _ = self._open
        # A search asks for every open turn in every report, and most of them have not changed since the last.
        progress = key, turn.state, turn.heard_count, turn.times.was_echoed
        if turn.ended_by or progress != self._observed_at:
            self._observed_at, self._observed = progress, ((None, None, None), "")
            if record := turn.so_far():
                is_unvouched = turn.state in (SETTLED, CLOSED) and not record.reply_accepted
                so_far = record.outcome, record.response_ms, record.first_response_ms
                self._observed = so_far, record.reply_key if is_unvouched else ""
        figures, reply_key = self._observed
        elapsed_ms, closed = (now() - turn.sent_at) * 1000, bool(turn.ended_by)
        return Observation(self._trial, key, script, step, *figures, elapsed_ms, closed, reply_key=reply_key)

    def news(self) -> Turn | None:
        """The open turn as it stands, if it has got a message since the last call."""
        if not self._open:
            return None
        turn, _, script, step, utterance = self._open
        # A sign-in card and its prompt are no reply. Answering the card empties the turn again.
        if turn.sign_in or not turn.messages or (last := turn.messages[-1]) is self._reported_message:
            return None
        if now() - last.client < _NEWS_DELAY:
            return None
        self._reported_message = last
        self.load.with_news.discard(self)
        record = record_of(turn, self, script, step, utterance)
        # An unmet expectation may still be met, so only what has been settled is worth recovering.
        return None if record.outcome is Outcome.WRONG_ANSWER else record

    def data_row(self, table: DataTable, name: str) -> dict[str, str]:
        load = self.load
        if table.unique:
            self._wants_permit = False
            index = self._ask(messages.WantRow(load.run, next(load.tickets), name, len(table.rows)))
        else:
            index = self.random.randrange(len(table.rows))
        if index < 0:
            load.out_of_data = True
            self.park()
        return dict(zip(table.columns, table.rows[index], strict=True))

    def park(self) -> NoReturn:
        """Wait for the end of the run, which comes when the other users have finished too."""
        self.parked = True
        Event().wait()
        raise gevent.GreenletExit

    def leave(self) -> bool:
        """Start no new turn, not even in `on_stop`. True if one is in flight, which then still finishes."""
        self._stopping = True
        if self._open:
            self._open[0].make_last()
        if is_busy := self in self.load.busy:
            self.load.leaving.add(self._greenlet)
        return is_busy

    def cut_short(self) -> None:
        self._greenlet.kill(block=False)

    def _ask(self, want: messages.WantPermit | messages.WantConsent | messages.WantRow) -> int:
        self._answer = AsyncResult()
        self.load.asking[want.ticket] = self
        try:
            self.load.send(want)
            return int(self._answer.get())
        finally:
            if self.load.asking.pop(want.ticket, None) and not self.load.closed:
                self.load.send(messages.Withdraw(self.load.run, want.ticket))
