"""Reads the message that a person replies to, with its files, as outside text. Its files are not saved."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from adapters.events import Attachment, Message, RepliedTo
from bot.core import Person, PersonRepository, Turn
from bot.core.identity.members.repository import MemberRepository
from bot.core.registry import PluginRegistry
from bot.infra.i18n import shortened
from bot.infra.jobs.holds import HoldRepository
from bot.infra.models import Models
from bot.runtime.other_bots import bot_name
from memory import Entry, LogMessage, Scope
from memory.memory import Memory
from memory.text.secrets import find_secrets, masked

_HEADING = "The message replies to"
_WITHHELD = f"{_HEADING} one that you may not read. If that matters, say so, and ask them to write out what they mean."
_QUOTED_CHARACTERS, _FILE_CHARACTERS = 4000, 16_000
_MOST_FILES = 4
_SHARED_IN_PRIVATE = "quoted"


@dataclass
class QuotationReader:
    registry: PluginRegistry
    people: PersonRepository
    members: MemberRepository
    holds: HoldRepository
    memory: Memory
    models: Models

    async def read(self, turn: Turn) -> Turn:
        """Returns the turn with the quotation among its outside texts. Only a model with tools is shown those."""
        event = turn.event
        if not (isinstance(event, Message) and (event.quoted or event.reply_to) and self.models.can.use_tools):
            return turn
        if (original := event.reply_to) is None:
            return _with_texts(turn, f"{_HEADING}:", _cut(event.quoted or "", _QUOTED_CHARACTERS))
        holds = await self.holds.current()
        author = await self.people.by_account(original.author.key) if original.author else None
        holds.check(author.id if author else None, turn.scope.room)
        entries = await self.memory.log.of_message(turn.scope, None, original.message_id)
        entries = [each for each in entries if not each.superseded and each.conversation in _conversations(event)]
        logged = next((entry for entry in entries if entry.role in ("person", "bot")), None)
        is_own = author is not None and author.id == turn.person.id
        if not is_own and await self._is_withheld(turn, event, original, author, is_logged=logged is not None):
            return _with_texts(turn, _WITHHELD)
        # The log has the message without any lines that have been erased from it.
        text = logged.text if logged and (event.quoted or "") not in logged.text else event.quoted or ""
        files = await self._files(turn, original.attachments)
        if logged and not files:
            turn.work.note_recalled([logged.id])
        elif source := logged or await self._note_source(turn, event, original, author):
            turn = replace(turn, quoted_entries=(source.id,))
        heading = f"{_HEADING} this one by {_name(original, author)}:"
        return _with_texts(turn, heading, _cut(text, _QUOTED_CHARACTERS), *files)

    async def _is_withheld(
        self, turn: Turn, event: Message, original: RepliedTo, author: Person | None, *, is_logged: bool
    ) -> bool:
        """Kith's answer is stored, so it must not bring back what was erased, opted out or hidden from the asker."""
        room = turn.room
        if room and room.hidden_before and original.at and original.at < room.hidden_before:
            joined = (await self.members.latest_joins([room.id], [event.sender])).get(room.id)
            if joined and original.at < joined:
                return True
        if is_logged or original.author is None:
            return False
        if (author or await self.people.erased_account(original.author.key)).not_overheard:
            return True
        ids = [
            self.memory.log.id_of(
                turn.scope, LogMessage(conversation=conversation, message_id=original.message_id, text="", role=role)
            )
            for conversation in _conversations(event)
            for role in ("person", "command")
        ]
        return await self.memory.log.any_erased(turn.scope, ids)

    async def _note_source(
        self, turn: Turn, event: Message, original: RepliedTo, author: Person | None
    ) -> Entry | None:
        """Files a note without words under the author, by which their erasure finds the answer to the quotation."""
        if author is None:
            return None
        # The author can export the note, so it must not name someone else's private chat.
        conversation = event.place.key if turn.room else _SHARED_IN_PRIVATE
        note = LogMessage(conversation=conversation, message_id=original.message_id, text="/quoted", role="command")
        return await turn.work.log_now(Scope(author.id, turn.scope.room), note)

    async def _files(self, turn: Turn, files: Sequence[Attachment]) -> list[str]:
        lines = []
        for file in files[:_MOST_FILES]:
            text = await self.registry.file_readers[file.kind](turn, file)
            shown = _cut(text, _FILE_CHARACTERS // len(files[:_MOST_FILES]))
            found = await asyncio.to_thread(find_secrets, shown)
            lines += [f"Its {file.kind} {shortened(file.name, 100)}:", masked(shown, found)]
        if unread := len(files[_MOST_FILES:]):
            lines.append(f"(It has {unread} more files, which are not read. Say so.)")
        return lines


def _conversations(event: Message) -> tuple[str, str]:
    """The message that opens a thread is outside the thread."""
    return event.place.conversation, event.place.key


def _name(original: RepliedTo, author: Person | None) -> str:
    if original.by == "kith":
        return "you"
    name = author.name if author else original.author.name if original.author else ""
    return bot_name(name) if original.by == "bot" else shortened(name, 60) or "someone unnamed"


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[:most]}\n(Only the first {most:,} of its {len(text):,} characters are shown. Say so.)"


def _with_texts(turn: Turn, *texts: str) -> Turn:
    return replace(turn, outside_texts=(*turn.outside_texts, *filter(None, texts)))
