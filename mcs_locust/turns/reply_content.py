"""What the agent has said in one turn, and whether that meets the step. `machine.py` keeps the times."""

import functools

from mcs_locust.turns.activity import Activity, Suggestion
from mcs_locust.turns.cards import Card, card_text, shown_text
from mcs_locust.turns.failure import Code, TurnFailure
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.replies.fingerprints import fingerprint
from mcs_locust.turns.replies.marks import ReplyMarks, marks_of
from mcs_locust.turns.replies.sightings import AnsweredTurn
from mcs_locust.turns.replies.stock_messages import Finding
from mcs_locust.turns.replies.whole_reply import APOLOGY, FOLLOW_UP, HOLDING, findings_of, reading_of
from mcs_locust.turns.replies.wording import is_holding
from mcs_locust.turns.rules import Rules

MAX_REPLY_CHARACTERS = 4_000_000
"""Text beyond this in one turn is timed and judged, but not kept."""
_COMPARED = 2_000
"""Messages are compared by this many of their first characters, so that a long one costs no more time."""
_BRIEF_UTTERANCE = 20
"""An utterance of fewer characters, such as "yes", takes its meaning from the step in which it is sent."""
_question_key = functools.lru_cache(1024)(fingerprint)
"""Scripts ask the same questions again and again."""


