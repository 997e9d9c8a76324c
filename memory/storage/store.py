"""The MongoDB database: its collections, its format version and its transactions."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextvars import Context, ContextVar
from dataclasses import dataclass
from datetime import UTC
from typing import Any, Self, TypeVar

from pymongo import AsyncMongoClient, IndexModel, ReadPreference, WriteConcern
from pymongo.asynchronous.client_session import AsyncClientSession
from pymongo.asynchronous.collection import AsyncCollection
from pymongo.errors import (
    BulkWriteError,
    ConfigurationError,
    ConnectionFailure,
    OperationFailure,
    ServerSelectionTimeoutError,
    WriteConcernError,
)
from pymongo.read_concern import ReadConcern
from tenacity import retry, retry_if_exception_type, retry_if_not_exception_type, stop_after_attempt, wait_fixed

T = TypeVar("T")
Document = dict[str, Any]
Migration = Callable[["Store"], Awaitable[None]]

FORMATS = "formats"
APP_NAME = "kith"

_TOO_LARGE = (
    251,  # A transaction ran so long that MongoDB aborted it.
    290,  # A transaction has passed its time limit.
    388,  # A transaction does not fit the cache.
    10334,  # A document is over 16 MB.
    17419,  # An update would take a document over 16 MB.
)

# PyMongo does not repeat a migration's bulk update or the making of an index that an election has interrupted.
_retry_after_election = retry(
    retry=retry_if_exception_type((ConnectionFailure, WriteConcernError))
    & retry_if_not_exception_type(ServerSelectionTimeoutError),  # That one has waited for a primary already.
    wait=wait_fixed(0.5),
    stop=stop_after_attempt(30),
    reraise=True,
)

# This holds the open transaction's `after_commit` callbacks, and is None outside a transaction.
_commit_callbacks: ContextVar[list[Callable[[], object]] | None] = ContextVar("commit_callbacks", default=None)


class StoreError(Exception):
    """The database cannot be used. The message names the cause and the fix."""


@dataclass(frozen=True)
class Collection:
    """Unique indexes start with `shard_key` and queries name it, so that sharding needs no migration."""

    name: str
    shard_key: str | None
    indexes: Sequence[IndexModel] = ()


@dataclass(frozen=True)
class Format:
    """What one package stores. Migration n turns version n into n + 1, and must be safe to run twice."""

    name: str
    collections: Sequence[Collection]
    migrations: Sequence[Migration] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1


class Store:
    def __init__(self, client: AsyncMongoClient[Document], database: str, *, sharded: bool) -> None:
        self.client = client
        # Empty concerns override any in the URL, which PyMongo would send with each call inside a transaction.
        # MongoDB refuses that, and its own default already waits for a majority.
        self.database = client.get_database(
            database, read_preference=ReadPreference.PRIMARY, write_concern=WriteConcern(), read_concern=ReadConcern()
        )
        self.sharded = sharded

    @classmethod
    async def connect(cls, url: str, database: str | None = None) -> Self:
        """Connect to `database`, or else to the one in the URL, or else to `kith`. Raises `StoreError`."""
        try:
            client: AsyncMongoClient[Document] = AsyncMongoClient(
                url, tz_aware=True, tzinfo=UTC, serverSelectionTimeoutMS=15_000, appname=APP_NAME
            )
        except (ConfigurationError, ValueError) as error:
            raise StoreError(f"The MongoDB URL is not valid: {error}") from None
        try:
            hello = await _check_server(client)
        except StoreError:
            await client.close()
            raise
        return cls(client, database or client.get_default_database("kith").name, sharded="setName" not in hello)

    async def close(self) -> None:
        await self.client.close()

    def __getitem__(self, collection: Collection) -> AsyncCollection[Document]:
        return self.database[collection.name]

    def unjournaled(self, collection: Collection) -> AsyncCollection[Document]:
        """Use this for writes that a crash may lose. Outside a transaction they do not wait for the disk."""
        concern = None if self.in_transaction else WriteConcern(w=1, j=False)
        return self.database.get_collection(collection.name, write_concern=concern)

    @_retry_after_election
    async def prepare(self, format: Format) -> None:
        """Bring stored data up to this format, and create what is missing."""
        formats = self.database[FORMATS]
        await formats.update_one({"_id": format.name}, {"$setOnInsert": {"version": format.version}}, upsert=True)
        stored = await formats.find_one({"_id": format.name})
        assert stored is not None
        if stored.get("restoring"):
            raise StoreError("A restore into this database did not finish. Run `kith restore FILE --replace` again.")
        if stored["version"] > format.version:
            raise StoreError(
                f"This database was written by a newer Kith ({format.name} format {stored['version']}; "
                f"this one reads up to {format.version}). Upgrade Kith. Nothing was changed."
            )
        for version in range(stored["version"], format.version):
            await format.migrations[version - 1](self)
            await formats.update_one({"_id": format.name}, {"$max": {"version": version + 1}})
        if self.sharded:  # Sharding a collection is mostly waiting for other servers.
            await asyncio.gather(*map(self._create, format.collections))
        else:  # One server takes longer over them side by side, and each would need a connection.
            for collection in format.collections:
                await self._create(collection)

    async def _create(self, collection: Collection) -> None:
        if collection.indexes:
            await self[collection].create_indexes(list(collection.indexes))
        if self.sharded and collection.shard_key:
            await self[collection].create_index([(collection.shard_key, "hashed")])
            name = f"{self.database.name}.{collection.name}"
            await self.client.admin.command("shardCollection", name, key={collection.shard_key: "hashed"})

    @property
    def in_transaction(self) -> bool:
        return _commit_callbacks.get() is not None

    async def transaction(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run `work` in a transaction, or as part of the one already open.

        Every database call made inside joins it, so `work` must not run them side by side.
        It is run again after a conflict, so it must do nothing slow and nothing outside the database.
        """
        if self.in_transaction:
            return await work()
        callbacks: list[Callable[[], object]] = []

        async def attempt(_: AsyncClientSession) -> T:
            callbacks.clear()  # An attempt that met a conflict may have left some.
            token = _commit_callbacks.set(callbacks)
            try:
                return await work()
            finally:
                _commit_callbacks.reset(token)

        async with self.client.start_session().bind() as session:
            result: T = await session.with_transaction(
                attempt, write_concern=WriteConcern("majority"), read_preference=ReadPreference.PRIMARY
            )
        for callback in callbacks:
            callback()
        return result

    def after_commit(self, callback: Callable[[], object]) -> None:
        """Call back once the open transaction has committed, or at once if none is open."""
        if (callbacks := _commit_callbacks.get()) is None:
            callback()
        else:
            callbacks.append(callback)


