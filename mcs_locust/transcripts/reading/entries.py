"""Reduces a transcript's activities to the little that an import needs.

The parts of a conversation can come in any order, so the entries of all rows wait in memory until the last
file has been read. That is why they are packed, and why a reply is judged at once and then loses its text.
"""

import re
import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from mcs_locust.transcripts.reading.people import add_names_in, add_variable_name
from mcs_locust.transcripts.reading.skips import Skip
from mcs_locust.turns.activity import read_activity
from mcs_locust.turns.cards import card_text, shown_text
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.plan_events import PlanEvent, read_plan_events, readable_name
from mcs_locust.turns.raw_activity import RawActivity, Sender
from mcs_locust.turns.raw_fields import mapping_of, mappings_of, text_of
from mcs_locust.turns.replies.stock_messages import Finding
from mcs_locust.turns.replies.whole_reply import APOLOGY, FOLLOW_UP, HOLDING

_ROLES: dict[object, str] = {0: "bot", "0": "bot", "bot": "bot", 1: "user", "1": "user", "user": "user"}
_CHANNELS = {
    "pva-studio": Skip.TEST_PANE,
    "pva-maker-evaluation": Skip.EVALUATION,
    "pva-eval-generation": Skip.EVALUATION,
    "pva-eval-evaluator": Skip.EVALUATION,
    "pva-autonomous": Skip.AUTONOMOUS,
}
_NO_NOTICE = (None, HOLDING, APOLOGY, FOLLOW_UP)
_OF_NO_USE = ("DynamicPlanStepBindUpdate", "DynamicPlanReceivedDebug", "SessionInfo")
_ESCALATIONS = ("EscalationRequested", "HandOff", "handoff.initiate")
_NODE_TRACES = ("DialogTracing", "DialogTracingInfo", "nodeTraceData", "NodeTraceData")
_CALL_TRACES = {"ConnectedAgentInitializeTraceData": "Connected agent", "AIBuilderTraceData": "AI Builder"}
_ACTING_NODE = re.compile(r"(?:Invoke|HttpRequest)\w{0,60}")
_MENTION = re.compile(r"<at\b[^<>]{0,100}>([^<>]{0,200})</at>")
_FIRST_MS, _LAST_MS = 946_684_800_000, 4_102_444_800_000  # The years 2000 and 2100.
_LONGEST_QUESTION, _KEPT_OF_QUESTION = 200, 60
_COMPRESSED_FROM = 3_000
_ZLIB_START = b"x"


class _PackedEvent(PlanEvent, frozen=True, array_like=True, omit_defaults=True):
    pass


class UserEntry(Struct, tag=0, array_like=True, omit_defaults=True, gc=False):
    """A message, or else an event such as the start of the conversation or a sign-in."""

    at: float | None
    id: str
    text: str = ""
    event: str | None = None
    value: dict[str, Any] | None = None
    is_post_back: bool = False


class ReplyEntry(Struct, tag=1, array_like=True, omit_defaults=True, gc=False):
    at: float | None
    reply_to: str
    question: str = ""
    """The end of a short message, which may say that the user's next one is personal data."""
    finding: tuple[Outcome, str] | None = None
    buttons: list[tuple[str, Any]] | None = None
    """The text and the data that each one sends."""
    cards: tuple[dict[str, Any], ...] = ()
    asks_sign_in: bool = False


class TraceEntry(Struct, tag=2, array_like=True, omit_defaults=True, gc=False):
    at: float | None
    reply_to: str
    events: list[_PackedEvent]
    calls: tuple[str, ...] = ()
    """Flows, connectors and agents that ran with no plan step of their own."""
    is_escalation: bool = False
    matched_no_topic: bool = False


Judge = Callable[[str, str], Finding | None]
Entry = UserEntry | ReplyEntry | TraceEntry
_decode_entries = msgspec.msgpack.Decoder(list[Entry]).decode


