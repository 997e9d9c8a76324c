"""The events that Kith receives from a platform, and the messages that it sends."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

Unreadable = Literal["video", "story", "game", "payment", "giveaway", "file", "encrypted", "other"]


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Account(_Value):
    """One person's identity on one platform."""

    platform: str
    id: str
    name: str = ""
    handle: str | None = None
    workspace: str | None = None  # Slack team
    language: str | None = None  # BCP 47, where the platform tells
    timezone: str | None = None  # IANA name, where the platform tells

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.id}"


class Place(_Value):
    """Where something was said, and so where its answer goes."""

    platform: str
    chat: str  # a public thread names its parent channel; a private thread is a chat of its own
    private: bool  # one person and Kith, nobody else
    thread: str | None = None
    workspace: str | None = None  # Slack team or Discord guild
    title: str = ""

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.chat}"

    @property
    def conversation(self) -> str:
        return f"{self.key}:{self.thread}" if self.thread else self.key


class Attachment(_Value):
    """A file that is still on the platform; `Channel.download` fetches it."""

    reference: str  # never holds a token
    name: str
    kind: Literal["file", "image", "voice"] = "file"
    media_type: str | None = None
    size: int | None = None
    seconds: float | None = None


class _Event(_Value):
    id: str  # the same whenever the platform repeats this event; unique within the conversation
    place: Place
    at: AwareDatetime
    reply_url: str | None = None  # takes an answer for a short while, even where Kith may not post


class Message(_Event):
    kind: Literal["message"] = "message"
    sender: Account
    message_id: str
    text: str  # as typed: Kith's own mention removed, other mentions as @Name, platform escapes undone
    addressed: bool = True  # private, or mentions Kith, or replies to it
    quoted: str | None = None  # the text of the message that this one replies to
    mentions: tuple[Account, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    unread: tuple[Unreadable, ...] = ()  # what else it holds
    group: str | None = None  # messages of one sender that share this were sent as one, such as an album


class Command(_Event):
    kind: Literal["command"] = "command"
    sender: Account
    message_id: str
    name: str  # lower case, no slash
    arguments: str = ""
    concealed: bool = False  # the room did not see it, as with Slack's and Discord's slash commands
    mentions: tuple[Account, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    group: str | None = None


class Edit(_Event):
    kind: Literal["edit"] = "edit"
    sender: Account
    message_id: str
    text: str


class Deletion(_Event):
    kind: Literal["deletion"] = "deletion"
    message_id: str


class Press(_Event):
    kind: Literal["press"] = "press"
    sender: Account
    message_id: str
    data: str


class RoomMoved(_Event):
    """The room at `place` goes on under another id."""

    kind: Literal["moved"] = "moved"
    to: Place


Incoming = Annotated[Message | Command | Edit | Deletion | Press | RoomMoved, Field(discriminator="kind")]


class Button(_Value):
    label: str
    data: str = Field(max_length=64)  # ASCII; comes back in `Press.data`


class Upload(_Value):
    name: str
    content: bytes
    kind: Literal["file", "image", "voice"] = "file"  # voice is OGG/Opus
    seconds: float | None = None


class Outgoing(_Value):
    key: str  # the same on every attempt, for platforms that can drop a repeat
    to: Place | Account  # an account means that person's private chat
    text: str  # CommonMark; `adapters.common.markdown.literal` keeps a person's words from becoming markup
    buttons: tuple[Button, ...] = ()
    addressee: Account | None = None  # whom it answers
    ping: Account | None = None  # the only mention that may ever notify
    replaces: str | None = None  # edit this earlier message of Kith's instead of sending a new one
    upload: Upload | None = None
    reply_url: str | None = None  # of the event that it answers


class DeliveryError(Exception):
    """A platform did not take a request. The message names the cause and holds no token or chat text."""

    seconds: float | None = None  # how long the platform asked to be left alone


class TryLater(DeliveryError):
    """Not sent, and worth sending again."""

    def __init__(self, reason: str, seconds: float | None = None) -> None:
        super().__init__(reason)
        self.seconds = seconds


class InDoubt(DeliveryError):
    """The answer was lost, so the message may or may not have arrived."""


class Refused(DeliveryError):
    """Will never succeed: Kith is blocked or removed, the chat is gone, or the request is invalid."""


class BadFormatting(Refused):
    """The same words may be taken as plain text."""
