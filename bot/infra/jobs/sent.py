"""Records where Kith's messages are on their platforms, so that an erasure or a reaction can find them."""

from collections.abc import Sequence

from pymongo import IndexModel

from adapters.events import Account, Place
from bot.infra.owned import DERIVED_FROM, Owned
from bot.infra.repository import PURGE, OwnedRepository, kept_in, owned_collection
from memory import Scope

SENT_MESSAGES = owned_collection("sent_messages", PURGE, IndexModel("message_id"))


class SentMessage(Owned):
    """The place of a sent message, without its text. `person` is the one whom the message answered."""

    room: str | None
    to: Place | Account
    message_id: str
    entry: str | None = None  # This is the id of the message in the log.


class SentRepository(OwnedRepository[SentMessage]):
    collection = SENT_MESSAGES
    model = SentMessage

    async def some(self, person: str, limit: int) -> list[SentMessage]:
        """Returns messages that have sources, and so may repeat something of the person's."""
        return await self._find({"person": person, DERIVED_FROM: {"$ne": []}}, sort="id", limit=limit)

    async def entry_of(self, scope: Scope, platform: str, message_id: str) -> str | None:
        sent = await self._find_one({"message_id": message_id, "to.platform": platform, **kept_in(scope)})
        return sent.entry if sent else None

    async def any_in_private(self, person: str, source: str) -> bool:
        """Whether a message with this source has reached the person's private chat."""
        return await self._find_one({"person": person, "to.private": {"$ne": False}, DERIVED_FROM: source}) is not None

    async def take(self, person: str, ids: Sequence[str]) -> list[SentMessage]:
        """Delete these records, and return them."""
        these = {"person": person, "id": {"$in": list(ids)}}
        found = await self._find(these)
        await self._documents.delete_many(these)
        return found
