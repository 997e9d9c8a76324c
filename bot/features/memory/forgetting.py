"""Finds what an erasure would take, and starts it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.core import Turn, UserContext, note_change
from bot.core.services.data_changes.service import DataChangeService
from bot.core.services.people.imported_speakers import ImportedSpeakers
from bot.infra.jobs.sent import SentRepository
from memory import Erasure, Fact, Preview
from memory.memory import Memory


@dataclass(frozen=True)
class ErasureOffer:
    preview: Preview
    # "nearest": nothing has the words, so this is the closest fact. "again": more matches than was confirmed.
    kind: Literal["forget", "nearest", "again"] = "forget"


@dataclass(frozen=True)
class EverythingOffer:
    facts: list[Fact]
    can_delete_messages: bool


@dataclass
class ForgettingService:
    """A preview reads all of a person's data, so make it outside a transaction."""

    memory: Memory
    data_changes: DataChangeService
    imported_speakers: ImportedSpeakers
    sent: SentRepository

    async def preview(self, user: UserContext, words: str, facts: Sequence[str] = ()) -> Preview:
        await self.imported_speakers.assign_lines(user.person)
        return await self.memory.eraser.preview(user.scope, words, facts=facts)

    async def offer(self, user: UserContext, words: str, request: Sequence[str]) -> ErasureOffer | None:
        """Returns None if nothing matches. `request` has the id of the message that asks to forget the words."""
        preview = await self.preview(user, words)
        if preview.similar and _matches_only(preview, request):
            return ErasureOffer(await self.preview(user, words, [preview.similar[0].id]), "nearest")
        return ErasureOffer(preview) if preview else None

    async def offer_everything(self, user: UserContext) -> EverythingOffer:
        return EverythingOffer(await self.memory.facts.list(user.scope), bool(await self.sent.some(user.person.id, 1)))

    async def recheck(self, user: UserContext, confirmed: Erasure) -> Erasure | ErasureOffer:
        """Returns what to erase, or a new offer if more has come to match since the person saw the preview."""
        if erasure := await self.memory.eraser.recheck(user.scope, confirmed):
            return erasure
        stored = {fact.id for fact in await self.memory.facts.list(user.scope, None)}
        chosen = [fact for fact in (confirmed.chosen if confirmed.words else confirmed.facts) if fact in stored]
        return ErasureOffer(await self.preview(user, confirmed.words, chosen), "again")

    async def forget(self, turn: Turn, erasure: Erasure | None, delete_messages: bool) -> None:
        """Starts an erasure; None erases the whole person. What the turn has said is sent once it is done."""
        note_change(turn)
        await self.data_changes.forget(turn, erasure, delete_messages=delete_messages)


def _matches_only(preview: Preview, entries: Sequence[str]) -> bool:
    erasure = preview.erasure
    return not (erasure.documents or erasure.records or erasure.lines) and {*erasure.entries} <= {*entries}
