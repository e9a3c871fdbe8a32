"""What the module of a route must provide. `ROUTES` in `endpoint.py` lists the routes."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import gevent
from gevent.event import Event

from mcs_locust.channels.directline.history_reader import DirectLineHistory
from mcs_locust.config.settings import Settings
from mcs_locust.scripts.steps import Outgoing
from mcs_locust.transport.calls import Net, OnSend
from mcs_locust.turns.activity import Activity
from mcs_locust.turns.failure import CallName, Code, TurnFailure
from mcs_locust.turns.outcome import Outcome

START_EVENT = "startConversation"
_CRASH = TurnFailure(Outcome.GENERATOR_ERROR, Code.RECEIVER_CRASHED)


class Listener(Protocol):
    def deliver(self, activities: list[Activity]) -> int:
        """Returns how many of the activities were new."""

    def reconnected(self, seconds_disconnected: float) -> None: ...

    def lost(self, failure: TurnFailure) -> None:
        """The stream has failed, and will deliver nothing more."""


@dataclass(eq=False, repr=False)
class Channel(ABC):
    """One conversation on one route. It stamps and delivers activities, and leaves judging them to others."""

    route: ClassVar[str]
    title: ClassVar[str]
    needs_user: ClassVar[bool] = False
    marks_turn_ends: ClassVar[bool] = False
    has_activity_ids: ClassVar[bool] = True
    """False if `send` makes up its ids, which then stay out of the results."""
    polls: ClassVar[bool] = False
    outlives_its_stream: ClassVar[bool] = False
    """True if the conversation can take another turn after `Listener.lost`."""

    url: str
    directline: str
    credential: Callable[[bool], str]
    """Gives the user's token, the Direct Line secret or "". Pass True if the last token was refused."""
    net: Net
    settings: Settings
    listener: Listener
    conversation_id: str = ""
    history: DirectLineHistory | None = None
    """If a route keeps one, replies can be had even after a send has failed or the channel has closed."""

    @abstractmethod
    def __post_init__(self) -> None: ...

    @classmethod
    def serves(cls, path: str, settings: Settings) -> bool:
        """Whether this is the route for a --host with this path."""
        return settings.transport == cls.route

    @abstractmethod
    def open(self, *, greeting: bool) -> None: ...

    @abstractmethod
    def send(self, activity: Outgoing, name: CallName, on_send: OnSend, reply_timeout: float) -> str:
        """Send once, and return the id that replies will name. Some routes wait here for the agent."""

    def notify(self, activity: Outgoing) -> str:
        """Send something that is no turn, and return its id when the next send may follow."""
        return self.send(activity, CallName.SEND_EVENT, None, self.settings.reply_timeout)

    def sleep_until(self, woken: Event) -> None:
        """Only during this call may an activity be delivered a moment after its arrival, to save CPU.

        At any other time, its order among our own sends decides which turn it belongs to.
        """
        woken.wait()

    @abstractmethod
    def observe(self) -> float:
        """Wait briefly, and return a time before which every activity has been delivered."""

    @property
    def seconds_to_observe(self) -> float:
        """How long `observe` may take although the service is well."""
        return 0.0

    @abstractmethod
    def close(self) -> None: ...

    def _spawn_receiver(self, work: Callable[[], None]) -> gevent.Greenlet:
        """If `work` crashes, the turn fails as our fault. Otherwise it would hang, or blame the agent."""
        greenlet = gevent.spawn(_until_killed, work)
        greenlet.link_exception(lambda _: self.listener.lost(_CRASH))
        return greenlet


def _until_killed(work: Callable[[], None]) -> None:
    # gevent would keep the exception, and its traceback would keep the whole conversation in memory.
    with contextlib.suppress(gevent.GreenletExit):
        work()
