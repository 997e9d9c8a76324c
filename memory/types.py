"""What goes into memory and what comes out."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Literal

from bson import ObjectId
from pydantic import AliasChoices, AwareDatetime, BaseModel, ConfigDict, Field

Role = Literal["person", "command", "assistant", "notice", "tool", "model"]
Status = Literal["current", "disputed", "replaced", "retracted", "expired", "archived"]
FactKind = Literal["identity", "safety", "style", "preference", "event", "other", "commitment", "decision"]
Origin = Literal["stated", "inferred", "third_party"]
ChangeKind = Literal["added", "confirmed", "refined", "replaced", "retracted", "questioned", "backdated"]
ConflictChoice = Literal["new", "old", "both"]
Depth = Literal["fast", "deep"]
Reason = Literal["often_confirmed", "weaker_source", "unsure"]
ItemKind = Literal["message", "reply", "fact", "episode", "passage"]

SourceIds = Annotated[
    tuple[str, ...], Field(validation_alias=AliasChoices("derived_from", "rests_on"), serialization_alias="rests_on")
]
"""The ids that a record was derived from. They are stored, and exported, as `rests_on`."""

LIVE: tuple[Status, ...] = ("current", "disputed")
TRACKED: tuple[FactKind, ...] = ("commitment", "decision")
"""The kinds that change only through `Memory.tracked`. No judge compares them with other facts."""
OCCASIONS = ("birthday", "anniversary")
STRETCH = timedelta(minutes=30)
"""A silence this long ends a stretch of talk."""


def new_id() -> str:
    return str(ObjectId())


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True)


class Provenance(Record):
    """The sources of something that Kith wrote: ids of entries, facts, episodes, documents and passages."""

    derived_from: SourceIds = ()
    """What it answers or is built from. Erasing any of these erases it."""
    shown: tuple[str, ...] = ()
    """What else its writer could see. Erasing one of these erases it only if it repeats that one."""


class LogMessage(Provenance):
    """Something to log. Only the role `person` is learned from; that and `assistant` can be recalled.

    A `command`, and a `notice` such as a reminder or a list, are only part of the window and of summaries.
    """

    conversation: str
    message_id: str
    text: str
    speaker: str = ""
    role: Role = "person"
    at: AwareDatetime | None = None
    """When it was said. By default, now."""
    zone: str = "UTC"
    addressed: bool = True
    """False for what was said in a room, but not to Kith."""
    imported: bool = False
    """From another program's file. It is never summarised, and anyone else in it has the role `assistant`."""
    recalled: tuple[str, ...] = ()
    """Those of `shown` that a search found for this reply."""
    untrusted: bool = False
    """It holds a forward, or may quote a web page, a file or a tool, and so is as little to be obeyed as they are."""
    details: dict[str, str | int | float] = {}
    """For a tool or model call: name, tokens, cost, time."""
    cleared: tuple[str, ...] = ()
    """Values in the text that look like secrets, but that a person has said are none. They are stored as they are."""


class Entry(LogMessage):
    """A message in the log. `person` said it, or is whom Kith was answering."""

    id: str
    person: str
    room: str | None
    at: AwareDatetime
    edit: int = 0
    superseded: bool = False

    @property
    def source(self) -> "Source":
        return Source(entry=self.id, message_id=self.message_id, room=self.room, at=self.at)


class Source(Record):
    """Points at the entry that something rests on."""

    entry: str
    message_id: str
    room: str | None
    at: datetime


class Entity(Record):
    name: str
    kind: str = ""
    """Person, place, organisation, project, pet…"""
    role: str = ""
    """What it is to the speaker, such as "sister". It tells two people of one name apart."""


class Claim(Record):
    """The content of a fact."""

    text: str
    subject: str = "self"
    """"self" for the speaker, or else whom or what it is about."""
    attribute: str = ""
    value: str = ""
    kind: FactKind = "other"
    entities: tuple[Entity, ...] = ()
    event: str = ""
    """The kind of event, such as "appointment" or "trip". A "birthday" or an "anniversary" comes every year."""
    details: dict[str, str] = {}
    sentiment: float = Field(default=0, ge=-1, le=1)
    origin: Origin = "stated"
    confidence: float = Field(default=1, ge=0, le=1)
    communal: bool = False
    """About a matter that a room has in common, such as its meeting, so any member may update it."""

    @property
    def occasion(self) -> str | None:
        """The yearly event whose date this gives, if it does."""
        return next((label for label in (self.event.lower(), self.attribute.lower()) if label in OCCASIONS), None)


