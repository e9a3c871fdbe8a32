"""The fields of an activity that we use, as the service wrote them.

msgspec decodes JSON straight into these types, which is quick, but it refuses a field of the wrong type. The
two `of` methods read any object, and count such a field as absent.
"""

from typing import Any, Self

from msgspec import Struct, field
from msgspec.structs import astuple

from mcs_locust.turns.raw_fields import mapping_of, mappings_of, text_of


class Sender(Struct, frozen=True):
    role: Any = None


class RawActivity(Struct, rename="camel"):
    type: str = ""
    id: str = ""
    reply_to_id: str = ""
    name: str = ""
    text: str = ""
    timestamp: str = ""
    sender: Sender = field(default=Sender(), name="from")
    suggested_actions: Any = None
    attachments: Any = None
    entities: Any = None
    channel_data: Any = None
    value: Any = None
    value_type: Any = None

    @classmethod
    def of(cls, raw: dict[str, Any]) -> Self:
        kind, own_id, reply_to, name, text, time, sender, *others = map(raw.get, cls.__struct_encode_fields__)
        texts = text_of(kind), text_of(own_id), text_of(reply_to), text_of(name), text_of(text), text_of(time)
        return cls(*texts, Sender(mapping_of(sender).get("role")), *others)

    def as_mapping(self) -> dict[str, Any]:
        return dict(zip(self.__struct_encode_fields__, astuple(self), strict=True))


class ActivitySet(Struct):
    """A message of Direct Line's WebSocket, or a page of its history."""

    activities: list[RawActivity] = []
    watermark: str | None = None
    """It is null if the history does not keep these activities, as with typing."""

    @classmethod
    def of(cls, raw: dict[str, Any]) -> Self:
        mark = raw.get("watermark")
        activities = [RawActivity.of(each) for each in mappings_of(raw.get("activities"))]
        return cls(activities, str(mark) if type(mark) is int else text_of(mark))
