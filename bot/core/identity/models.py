"""People and rooms."""

import time
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from adapters.events import Account, Place
from bot.infra.i18n import Language
from bot.infra.owned import new_id

NOTIFICATIONS = "manners"  # the stored key, in `Person.preferences`, of quiet hours and the digest


class OpenQuestion(BaseModel, frozen=True):
    """Points to a `PendingQuestion` that takes a typed answer. It is kept on the person to save a query per message."""

    id: str
    action: str
    conversation: str | None  # None: in any of their private chats
    until: datetime
    topic: str  # a digest: asking about the same thing again takes the place of this question
    stays_open: bool = False  # even after a message that does not answer it


class LastChange(BaseModel, frozen=True):
    """A person's latest change to anything but facts, which have a journal. It holds no words."""

    order: int = Field(default_factory=time.time_ns)  # as in that journal
    asked_at: datetime
    request: list[str] = []  # the log entries that asked for it
    turn: str = ""  # a digest: what one turn cancels is brought back together
    cancelled: list[tuple[str, str]] = []  # the maker and the id of each reminder


class Person(BaseModel, frozen=True):
    id: str = Field(default_factory=new_id)
    name: str
    accounts: Sequence[Account]
    paired: bool = False  # became an owner with the code printed at start
    removed: bool = False
    not_overheard: bool = False  # in a room that Kith listens to, it hears only what they say to it
    pending: bool = False  # came with a link code, and may do nothing but confirm it
    language: Language = "en"
    zone: str | None = None  # as they gave it; a platform's own is on the account
    zone_asked: bool = False
    owner_zone: str | None = None  # an owner's, as a guess for as long as their own is not known
    rooms: Sequence[str] = []  # where they have spoken, the latest first
    chats: Sequence[str] = []  # their private chats
    chat_of: Mapping[str, str] = {}  # the key of each account's private chat, by the account's key
    open_questions: Sequence[OpenQuestion] = []  # the oldest first
    last_change: LastChange | None = None
    preferences: Mapping[str, Any] = {}  # by feature

    @property
    def known_zone(self) -> str | None:
        return self.zone or next((account.timezone for account in self.accounts if account.timezone), None)

    @property
    def region(self) -> str | None:
        tags = ((account.language or "").replace("_", "-").split("-") for account in self.accounts)
        return next((tag[-1].upper() for tag in tags if len(tag) > 1 and len(tag[-1]) == 2), None)

    @property
    def is_silent(self) -> bool:
        """They have asked Kith to make no suggestions."""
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

    id: str  # the key of its first place; a platform may move it to another
    place: Place
    admitted: bool | None = None  # None: as its workspace is
    listening: bool = False
    retention_hours: int | None = None  # for how long overheard talk is kept; None: until it is erased
    zone: str | None = None  # that of its first speaker to have one: a guess for those who have not given theirs

    @classmethod
    def at(cls, place: Place) -> Self:
        return cls(id=place.key, place=place.model_copy(update={"thread": None}))

    @property
    def title(self) -> str:
        return self.place.title or self.place.chat
