"""A stored event, the outcomes of changing one, and the payloads that ask for a change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.core.identity.models import Room
from bot.core.payloads import Payload
from bot.core.services.shared.models import Denial
from bot.ical.editing import EditProblem, EventEdit
from bot.infra.owned import DerivedFrom
from memory import Entry, Fact
from memory.calendar import CalendarEvent

MOST_EVENTS = 2000  # A place may have this many that are still to come.
LONGEST_WORDS = 200


@dataclass(frozen=True)
class StoredEvent:
    fact: Fact
    event: CalendarEvent  # It always has a title.
    room: Room | None  # A person's own event has no room.

    @property
    def id(self) -> str:
        """It stays the same through every change."""
        return self.fact.id

    @property
    def owner(self) -> str | None:
        """The person who told of it as their own appointment. It stays theirs when someone offers to take them."""
        is_speakers = self.fact.is_personal and not self.fact.may_be_common
        return self.fact.person if is_speakers else self.fact.details.get("owner")

    def is_anothers_own(self, person: str) -> bool:
        return self.owner not in (None, person)


@dataclass(frozen=True)
class EventOrigin:
    """Where the words of a new version come from."""

    entry: Entry | None = None  # This is the message that said them, in the turn's own place.
    derived_from: Sequence[str] = ()  # Erasing one of these, such as a document, erases the version.
    untrusted: bool = False  # They were not written by the person: they are a letter's, or another calendar's.

    @property
    def sources(self) -> list[str]:
        return [*([self.entry.id] if self.entry else []), *self.derived_from]


@dataclass(frozen=True)
class EventSaved:
    old: StoredEvent | None
    new: StoredEvent | None  # A cancelled event has none.

    @property
    def is_unchanged(self) -> bool:
        return self.old == self.new


@dataclass(frozen=True)
class EventRefused:
    reason: EditProblem | Literal["gone", "too_long", "too_many", "anothers_own"]
    event: StoredEvent | None = None
    cause: str = ""


EventOutcome = EventSaved | EventRefused | Denial


class AddEvent(Payload):
    stored_as = "event.add"

    room: str | None
    event: CalendarEvent
    derived_from: DerivedFrom = []
    untrusted: bool = False


class EditEvent(Payload):
    stored_as = "event.edit"

    id: str
    edit: EventEdit
    derived_from: DerivedFrom = []
    untrusted: bool = False
