"""Blocks, and how often each person has reached others lately."""

from datetime import datetime

from bot.core.services.reaching.models import BlockedSender, ContactMade
from bot.infra.repository import PURGE, OwnedRepository, owned_collection

BLOCKS = owned_collection("blocks")
CONTACTS = owned_collection("contacts", PURGE)


class BlockRepository(OwnedRepository[BlockedSender]):
    collection = BLOCKS
    model = BlockedSender


class ContactRepository(OwnedRepository[ContactMade]):
    collection = CONTACTS
    model = ContactMade

    async def count_since(self, person: str, moment: datetime) -> int:
        return await self._documents.count_documents({"person": person, "at": {"$gt": moment}})

    async def strangers_since(self, person: str, moment: datetime) -> set[str | None]:
        found = await self._find({"person": person, "at": {"$gt": moment}, "stranger": {"$gt": ""}})
        return {contact.stranger for contact in found}