class Fact(Claim):
    """One version of a belief. `id` stays the same across versions."""

    id: str
    version: str
    person: str
    speaker: str = ""
    status: Status = "current"
    rooms: tuple[str, ...] = ()
    """The rooms that see it, besides its owner's private chats."""
    shared_with: tuple[str, ...] = ()
    """Those of `rooms` that its owner shared it with. The others see it because it was said there."""
    everywhere: bool = False
    sources: tuple[Source, ...] = ()
    valid_from: datetime
    valid_to: datetime | None = None
    learned_at: datetime
    event_at: datetime | None = None
    all_day: bool = False
    """The event has a date but no time of day; `event_at` is then the local midnight."""
    expires_at: datetime | None = None
    confirmations: int = 1
    """In how many separate stretches of talk it was said."""
    pinned: bool = False
    uses: int = 0
    used_at: datetime | None = None
    closed_by: Source | None = None
    """The message that retracted it."""
    wordings: dict[str, Claim] = {}
    """How it was put in a room, where that differs from `text`, which may hold more than the room was told."""
    judged: bool = False
    """A judge compared it with what was known when it arrived."""
    untrusted: bool = False
    """Its words may come from a forward, a web page, a file or a tool."""
    beside: tuple[str, ...] = ()
    """Versions of other facts that its owner has said hold as well."""
    derived_from: SourceIds = ()
    """Other messages that its words come from, as when it records a "yes" to them. Erasing one erases this version."""

    @property
    def live(self) -> bool:
        return self.status in LIVE

    @property
    def said_at(self) -> datetime:
        """When it was last said."""
        return max((source.at for source in self.sources), default=self.valid_from)

    @property
    def message_ids(self) -> list[str]:
        return list(dict.fromkeys(source.message_id for source in self.sources))


class ConflictQuestion(Record):
    """A conflict that only `person` can settle. Until then both facts are disputed."""

    id: str
    person: str
    old: Fact
    new: Fact
    relation: Literal["replaces", "retracts"]
    reason: Reason
    room: str | None
    """Where it may be asked: in this room, or else only in private."""


class Change(Record):
    """What happened to a fact. `backdated` is late news, filed as history behind a newer fact."""

    kind: ChangeKind
    person: str
    old: Fact | None = None
    new: Fact | None = None
    question: ConflictQuestion | None = None
    room: str | None = None
    """The room that may hear all of this change. None: tell `person` in private only."""
    overheard: bool = False
    """Whether `learn` found it in an edit, or in a message that was not addressed to the assistant."""


OnChange = Callable[[Change], Awaitable[None]]


class Item(Record):
    """Something recalled. `id` is that of the entry, fact or episode."""

    id: str
    kind: ItemKind
    text: str
    at: datetime
    """When it was said, or for a fact, when it became true."""
    until: datetime | None = None
    """When a fact stopped, or will stop, being true."""
    event_at: datetime | None = None
    all_day: bool = False
    """`event_at` is only the start of its day, where it was said."""
    person: str | None = None
    speaker: str = ""
    room: str | None = None
    sources: tuple[str, ...] = ()
    """The platform's ids of the messages behind it."""
    status: Status = "current"
    score: float = 0
    relevant: bool = False
    """Whether it is close to the query. The best few go in a prompt even if they are not."""
    untrusted: bool = False
    """A reply that may quote a web page, a file or a tool."""
    focus: int = 0
    """Where the part of a long text starts that is closest to the query in meaning."""


Excerpt = tuple[Item, ...]
"""Messages that followed each other in one conversation."""


class Episode(Record):
    """A finished stretch of talk."""

    id: str
    conversation: str
    summary: str
    key_events: tuple[str, ...] = ()
    started_at: datetime
    ended_at: datetime
    entries: tuple[str, ...]
    untrusted: bool = False