def pack(entries: list[Entry]) -> bytes:
    packed = msgspec.msgpack.encode(entries)
    # The encoder leaves spare room at the end of its result, which a copy does not have.
    return zlib.compress(packed, 1) if len(packed) > _COMPRESSED_FROM else bytes(memoryview(packed))


def unpack(packed: bytes) -> list[Entry]:
    return _decode_entries(zlib.decompress(packed) if packed.startswith(_ZLIB_START) else packed)


class EntryReader:
    """Reads one row's activities. The names of people go into `names`."""

    def __init__(self, conversation_id: str, judge: Judge, names: set[str]) -> None:
        self._conversation_id, self._judge, self._names = conversation_id, judge, names
        self.entries: list[Entry] = []
        self.marks: set[Skip] = set()
        self.has_beginning = False
        self.has_traces = False

    def read(self, activities: list[Any]) -> None:
        for raw in activities:
            if not isinstance(raw, dict):
                continue
            name = raw.get("name") or raw.get("valueType")
            # Most of a real row is these traces, so they take the shortest way.
            if name == "VariableAssignment":
                add_variable_name(raw.get("value"), self._names)
            elif raw.get("type") == "message":
                self._message(raw)
            elif name not in _OF_NO_USE:
                self._other(raw, name if isinstance(name, str) else "")

    def _message(self, raw: dict[str, Any]) -> None:
        role = role_of(raw)
        if role not in ("user", "bot", ""):  # The test pane adds notes of its own, with the role `debug`.
            return
        fields = RawActivity.of(raw)
        fields.sender, fields.timestamp = Sender(role), ""  # An entry takes its time from `_time_of`.
        activity = read_activity(fields, 0.0)
        at = _time_of(raw)
        if not activity.from_agent:
            self._user_message(raw, at, activity.id, activity.text)
            return
        if raw.get("entities"):
            self._trace(raw, "")
        # An answer from SharePoint is stored with no text, so an empty message counts as a reply here.
        text, buttons = activity.text, activity.suggestions
        finding = self._finding(shown_text(text, activity.cards))
        if activity.cards and finding in _NO_NOTICE:
            # A notice is known by how its text begins and ends, which other parts of the message would hide.
            parts = [text, *(card_text(card, buttons=False) for card in activity.cards)]
            finding = next((each for each in map(self._finding, parts) if each not in _NO_NOTICE), finding)
        elif buttons and not (text.strip() or activity.cards):
            finding = FOLLOW_UP  # Suggested actions that come in a message of their own are no answer.
        self.entries.append(
            ReplyEntry(
                at,
                activity.reply_to,
                text[-_KEPT_OF_QUESTION:] if len(text) <= _LONGEST_QUESTION else "",
                finding,
                [(button.value, button.data) for button in buttons] if buttons else None,
                activity.cards,
                activity.sign_in is not None,
            )
        )

    def _finding(self, text: str) -> Finding | None:
        """The judge remembers texts, and the conversation's id matters only to a text that names it."""
        return self._judge(text, self._conversation_id if self._conversation_id in text else "")

    def _user_message(self, raw: dict[str, Any], at: float | None, activity_id: str, text: str) -> None:
        self._note_user(raw)
        if "</at>" in text:
            # In a Teams channel, a message begins by mentioning the agent. Later mentions are people.
            if first := _MENTION.match(text := text.lstrip()):
                text = text[first.end() :]
            self._names.update(_MENTION.findall(text))
            text = _MENTION.sub(r"\1", text)
        is_post_back = bool(mapping_of(raw.get("channelData")).get("postBack"))
        value = mapping_of(raw.get("value")) or None
        self.entries.append(UserEntry(at, activity_id, text.strip(), None, value, is_post_back))

    def _other(self, raw: dict[str, Any], name: str) -> None:
        if self._trace(raw, name):
            self.has_traces = True
        elif name == "ConversationInfo":
            self.has_beginning = self.has_traces = True
            if mapping_of(raw.get("value")).get("isDesignMode") in (True, "true", "True"):
                self.marks.add(Skip.TEST_PANE)
        elif name.startswith("connectors/"):
            self.entries.append(ReplyEntry(_time_of(raw), text_of(raw.get("replyToId")), asks_sign_in=True))
        elif raw.get("type") == "conversationUpdate":
            add_names_in(raw.get("from"), self._names)
        elif raw.get("type") in ("event", "invoke") and role_of(raw) == "user":
            self._note_user(raw)
            self.entries.append(UserEntry(_time_of(raw), text_of(raw.get("id")), event=text_of(name)))

    def _trace(self, raw: dict[str, Any], name: str) -> bool:
        """Adds what the activity says about the agent's work. Returns False if it says nothing."""
        if events := read_plan_events(raw):
            entry = TraceEntry(None, "", [_PackedEvent(*astuple(event)) for event in events])
        elif name in _ESCALATIONS or name == "UnknownIntent":
            entry = TraceEntry(None, "", [], (), name in _ESCALATIONS, name == "UnknownIntent")
        elif calls := _calls(raw, name):
            entry = TraceEntry(None, "", [], calls)
        else:
            return False
        entry.at, entry.reply_to = _time_of(raw), text_of(raw.get("replyToId"))
        self.entries.append(entry)
        return True

    def _note_user(self, raw: dict[str, Any]) -> None:
        channel_data = mapping_of(raw.get("channelData"))
        if mark := _CHANNELS.get(text_of(raw.get("channelId"))):
            self.marks.add(mark)
        if channel_data.get("mcsLocust"):
            self.marks.add(Skip.OWN_LOAD)
        if "triggerTest" in channel_data:
            self.marks.add(Skip.AUTONOMOUS)
        if name := text_of(mapping_of(raw.get("from")).get("name")):
            self._names.add(name)
        add_names_in(raw.get("value"), self._names)
        add_names_in(channel_data, self._names, about_user=False)


