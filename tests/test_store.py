import asyncio

import pytest
from pymongo import IndexModel, UpdateOne

from bot.infra.embedded.mongod import MONGOD, private_mongodb
from bot.infra.embedded.programs import locate
from bot.infra.embedded.shared import SharedServer
from memory.storage.store import Collection, Format, Store, StoreError, detached

NOTES = Collection("notes", "owner", [IndexModel("owner")])


async def test_a_failed_transaction_leaves_nothing_whatever_the_url_asks_for(store, mongodb_url):
    await store.prepare(Format("test", [NOTES]))
    strict = await Store.connect(mongodb_url + "&w=majority&readConcernLevel=majority", store.database.name)
    told = []

    async def work():
        await strict[NOTES].insert_many([{"owner": "a"}, {"owner": "b"}])
        await strict[NOTES].bulk_write([UpdateOne({"owner": "c"}, {"$set": {"x": 1}}, upsert=True)])
        await strict[NOTES].find_one_and_update({"owner": "a"}, {"$set": {"x": 1}})
        await strict[NOTES].update_many({}, {"$set": {"y": 1}})
        assert await strict[NOTES].count_documents({}) == len(await strict[NOTES].find().to_list()) == 3
        assert await detached(strict[NOTES].count_documents({})) == 0
        strict.after_commit(lambda: told.append("committed"))
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        await strict.transaction(work)
    assert await store[NOTES].count_documents({}) == 0
    assert told == []
    await strict.close()


async def test_old_data_is_migrated_once_and_newer_data_is_refused(store):
    async def add_owner(store):
        await store[NOTES].update_many({}, {"$inc": {"migrated": 1}})

    await store.prepare(Format("test", [NOTES]))
    await store[NOTES].insert_one({"owner": "a"})
    for _ in range(2):
        await store.prepare(Format("test", [NOTES], [add_owner]))
    assert (await store[NOTES].find_one())["migrated"] == 1
    with pytest.raises(StoreError, match="newer Kith"):
        await store.prepare(Format("test", [NOTES]))


async def test_preparing_goes_on_after_an_election(tmp_path, cache):
    async def step_down_midway(store):
        attempts.append("begun")
        if len(attempts) == 1:
            await store.client.admin.command("replSetStepDown", 1, secondaryCatchUpPeriodSecs=0, force=True)
        await store[NOTES].update_many({}, {"$set": {"migrated": True}})

    attempts = []
    async with private_mongodb(tmp_path, cache) as url:
        store = await Store.connect(url)
        await store.prepare(Format("test", []))
        await store[NOTES].insert_one({"owner": "a"})
        await store.prepare(Format("test", [NOTES], [step_down_midway]))
        assert (len(attempts), (await store[NOTES].find_one())["migrated"]) == (2, True)
        assert "owner_1" in await store[NOTES].index_information()
        await store.close()


async def test_a_server_without_transactions_is_told_how_to_turn_them_on(tmp_path, cache):
    mongod = await locate(MONGOD, cache, show_progress=False)
    alone = SharedServer(
        "MongoDB",
        tmp_path,
        lambda port: [str(mongod), f"--dbpath={tmp_path}", f"--port={port}", "--nounixsocket"],
        lambda port: asyncio.sleep(0),
    )
    async with alone.use() as port:
        with pytest.raises(StoreError, match="--replSet"):
            await Store.connect(f"mongodb://127.0.0.1:{port}")
