"""The journal, requests for changes, and locks."""

from collections.abc import Sequence
from datetime import datetime

from pymongo import IndexModel

from bot.core.ports import SharedThing
from bot.core.services.shared.models import UNDO_WITHIN, ChangeRequest, JournalEntry
from bot.infra.repository import PURGE, OwnedRepository, owned_collection, purge_after
from memory.storage.store import Collection, Document, Store

JOURNAL = owned_collection(
    "shared_changes",
    IndexModel([("room", 1), ("at", -1), ("_id", -1)]),
    IndexModel([("room", 1), ("key", 1)]),
    IndexModel("contributors"),
    IndexModel([("person", 1), ("step", 1)]),
    IndexModel([("person", 1), ("order", -1)], partialFilterExpression={"awaits_undo": True}),
    PURGE,
)
CHANGE_REQUESTS = owned_collection("change_requests", IndexModel("room"), IndexModel("contributors"), PURGE)
LOCKS = Collection("locks", "room", [IndexModel([("room", 1), ("key", 1)], unique=True)])

_IS_BLOCKED = "is_blocked"  # Only queries read this mark, so an entry has no field for it.


class JournalRepository(OwnedRepository[JournalEntry]):
    collection = JOURNAL
    model = JournalEntry

    async def add(self, entries: Sequence[JournalEntry]) -> None:
        expiry = purge_after(UNDO_WITHIN)
        await self._documents.insert_many([entry.model_dump() | ({} if entry.room else expiry) for entry in entries])

    async def latest_to_undo(self, person: str, since: datetime) -> JournalEntry | None:
        where = {"person": person, "awaits_undo": True, "at": {"$gt": since}}
        return next(iter(await self._find(where, sort="-order", limit=1)), None)

    async def of_step(self, person: str, step: str) -> list[JournalEntry]:
        """Returns the newest entry first."""
        return await self._find({"person": person, "step": step}, sort="-order")

    async def close(self, entries: Sequence[JournalEntry], *, is_undone: bool, is_blocked: bool = False) -> None:
        """Makes /undo go on to what is older than these entries, which are all one person's.

        They are blocked if only a later change keeps them from being undone.
        """
        if entries:
            these = {"person": entries[0].person, "id": {"$in": [entry.id for entry in entries]}}
            marks = {"awaits_undo": False, "is_undone": is_undone, _IS_BLOCKED: is_blocked}
            await self._documents.update_many(these, {"$set": marks})

    async def unblock_before(self, undone: Sequence[JournalEntry]) -> None:
        """Lets /undo return to anyone's blocked steps that changed the same things earlier than these entries."""
        where = {
            "room": {"$in": list({entry.room for entry in undone})},
            "key": {"$in": list({entry.key for entry in undone})},
            "order": {"$lt": max(entry.order for entry in undone)},
            _IS_BLOCKED: True,
        }
        for person, step in {(entry.person, entry.step) for entry in await self._find(where)}:
            blocked = {"person": person, "step": step, _IS_BLOCKED: True}
            await self._documents.update_many(blocked, {"$set": {"awaits_undo": True, _IS_BLOCKED: False}})

    async def contributors(self, things: Sequence[SharedThing]) -> dict[str, set[str]]:
        """Returns, by each thing's key, the people who have changed it."""
        found: dict[str, set[str]] = {thing.key: set() for thing in things}
        if rooms := list({thing.room for thing in things if thing.room}):
            where = {"room": {"$in": rooms}, "key": {"$in": list(found)}}
            async for row in self._documents.find(where, {"key": 1, "person": 1}):
                found[row["key"]].add(row["person"])
        return found

    async def of_thing(self, thing: SharedThing) -> list[JournalEntry]:
        """Returns the oldest entry first."""
        return await self._find({"room": thing.room, "key": thing.key}, sort="at")

    async def page(self, room: str, since: datetime | None, skip: int, limit: int) -> tuple[list[JournalEntry], int]:
        """Returns some of a room's entries, the newest first, and how many there are in all."""
        where: Document = {"room": room} | ({"at": {"$gte": since}} if since else {})
        rows = self._documents.find(where).sort([("at", -1), ("_id", -1)]).skip(skip).limit(limit)
        return [JournalEntry.model_validate(row) async for row in rows], await self._documents.count_documents(where)


class ChangeRequestRepository(OwnedRepository[ChangeRequest]):
    collection = CHANGE_REQUESTS
    model = ChangeRequest

    async def unanswered(self, room: str, since: datetime) -> list[ChangeRequest]:
        return await self._find({"room": room, "at": {"$gt": since}, "status": "open", "thing": {"$exists": True}})

    async def count_not_approved(self, person: str, room: str, since: datetime) -> int:
        where = {"person": person, "room": room, "at": {"$gt": since}, "status": {"$ne": "approved"}}
        return await self._documents.count_documents(where)


class LockRepository:
    """A lock names nobody and holds no words, so it outlives the erasure of the admin who set it."""

    def __init__(self, store: Store) -> None:
        self._locks = store[LOCKS]

    async def keys(self, room: str) -> set[str]:
        return {row["key"] async for row in self._locks.find({"room": room})}

    async def covers(self, thing: SharedThing) -> bool:
        keys = [thing.key, *filter(None, [thing.part_of])]
        return await self._locks.find_one({"room": thing.room, "key": {"$in": keys}}) is not None

    async def switch(self, thing: SharedThing, *, locked: bool) -> bool:
        """Returns False if it was so already."""
        lock = {"room": thing.room, "key": thing.key}
        if locked:
            return (await self._locks.replace_one(lock, lock, upsert=True)).upserted_id is not None
        return (await self._locks.delete_one(lock)).deleted_count > 0
