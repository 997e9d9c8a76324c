"""The records that callers give to memory and get back from it.

Two terms recur. The *log* holds every message as an `Entry`. A *space* holds all that one person, or one room, may see.
"""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Literal

from bson import ObjectId
from pydantic import AliasChoices, AwareDatetime, BaseModel, ConfigDict, Field

from memory.calendar import CalendarEvent

Role = Literal["person", "command", "assistant", "notice", "tool", "model", "bot", "reaction"]
Status = Literal["current", "disputed", "replaced", "retracted", "expired", "archived"]
FactKind = Literal["identity", "safety", "style", "preference", "event", "other", "commitment", "decision"]
Origin = Literal["stated", "inferred", "third_party"]
ChangeKind = Literal["added", "confirmed", "refined", "replaced", "retracted", "questioned", "backdated"]
ConflictChoice = Literal["new", "old", "both"]
Depth = Literal["fast", "deep"]
Reason = Literal["often_confirmed", "weaker_source", "unsure", "disagreement"]
Link = Literal["same", "different"]
ItemKind = Literal["message", "reply", "fact", "episode", "passage"]

SourceIds = Annotated[
    tuple[str, ...], Field(validation_alias=AliasChoices("derived_from", "rests_on"), serialization_alias="rests_on")
]
"""The ids that a record was derived from. They are stored, and exported, as `rests_on`."""

LIVE: tuple[Status, ...] = ("current", "disputed")
"""A fact with one of these statuses is still believed."""
TRACKED: tuple[FactKind, ...] = ("commitment", "decision")
"""Facts of these kinds change only through `Memory.tracked`. No model compares them with other facts."""
BEINGS = ("person", "pet")
OCCASIONS = ("birthday", "anniversary")
STRETCH = timedelta(minutes=30)
"""A silence this long ends a stretch of talk. Each finished stretch is summarised as an `Episode`."""


def new_id() -> str:
    return str(ObjectId())


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True)


class Provenance(Record):
    """Names the sources of a record that Kith wrote, by the ids of entries, facts, episodes, documents and passages."""

    derived_from: SourceIds = ()
    """The record answers these sources or is built from them. Erasing any of them erases the record."""
    shown: tuple[str, ...] = ()
    """The model could also see these sources. Erasing one erases the record only if the record repeats it."""


class LogMessage(Provenance):
    """A message that is to be logged.

    Facts are learned only from the role `person`. A search finds `person` and `assistant` messages. A `command`, and a
    `notice` such as a reminder, appear only in the chat window and in summaries. Another `bot`'s message is in
    the window and is found by a search. A `reaction` is read only through `Memory.reactions`.
    """

    conversation: str
    message_id: str
    text: str
    speaker: str = ""
    role: Role = "person"
    at: AwareDatetime | None = None
    """The time at which the message was sent. None means now."""
    zone: str = "UTC"
    addressed: bool = True
    """This is False for a message that was sent in a room, but not to Kith."""
    imported: bool = False
    """The message comes from another program's export. It is never summarised, and other speakers are `assistant`."""
    recalled: tuple[str, ...] = ()
    """A search found these sources for this reply. They are also in `shown`."""
    drawn_from: tuple[str, ...] = ()
    """This reply in a room may repeat what these other rooms hold. It is shown only in places that may use them all."""
    untrusted: bool = False
    """The text holds a forward, or may quote a web page, a file or a tool, so a model must not obey it."""
    details: dict[str, str | int | float] = {}
    """For a call to a tool or a model, this holds its name, tokens, cost and time."""
    cleared: tuple[str, ...] = ()
    """These values in the text look like secrets, but a person has said that they are not. They are not redacted."""


class Entry(LogMessage):
    """A message in the log. `person` is its author or, if Kith wrote it, the person whom Kith was answering."""

    id: str
    person: str
    room: str | None
    at: AwareDatetime
    edit: int = 0
    """Each edit of a message is a new entry. This counts the edits, and is 0 for the first wording."""
    superseded: bool = False
    """A later edit has replaced this wording."""

    @property
    def source(self) -> "Source":
        return Source(entry=self.id, message_id=self.message_id, room=self.room, at=self.at)


