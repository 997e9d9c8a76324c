"""The commands that change memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.core import Payload, Turn, say, say_not_found
from bot.core.choosing import Option, which_one
from bot.core.formatting import fact_line
from bot.features.memory.forgetting import EVERYTHING, ForgettingService
from bot.features.memory.models import PinFact, UnshareFact
from bot.features.memory.service import MemoryService
from memory import Fact, NotFound
from memory.memory import Memory
from memory.text.lookup import look_up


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
            say(turn, turn.t("memory.remember_what"))

    async def forget(self, turn: Turn, words: str) -> None:
        if not words:
            say(turn, turn.t("memory.forget_what"))
        elif words.lower() in EVERYTHING:
            await self.forgetting.offer_everything(turn)
        elif not await self.forgetting.offer(turn, words):
            say_not_found(turn, turn.t("memory.nothing_to_forget"))

    async def undo(self, turn: Turn, _: str) -> None:
        await self.service.undo(turn)

    async def pin(self, turn: Turn, words: str) -> None:
        found = await self._find(turn, words, "pin")
        if fact := look_up(words, found, lambda one: [one.text]).only:
            await self.service.pin(turn, fact.id, not fact.pinned)
        elif found:
            _ask_which(turn, found, lambda one: PinFact(fact=one.id, pinned=not one.pinned))

    async def pin_chosen(self, turn: Turn, chosen: PinFact) -> None:
        try:
            await self.service.pin(turn, chosen.fact, chosen.pinned)
        except NotFound:
            say(turn, turn.t("memory.changed_since"))

    async def share(self, turn: Turn, words: str) -> None:
        if found := await self._find(turn, words, "share"):
            await self.service.offer_sharing(turn, found[0])

    async def unshare(self, turn: Turn, words: str) -> None:
        found, room = await self._find(turn, words, "unshare"), turn.origin.scope.room
        if fact := look_up(words, found, lambda one: [one.text]).only:
            await self.service.unshare(turn, fact, room)
        elif found:
            _ask_which(turn, found, lambda one: UnshareFact(fact=one.id, room=room))

    async def unshare_chosen(self, turn: Turn, chosen: UnshareFact) -> None:
        try:
            fact = await self.memory.facts.own(turn.scope, chosen.fact)
        except NotFound:
            return say(turn, turn.t("memory.changed_since"))
        return await self.service.unshare(turn, fact, chosen.room)

    async def _find(self, turn: Turn, words: str, command: str) -> Sequence[Fact]:
        found = await self.memory.facts.find(turn.scope, words) if words else []
        if not found:
            say_not_found(
                turn, turn.t("memory.no_such_fact") if words else turn.t("memory.which_fact", command=command)
            )
        return found


def _ask_which(turn: Turn, facts: Sequence[Fact], payload: Callable[[Fact], Payload]) -> None:
    say(turn, which_one(turn, [Option(fact_line(turn, fact), payload(fact), [fact.id]) for fact in facts]))
