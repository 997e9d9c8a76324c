"""What repositories share: typed access to owned records, and expiry."""

from datetime import UTC, datetime, timedelta
from typing import ClassVar, Generic, TypeVar

from pymongo import IndexModel

from bot.infra.owned import DERIVED_FROM, Owned
from memory import Fact, Scope
from memory.storage.store import Collection, Document, Store

PURGE = IndexModel("purge_at", expireAfterSeconds=0)
_BY_ID = [("person", 1), ("id", 1)]

R = TypeVar("R", bound=Owned)


def purge_after(delay: timedelta) -> Document:
    """Returns the field that makes a document expire. MongoDB goes by the real time, and not by Kith's clock."""
    return {"purge_at": datetime.now(UTC) + delay}


def owned_collection(name: str, *indexes: IndexModel) -> Collection:
    by_id = IndexModel(_BY_ID, unique=True)
    return Collection(name, "person", [by_id, IndexModel(DERIVED_FROM), IndexModel("shown"), *indexes])


def kept_in(scope: Scope) -> Document:
    """Returns the filter for records of a room, whoever made them, or else of one person's private chats."""
    return {"room": scope.room} if scope.room else {"person": scope.person, "room": None}


def resting_on(fact: Fact) -> Document:
    """Returns the filter for records derived from a fact. Other people can have some only if a room sees the fact."""
    return {DERIVED_FROM: fact.id} | ({} if fact.rooms else {"person": fact.person})


class OwnedRepository(Generic[R]):
    """A subclass names its collection and its model, and adds its own queries."""

    collection: ClassVar[Collection]
    model: type[R]

    def __init__(self, store: Store) -> None:
        self._store = store
        self._documents = store[self.collection]

    async def save(self, record: R, keep: timedelta | None = None) -> None:
        document = record.model_dump() | (purge_after(keep) if keep else {})
        await self._documents.replace_one(
            {"person": record.person, "id": record.id}, document, upsert=True, hint=_BY_ID
        )

    async def get(self, person: str, id: str) -> R | None:
        document = await self._documents.find_one({"person": person, "id": id})
        return self.model.model_validate(document) if document else None

    async def of_person(self, person: str) -> list[R]:
        return await self._find({"person": person})

    async def delete(self, record: R) -> None:
        await self._documents.delete_one({"person": record.person, "id": record.id})

    async def _find(self, query: Document, *, sort: str = "_id", limit: int = 0) -> list[R]:
        """`sort` is a field's name, after a minus for descending order."""
        found = self._documents.find(query).sort(sort.lstrip("-"), -1 if sort[0] == "-" else 1).limit(limit)
        return [self.model.model_validate(document) async for document in found]

    async def _find_one(self, query: Document) -> R | None:
        return next(iter(await self._find(query, limit=1)), None)
