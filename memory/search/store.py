"""Stores a `SearchDocument`, also called a listing, for everything that a search can find.

A new row has the revision UNFILED. Later a worker *files* a batch of rows: it stores their terms and vectors, and gives
them the space's next revision. Each space also has a head row, with the revision HEAD, whose epoch changes whenever a
row is removed. So one query for "above the revision that I have" returns the rows filed since, those still unfiled, and
the head. A new epoch tells an in-memory index that it must be loaded again.
"""

import sys
from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from pymongo import ReplaceOne, ReturnDocument, UpdateOne

from memory.scope import within
from memory.storage.schema import CATALOGUE
from memory.storage.store import Document, Store, insert_missing
from memory.types import FactKind, ItemKind, Status, new_id

UNFILED = 1 << 62
HEAD = UNFILED + 1
_HEAD_KEY = "head"
_BY_KEY = [("space", 1), ("key", 1)]  # spares MongoDB a trial of each index for each write
_ROWS_AT_A_TIME = 500
_BY_REVISION = [("revision", 1)]
_FIELDS = {"_id": 0, "space": 0}


class SearchDocument(NamedTuple):
    key: str
    """The key is unique in its space. It differs from `id` only for a fact, where it is the version."""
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
    """This orders documents that have the same `at`."""
    entries: Sequence[str] = ()
    """The log entries that a fact was drawn from."""
    topic: str = ""
    subject: str = ""
    """A fact's subject. It is empty if that is the speaker, or is unknown."""
    is_personal: bool = False
    entities: Sequence[Document] = ()
    link: str | None = None
    communal: bool = False
    event_at: datetime | None = None
    until: datetime | None = None
    all_day: bool = False
    untrusted: bool = False
    drawn_from: Sequence[str] = ()
    learned_at: datetime | None = None
    replaces: Sequence[str] = ()
    """The keys of the facts that this one overrides. They count as replaced wherever this one is visible."""
    retracts: Sequence[str] = ()
    restates: Sequence[str] = ()
    contradicts: Sequence[str] = ()
    is_doubtful: bool = False
    is_claim: bool = False
    """The fact is only a member's claim in a moderated room, and is not about that member."""
    fact_kind: FactKind = "other"

    @property
    def is_safety(self) -> bool:
        return self.fact_kind == "safety"

    def stored(self) -> Document:
        return {name: value for name, value in self._asdict().items() if value != self._field_defaults.get(name, ...)}

    @classmethod
    def read(cls, document: Document) -> "SearchDocument":
        fields = document["listing"]
        for name in ("kind", "fact_kind", "person", "speaker", "room", "thread"):
            if name in fields:
                fields[name] = sys.intern(fields[name])
        # An index keeps each of its listings, so equal strings are shared and lists become tuples.
        fields["id"] = fields["key"] if fields["id"] == fields["key"] else fields["id"]
        fields["sources"] = tuple(fields.get("sources", ()))
        return cls(**fields)


class SearchStore:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows = store[CATALOGUE]

    async def put(self, listings: Sequence[tuple[str, SearchDocument]]) -> None:
        """Store each listing in its space, replacing any that has the same key."""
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

    async def with_ids(self, where: Document, ids: Sequence[str]) -> list[SearchDocument]:
        return [SearchDocument.read(row) async for row in self._rows.find({**where, "listing.id": {"$in": list(ids)}})]

    async def epoch(self, space: str) -> str | None:
        head = await self._rows.find_one({"space": space, "key": _HEAD_KEY})
        return head["epoch"] if head else None

    async def since(self, space: str, revision: int) -> tuple[list[Document], str | None]:
        """Returns the rows after a revision, and the epoch as it was once they had been read."""
        where = {"space": space, "revision": {"$gt": revision}}
        rows = await self._rows.find(where, _FIELDS, sort=_BY_REVISION).to_list()
        epoch = rows.pop()["epoch"] if rows and rows[-1]["revision"] == HEAD else None
        return rows, epoch

    async def tails(self, spaces: Sequence[str]) -> dict[str, list[Document]]:
        """Returns each space's unfiled rows, without their listings, and after them its head."""
        tails: dict[str, list[Document]] = {space: [] for space in spaces}
        where = {"space": {"$in": list(spaces)}, "revision": {"$gte": UNFILED}}
        fields = {"_id": 0} | dict.fromkeys(("space", "key", "stamp", "epoch", "filed"), 1)
        found = self._rows.find(where, fields, sort=[("space", 1), *_BY_REVISION], batch_size=10_000)
        for row in await found.to_list() if spaces else ():
            tails[row["space"]].append(row)
        return tails

    async def all(self, space: str) -> AsyncIterator[list[Document]]:
        """Yields a space's rows a few hundred at a time, in the order of their revisions."""
        where = {**within(space), "revision": {"$lt": HEAD}}
        async with self._rows.find(where, _FIELDS, sort=_BY_REVISION, batch_size=_ROWS_AT_A_TIME) as cursor:
            while rows := await cursor.to_list(_ROWS_AT_A_TIME):
                yield rows

    async def file(self, space: str, rows: Sequence[tuple[str, str, Document]]) -> None:
        """Store computed fields for each (key, stamp, fields).

        A listing that was rewritten has a new stamp, and is skipped.
        """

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
                        {"$set": {**fields, "revision": head["filed"]}},
                        hint=_BY_KEY,
                    )
                    for key, stamp, fields in rows
                ]
            )

        await self._store.transaction(work)


def _row(space: str, listing: SearchDocument) -> Document:
    return {"space": space, "key": listing.key, "listing": listing.stored(), "stamp": new_id(), "revision": UNFILED}
