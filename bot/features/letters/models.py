"""A letter, the card that is made from it, and the payloads of the card's buttons."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, field_serializer

from bot.core import Payload, Reply
from bot.core.ports import AgendaEntry
from bot.core.services.events.models import EventOutcome, StoredEvent
from bot.ical.editing import EventEdit
from bot.infra.owned import Owned
from memory.calendar import CalendarEvent, LocalTime

READ_CHARACTERS = 12_000
MOST_LINES = 40
OPEN_FOR = timedelta(days=60)  # Its buttons work for as long.

LineKind = Literal["event", "payment", "return"]


@dataclass(frozen=True)
class Letter:
    text: str
    sender: str  # This person gave it to Kith.
    received_at: datetime  # Relative dates count from here if the letter has no date of its own.
    derived_from: Sequence[str]
    title: str = ""  # Only a saved document has one.
    comment: str = ""  # The sender wrote these words with it.
    is_typed: bool = False  # It came as an ordinary message, and so may be no letter at all.


class CardLine(BaseModel):
    kind: LineKind = "event"
    title: str
    edit: EventEdit  # It has the times, the place and the names of a new event, or else what changes in one.
    skipped: tuple[LocalTime, ...] = ()  # A new series leaves out these days.
    changes: str | None = None  # This is the id of the event that the letter moves or cancels.
    resembles: str | None = None  # The line may be about the event with this id, so the person is asked.
    wrong_weekday: int | None = None  # The letter names this weekday, which its date does not fall on. Monday is 0.
    state: Literal["open", "dropped", "done"] = "open"

    @field_serializer("edit")
    def _as_text(self, edit: EventEdit) -> dict[str, object]:
        """BSON has no dates, times of day or lengths."""
        return edit.model_dump(mode="json")

    @property
    def is_deadline(self) -> bool:
        return self.kind != "event"


@dataclass(frozen=True)
class LetterReading:
    lines: Sequence[CardLine] = ()
    unverified: int = 0  # This many of a model's lines failed a check.
    by_model: bool = False
    asks_more: bool = False  # The sender's own words ask for something that a card does not give.


class LeftOut(BaseModel):
    """Counts what a letter has and its card has not."""

    known: int = 0
    past: int = 0
    unverified: int = 0
    over_limit: int = 0
    characters: int = 0


class LetterCard(Owned):
    """A card that has been used keeps no words. It stays as the link from a letter to what others made from it."""

    room: str | None
    sender: str
    digest: str  # It is the same whenever the same letter is sent.
    title: str = ""
    lines: list[CardLine] = []
    left_out: LeftOut = LeftOut()
    by_model: bool = False
    zone: str
    is_zone_assumed: bool = False
    made_at: datetime
    is_used: bool = False  # Some of its lines have been added.


@dataclass(frozen=True)
class LinePreview:
    """What a line would do to the calendar as it is now."""

    line: CardLine
    stored: StoredEvent | None = None  # The line changes or resembles this event.
    before: CalendarEvent | None = None  # Of a series, these two may be a single time.
    after: CalendarEvent | None = None


@dataclass(frozen=True)
class LineResult:
    line: CardLine
    outcome: EventOutcome | Literal["past", "other_calendar"]
    reminded_at: datetime | None = None
    warned: Sequence[AgendaEntry] = ()
    replies: Sequence[Reply] = ()  # They say why no reminder was set, or the like.


class CardButton(Payload):
    person: str
    card: str


class AddCard(CardButton):
    stored_as = "letter.add"

    room: str | None  # The lines go to this room's calendar, or else to the person's own.
    same: list[int] = []  # The person has said that these lines are the events that they resemble.
    different: list[int] = []


class DropLine(CardButton):
    """Shows the card again, with a line dropped or put back. With no number, it only turns the page of buttons."""

    stored_as = "letter.drop"

    number: int | None = None
    keeps: bool = False
    first_button: int = 1


class PlanDocument(Payload):
    stored_as = "letter.document"

    id: str
