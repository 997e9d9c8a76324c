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


class Audience(StrEnum):
    """Who can read a room."""

    MEMBERS = "members"  # Only the listed members can.
    WORKSPACE = "workspace"  # Everyone who belongs to the workspace can, and the room's guests.
    PART_OF_WORKSPACE = "part_of_workspace"  # Some of those who belong to it can, and the room's guests.
    UNKNOWN = "unknown"  # The platform cannot tell, or people whom it cannot name can read the room.


@dataclass(frozen=True)
class Readers:
    """What a platform says of a room's readers. Bots are not counted."""

    audience: Audience = Audience.UNKNOWN
    members: tuple[Account, ...] | None = None  # With None they cannot be listed, and `membership` tells of each.
    admins: frozenset[str] | None = None  # These are account ids. With None, `membership` tells of each.
    guests: tuple[Account, ...] = ()  # These readers do not belong to the workspace.
    count: int = 0  # This many people can read the room, as far as the platform can count them.
    reports_joins: bool = True  # If False, no `ReadersChanged` says when someone has come.
    reports_leaves: bool = False  # If True, a `ReadersChanged` names whoever leaves, even if `membership` is refused.
    shows_history: bool = True  # A newcomer can read what was said before they came.


CLOSED_ROOM = Readers(members=(), admins=frozenset())


@dataclass(frozen=True)
class MenuEntry:
    """A command as a platform's own menu shows it."""

    name: str
    descriptions: dict[str, str]  # The keys are the languages "en" and "zh".


@dataclass(frozen=True)
class MissingRight:
    """Something that the platform does not let Kith do in a room. Both texts are whole sentences, for the owner."""

    effect: str  # This says what does not work.
    fix: str  # This names the switch to change, in the platform's own words.


class Misconfigured(Exception):
    """A setting is wrong, such as a token, so trying again cannot help. The message names the fix."""


class TooLarge(Exception):
    """An attachment is past the limit that the caller or the platform sets."""


class Inbox(Protocol):
    async def store(self, event: Incoming) -> None:
        """Make the event durable. Acknowledge the platform only after this returns; repeats are harmless."""

    async def cursors(self, platform: str) -> dict[str, str]:
        """Returns the positions that `save_cursor` saved.

        A platform that does not resend after a restart needs them.
        """

    async def save_cursor(self, platform: str, name: str, position: str) -> None: ...


@runtime_checkable
class StoresMany(Protocol):
    """An inbox that stores several events of one chat more quickly than one by one."""

    async def store_all(self, events: Sequence[Incoming]) -> None: ...


class Channel(Protocol):
    """A chat platform. A process that only sends calls `open`, and need not hold the connection with `listen`."""

    platform: str

    async def open(self) -> str:
        """Sign in and return the bot's name there. Raises `Misconfigured` or `TryLater`."""

    async def close(self) -> None: ...

    async def listen(self, inbox: Inbox, menu: Sequence[MenuEntry]) -> None:
        """Publish the menu and store events until cancelled. May be called again after it raises."""

    def split(self, message: Outgoing) -> list[Outgoing]:
        """Returns parts that each fit one `send`. Each has a key of its own, and the last has the buttons."""

    async def send(self, part: Outgoing) -> str:
        """Send one part, once, and return its message id. Raises a `DeliveryError`."""

    async def show_typing(self, place: Place, message_id: str) -> None:
        """Show for about five seconds that an answer to this message is coming. Never raises."""

    async def membership(self, room: Place, account: Account) -> Membership:
        """Asks the platform about one account's membership of the room. Raises a `DeliveryError` if it cannot say.

        `Refused` means that Kith may not know, and never that the account is absent.
        """

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Returns the file's content. Raises `TooLarge` past `limit` bytes, or a `DeliveryError`."""


class ConnectedChannel(Channel, Protocol):
    """A channel whose connection can be lost while `listen` goes on trying."""

    @property
    def is_listening(self) -> bool:
        """Whether a message that is sent now would reach `listen`."""


@runtime_checkable
class ListsReaders(Protocol):
    """A channel that has rooms. It stores a `ReadersChanged` whenever an answer of these methods may have changed.

    Both raise `TryLater` or `InDoubt` while the platform does not answer, and `Refused` if Kith may not ask.
    """

    async def readers(self, room: Place, known: Sequence[Account]) -> Readers:
        """Says who can read the room. A platform that lists no members can ask about the `known` ones.

        For a room that is closed to Kith, or that is gone, the answer is `CLOSED_ROOM`.
        """

    async def belongs_to_workspace(self, room: Place, account: Account) -> bool:
        """Whether the account is a full member of the room's workspace now. A guest is not."""


@runtime_checkable
class ChecksRights(Protocol):
    """A channel whose platform can withhold rights from Kith, room by room."""

    async def missing_rights(self, room: Place) -> list[MissingRight]:
        """Asks the platform, and changes nothing. It needs `open` but not `listen`, and may run beside `kith serve`.

        That Kith is no longer in the room is a missing right. Raises a `DeliveryError` if the platform cannot say.
        """


@runtime_checkable
class SharesLookups(Protocol):
    """A channel that uses one answer of its platform for all of a workspace's rooms, for a few seconds."""

    def forget_lookups(self, room: Place, *, whole_workspace: bool) -> None:
        """Passes on a change of readers, since another process may hold the connection that told of it."""


@runtime_checkable
class LinksToMessages(Protocol):
    """A channel whose platform has an address for each message."""

    def link(self, place: Place, message_id: str) -> str | None:
        """Returns the address, which only the room's readers can open, or None if this place has none."""


@runtime_checkable
class StartsThreads(Protocol):
    """A channel on whose platform people reply to a message in a thread under it."""

    def thread_under(self, place: Place, message_id: str) -> Place:
        """Returns the place for replies to a message. Threads do not nest, so that may be the message's own thread."""


@runtime_checkable
class ShowsDrafts(Protocol):
    """A channel that can show a reply while it is being written. The finished reply still goes through `send`."""

    def draft_interval(self, place: Place) -> float | None:
        """Returns the seconds to leave between two drafts, or None if this place cannot show drafts."""

    async def show_draft(self, draft: Outgoing) -> str | None:
        """Show the text so far, which fits one message. Raises a `DeliveryError`.

        If that makes a real message, it returns its id, which later drafts and the finished reply have as `replaces`.
        """

    async def end_draft(self, draft: Outgoing) -> None:
        """Tells the platform that no more drafts follow this one. Never raises."""


@runtime_checkable
class DeletesMessages(Protocol):
    """A channel whose platform lets Kith delete its own messages."""

    deletable_for: timedelta | None  # None means that there is no time limit.

    async def delete(self, to: Place | Account, message_id: str) -> None:
        """Delete a message that `send` gave this id. One that is already gone is no error. Raises a `DeliveryError`."""
