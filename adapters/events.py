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
    workspace: str | None = None  # This is the Slack team.
    language: str | None = None  # This is a BCP 47 tag, if the platform gives one.
    timezone: str | None = None  # This is an IANA name, if the platform gives one.

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.id}"

    @property
    def shown_name(self) -> str:
        return self.name or self.handle or self.id


class Place(_Value):
    """Where something was said, and so where its answer goes."""

    platform: str
    chat: str  # A public thread has its parent channel here. A private thread is a chat of its own.
    private: bool  # A private chat has one person and Kith in it, and nobody else.
    thread: str | None = None
    workspace: str | None = None  # This is the Slack team or the Discord guild.
    title: str = ""

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.chat}"

    @property
    def conversation(self) -> str:
        return f"{self.key}:{self.thread}" if self.thread else self.key

    def in_conversation(self, conversation: str | None) -> "Place":
        """Returns the thread of this chat that has this `conversation`, or this place if the chat has no such one."""
        if conversation is None or not f"{conversation}:".startswith(f"{self.key}:"):
            return self
        return self.model_copy(update={"thread": conversation[len(self.key) + 1 :] or None})


class Attachment(_Value):
    """A file that is still on the platform; `Channel.download` fetches it."""

    reference: str  # It never holds a token.
    name: str
    kind: Literal["file", "image", "voice"] = "file"
    media_type: str | None = None
    size: int | None = None
    seconds: float | None = None


class RepliedTo(_Value):
    """The message that another one replies to. Its text is in `Message.quoted`."""

    message_id: str
    author: Account | None = None  # It is None if the platform hides the author, as it does an anonymous admin.
    by: Literal["person", "bot", "kith"] = "person"
    at: AwareDatetime | None = None
    attachments: tuple[Attachment, ...] = ()


class _Event(_Value):
    id: str  # It is unique within the conversation, and stays the same when the platform repeats the event.
    place: Place
    at: AwareDatetime
    reply_url: str | None = None  # For a short while Kith can answer at this address, even where it may not post.


class Message(_Event):
    kind: Literal["message"] = "message"
    sender: Account
    message_id: str
    text: str  # Kith's own mention is removed, other mentions read @Name, and the platform's escapes are undone.
    addressed: bool = True  # A message is addressed if it is private, mentions Kith or replies to Kith.
    quoted: str | None = None  # This is the text of the message that this one replies to.
    reply_to: RepliedTo | None = None
    mentions: tuple[Account, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    unread: tuple[Unreadable, ...] = ()  # These are the kinds of content in it that Kith cannot read.
    group: str | None = None  # One sender's messages with the same group were sent together, as an album is.


class Command(_Event):
    kind: Literal["command"] = "command"
    sender: Account
    message_id: str
    name: str  # It is in lower case, without the slash.
    arguments: str = ""
    concealed: bool = False  # The room does not see a concealed command, such as a slash command on Slack or Discord.
    reply_to: RepliedTo | None = None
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


class Reaction(_Event):
    """A person has put emoji on a message, or taken them off. Some platforms do not say in which thread it is."""

    kind: Literal["reaction"] = "reaction"
    sender: Account
    message_id: str
    added: tuple[str, ...] = ()  # An emoji that has only a name reads :name:.
    removed: tuple[str, ...] = ()
    deleted_as: str | None = None  # If set, the reaction is taken off by a `Deletion` with this message id.


class ReactionsCleared(_Event):
    """A moderator has taken everyone's reactions off a message: those with one emoji, or else all."""

    kind: Literal["reactions_cleared"] = "reactions_cleared"
    message_id: str
    emoji: str | None = None


class BotMessage(_Event):
    """Another bot or a webhook has written in a room, or has edited what it wrote."""

    kind: Literal["bot_message"] = "bot_message"
    sender: Account
    message_id: str
    text: str
    edited: bool = False


class RoomMoved(_Event):
    """The room at `place` has a new id."""

    kind: Literal["moved"] = "moved"
    to: Place


class ReadersChanged(_Event):
    """Someone has joined or left the room at `place`, or a role or a setting has changed who can read or run it."""

    kind: Literal["readers"] = "readers"
    joined: tuple[Account, ...] = ()
    left: tuple[Account, ...] = ()
    whole_workspace: bool = False  # It concerns every room of `place.workspace`, and `place.chat` names none.


Incoming = Annotated[
    Message | Command | Edit | Deletion | Press | Reaction | ReactionsCleared | BotMessage | RoomMoved | ReadersChanged,
    Field(discriminator="kind"),
]


class Button(_Value):
    label: str
    data: str = Field(max_length=64)  # It must be ASCII, and comes back in `Press.data`.


class Upload(_Value):
    name: str
    content: bytes
    kind: Literal["file", "image", "voice"] = "file"  # A voice upload must be OGG/Opus.
    seconds: float | None = None


class Outgoing(_Value):
    key: str  # It is the same on every attempt, so that a platform can drop a repeat.
    to: Place | Account  # An account stands for that person's private chat.
    text: str  # It is CommonMark. `adapters.common.markdown.literal` keeps a person's words from becoming markup.
    buttons: tuple[Button, ...] = ()
    addressee: Account | None = None  # This is the person whom the message answers.
    ping: Account | None = None  # This is the only mention that may notify anyone.
    replaces: str | None = None  # If set, Kith edits its earlier message with this id and sends no new one.
    reply_to: str | None = None  # A channel that is no `StartsThreads` shows it as a reply to the message with this id.
    upload: Upload | None = None
    reply_url: str | None = None  # It comes from the event that the message answers.


class DeliveryError(Exception):
    """A platform did not take a request. The message names the cause and holds no token or chat text."""

    seconds: float | None = None  # This is how long the platform asked Kith to wait.


class TryLater(DeliveryError):
    """The message was not sent, and a later attempt may succeed."""

    def __init__(self, reason: str, seconds: float | None = None) -> None:
        super().__init__(reason)
        self.seconds = seconds


class InDoubt(DeliveryError):
    """The answer was lost, so the message may or may not have arrived."""


class Refused(DeliveryError):
    """The request will never succeed: Kith is blocked or removed, the chat is gone, or the request is invalid."""


class BadFormatting(Refused):
    """The platform refused the markup, and may still accept the message as plain text."""
