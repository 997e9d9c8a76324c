"""The requests that a provider has lately rejected, for `kith doctor`. Counts and causes only: no text."""

from pymongo import IndexModel

from memory.storage.store import Collection, Store

REJECTIONS = Collection("model_rejections", None, [IndexModel("at", expireAfterSeconds=7 * 86_400)])


class RejectionRepository:
    def __init__(self, store: Store) -> None:
        self._rows = store.unjournaled(REJECTIONS)

    async def note(self, purpose: str, cause: str) -> None:
        change = {"$inc": {"count": 1}, "$currentDate": {"at": True}}
        await self._rows.update_one({"_id": f"{purpose}: {cause}"}, change, upsert=True)

    async def recent(self) -> dict[str, int]:
        """Returns the count of each rejection that last happened within the past week."""
        return {row["_id"]: row["count"] async for row in self._rows.find(sort=[("count", -1)], limit=20)}
