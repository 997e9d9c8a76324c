"""Records where Kith's messages are on their platforms, so that one which repeats an erased thing can be deleted."""

from collections.abc import Sequence

from adapters.events import Account, Place
from bot.infra.owned import Owned
from bot.infra.repository import PURGE, OwnedRepository, owned_collection

SENT_MESSAGES = owned_collection("sent_messages", PURGE)


class SentMessage(Owned):
    """The place of a sent message, without its text. `person` is the one whom the message answered."""

    room: str | None
    to: Place | Account
    message_id: str


class SentRepository(OwnedRepository[SentMessage]):
    collection = SENT_MESSAGES
    model = SentMessage

    async def some(self, person: str, limit: int) -> list[SentMessage]:
        return await self._find({"person": person}, sort="id", limit=limit)

    async def take(self, person: str, ids: Sequence[str]) -> list[SentMessage]:
        """Delete these records, and return them."""
        these = {"person": person, "id": {"$in": list(ids)}}
        found = await self._find(these)
        await self._documents.delete_many(these)
        return found