def role_of(raw: dict[str, Any]) -> str:
    """`user`, `bot`, another word, or nothing. Dataverse stores the role as a number."""
    role = sender.get("role") if isinstance(sender := raw.get("from"), dict) else None
    if isinstance(role, (int, str)) and role != "":
        return _ROLES.get(role) or _ROLES.get(str(role).lower(), str(role))
    return "bot" if mapping_of(raw.get("recipient")).get("role") == "user" else ""


def _calls(raw: dict[str, Any], name: str) -> tuple[str, ...]:
    if name not in _NODE_TRACES:
        return (_CALL_TRACES[name],) if name in _CALL_TRACES else ()
    value = mapping_of(raw.get("value"))
    calls = []
    for node in mappings_of(value.get("actions")) or [value]:
        kinds = (text_of(node.get(key)) for key in ("actionType", "nodeType"))
        if kind := next(filter(_ACTING_NODE.fullmatch, kinds), ""):
            topic = readable_name(text_of(node.get("topicId") or node.get("topicDisplayName"))[:200])
            calls.append(f"{kind} in {topic}" if topic else kind)
    return tuple(calls)


def _time_of(raw: dict[str, Any]) -> float | None:
    """In epoch seconds. A test pane's snapshot may give a user's message only the browser's own times."""
    milliseconds = raw.get("timestampMs")
    if type(milliseconds) is int and _FIRST_MS < milliseconds < _LAST_MS:
        return milliseconds / 1000
    return (
        _epoch(milliseconds)
        or _epoch(raw.get("timestamp"))
        or _epoch(raw.get("localTimestamp"))
        or _epoch(mapping_of(raw.get("channelData")).get("webchat:internal:received-at"))
    )


def _epoch(value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, str):
        try:
            if value.replace(".", "").isdigit():
                value = float(value)
            else:
                moment = datetime.fromisoformat(value)
                value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except ValueError:
            return None
    if not isinstance(value, (int, float)):
        return None
    if _FIRST_MS < value < _LAST_MS:
        return value / 1000
    return float(value) if _FIRST_MS < value * 1000 < _LAST_MS else None
