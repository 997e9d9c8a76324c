"""How a feature offers the things that may rest on a fact, so that a change to the fact reaches them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Protocol, Self

from bot.core.context import UserContext
from bot.core.identity.models import Person
from bot.core.payloads import Payload
from bot.core.replies import Reply
from bot.core.services.reaching.models import Unreachable
from bot.core.services.shared.models import Denial, ProposedChange
from bot.core.turn import Turn
from bot.infra.owned import fingerprint
from bot.timeparse import Schedule, StoredSchedule
from memory import Fact, Scope


@dataclass(frozen=True)
class FollowerKey:
    kind: str  # It is named under [things] in a wording.toml.
    id: str
    owner: str
    room: str | None


def imported_id(person: str, id: str) -> str:
    """Returns the id that an import gives a thing which is sent. Timers go by id, so two people must not share one."""
    return fingerprint(person, id)


@dataclass(frozen=True)
class EventAnchor:
    """Someone asked for a thing to be timed by an event."""

    fact: str | None  # It is None if the event came in the thing's own message, and had not been learned by then.
    offset: timedelta


@dataclass(frozen=True)
class ThingRevision:
    """What is to become of a thing. A field that is None stays as it is."""

    text: str | None = None
    at: datetime | None = None
    schedule: StoredSchedule | None = None  # It is given in place of `at` if the thing or its event repeats.
    anchor: str | None = None  # A thing that was timed by an event is from now on timed by this fact.
    ends: bool = False
    derived_from: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Follower:
    """A reminder, list item, commitment or event that is still to come."""

    key: FollowerKey
    text: str
    sources: Sequence[str]  # These are its own id and the ids of what it derives from.
    at: datetime | None = None  # It is None if it has no time, or repeats.
    all_day: bool = False
    anchor: EventAnchor | None = None
    schedule: Schedule | None = None  # Only a thing that is timed by an event has it.
    worded_at: datetime | None = None  # Talk from before this moment cannot make a sent thing's words out of date.
    is_sent: bool = False  # Kith sends it when it is due.
    receivers: Sequence[str] = ()
    is_for_everyone: bool = False  # It is sent to its whole room.
    asks_first: bool = False  # It stands for a promise or a booking, which Kith cannot change by itself.
    is_in_owners_name: bool = False  # Even in a room, only its owner may change its words.
    states_its_time: bool = False  # Its text gives its time, so the two change together.
    entered_title: str = ""  # It is an event that someone entered under this title.
    about: str = ""  # Its owner has only told of it, and it concerns the one who has this name.
    reschedule: Payload | None = None  # This button asks for a new time.

    def revised(self, revision: ThingRevision) -> Self:
        sources = [*self.sources, *revision.derived_from]
        at, schedule = None if revision.schedule else revision.at or self.at, revision.schedule or self.schedule
        return replace(self, text=revision.text or self.text, at=at, schedule=schedule, sources=sources)

    def restored_after(self, revision: ThingRevision) -> ThingRevision:
        """Returns the revision that undoes this one."""
        anchor = (self.anchor.fact or revision.anchor) if self.anchor else None
        text, at = self.text if revision.text else None, self.at if revision.at else None
        return ThingRevision(text, at, self.schedule if revision.schedule else None, anchor)


@dataclass(frozen=True)
class FollowerReach:
    """Says which things to offer: these people's private ones, these rooms', and any that derive from the fact."""

    people: Sequence[str]
    rooms: Sequence[str]
    fact: Fact | None

    @property
    def scopes(self) -> list[Scope]:
        """The scopes that hold the facts of these people and rooms. Nothing may be shown from them."""
        first, *others = self.people
        return [Scope(first, readable=tuple(self.rooms)), *map(Scope, others)]


@dataclass(frozen=True)
class OwnerAsked:
    """A revision has been put to the thing's owner, unless there is a reason why they could not be reached."""

    name: str
    refusal: Unreachable | None = None


class FollowerSource(Protocol):
    """Its methods may run in a transaction, and `revise` always does."""

    async def within(self, user: UserContext, reach: FollowerReach, /) -> Sequence[Follower]: ...

    async def get(self, user: UserContext, key: FollowerKey, /) -> Follower | None: ...

    async def revise(
        self, turn: Turn, follower: Follower, revision: ThingRevision, proposal: ProposedChange | None, /
    ) -> Denial | None:
        """Checks the room's rule, makes the revision and records it.

        With no proposal, Kith acts unasked. Then nothing is requested, and the caller tells the thing's maker.
        """


@dataclass
class FollowerSources:
    """A feature's `plugin.py` adds its source here."""

    by_kind: dict[str, FollowerSource] = field(default_factory=dict)


class Following(Protocol):
    """The port of the feature that follows changes."""

    async def prepare(self, place: Turn, follower: Follower) -> Reply | None:
        """Brings a thing up to date before it is sent to this place, and returns any warning to send with it.

        It may revise the thing, so read that again. It is slow, but never for long. Call it outside a transaction.
        """

    async def in_doubt(self, user: UserContext, owners: Mapping[str, str]) -> set[str]:
        """Given the owners of things by id, returns the things that this place may know to be in doubt.

        It asks the platform, so call it outside a transaction.
        """

    async def asked_about(self, fact: Fact) -> set[str]:
        """Returns the ids of the things about which someone has been asked because of this version of a fact."""

    async def put_to_owner(self, turn: Turn, follower: Follower, revision: ThingRevision) -> OwnerAsked:
        """Asks a thing's owner for a revision that the turn's person wants. Call it in a transaction."""

    async def hand_over(self, key: FollowerKey, receiver: Person) -> None:
        """Keeps the warnings on a thing that becomes someone else's."""