class Source(Record):
    """A reference to the log entry that a fact came from."""

    entry: str
    message_id: str
    room: str | None
    at: datetime


class Entity(Record):
    """A mention of someone or something in a fact. `Memory.entities` tells which mentions are of one entity."""

    name: str
    """It is empty for someone who is known only by their role."""
    kind: str = ""
    """Examples are "person", "place", "organisation", "project" and "pet"."""
    role: str = ""
    """The entity's relation to the speaker, such as "sister", which tells two people of one name apart."""
    role_as_said: str = ""
    """These are the speaker's own words for the role, such as "meine Schwester", since `role` is in English."""
    aliases: tuple[str, ...] = ()
    """The fact says that the entity has these other names, such as a nickname."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.name, *self.aliases)))

    def with_names(self, is_kept: Callable[[str], bool]) -> "Entity":
        """Returns the mention with only those of its aliases, and of the words for its role, that are to be kept."""
        role_as_said = self.role_as_said if is_kept(self.role_as_said) else ""
        return self.model_copy(update={"aliases": tuple(filter(is_kept, self.aliases)), "role_as_said": role_as_said})


class Claim(Record):
    """The content of a fact."""

    text: str
    subject: str = "self"
    """This names whom or what the claim is about. It is "self" for the speaker, and empty if it is unknown."""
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
    """The claim is about a room's common matter, such as its meeting, so any member may update it."""
    link: Link | None = None
    """The claim is that its two entities are the same, or are different."""
    calendar_event: CalendarEvent | None = None
    """The claim tells of this event. Memory works it out from a statement's dates and details."""

    @property
    def occasion(self) -> str | None:
        """Returns "birthday" or "anniversary" if the claim gives the date of one."""
        return next((label for label in (self.event.lower(), self.attribute.lower()) if label in OCCASIONS), None)


class Override(Record):
    """Says that a `version` of another fact has ended, though only for those who can read `room`.

    With no room, it has ended only in the private chat of the person who said so.
    """

    version: str
    room: str | None
    retracts: bool = False


class Fact(Claim):
    """One version of something that Kith believes. `version` is unique, and all versions of a fact share its `id`."""

    id: str
    version: str
    person: str
    """The fact's owner, who is the person that stated this version."""
    speaker: str = ""
    status: Status = "current"
    rooms: tuple[str, ...] = ()
    """These rooms can see the fact. Its owner can always see it in private."""
    shared_with: tuple[str, ...] = ()
    """The owner shared the fact with these of its `rooms`. The others see it because it was said there."""
    shared_at: dict[str, datetime] = {}
    """A room that the fact was shared with dates it from this moment, since it must not learn when it was said."""
    everywhere: bool = False
    """The fact is a style preference that applies in every room."""
    sources: tuple[Source, ...] = ()
    valid_from: datetime
    valid_to: datetime | None = None
    learned_at: datetime
    event_at: datetime | None = None
    """The time of its event, unless that repeats."""
    all_day: bool = False
    """The event has a date but no time of day; `event_at` is then the local midnight."""
    is_entered: bool = False
    """Someone entered or edited its event, so that it is not merely news."""
    expires_at: datetime | None = None
    confirmations: int = 1
    """This counts the separate stretches of talk in which the fact was stated."""
    pinned: bool = False
    pinned_in: tuple[str, ...] | None = None
    """The pin shows only in these rooms. With None, it shows in all."""
    uses: int = 0
    used_at: datetime | None = None
    closed_by: Source | None = None
    """The message that retracted it."""
    wordings: dict[str, Claim] = {}
    """A room that heard the fact in other words sees those words, since `text` may hold more than it was told."""
    judged: bool = False
    """A model compared the fact with the known facts when it was learned."""
    untrusted: bool = False
    """The fact's words may come from a forward, a web page, a file or a tool."""
    beside: tuple[str, ...] = ()
    """The owner has said that these versions of other facts are true as well, so they are no conflict."""
    derived_from: SourceIds = ()
    """The fact takes words from these other messages, as a "yes" does from a request. Erasing one erases it."""
    overrides: tuple[Override, ...] = ()
    """The fact ends these others, which rooms that cannot read it still hold as true."""
    restates: tuple[str, ...] = ()
    """The fact repeats or refines these versions. Whatever had overridden one of them by then also ends this fact."""
    claimed_in: tuple[str, ...] = ()
    """In these moderated rooms the fact is only a member's claim."""
    contradicts: tuple[str, ...] = ()
    """The fact and these versions cannot both be true. While both are live, they are shown as a disagreement."""
    doubted_by: str | None = None
    """This version of another fact brought a change that makes this one doubtful, until it is stated again."""

    @property
    def live(self) -> bool:
        return self.status in LIVE

    @property
    def is_personal(self) -> bool:
        """Returns whether the fact is about the person who stated it."""
        return not self.communal and self.subject in ("self", self.speaker or "self")

    @property
    def is_common(self) -> bool:
        """Returns whether other members of its rooms may change it: it is neither about its speaker nor their claim."""
        return self.communal or not (self.is_personal or self.claimed_in)

    @property
    def may_be_common(self) -> bool:
        """Returns whether it counts as being about its speaker only because no model has said whom it is about."""
        return self.is_personal and not (self.attribute or self.claimed_in)

    def is_own_word_against(self, person: str) -> bool:
        """Returns whether this is what someone other than `person` said of themselves, which `person` cannot end."""
        return self.is_personal and self.person != person

    @property
    def overrides_in_force(self) -> tuple[Override, ...]:
        return () if self.status in ("replaced", "retracted") else self.overrides

    @property
    def said_at(self) -> datetime:
        """Returns when the fact was last stated."""
        return max((source.at for source in self.sources), default=self.valid_from)

    @property
    def message_ids(self) -> list[str]:
        return list(dict.fromkeys(source.message_id for source in self.sources))


