"""How Kith's own records go into MongoDB and come back."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

from pydantic import BaseModel, Field
from pymongo import IndexModel

from memory.storage.store import Collection, Document, Store

PURGE = IndexModel("purge_at", expireAfterSeconds=0)


def purge_after(delay: timedelta) -> Document:
    """MongoDB purges by the real time, whatever Kith's clock says, so this is the one place that reads it."""
    return {"purge_at": datetime.now(UTC) + delay}


def new_id() -> str:
    return secrets.token_hex(8)


class Owned(BaseModel):
    """Something of one person's. It goes when they do, or when anything in `rests_on` is erased."""

    id: str = Field(default_factory=new_id)
    person: str
    rests_on: list[str] = []


def owned(name: str, *indexes: IndexModel) -> Collection:
    """A collection of `Owned` records."""
    by_id = IndexModel([("person", 1), ("id", 1)], unique=True)
    return Collection(name, "person", [by_id, IndexModel("rests_on"), *indexes])


Record = TypeVar("Record", bound=Owned)


class Records(Generic[Record]):
    """Typed access to an `owned` collection."""

    def __init__(self, store: Store, collection: Collection, kind: type[Record]) -> None:
        self.collection = store[collection]
        self._kind = kind

    async def save(self, record: Record, keep: timedelta | None = None) -> None:
        document = record.model_dump() | (purge_after(keep) if keep else {})
        await self.collection.replace_one({"person": record.person, "id": record.id}, document, upsert=True)

    async def get(self, person: str, id: str) -> Record | None:
        document = await self.collection.find_one({"person": person, "id": id})
        return self._kind.model_validate(document) if document else None

    async def find(self, query: Document, *, sort: str = "_id", limit: int = 0) -> list[Record]:
        """`sort` is a field's name, after a minus for descending order."""
        found = self.collection.find(query).sort(sort.lstrip("-"), -1 if sort[0] == "-" else 1).limit(limit)
        return [self._kind.model_validate(document) async for document in found]

    async def delete(self, record: Record) -> None:
        await self.collection.delete_one({"person": record.person, "id": record.id})
