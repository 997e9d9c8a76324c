"""What Kith needs from a platform. docs/contributing.md lists the steps to add one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Protocol, runtime_checkable

from adapters.events import Account, Attachment, Incoming, Outgoing, Place


class Membership(StrEnum):
    ABSENT = "absent"
    MEMBER = "member"
    ADMIN = "admin"


@dataclass(frozen=True)
class MenuEntry:
    """A command as a platform's own menu shows it."""

    name: str
    descriptions: dict[str, str]  # by language: "en", "zh"


class Misconfigured(Exception):
    """Trying again cannot help, as with a wrong token. The message names the fix."""


class TooLarge(Exception):
    """An attachment is past the limit that the caller or the platform sets."""


class Inbox(Protocol):
    async def store(self, event: Incoming) -> None:
        """Make the event durable. Acknowledge the platform only after this returns; repeats are harmless."""

    async def cursors(self, platform: str) -> dict[str, str]:
        """Positions saved with `save_cursor`, for a platform that does not resend after a restart."""

    async def save_cursor(self, platform: str, name: str, position: str) -> None: ...


@runtime_checkable
class StoresMany(Protocol):
    """An inbox that stores several events of one chat more quickly than one by one."""

    async def store_all(self, events: Sequence[Incoming]) -> None: ...


class Channel(Protocol):
    """Every method but `listen` needs only `open`, so a process can send without holding the connection."""

    platform: str

    async def open(self) -> str:
        """Sign in and return the bot's name there. Raises `Misconfigured` or `TryLater`."""

    async def close(self) -> None: ...

    async def listen(self, inbox: Inbox, menu: Sequence[MenuEntry]) -> None:
        """Publish the menu and store events until cancelled. May be called again after it raises."""

    def split(self, message: Outgoing) -> list[Outgoing]:
        """Parts that each fit one `send`, with keys of their own and the buttons on the last."""

    async def send(self, part: Outgoing) -> str:
        """Send one part, once, and return its message id. Raises a `DeliveryError`."""

    async def show_typing(self, place: Place, message_id: str) -> None:
        """Show for about five seconds that an answer to this message is coming. Never raises."""

    async def standing(self, room: Place, account: Account) -> Membership:
        """What the platform says now. Raises a `DeliveryError` where it cannot say."""

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Raises `TooLarge` past `limit` bytes, or a `DeliveryError`."""


class ConnectedChannel(Channel, Protocol):
    """A channel whose connection can be lost while `listen` goes on trying."""

    @property
    def is_listening(self) -> bool:
        """Whether a message that is sent now would reach `listen`."""


@runtime_checkable
class ShowsDrafts(Protocol):
    """A channel that can show a reply while it is being written. The finished reply still goes through `send`."""

    def draft_interval(self, place: Place) -> float | None:
        """The seconds to leave between two drafts. None where this place cannot show any."""

    async def show_draft(self, draft: Outgoing) -> str | None:
        """Show the text so far, which fits one message. Raises a `DeliveryError`.

        If that makes a real message, it returns its id, which later drafts and the finished reply have as `replaces`.
        """

    async def end_draft(self, draft: Outgoing) -> None:
        """No more drafts follow this one. Never raises."""


@runtime_checkable
class DeletesMessages(Protocol):
    """A channel whose platform lets Kith delete its own messages."""

    deletable_for: timedelta | None  # None: for ever

    async def delete(self, to: Place | Account, message_id: str) -> None:
        """Delete a message that `send` gave this id. One that is already gone is no error. Raises a `DeliveryError`."""
