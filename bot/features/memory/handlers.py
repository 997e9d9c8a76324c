"""The commands that change memory."""

from dataclasses import dataclass

from bot.core import Turn
from bot.features.memory.forgetting import EVERYTHING, ForgettingService
from bot.features.memory.service import MemoryService
from memory import Fact
from memory.memory import Memory


@dataclass
class MemoryHandlers:
    service: MemoryService
    forgetting: ForgettingService
    memory: Memory

    async def remember(self, turn: Turn, text: str) -> None:
        turn = turn.in_private_chat() if turn.concealed else turn
        if text:
            await self.service.remember(turn, text)
        else:
            turn.say(turn.t("memory.remember_what"))

    async def forget(self, turn: Turn, words: str) -> None:
        if not words:
            turn.say(turn.t("memory.forget_what"))
        elif words.lower() in EVERYTHING:
            await self.forgetting.offer_everything(turn)
        elif not await self.forgetting.offer(turn, words):
            turn.not_found(turn.t("memory.nothing_to_forget"))

    async def undo(self, turn: Turn, _: str) -> None:
        await self.service.undo(turn)

    async def pin(self, turn: Turn, words: str) -> None:
        if fact := await self._find(turn, words, "pin"):
            await self.service.pin(turn, fact.id, not fact.pinned)

    async def share(self, turn: Turn, words: str) -> None:
        if fact := await self._find(turn, words, "share"):
            await self.service.offer_sharing(turn, fact)

    async def unshare(self, turn: Turn, words: str) -> None:
        if fact := await self._find(turn, words, "unshare"):
            await self.service.unshare(turn, fact, turn.origin.scope.room)

    async def _find(self, turn: Turn, words: str, command: str) -> Fact | None:
        found = await self.memory.facts.find(turn.scope, words, 1) if words else []
        if not found:
            turn.not_found(turn.t("memory.no_such_fact") if words else turn.t("memory.which_fact", command=command))
        return found[0] if found else None
