"""Merges two people's memories into one. Every method runs in its caller's transaction."""

from collections.abc import Sequence
from typing import Any

from memory.facts import policy
from memory.facts.repository import FactRepository
from memory.facts.tracked import reassign_commitments
from memory.facts.views import changed
from memory.scope import person_space, room_space, within
from memory.search.store import SearchDocument, SearchStore
from memory.storage.schema import CATALOGUE, EPISODES, FACTS, JOURNAL, LOG, PASSAGES, QUESTIONS, SPACES
from memory.storage.store import Collection, Document, distinct, insert_missing
from memory.text.normalization import plain
from memory.transfer.belongings import Belongings
from memory.types import Fact

_BATCH = 2000


class Merger:
    def __init__(self, fact_repository: FactRepository, search_store: SearchStore, belongings: Belongings) -> None:
        self._belongings = belongings
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._search_store = search_store

    async def move_some(self, keep: str, other: str) -> bool:
        """Move one batch of the kinds of record that have no bound. Returns False once none is left."""
        source, target = person_space(other), person_space(keep)
        if rows := await self._move(LOG, keep, other, _BATCH):
            rooms = {room_space(row["room"]) for row in rows if row.get("room")}
            in_rooms = {**within(*rooms), "id": {"$in": [row["id"] for row in rows]}, "person": other}
            await self._store[LOG].update_many(in_rooms, {"$set": {"person": keep}})
            return True
        if await self._move(EPISODES, keep, other, _BATCH) or await self._move(PASSAGES, keep, other, _BATCH):
            return True
        found = self._store[CATALOGUE].find(
            {"space": source, "listing": {"$exists": True}}, {"listing": 1}, limit=_BATCH
        )
        listings = [SearchDocument.read(row) async for row in found]
        await self._search_store.remove(source, [listing.key for listing in listings])
        moved = [
            listing._replace(person=keep) if listing.person == other else listing
            for listing in listings
            if listing.kind != "fact"
        ]
        await self._search_store.add_missing(target, moved)
        await self._search_store.put([(room_space(listing.room), listing) for listing in moved if listing.room])
        return bool(listings)

    async def merge(self, keep: str, other: str) -> None:
        """Move the rest, after `move_some`."""
        source = person_space(other)
        facts = [changed(fact, person=keep, judged=False) for fact in await self._fact_repository.read(within(source))]
        spoken_in = await distinct(self._store[LOG], "room", within(person_space(keep)))
        await self._belongings.merge(keep, other, spoken_in)
        await self._redirect_questions(await self._move(QUESTIONS, keep, other), keep, other)
        await self._move(JOURNAL, keep, other)
        for collection in (FACTS, CATALOGUE, SPACES):
            await self._store[collection].delete_many(within(source))
        await self._fact_repository.save(await self._without_twins(keep, facts))
        await reassign_commitments(self._store, keep, other)

    async def _redirect_questions(self, moved: Sequence[Document], keep: str, other: str) -> None:
        """A question between two people has a copy in the space of each."""
        source = person_space(other)
        for row in moved:
            copies = {**within(*{row[side]["space"] for side in ("old", "new")}), "id": row["id"]}
            fields = {f"{side}.space": person_space(keep) for side in ("old", "new") if row[side]["space"] == source}
            fields |= {"person": keep} if row["person"] == other else {}
            await self._store[QUESTIONS].update_many(copies, {"$set": fields})

    async def _without_twins(self, keep: str, facts: Sequence[Fact]) -> list[Fact]:
        """Returns the versions to save. Of a fact that both people hold, the older version is replaced by the newer."""
        current = await self._fact_repository.read({**within(person_space(keep)), "status": "current"})
        unmatched = {_likeness(fact): fact for fact in current} | {fact.id: fact for fact in current}
        merged = []
        for fact in facts:
            twin = None
            if fact.status == "current":
                twin = unmatched.pop(_likeness(fact), None) or unmatched.pop(fact.id, None)
            if twin is None:
                merged.append(fact)
                continue
            older, newer = sorted([twin, fact], key=lambda version: version.said_at)
            kept = policy.confirmed(newer, older) if plain(older.text) == plain(newer.text) else newer
            merged += [kept, changed(older, id=newer.id, status="replaced", valid_to=newer.said_at)]
        return merged

    async def _move(self, collection: Collection, keep: str, other: str, limit: int = 0) -> list[Document]:
        """A document cannot change its shard key in bulk, so each is written anew."""
        source, target = person_space(other), person_space(keep)

        def rehomed(value: Any) -> Any:
            if isinstance(value, list):
                return [rehomed(element) for element in value]
            return {**value, "space": target} if isinstance(value, dict) and value.get("space") == source else value

        key = "order" if collection is JOURNAL else "id"
        rows = await self._store[collection].find(within(source), {"_id": 0}, limit=limit).to_list()
        moved = [{name: rehomed(value) for name, value in rehomed(row).items()} for row in rows]
        await self._store[collection].delete_many({"space": source, key: {"$in": [row[key] for row in rows]}})
        renamed = [row | {"person": keep} if row.get("person") == other else row for row in moved]
        await insert_missing(self._store[collection], target, key, renamed)
        return rows


def _likeness(fact: Fact) -> str:
    return f"style/{fact.attribute}" if fact.everywhere else f"{plain(fact.text)}/{fact.event_at}"
