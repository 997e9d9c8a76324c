"""A doubt about one thing, the change as one place sees it, a notice, a model's assessment, and the payloads."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from bot.core import Choice, Payload, Person, Turn
from bot.core.services.shared.followers import Follower, FollowerKey, ThingRevision
from bot.infra.i18n import Markup
from bot.infra.owned import DerivedFrom, Owned, fingerprint
from memory import Fact

NewsKind = Literal["added", "replaced", "retracted", "disputed"]


@dataclass(frozen=True)
class News:
    """A change to a fact. A side is None if there is none, or if the place that this is for may not see it."""

    kind: NewsKind
    old: Fact | None
    new: Fact | None

    @property
    def facts(self) -> list[Fact]:
        return [fact for fact in (self.old, self.new) if fact]

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(id for fact in self.facts for id in (fact.id, fact.version)))

    @property
    def is_safety(self) -> bool:
        return any(fact.kind == "safety" for fact in self.facts)

    @property
    def is_complete(self) -> bool:
        """Whether it says what holds now, and not only that something has changed."""
        return self.kind == "retracted" or self.new is not None


class ThingDoubt(Owned):
    """A thing of `person`'s may be out of date. It names facts by version, so each place reads only what it may."""

    kind: str
    thing: str
    thing_room: str | None
    news: NewsKind
    old: str | None
    new: str | None
    speaker: str  # This person made the change.
    is_likely: bool  # Otherwise only a model can tell whether the thing is affected.
    is_offered: bool = False  # The speaker has been offered to pass the change on to the thing's room.
    is_owner_deciding: bool = False  # The thing's owner has been asked which side of the dispute is right.
    owes_notice: bool = False  # The fact was the owner's too, and they hear of its change when this doubt is settled.
    state: Literal["pending", "asked", "revised"] = "pending"
    asked_at: datetime | None = None
    was_repeated: bool = False
    receivers_know: bool = False  # When Kith asked, all who get the thing could see the change.
    is_imported: bool = False  # The facts that it names may have been other people's, and so left behind.
    # These are digests of the thing's text and time. Someone who changes those has dealt with the doubt.
    text_digest: str = ""
    time_digest: str = ""
    previous: ThingRevision | None = None  # This puts a revised thing back.

    @property
    def key(self) -> FollowerKey:
        return FollowerKey(kind=self.kind, id=self.thing, owner=self.person, room=self.thing_room)

    def note_state_of(self, follower: Follower) -> None:
        self.text_digest, self.time_digest = fingerprint(follower.text), _time_digest(follower)

    def is_unchanged(self, follower: Follower, *, with_time: bool = True) -> bool:
        is_same_time = not with_time or self.time_digest == _time_digest(follower)
        return is_same_time and self.text_digest == fingerprint(follower.text)


def _time_digest(follower: Follower) -> str:
    return fingerprint(follower.at and follower.at.timestamp())


@dataclass(frozen=True)
class Inquiry:
    """All that is needed to settle one doubt."""

    doubt: ThingDoubt
    follower: Follower
    owner: Person
    receivers: Sequence[Person]
    zone: str  # This is the owner's time zone.
    is_timed: bool  # Someone asked for the thing to be timed by the event that has changed.
    asked: Person  # This person may see both the thing and the change.
    news: News  # This is the change as they see it.
    shared_news: News | None  # This is the change as all who read the thing see it, if they all see the same.
    receivers_know: bool


@dataclass(frozen=True)
class Notice:
    """What one place is to hear about a change and one thing. Those about the same change go as one message."""

    place: Turn
    reason: Markup
    sources: Sequence[str]
    sentences: Sequence[Markup] = ()
    choices: Sequence[Choice] = ()
    closing: Markup | None = None


class Assessment(BaseModel):
    number: int
    affected: bool
    sure: bool = True
    text: str = Field("", description="Its whole new text, if its words must change")
    moves: bool = False


class SettleDoubts(Payload):
    stored_as = "following.settle"

    doubts: list[tuple[str, str]]  # Each is a doubt's person and id.


class ReviseButton(Payload):
    """Makes a revision, unless the text or the time that it would replace has changed since."""

    stored_as = "following.revise"

    key: FollowerKey
    text: str
    at: datetime | None
    revision: ThingRevision
    doubt: str = ""
    derived_from: DerivedFrom = []

    @classmethod
    def of(cls, follower: Follower, revision: ThingRevision, doubt: str = "") -> Self:
        state = {"key": follower.key, "text": follower.text, "at": follower.at}
        return cls(**state, revision=revision, doubt=doubt, derived_from=[follower.key.id, *revision.derived_from])

    def applies_to(self, follower: Follower) -> bool:
        return follower.text == self.text and (self.revision.at is None or follower.at == self.at)


class KeepButton(Payload):
    stored_as = "following.keep"

    key: FollowerKey
    doubt: str
