"""One run's load in one process: what its users share, and what they have to report."""

import functools
import itertools
import logging
import random
from collections.abc import Callable
from typing import Protocol

import gevent
import msgspec
from gevent.event import Event
from gevent.pool import Group

from mcs_locust.capacity.trial import Observation
from mcs_locust.channels.agent import Agent
from mcs_locust.channels.auditor import Auditor
from mcs_locust.config.measurement import TOLERATED
from mcs_locust.config.settings import Settings
from mcs_locust.results.store.open_turns import encode_open_turns
from mcs_locust.run import messages
from mcs_locust.run.runner import WorkerRunner
from mcs_locust.run.simulation import credentials_for
from mcs_locust.run.supervisor import Supervisor
from mcs_locust.run.worker.health import HealthMonitor, keep_pauses_short, raise_file_limit
from mcs_locust.scripts.loader import load_table
from mcs_locust.scripts.script import DataTable, Script
from mcs_locust.transport.calls import Net
from mcs_locust.transport.clock import WallClock, now
from mcs_locust.turns.failure import ChannelError
from mcs_locust.turns.record import Turn, TurnRow
from mcs_locust.turns.tally import Tally

logger = logging.getLogger("mcs_locust")

_AUDIT_TICK = 0.25
_ROWS_PER_REPORT = 40
"""No reply is read while a report is made, so a busy process sends many small ones."""


class LoadUser(Protocol):
    """What the load needs from each `UserSession`."""

    parked: bool

    def granted(self, grant: messages.Grant) -> None: ...

    def news(self) -> Turn | None: ...

    def observe(self) -> Observation | None: ...

    def cut_short(self) -> None: ...


