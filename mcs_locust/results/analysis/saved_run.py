"""A results folder, read back."""

import copy
import math
from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Self

import msgspec

from mcs_locust.capacity.result import Capacity, RateTrial
from mcs_locust.config.figures import Figures, ratio
from mcs_locust.config.measurement import FEW_FAILURES, NO_FAILURE, Measurement, measure
from mcs_locust.config.settings import Settings
from mcs_locust.config.thresholds import Threshold
from mcs_locust.errors import SetupError
from mcs_locust.evaluation.scores import Evaluation
from mcs_locust.results.analysis.conversation_length import finished_length
from mcs_locust.results.analysis.reply_rulings import PATTERNS, ReplyRulings
from mcs_locust.results.store.facts import FORMAT_VERSION, RunFacts
from mcs_locust.results.store.folder import EVALUATION, FACTS, TURNS
from mcs_locust.results.store.lookup import read_json
from mcs_locust.results.store.span_log import SpanLog
from mcs_locust.results.store.suspected_replies import read_suspected_replies
from mcs_locust.results.store.turn_log import TurnLog
from mcs_locust.turns.outcome import Outcome

REPORT_SETTINGS = (
    *("thresholds", "warm_up", "forecast", "turns_per_conversation", "quota"),
    *("credits_per_turn", "credit_price", *PATTERNS),
)
"""The settings with which a run can be judged again."""
_PARSED = (*REPORT_SETTINGS, "rate", "arrivals", "name", "tag")
"""Only these settings are parsed, so a folder still opens after a release changes or removes the others."""


class _Header(msgspec.Struct):
    format_version: int
    logged_turns: int = 0
    complete: bool = False
    saved_at: float | None = None


