"""Reads the parts of an activity that a turn needs. A field of the wrong type counts as missing."""

from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from mcs_locust.turns.cards import Card, is_connection_card, is_consent_card
from mcs_locust.turns.plan_events import PlanEvent, cites_source, read_plan_events
from mcs_locust.turns.raw_activity import RawActivity
from mcs_locust.turns.raw_fields import mapping_of, mappings_of, text_of

_ADAPTIVE_CARD = "application/vnd.microsoft.card.adaptive"
_BUTTON_CARDS = ("application/vnd.microsoft.card.hero", "application/vnd.microsoft.card.thumbnail")
_SIGN_IN_CARDS = ("application/vnd.microsoft.card.oauth", "application/vnd.microsoft.card.signin")
_SENDING_BUTTONS = ("imback", "postback", "messageback")


class Stamp(Struct, frozen=True, gc=False):
    """When something happened, on our clock and on the service's."""

    client: float
    max_delay: float = 0.0
    """By how many seconds `client` may be late, because our process was stalled."""
    server: float | None = None
    unheard: float = 0.0
    """For what was polled or replayed, the seconds since we last knew that it had not happened."""

    @property
    def earliest(self) -> float:
        return self.client - max(self.max_delay, self.unheard)


class SignInCard(Struct, frozen=True):
    connection_name: str = ""
    exchange_id: str = ""
    resource: str = ""
    """The scope that the agent wants a token for. It is empty unless the agent offers single sign-on."""
    consent: bool = False
    connection: bool = False
    """True if the user must set up a tool's connection, which takes a browser."""


class Suggestion(Struct, frozen=True):
    """A suggested action, or a button of a hero or thumbnail card."""

    title: str
    value: str
    """The text that choosing it sends, or its title if it sends only `data`."""
    data: Any = None
    has_text: bool = True


class Activity(Struct):
    type: str
    stamp: Stamp
    id: str = ""
    reply_to: str = ""
    from_agent: bool = True
    text: str = ""
    name: str = ""
    suggestions: tuple[Suggestion, ...] = ()
    cards: tuple[Card, ...] = ()
    sign_in: SignInCard | None = None
    is_message: bool = False
    """True for a `message` that shows something. An empty message does not count as a reply."""
    cites: bool = False
    events: tuple[PlanEvent, ...] = ()


def parse_activity(raw: dict[str, Any], at: float, max_delay: float = 0.0, unheard: float = 0.0) -> Activity:
    return read_activity(RawActivity.of(raw), at, max_delay, unheard)


def read_activity(raw: RawActivity, at: float, max_delay: float = 0.0, unheard: float = 0.0) -> Activity:
    kind, role = raw.type, raw.sender.role
    activity = Activity(
        kind,
        Stamp(at, max_delay, _server_time(raw.timestamp) if raw.timestamp else None, unheard),
        raw.id,
        raw.reply_to_id,
        # The service echoes our message with a new `from.id` and no role, so neither tells who sent it.
        # Only the agent sends typing or names a `replyToId`.
        role == "bot" or (role != "user" and (kind == "typing" or bool(raw.reply_to_id))),
    )
    if kind == "message":
        _read_message(activity, raw)
    elif kind == "event":
        activity.name = raw.name
    elif kind == "typing" and raw.text and _stream_type(raw) != "informative":
        activity.text = raw.text
    if raw.entities or kind in ("event", "trace"):
        activity.events = read_plan_events(raw.as_mapping())
    return activity


def _read_message(activity: Activity, raw: RawActivity) -> None:
    activity.text = text = raw.text
    activity.is_message = bool(text) and not text.isspace()
    if raw.suggested_actions:
        activity.suggestions = _suggestions(mappings_of(mapping_of(raw.suggested_actions).get("actions")))
        activity.is_message |= bool(activity.suggestions)
    for attachment in mappings_of(raw.attachments) if raw.attachments else ():
        activity.is_message = True
        _read_attachment(activity, attachment, raw.name.lower())
    if raw.entities or "]:" in text:
        activity.cites = cites_source(raw.as_mapping())


def _read_attachment(activity: Activity, attachment: dict[str, Any], name: str) -> None:
    """`name` is that of the message. It tells a connector's cards in any language."""
    kind, content = attachment.get("contentType"), mapping_of(attachment.get("content"))
    if kind in _SIGN_IN_CARDS:
        exchange = mapping_of(content.get("tokenExchangeResource"))
        activity.sign_in = SignInCard(
            text_of(content.get("connectionName")), text_of(exchange.get("id")), text_of(exchange.get("uri"))
        )
    elif kind in _BUTTON_CARDS:
        buttons = mappings_of(content.get("buttons"))
        sending = [each for each in buttons if text_of(each.get("type")).lower() in _SENDING_BUTTONS]
        activity.cards += (content,)
        activity.suggestions += _suggestions(sending)
    elif kind == _ADAPTIVE_CARD:
        if name == "connectors/consentcard" or is_consent_card(content):
            activity.sign_in = SignInCard(consent=True)
        elif name == "connectors/connectionmanagercard" or is_connection_card(content):
            activity.sign_in = SignInCard(connection=True)
        else:
            activity.cards += (content,)


def _suggestions(actions: list[dict[str, Any]]) -> tuple[Suggestion, ...]:
    found = []
    for action in actions:
        kind, title = text_of(action.get("type")).lower(), text_of(action.get("title"))
        value = action.get("value")
        has_data = kind == "messageback" or (kind == "postback" and not isinstance(value, str))
        text, data = (text_of(action.get("text")), value) if has_data else (text_of(value), None)
        if text or title:
            found.append(Suggestion(title or text, text or title, data, bool(text) or data is None))
    return tuple(found)


def _stream_type(raw: RawActivity) -> object:
    for holder in (mapping_of(raw.channel_data), *mappings_of(raw.entities)):
        if "streamType" in holder:
            return holder["streamType"]
    return None


def _server_time(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
