"""Transactions: what joins one, what it sees, and what happens after a conflict."""

import asyncio

import pytest
from pymongo.errors import DuplicateKeyError

from memory.storage.store import Collection, detached

PETS, TOYS = Collection("pets", "_id"), Collection("toys", "_id")


@pytest.fixture(autouse=True)
async def _pets(store):
    await store[PETS].insert_many([{"_id": name, "age": age} for age, name in enumerate("abc")])
    await store[TOYS].insert_one({"_id": "ball"})


async def birthday(store, name):
    await store[PETS].update_one({"_id": name}, {"$inc": {"age": 1}})


async def ages(store):
    return [pet["age"] async for pet in store.database.pets.find().sort("_id")]


async def test_a_transaction_reads_its_own_writes_and_a_detached_task_does_not(store):
    async def work():
        await birthday(store, "a")
        return await ages(store), await detached(ages(store))

    assert await store.transaction(work) == ([1, 1, 2], [0, 1, 2])
    assert await ages(store) == [1, 1, 2]


async def test_one_that_cannot_commit_leaves_nothing_and_costs_the_others_nothing(store):
    async def spoiled():
        await birthday(store, "b")
        await store[PETS].insert_one({"_id": "a"})

    works = lambda: birthday(store, "a"), spoiled, lambda: birthday(store, "c")
    results = await asyncio.gather(*map(store.transaction, works), return_exceptions=True)
    assert [type(each) for each in results] == [type(None), DuplicateKeyError, type(None)]
    assert await ages(store) == [1, 1, 3]


async def test_a_callers_own_writes_and_a_nested_transaction_fail_with_the_outer_one(store):
    called = []

    async def work():
        await store.database.toys.insert_one({"_id": "rope"})
        await store.transaction(lambda: birthday(store, "a"))
        store.after_commit(lambda: called.append(True))
        raise LookupError

    with pytest.raises(LookupError):
        await store.transaction(work)
    assert (await store[TOYS].count_documents({}), await ages(store), called) == (1, [0, 1, 2], [])


async def test_conflicting_transactions_lose_no_update_and_call_back_once_each(store):
    committed = []

    async def work():
        age = (await store[PETS].find_one({"_id": "a"}))["age"] + 1
        store.after_commit(lambda: committed.append(age))
        await store[PETS].update_one({"_id": "a"}, {"$set": {"age": age}})

    await asyncio.gather(*(store.transaction(work) for _ in range(6)))
    assert (await ages(store), sorted(committed)) == ([6, 1, 2], [1, 2, 3, 4, 5, 6])