class SavedRun:
    def __init__(
        self, path: Path, changes: Mapping[str, str | None] = {}, facts: RunFacts | None = None
    ) -> None:
        """`changes` replace the run's own values of `REPORT_SETTINGS`."""
        self.path = path
        header = read_json(path / FACTS, _Header)
        if header.format_version > FORMAT_VERSION:
            raise SetupError(f"{path} was written by a newer mcs-locust. Upgrade to open it.")
        self.logged_turns = header.logged_turns
        self.count_is_final = header.complete
        """If not, the log may have gained rows since `logged_turns` was saved."""
        self.facts = facts = facts or read_json(path / FACTS, RunFacts)
        self.changed = {
            name: value for name, value in changes.items() if value and value != facts.settings.get(name)
        }
        self.settings_text = facts.settings | self.changed
        patterns = [name for name in PATTERNS if name in self.changed]
        parsed = (name for name in _PARSED if patterns or name not in PATTERNS)
        self.settings = Settings.parse({name: self.settings_text.get(name) for name in parsed})
        self.evaluation = read_json(path / EVALUATION, Evaluation) if (path / EVALUATION).exists() else None
        self.spans = SpanLog(path)
        self.rulings = ReplyRulings(read_suspected_replies(path), self.settings, patterns)
        unsettled = self.rulings.unsettled()
        self.log = TurnLog(
            path / TURNS,
            with_open_turns=not facts.complete,
            spans=self.spans.turns,
            rule=self.rulings.rule if patterns else None,
            suspected_keys=unsettled,
        )
        self.stray_spans = len(self.spans.turns)
        """The turns of `spans.csv` that `turns.csv` lacks."""
        self.spans.turns.clear()  # A dictionary keeps its size when its items are taken out one by one.
        self.suspects = {unsettled[key]: turns for key, turns in self.log.suspected.items() if turns}
        """The replies that may be no answers, each with its turns."""
        self.all = Figures(self.log.turns)
        self.simulated = facts.simulated or self.log.simulated
        gaps = map(attrgetter("max_gap_ms"), self.log.turns)
        self.longest_gap_ms = max((gap for gap in gaps if gap is not None), default=None)
        rate = self.settings.rate
        self.unit, self.in_conversations = (rate.unit, rate.in_conversations) if rate else ("turn", False)
        """What the schedule offers: turns or conversations."""
        self.dropped = sum(sample.dropped for sample in facts.samples)
        """In `unit`s."""
        self.dropped_turns = 0 if self.in_conversations else self.dropped
        self.offered = len(self.log.turns) + self.dropped_turns
        self.peak_users = max((sample.users for sample in facts.samples), default=0)

        # The run.json of a killed run may lack the load's start and end. Its turns and last save give them.
        seen = [sample.at for sample in facts.samples]
        seen += [header.saved_at] if header.saved_at and facts.load_started_at else []
        seen += (
            [] if facts.load_started_at and facts.load_ended_at else [turn.sent_at for turn in self.log.turns]
        )
        self.start = facts.load_started_at or min(seen, default=facts.started_at)
        self.seconds = max(0.0, (facts.load_ended_at or max(seen, default=self.start)) - self.start)

        self.stage_starts = [0.0, *(rate.ends[:-1] if rate else ())]
        """In seconds of load."""
        for turn in self.log.turns if self.stage_starts[1:] else ():
            turn.stage = bisect_right(self.stage_starts, turn.offered_at - self.start, 1)
        if self.settings.warm_up and not self.search:
            # The whole run then reuses the sorted times of the judged turns.
            warm_up = self.all.sent_between((-math.inf, self.start + self.settings.warm_up))
            self.all = Figures(self.log.turns, [warm_up, self.judged])

    @property
    def thresholds(self) -> tuple[Threshold, ...]:
        """Those that were given, or else the one that applies without being asked for."""
        return self.settings.thresholds or (FEW_FAILURES if self.search else NO_FAILURE,)

    @property
    def opened(self) -> int:
        """The conversations that users began, with those that the service refused to start."""
        return len(self.log.conversations) + self.log.unconnected

    @cached_property
    def search(self) -> Capacity | None:
        if self.facts.capacity is None and "find_capacity" in self.facts.settings:
            return Capacity(per_min=None, limit="unfinished")
        return self.facts.capacity

    @cached_property
    def confirmed(self) -> RateTrial | None:
        """The full step that the search's result rests on.

        If the search met no limit, its result can be lower than that step's rate, to allow for a burst.
        """
        if not (search := self.search) or not (result := search.per_min):
            return None
        passed = [each for each in search.trials if each.passed and result <= each.rate_per_min]
        full = [each for each in passed if each.seconds >= 0.9 * max(other.seconds for other in passed)]
        return max(full, key=lambda each: (each.rate_per_min == result, each.rate_per_min), default=None)

    @cached_property
    def confirmed_periods(self) -> list[tuple[float, float]]:
        """When the full steps at the confirmed rate ran. The search judges those trials together.

        A period ends when the next trial starts, since a trial's last turns may be sent a little late.
        """
        if not self.search or not (confirmed := self.confirmed):
            return []
        trials = self.search.trials
        ends = [*(trial.started_at for trial in trials[1:]), math.inf]
        return [
            (trial.started_at, end)
            for trial, end in zip(trials, ends, strict=False)
            if (trial.rate_per_min, trial.seconds) == (confirmed.rate_per_min, confirmed.seconds)
        ]

    @cached_property
    def judged(self) -> Figures:
        """The turns that the criteria are measured on."""
        if self.search:
            return self.all.sent_between(*self.confirmed_periods)
        if self.settings.warm_up:
            return self.all.sent_between((self.start + self.settings.warm_up, math.inf))
        return self.all

    @cached_property
    def measurements(self) -> list[Measurement]:
        return list(measure(self.thresholds, self.judged))

    @cached_property
    def sent_length(self) -> float | None:
        """The turns in one of this test's conversations, if nothing cuts it short."""
        return self.facts.script_turns or finished_length(self.log, self.start + self.seconds)

    @property
    def turns_per_conversation(self) -> float | None:
        """The turns in a real conversation. A list of single questions says nothing about that."""
        return self.settings.turns_per_conversation or (None if self.sent_length == 1 else self.sent_length)

    def with_suspects_as(self, outcomes: Mapping[str, Outcome]) -> Self:
        """This run as it would be if each suspected turn had the outcome given for its suspicion."""
        changed = {
            id(turn): msgspec.structs.replace(turn, outcome=outcomes[reply.suspicion])
            for reply, turns in self.suspects.items()
            for turn in turns
        }
        run = copy.copy(self)
        run.all, run.suspects = Figures([changed.get(id(turn), turn) for turn in self.all.turns]), {}
        for name in "judged", "measurements":
            vars(run).pop(name, None)
        return run

    def per_minute(self, turns: int) -> float | None:
        return ratio(turns * 60, self.seconds)
