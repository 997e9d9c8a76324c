"""Calls are shared and writes are held back, and neither can be told from the results."""

import asyncio
from contextlib import suppress

import pytest
from bson.errors import InvalidDocument
from pymongo import InsertOne, UpdateOne
from pymongo.errors import DuplicateKeyError

from memory.storage.store import Collection, detached
from memory.storage.writes import Write

PETS, TOYS = Collection("pets", "_id"), Collection("toys", "_id")


class Missing(Exception):
    pass


@pytest.fixture(autouse=True, params=["MongoDB 8", "older"])
async def _pets(request, store, monkeypatch):
    if request.param == "older":
        monkeypatch.setattr("memory.storage.writes._MONGODB_8", 1000)
    await store[PETS].insert_many([{"_id": name, "age": age, "tags": []} for age, name in enumerate("abc")])
    await store[TOYS].insert_one({"_id": "ball"})


def birthday(name, **options):
    return Write(PETS.name, UpdateOne, {"_id": name}, {"$inc": {"age": 1}}, **options)


async def ages(store):
    return [pet["age"] async for pet in store.database.pets.find().sort("_id")]


async def test_reads_that_are_made_together_take_one_call_and_get_their_own_rows(store, calls):
    calls.clear()
    oldest, toys, a, same_a, nobody = await store.together(
        store.read(PETS, {}, [("age", -1)], 2, {"age": 1}),
        store.read(TOYS, {}),
        *(store.get(PETS, {"_id": name}) for name in "aaz"),
    )
    a["tags"].append("changed")
    assert (oldest, toys) == ([{"_id": "c", "age": 2}, {"_id": "b", "age": 1}], [{"_id": "ball"}])
    assert (same_a, nobody, calls) == ({"_id": "a", "age": 0, "tags": []}, None, ["aggregate"])


async def test_a_bad_read_fails_alone(store):
    bad, good = await asyncio.gather(store.read(PETS, {"_id": object()}), store.read(TOYS, {}), return_exceptions=True)
    assert (type(bad), good) == (InvalidDocument, [{"_id": "ball"}])


async def test_more_reads_than_fit_one_pipeline_are_all_answered(store):
    found = await asyncio.gather(
        *(store.read(PETS, {"age": {"$gte": age % 3, "$ne": -1 - age}}) for age in range(1100))
    )
    assert [len(rows) for rows in found] == [3 - age % 3 for age in range(1100)]


async def test_a_transaction_reads_its_own_writes(store):
    async def work():
        seen = []
        for read in (store.get, lambda pets, key: store[pets].find_one(key)):
            await store.write(birthday("a"))
            seen.append((await read(PETS, {"_id": "a"}))["age"])
        await store.write(birthday("a"))
        return [*seen, await store[PETS].count_documents({"age": 3}), *await ages_outside()]

    async def ages_outside():
        return await detached(ages(store))

    assert await store.transaction(work) == [1, 2, 1, 0, 1, 2]
    assert await ages(store) == [3, 1, 2]


async def test_transactions_that_only_write_commit_together(store, calls):
    calls.clear()
    await asyncio.gather(*(store.transaction(lambda: store.write(birthday("a"), birthday("b"))) for _ in range(10)))
    assert (calls.count("commitTransaction"), await ages(store)) == (1, [10, 11, 2])


@pytest.mark.parametrize(
    ("spoiler", "error"),
    [
        (birthday("nobody", if_unmatched=Missing), Missing),
        (Write(PETS.name, InsertOne, {"_id": "a"}), DuplicateKeyError),
    ],
)
async def test_one_that_cannot_commit_leaves_nothing_and_costs_the_others_nothing(store, spoiler, error):
    groups = [birthday("a")], [birthday("b"), spoiler], [birthday("c")]
    transactions = (store.transaction(lambda writes=writes: store.write(*writes)) for writes in groups)
    results = await asyncio.gather(*transactions, return_exceptions=True)
    assert ([type(each) for each in results], await ages(store)) == ([type(None), error, type(None)], [1, 1, 3])


async def test_a_failed_check_ends_the_transaction_even_if_the_work_catches_it(store):
    async def work():
        await store.write(birthday("a"), birthday("nobody", if_unmatched=Missing))
        with suppress(Missing):
            await store[TOYS].find_one()

    with pytest.raises(Missing):
        await store.transaction(work)
    assert await ages(store) == [0, 1, 2]


async def test_a_callers_own_writes_commit_or_fail_with_those_held_back(store):
    async def work():
        await store.database.toys.insert_one({"_id": "rope"})
        await store.write(birthday("nobody", if_unmatched=Missing))

    with pytest.raises(Missing):
        await store.transaction(work)
    assert await store[TOYS].count_documents({}) == 1


async def test_no_update_is_lost_when_transactions_read_and_write_one_document(store):
    async def work():
        pet = await store.get(PETS, {"_id": "a"})
        await store.write(Write(PETS.name, UpdateOne, {"_id": "a"}, {"$set": {"age": pet["age"] + 1}}))

    await asyncio.gather(*(store.transaction(work) for _ in range(6)))
    assert await ages(store) == [6, 1, 2]


async def test_a_postponed_write_is_made_once_whatever_becomes_of_the_next(store):
    async with store.postponing():
        await store.write_soon(birthday("a"))
        assert await ages(store) == [0, 1, 2]
        with pytest.raises(Missing):
            await store.transaction(lambda: store.write(birthday("nobody", if_unmatched=Missing)))
        assert (await store[PETS].find_one({"_id": "a"}))["age"] == 1
        await store.write_soon(birthday("b"))
        await store.transaction(lambda: store.write(birthday("c")))
        await store.write_soon(birthday("c"))
    assert await ages(store) == [1, 2, 4]


@pytest.mark.parametrize(("error", "age"), [(Missing, 0), (asyncio.CancelledError, 0), (ValueError, 1)])
async def test_postponed_writes_are_dropped_only_by_cancelling_and_the_named_errors(store, error, age):
    with pytest.raises(error):
        async with store.postponing(Missing):
            await store.write_soon(birthday("a"))
            raise error
    assert (await ages(store))[0] == age