class ReplyContent:
    __slots__ = (
        *("_characters", "_has_named_answer", "_is_like_nonsense", "_marks", "_missing", "_readings"),
        *("_rules", "captured", "ends_on_holding", "messages", "said", "suggestions", "unmet"),
    )

    def __init__(self, rules: Rules) -> None:
        self.messages: list[Activity] = []
        self.said: list[str] = []
        """The words of each message and its cards, less follow-ups and holding messages."""
        self.suggestions: tuple[Suggestion, ...] = ()
        self.captured: dict[str, str] = {}
        self.unmet = Code.EXPECT if rules.expects_content else Code.CAPTURE if rules.capture else None
        """What the step is still waiting to read."""
        self.ends_on_holding = False
        """True if the agent's last word, follow-ups aside, only asks the user to wait."""
        self._rules = rules
        self._readings: list[Finding | None] = []
        self._marks: ReplyMarks | None = None
        self._missing: list[str] = []
        self._has_named_answer = self._is_like_nonsense = False
        self._characters = 0

    def add(self, message: Activity, conversation_id: str = "") -> TurnFailure | None:
        """Returns the error or the fallback that this message is, unless the step accepts it.

        Raises `PatternTooSlow`.
        """
        self.suggestions = message.suggestions or self.suggestions
        self._characters += len(message.text) + 1_000  # Messages without text use memory too.
        shown = shown_text(message.text, message.cards)
        is_kept = self._characters <= MAX_REPLY_CHARACTERS
        if is_kept:
            self.messages.append(message)
            self.unmet = self.unmet and self._still_unmet()
        else:
            self._readings, self.ends_on_holding, self._is_like_nonsense = [None], False, False
        is_named_answer = self._rules.classifier.is_named_answer(shown)
        self._has_named_answer |= is_named_answer
        reading = None if is_named_answer else self._read(message, shown, conversation_id)
        # Suggested actions that come in a message of their own say nothing.
        if is_kept and (shown.strip() or not message.suggestions):
            self._weigh(shown, reading)
        return _failure(reading) if reading and reading not in (HOLDING, APOLOGY, FOLLOW_UP) else None

    def failure(self, *, handed_off: bool = False) -> TurnFailure | None:
        """Why the messages, taken together, are no answer."""
        if found := findings_of(self._readings, handed_off=handed_off):
            return _failure(max(found, key=lambda finding: finding[0].precedence))
        if self._is_like_nonsense and not self.is_accepted:
            return TurnFailure(Outcome.FALLBACK, Code.LIKE_NONSENSE)
        return None

    @property
    def replies(self) -> list[str]:
        return [message.text for message in self.messages]

    @property
    def cards(self) -> list[Card]:
        return [card for message in self.messages for card in message.cards]

    @property
    def is_accepted(self) -> bool:
        """True if the user has said that this reply is right, whatever it looks like."""
        is_expected = self._rules.expects_content and self.unmet is not Code.EXPECT
        return is_expected or self._rules.allow_fallback or self._has_named_answer

    @property
    def has_forbidden_text(self) -> bool:
        return bool(self._forbidden())

    @property
    def marks(self) -> ReplyMarks:
        if self._marks is None:
            self._marks = marks_of(self._compared())
        return self._marks

    def as_evidence(self) -> AnsweredTurn:
        rules, marks = self._rules, self.marks
        question = _question_key(rules.question[:_COMPARED])
        if rules.place > 1 and (len(rules.question) < _BRIEF_UTTERANCE or rules.question.startswith("[")):
            question += rules.step
        text = "\n".join(self._compared()) if marks.is_short else ""
        return AnsweredTurn(question, rules.label, rules.place, marks, self.is_accepted, text)

    def expected(self, code: Code | None) -> list[str]:
        """In a few words each, what the step wanted and did not get, for a wrong answer with this code."""
        rules = self._rules
        if code in (Code.EXPECT, Code.CAPTURE):
            return self._missing
        if code is Code.UNTIL and rules.until:
            return [str(rules.until)]
        if code is Code.NOT_CONTAINS:
            return [f'no "{each}"' for each in self._forbidden()]
        return [f"an offer that allows {rules.question}"]

    def _read(self, message: Activity, shown: str, conversation_id: str) -> Finding | None:
        classifier = self._rules.classifier
        finding = classifier.judge(shown, conversation_id)
        if message.cards and not finding:
            # A notice is known by how its text begins and ends, which other parts of the message would hide.
            parts = [message.text, *(card_text(card, buttons=False) for card in message.cards)]
            finding = next(filter(None, (classifier.judge(part, conversation_id) for part in parts)), None)
        finding = finding or reading_of(shown)
        return None if finding and self._accepts(finding, shown) else finding

    def _weigh(self, shown: str, reading: Finding | None) -> None:
        self._readings.append(reading)
        self._marks = None
        if reading != FOLLOW_UP:
            self.ends_on_holding = reading == HOLDING
        if reading not in (FOLLOW_UP, HOLDING):
            self.said.append(shown[:_COMPARED])
            nonsense = self._rules.classifier.nonsense
            self._is_like_nonsense = bool(nonsense and nonsense.matches(self.said, self._rules.question))

    def _compared(self) -> list[str]:
        """If there are only follow-ups, as after "Thanks", those are the reply."""
        return self.said or [shown_text(each.text, each.cards)[:_COMPARED] for each in self.messages]

    def _accepts(self, reading: Finding, shown: str) -> bool:
        """Whether the step asks for a message of this kind, and not merely for a word that it shares."""
        rules = self._rules
        if reading == HOLDING:
            # "One moment, I am fetching your payslip" is a holding message with or without "payslip".
            folded, end = shown.casefold(), rules.until and rules.until.text
            named = [each.casefold() for each in (*self._found(shown), end) if each]
            return any(not is_holding(folded.replace(each, " ")) for each in named if each in folded)
        if reading[0] is not Outcome.FALLBACK:
            return False
        if rules.allow_fallback:
            return True
        found = [each for each in self._found(shown) if each is not None]
        # "I found nothing about your payslip" only repeats that word from the question.
        return any(reading != APOLOGY or each.casefold() not in rules.question.casefold() for each in found)

    def _still_unmet(self) -> Code | None:
        expect, text = self._rules.expect, self._text()
        if expect:
            names = [*(f'"{each}"' for each in expect.contains), *(f"/{each}/" for each in expect.regex)]
            self._missing = [name for name, met in zip(names, self._found(text), strict=True) if met is None]
            self._missing += ["a card"] if expect.card and not self.cards else []
            if expect.citation and not any(message.cites for message in self.messages):
                self._missing.append("a citation")
            if self._missing:
                return Code.EXPECT
        for name, pattern in self._rules.capture.items():
            if not (found := self._rules.pattern(pattern).search(text)):
                self._missing = [f"/{pattern}/"]
                return Code.CAPTURE
            self.captured[name] = found[min(1, found.re.groups)] or ""
        return None

    def _found(self, text: str) -> list[str | None]:
        """For each text and pattern that the step expects, the words that meet it, or None."""
        if not (expect := self._rules.expect):
            return []
        folded = text.casefold()
        matches = (self._rules.pattern(each).search(text) for each in expect.regex)
        contained = (part if part.casefold() in folded else None for part in expect.contains)
        return [*contained, *(each[0] if each else None for each in matches)]

    def _forbidden(self) -> list[str]:
        forbidden = self._rules.expect.not_contains if self._rules.expect else ()
        text = self._text().casefold() if forbidden else ""
        return [part for part in forbidden if part.casefold() in text]

    def _text(self) -> str:
        return shown_text("\n".join(self.replies), self.cards)


def _failure(finding: Finding) -> TurnFailure:
    outcome, code = finding
    return TurnFailure(outcome, code) if isinstance(code, Code) else TurnFailure(outcome, service_code=code)
