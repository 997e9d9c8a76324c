"""Which version of a document is the current one. Each version is a document of its own, with its own sender."""

from memory.documents.listings import passage_listing
from memory.documents.types import DocumentPassage, Saved
from memory.errors import NotFound
from memory.search.store import SearchStore
from memory.storage.schema import DOCUMENTS, DUE, PASSAGES
from memory.storage.store import Document, Store


class DocumentVersions:
    """Every method that writes runs in its caller's transaction."""

    def __init__(self, store: Store, search_store: SearchStore) -> None:
        self._store = store
        self._search_store = search_store

    async def of(self, where: Document, series: str) -> list[Saved]:
        """Returns the versions in a series, oldest first."""
        rows = self._store[DOCUMENTS].find({**where, "series": series}, sort=[("version", 1)])
        return [Saved.model_validate(row) async for row in rows]

    async def update(self, space: str, saved: Saved, **fields: object) -> Saved:
        """Set a document's version fields, and update what a search finds of it."""
        this, updated = {"space": space, "id": saved.id}, saved.model_copy(update=fields)
        if not (await self._store[DOCUMENTS].update_one(this, {"$set": {**fields, "dream_at": DUE}})).matched_count:
            raise NotFound("The document has been erased.")
        if (saved.replaced_at, saved.dropped) != (updated.replaced_at, updated.dropped):
            own = {"space": space, "rests_on": saved.id, "text": {"$exists": True}}
            listings = {
                row["id"]: passage_listing(space, updated, row["id"], row["order"], DocumentPassage.model_validate(row))
                async for row in self._store[PASSAGES].find(own)
            }
            await self._search_store.remove(space, list(listings))  # so that every index drops the old words
            await self._search_store.put([(space, listing) for listing in listings.values() if listing])
        return updated

    async def reinstate(self, space: str, series: str) -> None:
        """After the current version has gone, the latest that is left takes its place."""
        left = await self.of({"space": space}, series)
        if left and all(saved.replaced_at for saved in left):
            await self.update(space, left[-1], replaced_at=None, dropped=())