class Context(Record):
    """What one turn's prompt should hold."""

    window: tuple[Entry, ...] = ()
    """The latest talk in this conversation, oldest first."""
    episodes: tuple[Episode, ...] = ()
    """The rolling summary: what came before the window, oldest first."""
    style: tuple[Fact, ...] = ()
    safety: tuple[Fact, ...] = ()
    has_more_safety: bool = False
    """Some safety facts that may be seen here are left out, since they concern nobody who is involved."""
    recalled: tuple[Item, ...] = ()
    proactive: Item | None = None
    excerpts: tuple[Excerpt, ...] = ()
    """The messages of `recalled` and weaker matches, with the lines around them, oldest first."""
    found_again: tuple[str, ...] = ()
    """The ids of close matches that are left out of `recalled`, since the window or the safety facts hold them."""

    @property
    def derived_from(self) -> tuple[str, ...]:
        """For the reply's `recalled`: the close matches that a search found for it."""
        close = (item.id for item in (*self.recalled, self.proactive) if item and item.relevant)
        return *close, *self.found_again

    @property
    def shown(self) -> tuple[str, ...]:
        """For the reply's `shown`: all that is in this context."""
        lines = tuple(line for excerpt in self.excerpts for line in excerpt)
        parts: tuple[Sequence[Entry | Episode | Fact | Item], ...] = (
            self.recalled,
            self.window,
            self.episodes,
            self.style,
            self.safety,
            lines,
        )
        return (*self.derived_from, *(each.id for part in parts for each in part))


class Erasure(Record):
    """What to erase, as plain ids, so that it can be stored while the person decides."""

    facts: tuple[str, ...] = ()
    entries: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    """Lines of messages and facts whose other lines stay."""
    documents: tuple[str, ...] = ()
    """In a result, also their passages and all else that was derived."""
    records: tuple[str, ...] = ()
    """What else the person asked to keep, such as reminders and lines of notes."""
    words: str = ""
    """What the person asked to forget. Whatever Kith wrote for them goes too if it holds these."""
    chosen: tuple[str, ...] = ()
    """The facts that they named by id."""
    blanked: tuple[str, ...] = ()
    """In a result, other people's records in which words were blanked."""


class Dependent(Provenance):
    """A stored record that names sources, as erasure sees it."""

    kind: str
    id: str
    space: str
    """Its audience."""
    person: str | None = None
    text: str = ""
    title: str = ""
    """Of the note or the list that it is a line of."""
    recalled: tuple[str, ...] = ()
    requested: bool = False
    """A person wrote it or asked to keep it, as with a reminder. It never goes on a guess."""
    goes_with_message: bool = False
    """Though it was requested, it goes when its person deletes the message that it came in, as a file does."""
    fact: str | None = None
    """The fact that it is a version of."""
    concerns: str | None = None
    """Whose commitment it is. It goes with that person's own versions, even where someone else wrote it."""
    original: bool = False
    """Its words come from a file or a picture, and not from its sources, so they are erased in their own right."""
    blank: bool = False
    """It was erased earlier. Its sources are kept, since later records may have been shown only this one."""


class Preview(Record):
    """What an erasure would remove."""

    erasure: Erasure
    facts: tuple[Fact, ...]
    """Every version. Of a fact or a message that goes only in part, the text is that part."""
    entries: tuple[Entry, ...]
    documents: tuple[str, ...] = ()
    """Their titles."""
    dependents: tuple[Dependent, ...] = ()
    """All else that goes, as far as this person could see it. What goes from others' private chats is left out."""
    similar: tuple[Fact, ...] = ()
    """Where no fact has the words: those that may be meant. They stay."""

    def __bool__(self) -> bool:
        return bool(self.facts or self.entries or self.documents or self.dependents)


class Backlog(Record):
    """Imported messages that have not been learned from yet."""

    messages: int = 0
    characters: int = 0
    days: int = 0
    """Counted in each conversation. One model call never reads more than a day."""


class Upkeep(Record):
    expired: int = 0
    archived: int = 0
    episodes: int = 0
