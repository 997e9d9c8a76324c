"""How one feature uses another without importing it. The providing feature's `plugin.py` supplies each port."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel

from bot.core.context import UserContext
from bot.core.identity.models import Contact, Person, Room
from bot.core.replies import Reply
from bot.core.turn import Turn
from bot.infra.http import HttpResponse
from bot.infra.i18n import Markup
from bot.infra.models.reader.topics import ReadingTopic
from bot.infra.owned import fingerprint
from bot.timeparse import ReminderRequest, Schedule
from memory import Entry, Passage
from memory.documents import Part, Saved


class ReminderView(Protocol):
    text: str
    derived_from: list[str]
    shown: list[str]

    @property
    def due_at(self) -> datetime | None: ...


class Reminders(Protocol):
    async def create(
        self, turn: Turn, request: ReminderRequest, derived_from: list[str], said_at: datetime, said_time: str = ""
    ) -> list[Reply]:
        """Stores a reminder for the person themselves, and returns what to tell or ask them. Call it in a transaction.

        `said_time` is the time in words, which is read again if the person has to be asked for their time zone.
        """

    async def create_for_place(
        self, turn: Turn, room: Room | None, text: str, at: datetime, derived_from: list[str]
    ) -> tuple[datetime | None, list[Reply]]:
        """Stores a reminder for a room, or for the person if they may not remind it. Call it in a transaction.

        It asks nothing. Returns when it is due, or else None, and what else to tell them, such as why it was refused.
        """

    async def cancel_for_event(self, turn: Turn, room: Room | None, event: str, title: str) -> bool:
        """Cancels the reminders that `create_for_place` made of an event, as far as the person may.

        Returns whether there were any. Call it in a transaction.
        """

    async def visible_to(self, user: UserContext) -> Sequence[ReminderView]:
        """Returns the reminders that may be seen in this place, the soonest first."""


class CalendarImport(Protocol):
    async def is_own_event(self, user: UserContext, uid: str) -> bool:
        """Whether a calendar's event is one of the person's reminders, as Kith exported it."""

    async def add_event(
        self,
        user: UserContext,
        id: str,
        text: str,
        schedule: Schedule,
        source: str,
        timed_by: tuple[str, timedelta] | None,
    ) -> bool:
        """Makes a reminder of an event, if it is still to come. Raises `ValueError` if it breaks a limit.

        `timed_by` is the id of the stored event, and the reminder's distance from it.
        """


@dataclass(frozen=True)
class AgendaEntry:
    id: str
    start: datetime
    text: str
    all_day: bool = False
    end: datetime | None = None
    source: str = ""  # This tells a reader whose entry it is, or where it comes from.
    derived_from: Sequence[str] = ()
    is_outside_text: bool = False
    kind: Literal["event", "reminder", "commitment", "occasion", "notice"] = "event"
    caveat: str = ""  # This tells a reader why the entry may not be true.
    routine: str = ""  # These words give its repeat. The agenda folds such entries of one `id` into a line.
    timed_by: str | None = None  # If an event has this id, this is a reminder of it.
    people: Sequence[str] = ()  # These are the names of those who go.
    keeps_busy: bool = True
    taker: str = ""  # This person takes the others.
    needs_taking: bool | None = None
    place: str = ""
    warnings: Sequence[str] = ()  # Each points out a clash or the like.


AgendaSource = Callable[[UserContext, Sequence[Room], datetime, datetime], Awaitable[Sequence[AgendaEntry]]]
"""Returns a feature's entries between two moments. It is given all the rooms that the place may use."""


ReadingTopicSource = Callable[[Turn, Passage], Awaitable[ReadingTopic | None]]
"""Returns what a feature wants to know of a stretch of talk that is about to be read, if anything."""


class SharedThing(BaseModel, frozen=True):
    """Something that belongs to a room. `core.services.shared` decides who may change it."""

    kind: str  # It is named under [things] in a wording.toml.
    id: str  # It is unique among the room's things of this kind, and holds no words, since it outlives erasure.
    room: str
    maker: str | None
    title: str
    derived_from: Sequence[str] = ()  # These are the ids of the sources of its words.
    shapes_kith: bool = False  # It changes how Kith answers everyone, as the persona does.
    part_of: str | None = None  # This is the `key` of a thing whose lock covers it too, such as an item's list.

    @property
    def key(self) -> str:
        """Identifies the thing in its room."""
        return fingerprint(self.kind, self.id)

    @property
    def sources(self) -> list[str]:
        return [self.id, *self.derived_from]


