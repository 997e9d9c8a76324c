"""/undo, the Undo button, and the model's tool."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from bot.core import (
    PersonRepository,
    Phrases,
    Reply,
    ToolContext,
    ToolInput,
    ToolResult,
    Turn,
    say,
    say_not_found,
)
from bot.core.payloads import UndoChange
from bot.core.services.shared.models import UNDO_WITHIN, JournalEntry
from bot.features.undo import formatting
from bot.features.undo.facts import FactReverter
from bot.features.undo.models import UndoRefused
from bot.features.undo.service import UndoService
from bot.infra.i18n import Markup

T = TypeVar("T")

UNDO_PHRASES = Phrases((r"undo(?: that| it| the last change)?|撤销(?:刚才的)?(?:修改|更改)?", ""))


class Undo(ToolInput):
    """Take back their last change, of any kind."""


@dataclass
class UndoHandlers:
    service: UndoService
    facts: FactReverter
    people: PersonRepository

    async def command(self, turn: Turn, _: str) -> None:
        def answer(reader: Turn, replies: Sequence[Reply] | None) -> None:
            if replies is None:
                say_not_found(reader, _nothing(reader))
            for reply in replies or ():
                say(reader, reply)

        await self._undo_last(turn, turn.work.commit_and_finish, answer)

    async def tool(self, call: ToolContext, _: Undo) -> ToolResult:
        def answer(reader: Turn, replies: Sequence[Reply] | None) -> ToolResult:
            replies = [Reply(_nothing(reader))] if replies is None else replies
            if reader.room == call.turn.room:
                return call.show_all(replies)
            results = [call.show_in(reader, reply) for reply in replies]
            return results[-1]

        result: ToolResult = await self._undo_last(call.turn, call.commit, answer)
        return result

    async def press(self, turn: Turn, button: UndoChange) -> None:
        async def undo() -> None:
            reader, replies = await self.take_back(turn, button)
            for reply in replies:
                say(reader, reply)

        try:
            await turn.work.commit_and_finish(undo)
        except UndoRefused as refused:
            reader = _reader(turn, refused.entries)
            say(reader, formatting.refusal(reader, refused, goes_on=False))

    async def take_back(self, turn: Turn, button: UndoChange) -> tuple[Turn, list[Reply]]:
        """Returns where to answer, and what. Call it in a transaction. Raises `UndoRefused`."""
        entries = await self.service.behind(turn, button)
        if not (standing := [entry for entry in entries if not entry.is_undone]):
            return turn, [Reply(turn.t("undo.already") if entries else turn.t("undo.gone", days=UNDO_WITHIN.days))]
        reader = _reader(turn, standing)
        return reader, await self._undo(reader, standing, goes_on=False)

    async def _undo_last(
        self,
        turn: Turn,
        commit: Callable[[Callable[[], Awaitable[T]]], Awaitable[Any]],
        answer: Callable[[Turn, Sequence[Reply] | None], T],
    ) -> Any:
        """A refusal rolls back what was undone so far, so the step is passed over in a second transaction."""

        async def undo() -> T:
            entries, private = await self.service.last_step(turn), turn.in_private_chat()
            if not entries:
                return answer(private, await self.facts.undo_learned(turn) or None)
            reader = _reader(turn, entries)
            return answer(reader, await self._undo(reader, entries, goes_on=True))

        async def pass_over(refused: UndoRefused) -> T:
            await self.service.pass_over(refused)
            reader = _reader(turn, refused.entries)
            return answer(reader, [formatting.refusal(reader, refused, goes_on=True)])

        try:
            return await commit(undo)
        except UndoRefused as refused:
            return await commit(partial(pass_over, refused))

    async def _undo(self, reader: Turn, entries: Sequence[JournalEntry], *, goes_on: bool) -> list[Reply]:
        outcome, changer = await self.service.undo(reader, entries), await self.people.get(entries[0].person)
        # What was undone may be the person's name or language.
        reader = replace(reader, person=await self.people.get(reader.person.id) or reader.person)
        is_readers = reader.room is None and entries[0].person == reader.person.id
        name = reader.t("memory.you") if is_readers else (changer or reader.person).name
        return formatting.outcome(reader, outcome, name, goes_on=goes_on)


def _reader(turn: Turn, entries: Sequence[JournalEntry]) -> Turn:
    """A room hears the answer only if every change is in its own journal, and it may be shown that part of it."""
    room = turn.room
    if room is None or turn.concealed:
        return turn.in_private_chat()
    is_here = all(entry.room == room.id and entry.at >= (room.hidden_before or entry.at) for entry in entries)
    return turn if is_here else turn.in_private_chat()


def _nothing(turn: Turn) -> Markup:
    return turn.t("undo.nothing", days=UNDO_WITHIN.days)