class WorkerLoad:
    def __init__(self, assignment: messages.Assignment, runner: WorkerRunner) -> None:
        self.run, self.assignment, self.send, self._runner = assignment.run, assignment, runner.send, runner
        self.wall_clock = WallClock(assignment.epoch)
        self.settings = settings = Settings.parse(assignment.settings)
        self._paced = bool(settings.rate or settings.find_capacity)
        self._net = Net(settings.request_timeout, self._call_ended)
        self._net.simulated = assignment.simulated
        try:
            self.agent = Agent(assignment.endpoint, settings, credentials_for(settings), self._net)
        except BaseException:
            self._net.close()
            raise
        self.sessions: set[LoadUser] = set()
        self.asking: dict[int, LoadUser] = {}
        self.tickets = itertools.count()
        self.speaking: set[LoadUser] = set()
        """Users with an open turn."""
        self.with_news: set[LoadUser] = set()
        """Those of them who may have a new message. To ask thousands of others would hold up every stamp."""
        self.busy: set[LoadUser] = set()
        """Users who hold a permit. Stopping one would lose a paid turn."""
        self.began = 0
        self.report_is_due = Event()
        self.leaving = Group()
        """Users that have been stopped, and that are finishing their turn."""
        self.controller_heard_at = now()
        self.closed = False
        self.out_of_data = False
        self.drained = Event()
        self.supervisor = Supervisor(self._on_crash)
        self.auditor = Auditor(self.supervisor.call)
        self.table: Callable[..., DataTable] = functools.cache(load_table)
        self._worker = runner.index()
        self._told_leaving = self._permits = 0
        self._ordinals = itertools.count()
        self._weights = list(itertools.accumulate(script.weight for script in assignment.scripts.scripts))
        self._rows: list[TurnRow] = []
        self._observations: list[Observation] = []
        self._reported = Tally()
        self._health = HealthMonitor(self._net.watch)
        self._room = raise_file_limit()
        keep_pauses_short()

    def add(self, session: LoadUser) -> random.Random:
        """Add a user. With the same seed, each one makes the same choices again."""
        if not (ordinal := next(self._ordinals)):
            self._health = HealthMonitor(self._net.watch)
            self._warn_of_file_limit()
        elif len(self.sessions) == self._room:
            self._warn_of_file_limit()
        self.sessions.add(session)
        return random.Random(f"{self.settings.seed}/{self._worker}/{ordinal}")

    def remove(self, session: LoadUser) -> None:
        for users in (self.sessions, self.speaking, self.with_news, self.busy):
            users.discard(session)

    def is_scheduled(self, *, is_turn: bool, continuing: bool) -> bool:
        """Whether a message is scheduled. In a rate of conversations, only each first one is."""
        rate = self.settings.rate
        return not continuing if rate and rate.in_conversations else self._paced and is_turn

    @property
    def has_lost_controller(self) -> bool:
        return self._runner.is_distributed and now() - self.controller_heard_at > messages.CONTROLLER_SILENCE

    def pick_script(self, rng: random.Random) -> Script:
        return rng.choices(self.assignment.scripts.scripts, cum_weights=self._weights)[0]

    def granted(self, grant: messages.Grant) -> None:
        self._permits += grant.is_permit
        session = self.asking.pop(grant.ticket, None)
        if session:
            session.granted(grant)
        elif grant.is_permit:
            self.send(messages.Unused(self.run, self._paced))

    def record(self, turn: Turn, observation: Observation | None, context: dict[str, object]) -> None:
        self._rows.append(self._row(turn))
        if len(self._rows) >= _ROWS_PER_REPORT:
            self.report_is_due.set()
        if observation:
            self._observations.append(observation)
        self._runner.turn_ended(turn, context)

    def drain(self) -> None:
        if not self.closed:
            self.closed = True
            self.supervisor.spawn(self._drain)

    def skip_audit(self) -> None:
        self.auditor.close()

    def cut_short(self) -> None:
        self.drain()
        self.skip_audit()
        for session in list(self.sessions):
            session.cut_short()

    def close(self) -> None:
        self.auditor.close()
        self._net.close()

    def report(self) -> messages.Report:
        rows, self._rows = self._rows, []
        observations, self._observations = self._observations, []
        began, self.began = self.began, 0
        if self.settings.find_capacity:
            observations += filter(None, (session.observe() for session in self.speaking))
        if len(self.leaving) > self._told_leaving and not self.closed:
            logger.info("%d stopped users are finishing their turns in flight", len(self.leaving))
        self._told_leaving = len(self.leaving)
        health, strained = self._health.check()
        self._reported.add(tally := self.agent.tally.take())
        return messages.Report(
            self.run,
            rows=rows,
            open_rows=encode_open_turns(
                [self._row(turn) for each in [*self.with_news] if (turn := each.news())]
            ),
            pending_audits=self.auditor.pending,
            began=began,
            tally=tally,
            observations=observations,
            open_turns=len(self.speaking),
            permits_settled=self._permits - len(self.busy),
            users=len(self.sessions),
            users_without_data=sum(session.parked for session in self.sessions) if self.out_of_data else 0,
            health=health,
            strained=strained,
            simulated=self._net.simulated,
            drained=self.drained.is_set(),
        )

    def _row(self, turn: Turn) -> TurnRow:
        turn.worker, turn.run_id = str(self._worker), self.run
        return msgspec.convert(turn, TurnRow, from_attributes=True)

    def _drain(self) -> None:
        self._runner.stop_users()
        self.leaving.join()
        while self.auditor.pending and self._is_audit_thin():
            gevent.sleep(_AUDIT_TICK)
        self.skip_audit()
        self.drained.set()

    def _is_audit_thin(self) -> bool:
        """True while some step has enough unaudited turns to change the verdict, if they were all late."""
        total = Tally()
        total.add(self._reported)
        total.add(self.agent.tally)
        return any(step.unaudited_share > TOLERATED for step in total.steps.values())

    def _on_crash(self) -> None:
        self.send(messages.Crashed(self.run))
        self.cut_short()
        self.drained.set()

    def _call_ended(self, name: str, seconds: float | None, error: ChannelError | None) -> None:
        self._runner.call_ended(name, seconds, error, simulated=self._net.simulated)

    def _warn_of_file_limit(self) -> None:
        if self._room is not None and max(self._runner.target_users(), len(self.sessions) + 1) > self._room:
            self.agent.complain(
                f"The open-file limit leaves room for about {self._room:,} users in this process. "
                "Raise it with `ulimit -n`, or add workers."
            )
