"""The database that the settings name, or else the private one."""

import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from bot.infra.embedded.mongod import private_mongodb
from bot.infra.errors import SetupError
from bot.infra.settings import Settings
from memory.storage.store import Store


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
