"""The queries that work on any collection of owned records."""

from collections.abc import AsyncIterator

from bot.infra.owned import DERIVED_FROM
from memory.storage.store import Collection, Document, Store


class PersonalDataRepository:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def count_derived(self, collection: Collection, person: str, ids: list[str]) -> int:
        return await self._store[collection].count_documents({"person": person, DERIVED_FROM: {"$in": ids}})

    async def delete_derived(self, collection: Collection, ids: list[str]) -> None:
        await self._store[collection].delete_many({DERIVED_FROM: {"$in": ids}})

    async def delete_all(self, collection: Collection, person: str) -> None:
        await self._store[collection].delete_many({"person": person})

    async def reassign(self, collection: Collection, old_person: str, new_person: str) -> None:
        """A shard key can be changed for only one document at a time, so the records are written anew."""
        if records := await self._store[collection].find({"person": old_person}, {"_id": 0}).to_list():
            await self.delete_all(collection, old_person)
            await self._store[collection].insert_many([record | {"person": new_person} for record in records])

    def records(self, collection: Collection, person: str) -> AsyncIterator[Document]:
        return self._store[collection].find({"person": person}, {"_id": 0, "purge_at": 0})
