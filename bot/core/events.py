"""What one part of Kith tells the others. An event's base class says whether it is handled in a transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from adapters.events import Account
from bot.core.identity.models import Room
from bot.core.payloads import StoredPayload
from bot.core.ports import ParsedDocument
from bot.core.turn import Turn, UserEvent
from bot.infra.jobs import JobAttempt
from bot.infra.models import ChatMessage
from memory import Change, Entry
from memory.documents import Part, Saved
from memory.documents.differences import Difference, bears_on

PHOTO_TEXT = "photo_text"
"""This key in a log entry's `details` marks what Kith read or saw in a photo, after one line of its own."""


class Event:
    pass


class TransactionalEvent(Event):
    """Its subscribers run in the publisher's transaction, so they must do nothing slow or outside the database."""


class PostCommitEvent(Event):
    """It is published with no transaction open. Its subscribers may be slow, and may be run again after a crash."""


@dataclass(frozen=True)
class MessageLogged(TransactionalEvent):
    """The turn has added a message to the log, or edited one, and there may be something to learn from it."""

    turn: Turn
    answered: str = ""  # If a model has answered the person, this is all that they said.
    used_tool: bool = False


@dataclass(frozen=True)
class MessagesOverheard(TransactionalEvent):
    turn: Turn  # This turn is for the speaker of the last one.
    entries: Sequence[Entry]


@dataclass(frozen=True)
class ReactionAdded(TransactionalEvent):
    turn: Turn  # This turn is for the person who reacted, in the message's room and thread.
    emoji: str
    message: Entry
    message_id: str  # This is the platform's id, which the entry of one of Kith's own messages lacks.


@dataclass(frozen=True)
class KithMentioned(PostCommitEvent):
    """A message in a room is about to go to the agent. A subscriber that finishes the turn answers in its place."""

    turn: Turn


@dataclass(frozen=True)
class RequestEdited(TransactionalEvent):
    """The person has edited a message that was not talk. A subscriber returns True if it logged the new wording."""

    turn: Turn
    entries: Sequence[Entry]  # These are its earlier wordings.


@dataclass(frozen=True)
class FactChanged(TransactionalEvent):
    turn: Turn  # This turn is for the fact's person, in the place where they spoke.
    change: Change


@dataclass(frozen=True)
class RequestDeclined(TransactionalEvent):
    turn: Turn  # This turn is for the person who declined.
    payload: StoredPayload  # This would have made the change.


@dataclass(frozen=True)
class TimezoneChanged(TransactionalEvent):
    turn: Turn
    earlier: str | None  # The person had given this zone before.


@dataclass(frozen=True)
class TaskFinished(TransactionalEvent):
    """The agent's work in this turn is over."""

    turn: Turn
    outcome: str  # It is "finished", "failed", or "waiting" for the person.
    asked: str  # This is all that the person said in the task.
    reply: str  # It is empty if the model did not reply.
    transcript: Sequence[ChatMessage]
    tools_used: Sequence[str]
    tags: Sequence[str]  # These are the tags of the prompt's sections.
    earlier_tags: Sequence[str]  # These are the tags of the prompt behind Kith's previous reply here.


@dataclass(frozen=True)
class StopRequested(TransactionalEvent):
    """The person sent /stop. A subscriber returns True if it had something to stop."""

    turn: Turn


@dataclass(frozen=True)
class StrangerArrived(TransactionalEvent):
    """Someone who has not been let in has addressed Kith."""

    attempt: JobAttempt
    event: UserEvent


@dataclass(frozen=True)
class MembersChanged(TransactionalEvent):
    """People have joined or left a room. With no room, they have left its whole workspace."""

    room: Room | None
    joined: Sequence[Account] = ()
    left: Sequence[Account] = ()
    began_to_hide: bool = False  # Until now, no member was kept from the room's earlier talk.


@dataclass(frozen=True)
class PagesCommitted(TransactionalEvent):
    space: str


@dataclass(frozen=True)
class PersonErasureStarted(TransactionalEvent):
    ids: Sequence[str]  # These are the person's id, and the ids of the people who were linked into them.


@dataclass(frozen=True)
class WebKeysRevoked(TransactionalEvent):
    """A restore has found that some of a person's sign-ins or feed addresses were ended after its backup."""

    person: str
    includes: Callable[[str], bool]  # It says whether the key with this id is one of them.


@dataclass(frozen=True)
class AccessChanged(TransactionalEvent):
    """A person has been shut out, or let back in."""

    person: str


@dataclass(frozen=True)
class DataRemoved(TransactionalEvent):
    """Something was erased or moved to another person, so copies outside the database are out of date."""

    people: Sequence[str]  # These are the people whose data it was.
    rooms: Sequence[str] = ()  # These rooms may have held some of it.


@dataclass(frozen=True)
class SpaceIdle(PostCommitEvent):
    """Nobody has spoken in the turn's private chats or room for an hour."""

    turn: Turn


@dataclass(frozen=True)
class DocumentSaved(TransactionalEvent):
    turn: Turn


@dataclass(frozen=True)
class DocumentChanged(TransactionalEvent):
    """A document has a new version, in the turn's audience."""

    turn: Turn
    document: str
    origin: str  # This is the document's address or path, if it has one.
    title: str
    changes: Sequence[Difference]
    ids: set[str]  # These are the ids of the document, of its passages, and of the facts that the change affects.

    @property
    def news(self) -> str:
        """The change, worded for a model."""
        return " ".join([f"{self.title} has changed.", *(change.described(300) for change in self.changes[:8])])

    def bears_on(self, text: str) -> bool:
        return bears_on(text, self.changes)


@dataclass(frozen=True)
class FileParsed(PostCommitEvent):
    """An uploaded file is about to be saved. A subscriber returns True if it took it as a new version of another."""

    turn: Turn
    name: str
    parsed: ParsedDocument


@dataclass(frozen=True)
class DocumentRead(PostCommitEvent):
    """A document has been saved. `parts` is its whole text, with the secrets that the stored text leaves out."""

    turn: Turn
    saved: Saved
    parts: Sequence[Part]


@dataclass
class LetterReceived(PostCommitEvent):
    """A file or photos that were just sent may be a letter. A subscriber returns True if it has spoken of it."""

    turn: Turn
    text: str
    derived_from: Sequence[str]
    title: str = ""  # Only a saved document has one.
    is_unannounced: bool = False  # A subscriber that speaks also says that the document has been saved.
    is_answered: bool = False  # The subscriber sets this if the words that came with it need no other answer.


@dataclass(frozen=True)
class NameNotFound(PostCommitEvent):
    """The person has named someone who is unknown. They are looked up again afterwards."""

    turn: Turn


@dataclass(frozen=True)
class Searched(PostCommitEvent):
    """The person has asked /recall for some words. A subscriber returns True if it showed them something."""

    turn: Turn
    words: str


@dataclass(frozen=True)
class FolderNamed(PostCommitEvent):
    """The person asked to save a folder of this machine."""

    turn: Turn
    path: str


@dataclass(frozen=True)
class ClockJumpUndone(PostCommitEvent):
    """The clock was ahead and has been put right, so whatever is dated later than now happened too early."""

    until: datetime  # Work that was due after this moment may have been done at its right time.
