"""Making two people's memories one. It runs in its caller's transaction."""

from collections.abc import Sequence
from typing import Any

from pymongo import UpdateOne

from memory.facts import policy
from memory.facts.repository import FactRepository
from memory.facts.views import changed
from memory.scope import person_space, room_space, within
from memory.search.store import SearchStore
from memory.storage.schema import CATALOGUE, EPISODES, FACTS, JOURNAL, LOG, QUESTIONS, SPACES, VISITS
from memory.storage.store import Collection, distinct
from memory.text.terms import plain
from memory.transfer.belongings import Belongings
from memory.types import Fact


class Merger:
    def __init__(self, fact_repository: FactRepository, search_store: SearchStore, belongings: Belongings) -> None:
        self._belongings = belongings
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._search_store = search_store

    async def merge(self, keep: str, other: str) -> None:
        source, target = person_space(other), person_space(keep)
        facts = [changed(fact, person=keep, judged=False) for fact in await self._fact_repository.read(within(source))]
        listings = [one for one in await self._search_store.listings(source) if one.kind != "fact"]
        spoken_in = await distinct(self._store[LOG], "room", within(source))
        await self._belongings.merge(keep, other, [room for room in spoken_in if room])
        for collection in (LOG, VISITS):
            rooms = [
                room_space(room) for room in await distinct(self._store[collection], "room", within(source)) if room
            ]
            await self._rename(collection, rooms, keep, other)
        for collection in (LOG, EPISODES, QUESTIONS, JOURNAL, VISITS):
            await self._move(collection, source, target, keep, other)
        for collection in (FACTS, CATALOGUE, SPACES):
            await self._store[collection].delete_many(within(source))
        listings = [one._replace(person=keep) if one.person == other else one for one in listings]
        await self._search_store.put([(target, one) for one in listings])
        await self._search_store.put([(room_space(one.room), one) for one in listings if one.room])
        await self._fact_repository.save(await self._without_twins(keep, facts))

    async def _without_twins(self, keep: str, facts: Sequence[Fact]) -> list[Fact]:
        current = await self._fact_repository.read({**within(person_space(keep)), "status": "current"})
        held = {_likeness(fact): fact for fact in current} | {fact.id: fact for fact in current}
        merged = []
        for fact in facts:
            twin = held.pop(_likeness(fact), None) or held.pop(fact.id, None) if fact.status == "current" else None
            if twin is None:
                merged.append(fact)
                continue
            older, newer = sorted([twin, fact], key=lambda one: one.said_at)
            kept = policy.confirmed(newer, older) if plain(older.text) == plain(newer.text) else newer
            merged += [kept, changed(older, id=newer.id, status="replaced", valid_to=newer.said_at)]
        return merged

    async def _rename(self, collection: Collection, spaces: Sequence[str], keep: str, other: str) -> None:
        theirs = {**within(*spaces), "person": other}
        if collection is VISITS:  # both may have visited one room, which may be noted only once
            both = await distinct(self._store[VISITS], "space", {**within(*spaces), "person": keep})
            await self._store[VISITS].delete_many({**within(*both), "person": other})
        await self._store[collection].update_many(theirs, {"$set": {"person": keep}})

    async def _move(self, collection: Collection, source: str, target: str, keep: str, other: str) -> None:
        """A document cannot change its shard key in bulk, so each is written anew."""

        def rehomed(value: Any) -> Any:
            if isinstance(value, list):
                return [rehomed(one) for one in value]
            return {**value, "space": target} if isinstance(value, dict) and value.get("space") == source else value

        key = "order" if collection is JOURNAL else "room" if collection is VISITS else "id"
        writes = []
        async for row in self._store[collection].find(within(source), {"_id": 0}):
            row = {name: rehomed(value) for name, value in rehomed(row).items()}
            row |= {"person": keep} if row.get("person") == other else {}
            writes.append(UpdateOne({"space": target, key: row[key]}, {"$setOnInsert": row}, upsert=True))
        if writes:
            await self._store[collection].delete_many(within(source))
            await self._store[collection].bulk_write(writes)


def _likeness(fact: Fact) -> str:
    return f"style/{fact.attribute}" if fact.everywhere else f"{plain(fact.text)}/{fact.event_at}"
