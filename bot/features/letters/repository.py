"""Stored cards."""

from pymongo import IndexModel

from bot.features.letters.models import LetterCard
from bot.infra.repository import PURGE, OwnedRepository, kept_in, owned_collection
from memory import Scope

LETTER_CARDS = owned_collection("letter_cards", PURGE, IndexModel("room"))


class LetterCardRepository(OwnedRepository[LetterCard]):
    collection = LETTER_CARDS
    model = LetterCard

    async def of_letter(self, scope: Scope, digest: str) -> list[LetterCard]:
        return await self._find(kept_in(scope) | {"digest": digest})

    async def latest(self, scope: Scope) -> LetterCard | None:
        return next(iter(await self._find(kept_in(scope), sort="-_id", limit=1)), None)