def are_two_peoples_own_words(one: Fact, other: Fact) -> bool:
    """Returns whether two people each spoke of themselves. A fact that no model has labelled counts as that."""
    return one.person != other.person and one.is_personal and other.is_personal


class ConflictQuestion(Record):
    """A conflict between two facts, about which `person` is asked. Until it is settled, both are disputed."""

    id: str
    person: str
    old: Fact
    new: Fact
    relation: Literal["replaces", "retracts"]
    reason: Reason
    room: str | None
    """The question may be asked in this room. If this is None, it may be asked only in private."""

    @property
    def is_between_own_words(self) -> bool:
        return are_two_peoples_own_words(self.old, self.new)

    def may_be_settled_by(self, person: str) -> bool:
        """Of two people who disagree in a room either may settle it, unless it is about the other.

        A member's claim in a moderated room gives that member no say.
        """
        sides = (self.old, self.new)
        is_a_side = self.room is not None and any(fact.person == person and not fact.claimed_in for fact in sides)
        is_about_another = not self.is_between_own_words and any(fact.is_own_word_against(person) for fact in sides)
        return person == self.person or (is_a_side and not is_about_another)

    def choices_for(self, person: str) -> list[ConflictChoice]:
        """Leaves out an answer that would end, in a room, what someone else said of themselves."""
        sides: dict[ConflictChoice, tuple[Fact, Fact]] = {"new": (self.new, self.old), "old": (self.old, self.new)}
        allowed = [
            choice for choice, (holds, ends) in sides.items() if not (holds.rooms and ends.is_own_word_against(person))
        ]
        return [*allowed, "both"]


class Replacement(Record):
    """A change that has not been made in `room`: its version `old` would give way to `person`'s version `new`."""

    room: str
    old: str
    new: str | None = None
    """If this is None, the old version would only be retracted."""
    person: str
    said_in: str | None = None
    retracts: bool = False


