import asyncio
import json
import stat

import psutil
import pytest
from pymongo import AsyncMongoClient
from pymongo.errors import OperationFailure

from bot.infra.embedded.mongod import private_mongodb
from memory.storage.store import Store


def server(home):
    return json.loads((home / "mongodb" / "server.json").read_text())


async def notes(url, add=None):
    store = await Store.connect(url)
    if add:
        await store.transaction(lambda: store.database.notes.insert_one({"text": add}))
    texts = await store.database.notes.distinct("text")
    await store.close()
    return texts


async def test_private_database_is_locked_shared_and_stopped_by_the_last_user(tmp_path, cache):
    async with private_mongodb(tmp_path, cache) as url:
        await notes(url, add="kept")
        async with private_mongodb(tmp_path, cache) as second:
            assert second == url
        assert await notes(url) == ["kept"]
        assert stat.S_IMODE((tmp_path / "mongodb" / "password").stat().st_mode) == 0o600
        async with AsyncMongoClient("127.0.0.1", server(tmp_path)["port"], directConnection=True) as stranger:
            with pytest.raises(OperationFailure, match="auth"):
                await stranger.kith.notes.find_one()
    assert not psutil.pid_exists(server(tmp_path)["pid"])


async def test_private_database_recovers_after_a_kill_even_if_its_port_is_taken(tmp_path, cache):
    async with private_mongodb(tmp_path, cache) as url:
        await notes(url, add="kept")
        process = psutil.Process(server(tmp_path)["pid"])
        process.kill()
        process.wait()
    squatter = await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", server(tmp_path)["port"])
    async with squatter, private_mongodb(tmp_path, cache) as url:
        assert await notes(url, add="more") == ["kept", "more"]
