"""One conversation outside the load: the pre-flight, and `mcs-locust check`."""

import random
from collections.abc import Sequence
from contextlib import closing

from msgspec.structs import replace

from mcs_locust.channels.agent import Agent
from mcs_locust.channels.auditor import PendingAudit
from mcs_locust.channels.chat import Chat
from mcs_locust.channels.diagnosis import Diagnosis, diagnose
from mcs_locust.channels.driver import TurnDriver
from mcs_locust.scripts.script import Step
from mcs_locust.transport.clock import WallClock, now
from mcs_locust.turns.activity import Activity
from mcs_locust.turns.failure import ChannelError
from mcs_locust.turns.machine import TurnMachine
from mcs_locust.turns.record import Turn


class Preflight:
    """A `Speaker` that needs no permits and has no think time."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.identity = agent.next_identity()
        self.random = random.Random(agent.settings.seed)
        self.wall_clock = WallClock()
        self.records: list[Turn] = []
        self.turn: TurnMachine | None = None
        """The latest turn that has begun."""

    def hold(self, chat: Chat, steps: Sequence[Step]) -> Diagnosis | None:
        """Play the steps, and return what went wrong, if anything did."""
        with chat:
            for step in steps:
                chat.play(replace(step, think_time=(0.0, 0.0)))
        if not self.records and chat.driver.router.conversation_ended:
            return Diagnosis(
                "ended by the greeting: The agent ends or hands off each conversation as it "
                "starts. Change its Conversation Start topic, or leave out --mcs-greeting.",
                True,
            )
        if self.records and (turn := chat.last_turn) and turn.failure:
            return diagnose(turn.failure, turn.sign_in.resource if turn.sign_in else "")
        return None

    def connect(self) -> Diagnosis | None:
        """Open a conversation and say nothing, which is free."""
        try:
            with closing(TurnDriver(self.agent, self.identity, self.permit_consent)) as conversation:
                conversation.channel.open(greeting=False)
        except ChannelError as error:
            return diagnose(error.failure)
        return None

    def wait_for_permit(self, *, is_turn: bool, continuing: bool) -> float:
        return now()

    def permit_consent(self) -> bool:
        return True

    def began(self, turn: TurnMachine, script: str, step: str, utterance: str) -> None:
        self.turn = turn

    def on_activities(self, activities: list[Activity]) -> None:
        pass

    def finished(self, record: Turn | None) -> None:
        if record:
            self.records.append(record)

    def think(self, seconds: float) -> None:
        pass

    def audit(self, pending: PendingAudit) -> None:
        pass
