"""Logs what other bots and webhooks write in a room where Kith listens. It is never answered or learned from."""

import asyncio
from dataclasses import dataclass

from adapters.events import BotMessage
from bot.core import PersonRepository
from bot.core.identity.repository import RoomRepository
from bot.infra.i18n import shortened
from bot.infra.jobs import JobAttempt
from bot.infra.jobs.holds import HoldRepository
from memory import LogMessage, Scope
from memory.memory import Memory
from memory.messages.log import BOTS
from memory.text.secrets import find_secrets, masked

_LONGEST_NAME = 30  # Excerpts shorten a speaker's name, and must not cut off the mark.


@dataclass
class BotMessageLog:
    people: PersonRepository
    rooms: RoomRepository
    holds: HoldRepository
    memory: Memory

    async def note(self, attempt: JobAttempt, event: BotMessage) -> None:
        holds, room = await self.holds.current(), await self.rooms.get(event.place.key)
        if room is None or not room.listening or await self.rooms.is_closed(room, to_owners=False):
            return
        if await self._is_a_person(event):
            return
        holds.check(None, room.id)
        scope, conversation, log = Scope(BOTS, room.id), event.place.conversation, self.memory.log
        text = masked(event.text, await asyncio.to_thread(find_secrets, event.text))  # Nobody can be asked about them.
        message = LogMessage(
            conversation=conversation,
            message_id=event.message_id,
            text=text,
            speaker=bot_name(event.sender.name),
            role="bot",
            at=event.at,
            addressed=False,
            untrusted=True,
        )

        async def work() -> None:
            await log.observe(scope, message)  # A bot may post an empty message, and fill it in by an edit.
            if event.edited:
                await log.edit(scope, conversation, event.message_id, text, role="bot")

        await attempt.commit(work, finish=True)

    async def _is_a_person(self, event: BotMessage) -> bool:
        """A program can write under a person's account, and their erasure would not find a bot's message."""
        key = event.sender.key
        return await self.people.by_account(key) is not None or (await self.people.erased_account(key)).not_overheard


def bot_name(name: str) -> str:
    return f"{shortened(name, _LONGEST_NAME) or 'Unnamed'} (bot)"
