"""Finds the letter that someone means: a saved document, a message that they reply to, or the latest one."""

from dataclasses import dataclass

from adapters.common.inbound import as_forwarded, own_words
from adapters.events import Command, Message
from bot.core import Turn
from bot.core.events import PHOTO_TEXT
from bot.core.services.people.visibility import VisibilityService
from bot.features.letters.models import Letter
from memory import Entry
from memory.documents import Saved
from memory.memory import Memory

_SHORTEST_PASTED = 200  # This counts bytes, since a Chinese character says more than a letter does.
_FEWEST_PASTED_LINES = 3
_RECENT_ENTRIES = 30


def has_figure(text: str) -> bool:
    return any(map(str.isnumeric, text))


def forwarded_in(text: str) -> str:
    return text[len(own_words(text)) :].replace(as_forwarded(""), "").strip()


def may_be_pasted(text: str) -> bool:
    """This only saves a call. A letter that it misses reaches the chat model, which can ask for its card."""
    is_long = len(text.encode(errors="replace")) >= _SHORTEST_PASTED
    return is_long and len([line for line in text.splitlines() if line.strip()]) >= _FEWEST_PASTED_LINES


@dataclass
class LetterFinder:
    memory: Memory
    visibility: VisibilityService

    async def of_document(self, turn: Turn, saved: Saved) -> Letter:
        parts = await self.memory.documents.parts(await self.visibility.scope(turn), saved.id)
        return Letter("".join(part.text for part in parts), saved.person, saved.changed_at, [saved.id], saved.title)

    async def meant(self, turn: Turn) -> Letter | None:
        """Returns the letter that the message replies to, or else the latest in this conversation."""
        documents = await self.memory.documents.list(turn.scope)
        recent = await self.memory.log.window(turn.scope, turn.conversation, _RECENT_ENTRIES)
        original = turn.event.reply_to if isinstance(turn.event, Message | Command) else None
        if original and original.by != "kith":
            entries = await self.memory.log.of_message(turn.scope, None, original.message_id)
            since = turn.room.hidden_before if turn.room else None
            entries = [each for each in entries if not (each.superseded or (since and each.at < since))]
            ids = {entry.id for entry in entries}
            documents = [saved for saved in documents if original.message_id in saved.sources]
            photos = [entry for entry in recent if PHOTO_TEXT in entry.details and ids & {*entry.derived_from}]
            texts = [] if documents else photos or [entry for entry in entries if entry.role in ("person", "bot")]
            if not documents and turn.outside_texts and (not texts or (original.attachments and not photos)):
                return _quoted(turn)
        else:
            texts = [entry for entry in recent if _holds_a_letter(entry)]
        document = max(documents, key=lambda saved: saved.changed_at, default=None)
        entry = max(reversed(texts), key=lambda entry: entry.at, default=None)
        if entry and not (document and document.changed_at >= entry.at):
            text = entry.text.partition("\n")[2] if PHOTO_TEXT in entry.details else forwarded_in(entry.text)
            return Letter(text or entry.text, entry.person, entry.at, [entry.id])
        return await self.of_document(turn, document) if document else None


def _holds_a_letter(entry: Entry) -> bool:
    is_passed_on = entry.role == "person" and bool(forwarded_in(entry.text) or may_be_pasted(entry.text))
    return is_passed_on or PHOTO_TEXT in entry.details


def _quoted(turn: Turn) -> Letter:
    """The agent has read a message that Kith never kept, as far as this person may see it."""
    assert isinstance(turn.event, Message) and turn.event.reply_to
    original = turn.event.reply_to
    is_own = original.author is not None and original.author.key == turn.event.sender.key
    sources = [*turn.quoted_entries, *turn.derived_from]
    return Letter("\n".join(turn.outside_texts), turn.person.id if is_own else "", original.at or turn.now, sources)
