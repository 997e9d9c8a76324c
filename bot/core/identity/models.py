"""People and rooms."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from adapters.events import Account, Place
from bot.infra.i18n import Language
from bot.infra.jobs.job import opaque
from bot.infra.owned import new_id

MOST_TRUSTED_READERS = 20
NOTIFICATIONS = "manners"  # `Person.preferences` stores quiet hours and the digest under this key.


class OpenQuestion(BaseModel, frozen=True):
    """Points to a `PendingQuestion` that takes a typed answer. It is kept on the person to save a query per message."""

    id: str
    action: str
    conversation: str | None  # None means that it can be answered in any of their private chats.
    until: datetime
    topic: str  # This is a hash of its subject. A newer question with the same topic replaces it.
    stays_open: bool = False  # It stays open even after a message that does not answer it.


class Person(BaseModel, frozen=True):
    id: str = Field(default_factory=new_id)
    name: str
    accounts: Sequence[Account]
    paired: bool = False  # They became an owner with the code that Kith prints at its start.
    removed: bool = False
    invited: bool = False  # They were let in by themselves, so their private use does not depend on a room.
    left: bool = False  # They came in through rooms, and are in none of them now.
    not_overheard: bool = False  # In a room that Kith listens to, it hears only what they say to it.
    pending: bool = False  # They came with a link code, and may do nothing but confirm the link.
    language: Language = "en"
    zone: str | None = None  # They gave this zone themselves. One that a platform reports is on the account.
    zone_asked: bool = False
    owner_zone: str | None = None  # An owner's zone serves as a guess until their own is known.
    rooms: Sequence[str] = []  # They are or were in these rooms. The one where they spoke last is first.
    chats: Sequence[str] = []  # These are the keys of their private chats.
    chat_of: Mapping[str, str] = {}  # It maps each account's key to the key of its private chat.
    open_questions: Sequence[OpenQuestion] = []  # The oldest is first.
    lists_revision: str = ""  # It changes with the names of their lists, which clears every process's cache.
    preferences: Mapping[str, Any] = {}  # Each feature keeps its settings under a key of its own.

    @classmethod
    def listed_in(cls, room: str, account: Account) -> Self:
        """Returns a room's member of whom Kith has no record. `PersonRepository.stored` makes one."""
        return cls(id=account.key, name=account.shown_name, accounts=[account], rooms=[room])

    @property
    def is_stored(self) -> bool:
        return self.id != self.accounts[0].key

    @property
    def known_zone(self) -> str | None:
        return self.zone or next((account.timezone for account in self.accounts if account.timezone), None)

    @property
    def region(self) -> str | None:
        tags = ((account.language or "").replace("_", "-").split("-") for account in self.accounts)
        return next((tag[-1].upper() for tag in tags if len(tag) > 1 and len(tag[-1]) == 2), None)

    @property
    def is_silent(self) -> bool:
        """Whether they have asked Kith to make no suggestions."""
        return bool(self.preferences.get(NOTIFICATIONS, {}).get("silent"))

    def account_on(self, platform: str) -> Account:
        return next((account for account in self.accounts if account.platform == platform), self.accounts[0])

    def is_owner(self, owners: Collection[str]) -> bool:
        return self.paired or any(is_owner_account(account, owners) for account in self.accounts)


def is_owner_account(account: Account, owners: Collection[str]) -> bool:
    """Whoever has the terminal can read the database too, so they count as an owner."""
    return account.key in owners or account.platform == "terminal"


class ErasedAccount(BaseModel):
    """The two choices that outlive a person's erasure. They are stored under a hash of the account."""

    removed: bool = False
    not_overheard: bool = False


class Room(BaseModel, frozen=True):
    """A group or channel that Kith has been added to."""

    id: str  # This is the key of its first place. A platform may later move it to another.
    place: Place
    admitted: bool | None = None  # None means that it is admitted if its workspace is.
    listening: bool = False
    answering: bool = False  # An admin has asked for answers to overheard questions. See `answers_unasked`.
    retention_hours: int | None = None  # Overheard talk is kept this long. None means until it is erased.
    zone: str | None = None  # Its first speaker's zone serves as a guess for members who have not given theirs.
    moderated: bool | None = None  # This is an admin's choice. With None, `is_moderated` gives the default.
    claims_marked: bool = False  # What members said before it became moderated has been marked as their claim.
    admins: Sequence[str] = []  # These are the ids of the people whom an admin has named as admins too.
    banned: Sequence[str] = []  # Kith ignores these accounts here. They are hashed, and outlive an erasure.
    shares_history: bool = False  # An admin lets newcomers have earlier talk, although the platform hides it.
    lists_revision: str = ""  # It is as for a `Person`.
    # The rest is what Kith has last heard from the platform.
    reader_count: int = 0
    shows_history: bool = True
    latest_join: datetime | None = None  # The newest member from whom the platform hides history came then.
    members_digest: str | None = None  # It stands for the list of members with which the stored ones were compared.
    # These change whenever the readers of the room or of its whole workspace do, which clears every process's cache.
    readers_revision: str = ""
    workspace_revision: str = ""

    def __eq__(self, other: object) -> bool:
        """Two readings of a room are the same room, whatever the platform has said between them."""
        return isinstance(other, Room) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    @classmethod
    def at(cls, place: Place) -> Self:
        return cls(id=place.key, place=place.model_copy(update={"thread": None}))

    @property
    def title(self) -> str:
        return self.place.title or self.place.chat

    @property
    def answers_unasked(self) -> bool:
        return self.listening and self.answering

    def bans(self, accounts: Sequence[Account]) -> bool:
        return bool(self.banned) and any(opaque(account.key) in self.banned for account in accounts)

    @property
    def is_moderated(self) -> bool:
        is_in_discord_server = self.place.platform == "discord" and self.place.workspace is not None
        by_default = self.reader_count > MOST_TRUSTED_READERS or is_in_discord_server
        return by_default if self.moderated is None else self.moderated

    @property
    def hidden_before(self) -> datetime | None:
        """Talk from before this moment may not be shown in the room, since one of its readers cannot see it."""
        return None if self.shares_history else self.latest_join


class Recipient(BaseModel):
    """A `Contact`, as a payload stores it."""

    person: str
    room: str


@dataclass(frozen=True)
class Contact:
    person: Person
    room: Room  # The person shares this room with the sender.

    @property
    def stored(self) -> Recipient:
        return Recipient(person=self.person.id, room=self.room.id)
