"""The stored list of everything that can be recalled. A new kind of item needs only to be listed here.

Writing a listing is one plain write, which leaves it unfiled. Later a worker files a batch: it adds the terms and
vectors and gives the batch the space's next revision. So one query for "above the revision I have" finds what was
filed since, what is still unfiled, and the space's head, whose epoch changes whenever something is removed.
"""

import sys
from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from pymongo import ReplaceOne, ReturnDocument, UpdateOne

from memory.scope import within
from memory.storage.schema import CATALOGUE
from memory.storage.store import Document, Store, insert_missing
from memory.types import ItemKind, Status, new_id

UNFILED = 1 << 62
HEAD = UNFILED + 1
_HEAD_KEY = "head"
_BY_KEY = [("space", 1), ("key", 1)]  # spares MongoDB a trial of each index for each write
_FEW_ROWS = 200
_ROWS_AT_A_TIME = 500
_BY_REVISION = [("revision", 1)]
_FIELDS = {"_id": 0, "space": 0}


class SearchDocument(NamedTuple):
    key: str
    """Unique in its space. It differs from `id` only for a thing with versions."""
    id: str
    kind: ItemKind
    text: str
    at: datetime
    person: str | None = None
    speaker: str = ""
    room: str | None = None
    sources: Sequence[str] = ()
    """The platform's ids of the messages behind it."""
    status: Status = "current"
    thread: str = ""
    """Neighbours in one thread, such as a conversation or a document, help each other to be found."""
    order: int = 0
    """Breaks ties of `at`."""
    entries: Sequence[str] = ()
    """The log entries that a fact was drawn from."""
    topic: str = ""
    communal: bool = False
    event_at: datetime | None = None
    until: datetime | None = None
    all_day: bool = False
    untrusted: bool = False

    def stored(self) -> Document:
        return {name: value for name, value in self._asdict().items() if value != self._field_defaults.get(name, ...)}

    @classmethod
    def read(cls, document: Document) -> "SearchDocument":
        fields = document["listing"]
        for name in ("kind", "person", "speaker", "room", "thread"):
            if name in fields:
                fields[name] = sys.intern(fields[name])
        return cls(**fields)


class SearchStore:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows = store[CATALOGUE]

    async def put(self, listings: Sequence[tuple[str, SearchDocument]]) -> None:
        """List things, each in a space, or replace their listings."""
        writes = [
            ReplaceOne({"space": space, "key": listing.key}, _row(space, listing), upsert=True, hint=_BY_KEY)
            for space, listing in listings
        ]
        if writes:
            await self._rows.bulk_write(writes)

    async def add_missing(self, space: str, listings: Sequence[SearchDocument]) -> None:
        await insert_missing(self._rows, space, "key", [_row(space, listing) for listing in listings])

    async def remove(self, space: str, keys: Collection[str]) -> None:
        removed = await self._rows.delete_many({"space": space, "key": {"$in": list(keys)}})
        if removed.deleted_count:
            head = {"$set": {"epoch": new_id(), "revision": HEAD}}
            await self._rows.update_one({"space": space, "key": _HEAD_KEY}, head, upsert=True)

    async def listings(self, space: str) -> list[SearchDocument]:
        return [SearchDocument.read(row) async for row in self._rows.find({"space": space, "revision": {"$lt": HEAD}})]

    async def named(self, where: Document, ids: Sequence[str]) -> list[SearchDocument]:
        return [SearchDocument.read(row) async for row in self._rows.find({**where, "listing.id": {"$in": list(ids)}})]

    async def epoch(self, space: str) -> str | None:
        head = await self._rows.find_one({"space": space, "key": _HEAD_KEY})
        return head["epoch"] if head else None

    async def since(self, space: str, revision: int) -> tuple[list[Document], str | None]:
        """The rows after a revision, and the epoch as it was once they had been read."""
        return _with_epoch(await self._rows.find(_after(space, revision), _FIELDS, sort=_BY_REVISION).to_list())

    async def few_since(self, space: str, revision: int) -> tuple[list[Document], str | None] | None:
        """Like `since`, but returns None if there are many rows, so that a large space is not read in one step."""
        rows = await self._rows.find(_after(space, revision), _FIELDS, sort=_BY_REVISION, limit=_FEW_ROWS).to_list()
        return _with_epoch(rows) if len(rows) < _FEW_ROWS else None

    async def all(self, space: str) -> AsyncIterator[list[Document]]:
        """A few hundred rows at a time, in the order of their revisions."""
        where = {**within(space), "revision": {"$lt": HEAD}}
        async with self._rows.find(where, _FIELDS, sort=_BY_REVISION, batch_size=_ROWS_AT_A_TIME) as cursor:
            while rows := await cursor.to_list(_ROWS_AT_A_TIME):
                yield rows

    async def file(self, space: str, rows: Sequence[tuple[str, str, Document]]) -> None:
        """Store what was worked out for each (key, stamp), unless its listing has changed or gone since."""

        async def work() -> None:
            # A space that was just erased must not get its head document back.
            if not await self._rows.find_one({"space": space, "key": {"$in": [key for key, _, _ in rows]}}, {"_id": 1}):
                return
            head = await self._rows.find_one_and_update(
                {"space": space, "key": _HEAD_KEY},
                {"$inc": {"filed": 1}, "$setOnInsert": {"revision": HEAD, "epoch": new_id()}},
                upsert=True,
                return_document=ReturnDocument.AFTER,
            )
            assert head is not None
            await self._rows.bulk_write(
                [
                    UpdateOne(
                        {"space": space, "key": key, "stamp": stamp},
                        {"$set": {**found, "revision": head["filed"]}},
                        hint=_BY_KEY,
                    )
                    for key, stamp, found in rows
                ]
            )

        await self._store.transaction(work)


def _after(space: str, revision: int) -> Document:
    return {**within(space), "revision": {"$gt": revision}}


def _with_epoch(rows: list[Document]) -> tuple[list[Document], str | None]:
    return rows, rows.pop()["epoch"] if rows and rows[-1]["revision"] == HEAD else None


def _row(space: str, listing: SearchDocument) -> Document:
    return {"space": space, "key": listing.key, "listing": listing.stored(), "stamp": new_id(), "revision": UNFILED}