class Change(Record):
    """What happened to a fact. It is `backdated` if it was learned after a newer fact, and so stored as history."""

    kind: ChangeKind
    person: str
    old: Fact | None = None
    new: Fact | None = None
    question: ConflictQuestion | None = None
    room: str | None = None
    """This room may hear the whole change. If this is None, only `person` may be told, in private."""
    overheard: bool = False
    """`learn` found the change in an edit, or in a message that was not addressed to the assistant."""
    conversation: str | None = None
    """`learn` found the change in a message of this conversation."""
    is_routine: bool = False
    """The model that found the new fact thinks that it calls for no action."""
    said_in: str | None = None
    """The change was made in this room, or else in private."""
    is_override: bool = False
    """`old` has ended only for the readers of `said_in`. Everyone else must notice nothing."""
    offers: tuple[Replacement, ...] = ()
    """These other rooms keep their version until `person` passes the change on."""
    requests: tuple[Replacement, ...] = ()
    """The new fact contradicts these, which `person` may not change. Someone who may should be asked."""

    def reaches(self, person: str, room: str | None) -> bool:
        """Returns whether the change may affect what a room has, or with no room, what a person has in private."""
        return not self.is_override or (room == self.said_in if room else person == self.person)


OnChange = Callable[[Change], Awaitable[None]]


class Item(Record):
    """One result of a search. `id` is the id of the entry, fact, episode or passage that was found."""

    id: str
    kind: ItemKind
    text: str
    at: datetime
    """The time at which a message was sent, or at which a fact became true."""
    until: datetime | None = None
    """The time at which a fact stopped, or will stop, being true."""
    event_at: datetime | None = None
    all_day: bool = False
    """The event has no time of day, so `event_at` is the speaker's local midnight."""
    person: str | None = None
    speaker: str = ""
    room: str | None = None
    sources: tuple[str, ...] = ()
    """The platform's ids of the messages that the item came from."""
    status: Status = "current"
    score: float = 0
    relevant: bool = False
    """The item is close to the query. The best few items go into a prompt even if they are not."""
    untrusted: bool = False
    """The text may quote a web page, a file or a tool."""
    is_doubtful: bool = False
    """A later change may have ended the fact, or has ended one of the facts that the message stated."""
    focus: int = 0
    """In a long text, the part whose meaning is closest to the query starts at this offset."""


Excerpt = tuple[Item, ...]
"""Messages that followed each other in one conversation."""
Profile = tuple[Item, ...]
"""Lasting facts, such as tastes and constraints, that one person has stated in one place."""


class Ending(Record):
    """A fact that no longer holds, and the visible facts that hold in its place, if there are any."""

    old: Item
    now: tuple[Item, ...] = ()


class Episode(Record):
    """The summary of a finished stretch of talk."""

    id: str
    conversation: str
    summary: str
    key_events: tuple[str, ...] = ()
    started_at: datetime
    ended_at: datetime
    entries: tuple[str, ...]
    context: tuple[str, ...] = ()
    """The model saw these other entries and facts as it wrote the summary, so erasing one erases the episode too."""
    untrusted: bool = False
    drawn_from: tuple[str, ...] = ()


class Context(Record):
    """The memories that one turn's prompt should hold."""

    window: tuple[Entry, ...] = ()
    """The latest messages of this conversation, oldest first."""
    episodes: tuple[Episode, ...] = ()
    """The summaries of what came before the window, oldest first."""
    style: tuple[Fact, ...] = ()
    safety: tuple[Fact, ...] = ()
    disagreements: tuple[tuple[Item, Item], ...] = ()
    """These pairs of facts cannot both be true. Such a fact in `safety` is given as disputed."""
    has_more_safety: bool = False
    """Some visible safety facts are left out, since they concern nobody who is involved or did not fit."""
    recalled: tuple[Item, ...] = ()
    profiles: tuple[Profile, ...] = ()
    """What may bear on the message without sharing its words, about the people whom it concerns."""
    has_more_profile: bool = False
    """Some of their tastes or instructions did not fit."""
    endings: tuple[Ending, ...] = ()
    """The message, or the talk that is shown, may take these ended facts for granted."""
    proactive: Item | None = None
    """A coming event that Kith may bring up without being asked."""
    excerpts: tuple[Excerpt, ...] = ()
    """The messages of `recalled` and weaker matches, with the lines around them, oldest first."""
    newer_than_facts: tuple[str, ...] = ()
    """The ids of lines in `excerpts` that were said after a recalled fact, and have not yet been learned from."""
    found_again: tuple[str, ...] = ()
    """The ids of close matches that are left out of `recalled`, since the window or the safety facts hold them."""

    @property
    def derived_from(self) -> tuple[str, ...]:
        """Returns the ids of the search's close matches. The caller logs them as the reply's `recalled`."""
        close = (item.id for item in (*self.recalled, self.proactive) if item and item.relevant)
        changed = (item.id for ending in self.endings for item in (ending.old, *ending.now) if item.relevant)
        return *close, *changed, *self.found_again

    @property
    def shown(self) -> tuple[str, ...]:
        """Returns the ids of everything in this context. The caller logs them as the reply's `shown`."""
        lines = tuple(line for excerpt in self.excerpts for line in excerpt)
        parts: tuple[Sequence[Entry | Episode | Fact | Item], ...] = (
            self.recalled,
            self.window,
            self.episodes,
            self.style,
            self.safety,
            *self.disagreements,
            *self.profiles,
            *((ending.old, *ending.now) for ending in self.endings),
            lines,
        )
        return (*self.derived_from, *(record.id for part in parts for record in part))


