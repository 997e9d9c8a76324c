"""A room's questions and answers. People's words stay in the log, and these records name their entries."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from bot.core import Payload, Room
from bot.core.origins import MessageKey
from bot.core.personal_data import ExportRecord
from bot.infra.owned import Owned, fingerprint
from memory import Entry
from memory.text.normalization import plain

QUESTIONS_KEPT = timedelta(days=30)
ATTEMPT = "answer_attempt"
"""This key in the `details` of a logged reply has the id of its `AnswerAttempt`."""


class RoomQuestion(Owned):
    """`person` asked it."""

    room: str
    entry: str
    at: datetime
    noted_at: datetime


class RoomAnswer(Owned):
    """`person` gave it. It is a source only while it is accepted, and the person in `accepted_by` is an admin."""

    room: str
    question: str | None  # This is the question's entry. An answer that is accepted by hand may have none.
    asker: str | None = None
    entries: list[str]
    at: datetime
    is_reusable: bool = True  # It would help the next person who asks.
    state: Literal["given", "proposed", "accepted", "declined"] = "given"
    number: int = 0  # Admins name it by this, once it is proposed or accepted.
    accepted_by: list[str] = []
    changed_at: datetime | None = None

    @classmethod
    def of(cls, question: Entry | None, lines: Sequence[Entry]) -> "RoomAnswer":
        first, entries = lines[0], [line.id for line in lines]
        assert first.room
        return cls(
            id=fingerprint("answer", first.id, question and question.id),
            person=first.person,
            room=first.room,
            question=question.id if question else None,
            asker=question.person if question else None,
            entries=entries,
            at=first.at,
            derived_from=entries,
        )

    @property
    def all_entries(self) -> list[str]:
        return [*filter(None, [self.question]), *self.entries]


class AnswerAttempt(Owned):
    """Kith's try at answering a message of `person`'s. It has a `source` and a `text` if Kith replied."""

    room: str
    at: datetime
    question: str = ""  # This is the question's entry.
    wording: str = ""  # Identical questions have the same digest here.
    source: str = ""  # This is the source's `key`.
    source_name: str = ""
    source_room: str | None = None
    accepted_answer: str | None = None  # The source is the accepted answer with this id.
    text: str = ""
    has_replied: bool = False
    is_reusable: bool = False  # The question was clear without the talk before it.
    is_unasked: bool = True
    withdrawn_by: list[str] = []
    withdrawn_at: datetime | None = None
    is_upheld: bool = False  # It was withdrawn, but an admin has found it right.
    purge_at: datetime | None = None

    @classmethod
    def without_words(cls, stored: ExportRecord) -> "AnswerAttempt":
        """Returns what an erasure leaves. It counts for a day more, or deleting each message would lift the limits."""
        counted = ("id", "person", "room", "at", "has_replied", "is_unasked", "withdrawn_by", "withdrawn_at")
        return cls(**{name: stored[name] for name in counted}, purge_at=datetime.now(UTC) + timedelta(days=1))


def wording_of(question: Entry) -> str:
    return fingerprint(question.room, plain(question.text))


@dataclass(frozen=True)
class Exchange:
    """An answer with its words."""

    record: RoomAnswer
    question: Entry | None
    lines: list[Entry]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def derived_from(self) -> list[str]:
        return [*([self.question.id] if self.question else []), *self.record.entries]


@dataclass(frozen=True)
class AnswerSource:
    """A part of an admin's document, or an accepted answer."""

    name: str
    text: str
    at: datetime
    derived_from: list[str]
    address: str | None  # A document that was saved from the web has one.
    message: MessageKey | None  # This message brought it.
    accepted_answer: str | None = None
    question: str = ""  # An accepted answer was given to this. No admin vouches for it, so a reply may use none of it.

    @property
    def key(self) -> str:
        """It stays the same for as long as the text does, also in a later version of a document."""
        return fingerprint(self.question, self.text)


@dataclass(frozen=True)
class QuestionReport:
    room: Room
    waiting: list[Entry]  # The newest is first, here and in each group of `recurring`.
    recurring: list[list[Entry]]
    answered_by_kith: set[str]  # These are ids of questions.
    proposed: int  # This many answers wait for an admin.
    links: dict[MessageKey, str]
    has_news: bool


class ConsiderMessages(Payload):
    stored_as = "answers.consider"
    entries: list[str]


class WithdrawReply(Payload):
    stored_as = "answers.withdraw"
    attempt: str


class UpholdReply(Payload):
    stored_as = "answers.uphold"
    room: str
    attempt: str


class DecideAnswer(Payload):
    stored_as = "answers.decide"
    room: str
    id: str
    accept: bool
    state: Literal["proposed", "accepted"] = "proposed"  # The button does nothing once an admin has changed this.


class SendProposal(Payload):
    stored_as = "answers.propose"
    room: str
    id: str


class SendQuestionDigest(Payload):
    stored_as = "answers.digest"
    room: str
    since: datetime
