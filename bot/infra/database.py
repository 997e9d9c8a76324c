"""Opens the database, and offers the parts of it that code outside a repository may use."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Protocol, TypeVar

from pymongo.errors import PyMongoError as DatabaseError

from bot.infra.embedded.mongod import private_mongodb
from bot.infra.errors import SetupError
from bot.infra.settings import Settings
from memory.storage.store import Collection, Store, StoreError, detached

__all__ = ["Collection", "DatabaseError", "DatabaseHealth", "StoreError", "Transactions", "detached", "open_store"]

T = TypeVar("T")


class Transactions(Protocol):
    """Lets a service group its repositories' reads and writes, without being able to query."""

    @property
    def in_transaction(self) -> bool: ...

    async def transaction(self, work: Callable[[], Awaitable[T]]) -> T: ...

    def after_commit(self, callback: Callable[[], object]) -> None: ...


@dataclass
class DatabaseHealth:
    store: Store

    async def ping(self) -> None:
        await self.store.database.command("ping")

    async def version(self) -> str:
        return str((await self.store.client.server_info())["version"])


@asynccontextmanager
async def open_store(settings: Settings, *, scratch: bool = False) -> AsyncIterator[Store]:
    """A `scratch` database lives on the same server, and is dropped afterwards."""
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"KITH_HOME is wrong: {settings.home} cannot be used as a folder ({error.strerror})."
        ) from None
    async with AsyncExitStack() as stack:
        if settings.mongodb_url:
            url = settings.mongodb_url.get_secret_value()
        else:
            url = await stack.enter_async_context(private_mongodb(settings.home, settings.cache))
        store = await Store.connect(url, f"kith_scratch_{secrets.token_hex(6)}" if scratch else None)
        stack.push_async_callback(store.close)
        if scratch:
            stack.push_async_callback(store.client.drop_database, store.database.name)
        yield store