def detached(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Run `work` outside any open transaction, so that it sees only what is committed."""
    return asyncio.create_task(work, context=Context())


async def distinct(collection: AsyncCollection[Document], field: str, where: Document) -> list[Any]:
    """Returns the values of a scalar field. A sharded cluster refuses MongoDB's own `distinct` in a transaction."""
    groups = await collection.aggregate([{"$match": where}, {"$group": {"_id": f"${field}"}}])
    return [group["_id"] async for group in groups if group["_id"] is not None]


async def insert_missing(collection: AsyncCollection[Document], space: str, key: str, rows: Sequence[Document]) -> None:
    """Inserts the rows whose key is new in a person's or room's data. It is far quicker than upserts after deletes."""
    stored = set(await distinct(collection, key, {"space": space, key: {"$in": [row[key] for row in rows]}}))
    if missing := [row for row in rows if row[key] not in stored]:
        await collection.insert_many(missing)


def is_too_large(error: Exception) -> bool:
    """Whether a write or a transaction is too large for MongoDB, which PyMongo may report inside a timeout."""
    if isinstance(error, BulkWriteError):
        return any(each["code"] in _TOO_LARGE for each in error.details["writeErrors"])
    return any(isinstance(each, OperationFailure) and each.code in _TOO_LARGE for each in (error, error.__cause__))


async def _check_server(client: AsyncMongoClient[Document]) -> Document:
    try:
        hello = await client.admin.command("hello")
    except OperationFailure:
        raise StoreError("MongoDB refused the user name or password in the URL.") from None
    except (ConnectionFailure, ConfigurationError) as error:
        cause = str(error).split(", Timeout:")[0].split(" (configured timeouts")[0]
        raise StoreError(
            f"MongoDB cannot be reached ({cause}). Check that it runs and that the URL is right."
        ) from None
    if "setName" not in hello and hello.get("msg") != "isdbgrid":
        raise StoreError(
            "This MongoDB has no transactions, because it is not a replica set. "
            "Start mongod with `--replSet rs0` and run `rs.initiate()` once in mongosh; one node is enough."
        )
    return hello
