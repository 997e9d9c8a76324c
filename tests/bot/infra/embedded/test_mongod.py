import asyncio
import json
import shutil
import stat

import psutil
import pytest
from pymongo import AsyncMongoClient
from pymongo.errors import OperationFailure, ServerSelectionTimeoutError

from bot.infra.embedded.mongod import has_other_users, private_mongodb
from bot.infra.errors import SetupError
from bot.runtime.gateway import keep_trying
from memory.storage.store import Store
from tests.talking import eventually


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


async def test_a_copy_of_a_running_home_has_a_database_of_its_own(tmp_path, cache):
    live, copy, moved, link = (tmp_path / name for name in ("live", "copy", "moved", "link"))
    async with private_mongodb(live, cache) as url:
        await notes(url, add="kept")
        process = psutil.Process(server(live)["pid"])
        process.suspend()  # so that the copy is of one instant
        shutil.copytree(live, copy)
        process.resume()
        async with private_mongodb(copy, cache) as other:
            assert await notes(other, add="only in the copy") == ["kept", "only in the copy"]
            assert not await has_other_users(copy)
        assert (copy / "mongodb/keyfile").read_text() != (live / "mongodb/keyfile").read_text()
        link.symlink_to(live)
        async with private_mongodb(link, cache) as same:
            assert same == url
            assert await has_other_users(live)
        assert (await notes(url), process.is_running()) == (["kept"], True)

        # After a reboot, a record may name the id, the birth time and the port of another Kith's server.
        copy.rename(moved)
        (moved / "mongodb/server.json").write_text(json.dumps(server(live) | {"folder": str(moved / "mongodb")}))
        async with private_mongodb(moved, cache) as other:
            assert await notes(other) == ["kept", "only in the copy"]
        assert (await notes(url), process.is_running()) == (["kept"], True)


async def test_a_copy_that_only_links_to_the_database_is_refused(tmp_path, cache):
    live, copy = tmp_path / "live", tmp_path / "copy"
    live.mkdir()
    (tmp_path / "disk").mkdir()
    (live / "mongodb").symlink_to(tmp_path / "disk")
    async with private_mongodb(live, cache):
        shutil.copytree(live, copy, symlinks=True)
        with pytest.raises(SetupError, match="cp -aL"):
            async with private_mongodb(copy, cache):
                pass


async def test_the_log_says_why_a_dead_database_cannot_be_started_again(tmp_path, cache, monkeypatch, caplog):
    async def offline(*_):
        raise OSError("no route to conda-forge")

    (own_cache := tmp_path / "cache").symlink_to(cache)
    monkeypatch.setattr("bot.infra.embedded.programs._install", offline)
    monkeypatch.setattr("bot.infra.embedded.shared._WATCH_SECONDS", 0.05)
    monkeypatch.setenv("PATH", "")
    async with private_mongodb(tmp_path, own_cache):
        own_cache.unlink()
        psutil.Process(server(tmp_path)["pid"]).kill()
        await eventually(lambda: "mongod is not in KITH_CACHE, and could not be fetched (no route" in caplog.text)

    failures = [ServerSelectionTimeoutError("refused")]

    async def listen():
        if failures:
            raise failures.pop()

    await keep_trying("telegram", listen, pytest.fail)
    assert ("MongoDB failed" in caplog.text, "Telegram" in caplog.text) == (True, False)
