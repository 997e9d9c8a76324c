"""Estimates the cost of learning from what was imported, and does that learning a little at a time."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from bot.core import UserContext
from bot.features.transfer.models import Estimate, WaitingNote
from bot.features.transfer.repository import WaitingNoteRepository
from bot.infra.database import Transactions
from bot.infra.models import CompletionRequest, Models
from bot.infra.models.prices import listed_price
from memory import LearningStuck, LogMessage, SecretRefused
from memory.memory import Memory

_NOTES_AT_ONCE = 5
_ROUNDS_AT_ONCE = 6
# These are the tokens in the fixed part of each kind of call (instructions, schema, known facts), and in an answer.
_EXTRACTING, _JUDGING, _ANSWER = 1500, 700, 120
_MESSAGES_A_CALL, _MESSAGES_A_FACT, _CHARACTERS_A_TOKEN = 20, 2, 3


@dataclass
class ImportLearner:
    """Changes are not announced one by one, since years of them would flood the chat. /memory shows open questions."""

    notes: WaitingNoteRepository
    memory: Memory
    models: Models
    transactions: Transactions

    async def store_notes(self, user: UserContext, notes: list[LogMessage]) -> None:
        async def keep() -> None:
            for entry in await self.memory.log.observe(user.scope, *notes):
                await self.notes.save(WaitingNote(id=entry.id, person=entry.person, derived_from=[entry.id]))

        if notes:
            await self.transactions.transaction(keep)

    async def estimate(self, user: UserContext) -> Estimate:
        talk = await self.memory.log.backlog(user.scope)
        notes = 0 if user.room else await self.notes.count(user.person.id)
        extractions = notes + talk.days + talk.messages // _MESSAGES_A_CALL
        judgments = notes + talk.messages // _MESSAGES_A_FACT
        read = extractions * _EXTRACTING + judgments * _JUDGING + talk.characters // _CHARACTERS_A_TOKEN
        written = (extractions + judgments) * _ANSWER
        model = self.models.background_choice
        dollars = await asyncio.to_thread(listed_price, model, read, written) if read else None
        return Estimate(notes + talk.messages, extractions + judgments, read + written, dollars)

    async def advance(self, user: UserContext, *, with_model: bool) -> bool:
        """Makes a few model calls, and returns False once nothing is left. Raises `ModelUnavailable`.

        Without a model, notes become facts as they stand, and talk goes on waiting.
        """
        memory, scope = self.memory, user.scope
        notes = [] if user.room else await self.notes.oldest(scope.person, _NOTES_AT_ONCE)
        for note in notes:
            if with_model:  # With the budget spent, the note would be kept as it stands, and never be read.
                reading = CompletionRequest("", [], scope.person, "extract")
                await self.models.guard.check(reading, is_free=self.models.background_choice.is_free)
            for entry in await memory.log.get(scope, [note.id]):
                with suppress(SecretRefused, ValueError):
                    if with_model:
                        await memory.remember(scope, entry.text, entry)
                    else:
                        await memory.remember_as_given(scope, entry)
            await self.notes.delete(note)
        if not notes and with_model and (conversation := await memory.log.next_in_backlog(scope)):
            try:
                await memory.learn(scope, conversation, rounds=_ROUNDS_AT_ONCE)
            except LearningStuck:
                if await memory.log.next_in_backlog(scope) == conversation:  # Otherwise another one can go on.
                    raise
            return True
        return bool(notes)
