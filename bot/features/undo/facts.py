"""Takes back changes of facts, through the memory library's own journal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.core import Reply, Turn
from bot.core.services.facts import FactAnnouncer, conflict_question
from bot.core.services.shared.facts import ORDER
from bot.core.services.shared.models import UNDO_WITHIN, JournalEntry
from bot.core.services.shared.reverters import ChangedSince, Reversal, Reverter
from bot.core.turn import NotAllowed
from bot.features.undo import formatting
from memory import Change, NotPermitted
from memory.memory import Memory


@dataclass
class FactReverter(Reverter):
    memory: Memory
    announcer: FactAnnouncer

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        replies, record = [], partial(self.announcer.record, turn)
        # One change in the library may have ended several facts, each of which has an entry.
        for order, entry in {(entry.after or {})[ORDER]: entry for entry in entries}.items():
            try:
                change = await self.memory.facts.undo_one(turn.scope, entry.person, order, record)
            except NotPermitted:
                raise NotAllowed(turn.t("memory.not_permitted")) from None
            if change is None:
                raise ChangedSince(entry)
            replies += await self._worded(turn, change)
        return Reversal(entries, replies)

    async def undo_learned(self, turn: Turn) -> list[Reply]:
        """Takes back the last fact that Kith learned by itself, in a room the last one there. Use a transaction."""
        origin = replace(turn.origin, cause="background")

        async def record(change: Change) -> None:
            await self.announcer.record(origin, change, None if change.old else "restore")

        try:
            change = await self.memory.facts.undo(origin.scope, record, since=turn.now - UNDO_WITHIN)
        except NotPermitted:
            raise NotAllowed(turn.t("memory.not_permitted")) from None
        return await self._worded(turn.in_private_chat(), change) if change else []

    async def _worded(self, turn: Turn, change: Change) -> list[Reply]:
        """A question that the change had settled is asked again."""
        replies, restored = [formatting.fact_undone(turn, change)], change.new
        if restored and restored.status == "disputed":
            for question in await self.memory.facts.questions(turn.scope):
                if restored.version in (question.old.version, question.new.version):
                    replies.append(conflict_question(turn, question))
        return replies