@dataclass(frozen=True)
class Handover:
    things: Callable[[UserContext, Room], Awaitable[Sequence[SharedThing]]]
    """Returns all of the room's things that can be handed over. Each one's `maker` is the person who has it now."""
    give: Callable[[Turn, SharedThing, Person], Awaitable[None]]
    """Makes the thing someone else's in a transaction, so that it outlives the erasure of its first maker."""


@dataclass(frozen=True)
class ThingSource:
    """How a feature offers its shared things to /lock and /handover."""

    find: Callable[[UserContext, Room, str], Awaitable[Sequence[SharedThing]]]
    """Returns the room's things that some words may mean, or simply all. The caller compares the words with titles."""
    handover: Handover | None = None


class Agenda(Protocol):
    async def today(self, user: UserContext) -> Reply:
        """Lists what is left of today, as far as it may be seen in this place. Call it outside a transaction."""


Span = tuple[datetime, datetime]


@dataclass(frozen=True)
class FreeTime:
    spans: Sequence[Span] | None  # It is None if there was no time to search.
    counted: Sequence[str]  # These are the names of the people whose own calendars were used.
    not_counted: Sequence[str]
    zones: Mapping[str, Sequence[str]]  # It has the people's names by their time zone. The asker's is first.
    cut_at: datetime | None  # The search stopped here, before the end that was asked for.

    @property
    def is_informative(self) -> bool:
        """With no calendar and one zone, the spans would only say that it is day."""
        return self.spans is not None and (bool(self.counted) or len(self.zones) > 1)


class FreeTimes(Protocol):
    async def find(self, turn: Turn, contacts: Sequence[Contact], start: datetime, end: datetime) -> FreeTime:
        """Returns when the person and these others are all awake and free. Call it outside a transaction."""


class Decisions(Protocol):
    async def record(self, turn: Turn, room: Room, topic: str, text: str, why: str, sources: Sequence[str]) -> Reply:
        """Stores a room's decision, and returns what to say of it. Call it in a transaction."""


class Polls(Protocol):
    async def ask(self, turn: Turn, contacts: Sequence[Contact], question: str, derived_from: Sequence[str]) -> Reply:
        """Asks each contact in private, and returns what to tell the person. Call it in a transaction."""


@dataclass(frozen=True)
class ParsedDocument:
    kind: str  # This is "file", "feed" or "calendar".
    title: str
    parts: list[Part]
    left_out: tuple[Markup, ...] = ()  # Each names something that could not be read, in the person's language.


@dataclass(frozen=True)
class StoredDocument:
    saved: Saved
    left_out: tuple[Markup, ...]


class UnreadableDocument(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason  # It names an entry under [documents] in wording.toml, such as "empty".


class DocumentIngest(Protocol):
    """Methods that parse or save raise `UnreadableDocument`, and those that fetch raise `FetchFailed` too."""

    def can_read(self, file: Path) -> bool: ...

    async def parse_file(self, user: UserContext, file: Path) -> ParsedDocument: ...

    async def parse_page(self, user: UserContext, page: HttpResponse) -> ParsedDocument: ...

    async def save_link(self, turn: Turn, url: str) -> tuple[StoredDocument, HttpResponse]: ...

    async def log_source(self, turn: Turn, name: str) -> Entry:
        """Logs an entry for the document alone, so that forgetting something else in the message spares it."""

    async def index_soon(self, turn: Turn, saved: Saved) -> None: ...


class DocumentUploads(Protocol):
    async def save_attachments(self, turn: Turn) -> list[Saved]:
        """Handles the files of a command as those of any message: it saves each, and tells the person how that went."""


class OwnerNotices(Protocol):
    async def tell_owners(self, word: Callable[[UserContext], Markup]) -> bool:
        """Sends each owner a private message, which `word` gives in their language. Returns False if there is none."""


class RoomListening(Protocol):
    async def prepare_start(self, turn: Turn, room: Room) -> Callable[[], Awaitable[Room]]:
        """Returns the work, for a transaction, that starts listening and tells the room. Only an admin may ask."""


class WikiProse(Protocol):
    async def write_all(self, user: UserContext) -> None:
        """Puts this place's wiki pages into prose, as far as it can soon. Call it outside a transaction."""


class Access(Protocol):
    async def set_removed(self, person: Person, removed: bool) -> None:
        """Shuts a person out of Kith altogether, or lets them back in."""


class SkillDescriptions(Protocol):
    def description_of(self, text: str) -> str:
        """The description in the front matter of a SKILL.md. Empty if it is malformed."""
