"""Gathers what the controller needs of a finished turn besides its row."""

import re
from contextvars import ContextVar

from mcs_locust.text.formatting import timestamp
from mcs_locust.text.masked_names import mask_name
from mcs_locust.transport.clock import now
from mcs_locust.transport.connections import Response
from mcs_locust.turns.failure import CallName
from mcs_locust.turns.machine import TurnMachine
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.record import Turn, TurnDetail
from mcs_locust.turns.span_rows import span_rows
from mcs_locust.turns.support_evidence import (
    MOST_ENTRIES,
    ActivityEvidence,
    CallEvidence,
    EvidenceQuota,
    SupportEvidence,
)
from mcs_locust.turns.turn_times import milliseconds

_REQUEST_IDS = ("x-ms-request-id", "x-ms-service-request-id", "x-ms-correlation-id", "request-id")
_REQUEST_ID = re.compile(r"[\w.|:/+=-]{1,100}", re.ASCII)
_NAME = re.compile(r"[\w./:-]{0,100}")
_LAST_TIMESTAMP = 2e11

current_turn: ContextVar[TurnMachine | None] = ContextVar("current_turn", default=None)
"""Each greenlet has its own value, so a call is noted for the turn of the user who made it."""


def note_response(name: CallName, response: Response) -> None:
    if turn := current_turn.get():
        ids = {each: value for each in _REQUEST_IDS if (value := response.header_values.get(each))}
        turn.calls[MOST_ENTRIES - 1 :] = [(name, now(), response.status_code, ids)]


def detail_of(turn: TurnMachine, record: Turn, quota: EvidenceQuota) -> TurnDetail:
    ids = record.conversation_id, record.activity_id, record.sent_at, record.script, record.step
    is_wanted = quota.admits(record.outcome, record.error_code, record.response_ms)
    return TurnDetail(
        turn.content.as_evidence() if record.outcome is Outcome.ANSWERED else None,
        span_rows(turn.breakdown, *ids),
        _evidence(turn, record) if is_wanted else None,
    )


def _evidence(turn: TurnMachine, record: Turn) -> SupportEvidence:
    def since_sent(moment: float) -> float:
        return milliseconds(moment - turn.sent_at)

    return SupportEvidence(
        sent_at=record.sent_at,
        script=mask_name(record.script),
        step=mask_name(record.step),
        conversation_id=record.conversation_id,
        activity_id=record.activity_id,
        outcome=record.outcome,
        error_code=record.error_code,
        response_ms=record.response_ms,
        activities=[
            ActivityEvidence(_name(kind), _name(name), since_sent(stamp.client), _date(stamp.server))
            for kind, name, stamp in turn.heard
        ],
        activities_left_out=turn.heard_count - len(turn.heard),
        calls=[
            CallEvidence(name, since_sent(at), status, _plain(ids)) for name, at, status, ids in turn.calls
        ],
        spans=turn.breakdown.spans,
    )


def _name(text: str) -> str:
    """A sentence in the place of a name is dropped, because it may quote the user."""
    return str(text) if _NAME.fullmatch(text) else "(not a name)"


def _plain(ids: dict[str, str]) -> dict[str, str]:
    return {header: value for header, value in ids.items() if _REQUEST_ID.fullmatch(value)}


def _date(seconds: float | None) -> str | None:
    return timestamp(seconds) if seconds is not None and 0 <= seconds < _LAST_TIMESTAMP else None
