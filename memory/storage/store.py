"""The MongoDB database: its collections, its format version and its transactions.

`read`, `get` and `write` share their calls with others that are made at about the same time. On a sharded cluster
nothing is shared between callers, so that each one's work stays on its own shards.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC
from functools import partial
from typing import Any, Self, TypeVar

from pymongo import AsyncMongoClient, IndexModel, ReadPreference, UpdateOne, WriteConcern
from pymongo.asynchronous.client_session import AsyncClientSession
from pymongo.asynchronous.collection import AsyncCollection
from pymongo.errors import (
    ConfigurationError,
    ConnectionFailure,
    OperationFailure,
    PyMongoError,
    ServerSelectionTimeoutError,
    WriteConcernError,
)
from pymongo.read_concern import ReadConcern
from tenacity import retry, retry_if_exception_type, retry_if_not_exception_type, stop_after_attempt, wait_fixed

from memory.storage.batching import Batcher
from memory.storage.batching import detached as detached
from memory.storage.collection import FlushingCollection
from memory.storage.reads import Document as Document
from memory.storage.reads import Read, read_together
from memory.storage.writes import (
    Mispredicted,
    Write,
    WriteGroup,
    check_matches,
    commit_together,
    send,
    with_transaction,
)

T = TypeVar("T")
Migration = Callable[["Store"], Awaitable[None]]

FORMATS = "formats"
APP_NAME = "kith"

_TOO_LARGE = (
    *(251, 290),  # a transaction has expired
    388,  # a transaction does not fit the cache
    *(10334, 17419),  # a document is over 16 MB
)

_MOST_READS, _MOST_WRITE_GROUPS = 1000, 100

# PyMongo does not repeat a migration's bulk update or the making of an index that an election has interrupted.
_through_elections = retry(
    retry=retry_if_exception_type((ConnectionFailure, WriteConcernError))
    & retry_if_not_exception_type(ServerSelectionTimeoutError),  # it has waited for a primary already
    wait=wait_fixed(0.5),
    stop=stop_after_attempt(30),
    reraise=True,
)


@dataclass
class _Transaction:
    session: AsyncClientSession
    is_optimistic: bool
    unsent: list[Write] = field(default_factory=list)
    callbacks: list[Callable[[], object]] = field(default_factory=list)
    failure: Exception | None = None  # it is raised again at the end, in case the work has caught it

    @property
    def has_begun(self) -> bool:
        """MongoDB hears of a transaction only with its first call."""
        return self.session.operation_time is not None or self.failure is not None


_transaction: ContextVar[_Transaction | None] = ContextVar("transaction", default=None)
_postponed: ContextVar[list[Write] | None] = ContextVar("postponed", default=None)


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
        # PyMongo would repeat a concern from the URL on each call of a bound transaction, which MongoDB refuses.
        # The server's own default waits for a majority.
        self.database = client.get_database(
            database, read_preference=ReadPreference.PRIMARY, write_concern=WriteConcern(), read_concern=ReadConcern()
        )
        self.sharded = sharded
        self._collections: dict[str, AsyncCollection[Document]] = {}
        self._reads = Batcher[Read, list[Document]](partial(read_together, self.database), _MOST_READS)
        self._writes = Batcher[WriteGroup, bool](partial(commit_together, self.database), _MOST_WRITE_GROUPS)

    @classmethod
    async def connect(cls, url: str, database: str | None = None) -> Self:
        """Without `database`, use the one in the URL, or else `kith`."""
        try:
            client: AsyncMongoClient[Document] = AsyncMongoClient(
                url, tz_aware=True, tzinfo=UTC, serverSelectionTimeoutMS=15_000, appname=APP_NAME
            )
        except (ConfigurationError, ValueError) as error:
            raise StoreError(f"The MongoDB URL is not valid: {error}") from None
        try:
            hello = await _greet(client)
        except StoreError:
            await client.close()
            raise
        return cls(client, database or client.get_default_database("kith").name, sharded="setName" not in hello)

    async def close(self) -> None:
        await self.client.close()

    def __getitem__(self, collection: Collection) -> AsyncCollection[Document]:
        if (name := collection.name) not in self._collections:
            self._collections[name] = FlushingCollection(self.database, name, partial(self._flush_for, name))
        return self._collections[name]

    def unjournaled(self, collection: Collection) -> AsyncCollection[Document]:
        """For writes outside a transaction that may be lost in a crash, and so need not wait for the disk."""
        return self[collection].with_options(write_concern=WriteConcern(w=1, j=False))

    @_through_elections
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
        await asyncio.gather(*map(self._create, format.collections))

    async def _create(self, collection: Collection) -> None:
        if collection.indexes:
            await self[collection].create_indexes(list(collection.indexes))
        if self.sharded and collection.shard_key:
            await self[collection].create_index([(collection.shard_key, "hashed")])
            name = f"{self.database.name}.{collection.name}"
            await self.client.admin.command("shardCollection", name, key={collection.shard_key: "hashed"})

    @property
    def in_transaction(self) -> bool:
        return _transaction.get() is not None

    @property
    def is_optimistic(self) -> bool:
        """Whether code in the open transaction may assume the usual case, and have a write raise `Mispredicted`."""
        return bool((transaction := _transaction.get()) and transaction.is_optimistic)

    async def read(
        self,
        collection: Collection,
        where: Document,
        sort: Sequence[tuple[str, int]] = (),
        limit: int = 0,
        fields: Document | None = None,
    ) -> list[Document]:
        """For a query that is quick and has a small answer, since others may wait for it."""
        if self.sharded or self.in_transaction:
            return await self[collection].find(where, fields, sort=list(sort), limit=limit).to_list()
        await self._flush_for(collection.name)
        return await self._reads.submit(Read(collection.name, where, sort, limit, fields))

    async def get(self, collection: Collection, key: Document) -> Document | None:
        """One small document, by the values of a unique index's fields, in their order."""
        transaction = _transaction.get()
        if self.sharded or (transaction and not _may_read_outside(transaction, collection)):
            return await self[collection].find_one(key)
        if transaction is None:
            await self._flush_for(collection.name)
        found = next(iter(await self._reads.submit(Read(collection.name, key, by_key=True))), None)
        if transaction is None:
            return found
        if found is None:
            return await self[collection].find_one(key)
        # The transaction commits only if it would have read the same. This update changes nothing.
        unchanged = key | {"$expr": {"$eq": ["$$ROOT", {"$literal": found}]}}
        options: Document = {"if_unmatched": Mispredicted, "hint": [(name, 1) for name in key]}
        await self.write(Write(collection.name, UpdateOne, unchanged, {"$set": key}, **options))
        return found

    async def together(self, *reads: Coroutine[Any, Any, Any]) -> list[Any]:
        """The results of some coroutines that only read. Their first queries are made in order, and in one call."""
        if not (self.sharded or self.in_transaction):
            return await asyncio.gather(*reads)
        try:
            return [await read for read in reads]
        finally:
            for read in reads:
                read.close()

    async def write(self, *writes: Write) -> None:
        """In order. In a transaction they are sent with its next call, which is also what raises their errors."""
        if transaction := _transaction.get():
            return transaction.unsent.extend(writes)
        async with _taking_postponed() as postponed:
            writes = (*postponed, *writes)
            if writes and (self.sharded or not await self._writes.submit(WriteGroup(writes, atomic=False))):
                await send(self.database, writes, None)
        return check_matches(writes)

    async def write_soon(self, write: Write) -> None:
        """For a write that a crash may lose. Inside `postponing`, it goes with the next write or transaction."""
        if (postponed := _postponed.get()) is None or self.in_transaction:
            return await self.write(write)
        return postponed.append(write)

    @asynccontextmanager
    async def postponing(self, *dropped_by: type[Exception]) -> AsyncIterator[None]:
        """What is left is written at the end, unless the block is cancelled or raises one of `dropped_by`."""
        token = _postponed.set(postponed := list[Write]())
        try:
            yield
        except BaseException as error:
            if isinstance(error, (asyncio.CancelledError, *dropped_by)):
                postponed.clear()
            raise
        finally:
            try:
                with suppress(PyMongoError):
                    await self.write()
            finally:
                _postponed.reset(token)

    async def transaction(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run `work` in a transaction, or as part of the one already open.

        Every database call made inside joins it, so `work` must not run them side by side.
        It is run again after a conflict, so it must do nothing slow and nothing outside the database.
        """
        if self.in_transaction:
            return await work()
        async with _taking_postponed() as postponed:
            try:
                result, callbacks = await self._transact(work, postponed, is_optimistic=True)
            except Mispredicted:
                result, callbacks = await self._transact(work, postponed, is_optimistic=False)
        for callback in callbacks:
            callback()
        return result

    def after_commit(self, callback: Callable[[], object]) -> None:
        """Call back once the open transaction has committed; at once if none is open."""
        if transaction := _transaction.get():
            transaction.callbacks.append(callback)
        else:
            callback()

    async def _transact(
        self, work: Callable[[], Awaitable[T]], postponed: Sequence[Write], *, is_optimistic: bool
    ) -> tuple[T, list[Callable[[], object]]]:
        async def attempt(session: AsyncClientSession) -> tuple[T, list[Callable[[], object]]]:
            transaction = _Transaction(session, is_optimistic, list(postponed))
            token = _transaction.set(transaction)
            try:
                result = await work()
                # One that only writes can be part of a larger transaction, and then needs no calls of its own.
                can_share = transaction.unsent and not (self.sharded or transaction.has_begun)
                if not (can_share and await self._writes.submit(WriteGroup(transaction.unsent, atomic=True))):
                    await self._send_unsent(transaction)
            finally:
                _transaction.reset(token)
            return result, transaction.callbacks

        async with self.client.start_session().bind() as session:
            committed: tuple[T, list[Callable[[], object]]] = await with_transaction(session, attempt)
        return committed

    async def _send_unsent(self, transaction: _Transaction) -> None:
        writes, transaction.unsent = transaction.unsent, []
        try:
            if writes and not transaction.failure:
                await send(self.database, writes, transaction.session)
                check_matches(writes)
        except Exception as error:
            transaction.failure = error
        if transaction.failure:
            raise transaction.failure

    async def _flush_for(self, collection: str) -> None:
        if transaction := _transaction.get():
            await self._send_unsent(transaction)
        elif any(write.collection == collection for write in _postponed.get() or ()):
            await self.write()


def _may_read_outside(transaction: _Transaction, collection: Collection) -> bool:
    is_written = any(write.collection == collection.name for write in transaction.unsent)
    return transaction.is_optimistic and not (transaction.has_begun or is_written)


@asynccontextmanager
async def _taking_postponed() -> AsyncIterator[list[Write]]:
    """They are put back if the block fails."""
    postponed = _postponed.get() or []
    taken, postponed[:] = postponed[:], []
    try:
        yield taken
    except BaseException:
        postponed[:0] = taken
        raise


async def distinct(collection: AsyncCollection[Document], field: str, where: Document) -> list[Any]:
    """The values of a scalar field. MongoDB's own `distinct` is refused in a transaction on a sharded cluster."""
    groups = await collection.aggregate([{"$match": where}, {"$group": {"_id": f"${field}"}}])
    return [group["_id"] async for group in groups if group["_id"] is not None]


async def insert_missing(collection: AsyncCollection[Document], space: str, key: str, rows: Sequence[Document]) -> None:
    """For a transaction that moves many rows. Each upsert there would scan the index entries that were just deleted."""
    held = set(await distinct(collection, key, {"space": space, key: {"$in": [row[key] for row in rows]}}))
    if missing := [row for row in rows if row[key] not in held]:
        await collection.insert_many(missing)


def is_too_large(error: Exception) -> bool:
    """Whether waiting would not help. A transaction that kept expiring comes as the cause of a timeout."""
    return any(isinstance(each, OperationFailure) and each.code in _TOO_LARGE for each in (error, error.__cause__))


async def _greet(client: AsyncMongoClient[Document]) -> Document:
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
