"""The rule for a reply as a whole, which live turns and transcripts share.

An error fails a turn wherever it stands. A holding message or an apology does so only if no answer goes with
it. So each message is first read on its own, and `findings_of` then weighs those readings together.
"""

from collections.abc import Sequence

from mcs_locust.turns.failure import Code
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.replies.length import is_short
from mcs_locust.turns.replies.stock_messages import Finding
from mcs_locust.turns.replies.wording import is_follow_up, is_holding, only_apologises

HOLDING: Finding = Outcome.NO_REPLY, Code.HOLDING_MESSAGE
APOLOGY: Finding = Outcome.FALLBACK, Code.NOT_HELPED
FOLLOW_UP: Finding = Outcome.ANSWERED, "follow-up"
_NO_ANSWER = (HOLDING, APOLOGY, FOLLOW_UP)


def reading_of(text: str) -> Finding | None:
    """Which of the three kinds above a message is, or None if it says something more."""
    if not is_short(text):
        return None
    if is_holding(text):
        return HOLDING
    if only_apologises(text):
        return APOLOGY
    return FOLLOW_UP if is_follow_up(text) else None


def findings_of(readings: Sequence[Finding | None], *, handed_off: bool = False) -> list[Finding]:
    """The failures of a turn, from what `ReplyClassifier.read` said of each of its messages.

    If the conversation was `handed_off`, that is what a holding message had asked the user to wait for.
    """
    found = [each for each in readings if each and each not in _NO_ANSWER]
    last = next((each for each in reversed(readings) if each != FOLLOW_UP), None)
    if last == HOLDING and not handed_off:
        return [*found, HOLDING]
    return [APOLOGY] if APOLOGY in readings and not found and None not in readings else found
