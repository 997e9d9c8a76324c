import asyncio
import zipfile
from pathlib import Path

import pytest

from bot.infra.backup.archive import back_up
from bot.infra.errors import SetupError
from bot.runtime.migrations import FORMAT
from memory import FORMAT as MEMORY_FORMAT
from memory.storage.store import FORMATS, Store, StoreError
from tests.backups import restore

READABLE = [FORMAT, MEMORY_FORMAT]


async def contents(store):
    names = await store.database.list_collection_names()
    return {name: rows for name in names if (rows := await store.database[name].find().sort("_id").to_list())}


async def test_a_restore_gives_back_exactly_what_was_backed_up(start, offline, store, tmp_path):
    await offline("/remember I keep axolotls")
    await offline("remind me every day at 9 to feed them")
    before, file = await contents(store), tmp_path / "backup.zip"
    await back_up(store, file)
    await offline("/remember I keep ferrets")
    with pytest.raises(SetupError, match="--replace"):
        await restore(store, file, READABLE, replace=False)

    await restore(store, file, READABLE, replace=True)
    assert await contents(store) == before
    report = await (await start(model="none"))(at="2027-03-11T09:00:00Z")
    assert (report.text, list(report.facts)) == ("⏰ feed them", ["I keep axolotls"])


async def test_a_backup_made_while_kith_writes_is_of_one_instant(store, tmp_path):
    async def both():
        for name in ("a_first", "z_last"):
            await store.database[name].insert_one({})

    async def keep_writing():
        while True:
            await store.transaction(both)

    await both()
    writing = asyncio.create_task(keep_writing())
    await asyncio.sleep(0.1)
    await back_up(store, tmp_path / "backup.zip")
    writing.cancel()
    await asyncio.wait([writing])
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert len(archive.read("a_first.bson")) == len(archive.read("z_last.bson")) > 0


async def test_a_damaged_or_newer_backup_changes_nothing(offline, store, tmp_path):
    await offline("/remember I keep axolotls")
    await store.database[FORMATS].update_one({"_id": "bot"}, {"$inc": {"version": 1}})
    await back_up(store, newer := tmp_path / "newer.zip")
    (damaged := tmp_path / "damaged.zip").write_bytes(newer.read_bytes()[:-200])
    before = await contents(store)
    for file, cause in ((newer, "newer Kith"), (damaged, "damaged"), (Path(__file__), "not made by")):
        with pytest.raises(SetupError, match=cause):
            await restore(store, file, READABLE, replace=True)
    assert await contents(store) == before


async def test_unfinished_restore_is_not_opened(start, store):
    await store.database[FORMATS].insert_one({"_id": "memory", "version": 1, "restoring": True})
    with pytest.raises(StoreError, match="did not finish"):
        await start()


async def test_an_operators_view_and_profiler_are_left_alone(store, tmp_path):
    apart = Store(store.client, f"{store.database.name}_profiled", sharded=False)
    await apart.database["notes"].insert_one({"_id": 1})
    await apart.database.create_collection("all_notes", viewOn="notes", pipeline=[])
    await apart.database.command("profile", 1)
    assert await back_up(apart, tmp_path / "backup.zip") == 1
    assert await restore(apart, tmp_path / "backup.zip", READABLE, replace=True) == 1
    assert await apart.database["all_notes"].find().to_list() == [{"_id": 1}]
    await store.client.drop_database(apart.database)