class Erasure(Record):
    """The ids of what is to be erased, which can be stored while the person decides.

    The eraser also returns one, as its result, with the ids of what it erased.
    """

    facts: tuple[str, ...] = ()
    entries: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    """These single lines are erased from messages and facts whose other lines stay. See `line_id`."""
    documents: tuple[str, ...] = ()
    """In a result, this also lists the documents' passages and all other derived records."""
    records: tuple[str, ...] = ()
    """These are other records that the person had asked Kith to keep, such as reminders and lines of notes."""
    words: str = ""
    """The person asked to forget these words. Whatever Kith wrote for them is erased too if it contains the words."""
    chosen: tuple[str, ...] = ()
    """The person picked these facts by id."""
    room: str | None = None
    """Only this room's part of the person's data is erased. A fact that is known elsewhere too only leaves it."""
    blanked: tuple[str, ...] = ()
    """In a result, this lists other people's records in which the erased words were blanked out."""


class Dependent(Provenance):
    """A stored record of any kind that has sources, in the one shape that erasure works with."""

    kind: str
    id: str
    space: str
    """The space that holds the record, which says who can see it."""
    person: str | None = None
    text: str = ""
    title: str = ""
    """If the record is a line of a note or a list, this is the title of that note or list."""
    recalled: tuple[str, ...] = ()
    requested: bool = False
    """A person wrote the record or asked to keep it, as with a reminder. It is never erased on a guess."""
    goes_with_message: bool = False
    """Although it was requested, the record is erased when its owner deletes the message that brought it."""
    fact: str | None = None
    """If the record is a version of a fact, this is that fact's id."""
    concerns: str | None = None
    """This person is to carry out the commitment. When they erase it, other people's versions of it go too."""
    first_source: str | None = None
    """An event began with this source. Its other sources gave only details, which are blanked when those go."""
    original: bool = False
    """The record's words come from a file or a picture, not from its sources, so their repeats are sought too."""
    blank: bool = False
    """An earlier erasure has removed the record's words, and kept only its links to its sources."""


class Preview(Record):
    """What an erasure would remove."""

    erasure: Erasure
    facts: tuple[Fact, ...]
    """Every version is listed. If only some lines of a fact or an entry would go, its text is those lines."""
    entries: tuple[Entry, ...]
    documents: tuple[str, ...] = ()
    """The titles of the documents."""
    dependents: tuple[Dependent, ...] = ()
    """The other records that would go, except those in other people's private chats."""
    similar: tuple[Fact, ...] = ()
    """If no fact contains the words, these facts may be the ones that the person means. They are not erased."""

    def __bool__(self) -> bool:
        return bool(self.facts or self.entries or self.documents or self.dependents)


class Backlog(Record):
    """Imported messages that have not been learned from yet."""

    messages: int = 0
    characters: int = 0
    days: int = 0
    """Days are counted for each conversation, since one model call reads at most a day of one conversation."""


class Upkeep(Record):
    """Counts what one call of `Memory.upkeep` did."""

    expired: int = 0
    archived: int = 0
    episodes: int = 0
