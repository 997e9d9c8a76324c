"""Removing what the eraser has chosen, and all that rests on it. It runs in its caller's transaction."""

from collections.abc import Collection as Many
from collections.abc import Sequence
from functools import partial

from memory.facts.repository import FactRepository
from memory.facts.views import changed
from memory.messages.log import document_mark
from memory.pages.scrubbing import scrub
from memory.scope import Scope, audience, person_space, room_of, room_space, within
from memory.search.cache import IndexCache
from memory.search.store import SearchStore
from memory.storage.schema import DOCUMENTS, DREAM_STEPS, EPISODES, JOURNAL, LOG, PASSAGES, VISITS
from memory.storage.store import Collection, Document, distinct
from memory.types import Erasure, Fact


class Purger:
    def __init__(self, fact_repository: FactRepository, search_store: SearchStore, index_cache: IndexCache) -> None:
        self.derived: list[Collection] = [EPISODES, DOCUMENTS, PASSAGES, DREAM_STEPS]
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._search_store = search_store
        self._index_cache = index_cache
        self._entries = fact_repository.store[LOG]

    async def purge(
        self, person: str, facts: Sequence[Fact], said: Sequence[Document], documents: Sequence[Document] = ()
    ) -> Erasure:
        rooms = {room for fact in facts for room in fact.rooms} | {row["room"] for row in said if row["room"]}
        rooms |= {room for row in documents if (room := room_of(row["space"]))}
        homes = audience(person, rooms)
        visitors = await distinct(self._store[VISITS], "person", within(*map(room_space, rooms)))
        spaces = list({*homes, *map(person_space, visitors)})
        versions = [fact.version for fact in facts]
        for space in homes if facts else ():
            await self._fact_repository.remove(space, versions)
        entries: set[str] = set()
        going = {*versions, *(fact.id for fact in facts)}
        derived = await self._remove(DOCUMENTS, documents)
        await self._mark(documents)
        going |= derived
        while said or going:
            going |= await self._blank(said)
            await scrub(self._store, spaces, going)
            entries |= {row["id"] for row in said}
            resting = {**within(*spaces), "rests_on": {"$in": list(going), "$exists": True}}
            said, going = await self._entries.find(resting).to_list(), await self._remove_derived(resting)
            derived |= going
        await self._detach(person, entries)
        await self._fact_repository.touch([person_space(person)])
        await self._fact_repository.drop_answered_questions(person)
        await self._store[JOURNAL].delete_many({"space": person_space(person), "opened.version": {"$in": versions}})
        for space in spaces:
            self._store.after_commit(partial(self._index_cache.drop, space))
        ids = tuple(dict.fromkeys(fact.id for fact in facts))
        return Erasure(facts=ids, entries=tuple(sorted(entries)), documents=tuple(sorted(derived)))

    async def _blank(self, said: Sequence[Document]) -> set[str]:
        """Only an entry's id stays, a hash, so that the message is refused if it is delivered or imported again."""
        by_space: dict[str, set[str]] = {}
        for row in said:
            for space in Scope(row["person"], row["room"]).filed_in:
                by_space.setdefault(space, set()).add(row["id"])
        for space, ids in by_space.items():
            blank: list[Document] = [{"$project": {"space": 1, "id": 1}}, {"$set": {"erased": True}}]
            await self._entries.update_many({"space": space, "id": {"$in": list(ids)}}, blank)
            await self._search_store.remove(space, ids)
        return {row["id"] for row in said}

    async def _mark(self, documents: Sequence[Document]) -> None:
        """The message that brought a document may stay, so the document needs a blank entry of its own."""
        for row in documents:
            mark = {"space": row["space"], "id": document_mark(row["id"], row["saved_at"])}
            await self._entries.update_one(mark, {"$set": {"erased": True}}, upsert=True)

    async def _remove_derived(self, resting: Document) -> set[str]:
        gone: set[str] = set()
        for collection in self.derived:
            rows = await self._store[collection].find(resting, {"space": 1, "id": 1, "rests_on": 1}).to_list()
            gone |= await self._remove(collection, rows)
            for row in rows if collection is EPISODES else ():  # the rest of that talk is summed up again
                rest = {"space": row["space"], "id": {"$in": row["rests_on"]}, "erased": None}
                await self._entries.update_many(rest, {"$set": {"unsummarised": True}})
        return gone

    async def _remove(self, collection: Collection, rows: Sequence[Document]) -> set[str]:
        for space in {row["space"] for row in rows}:
            ids = [row["id"] for row in rows if row["space"] == space]
            await self._store[collection].delete_many({"space": space, "id": {"$in": ids}})
            await self._search_store.remove(space, ids)
        return {row["id"] for row in rows}

    async def _detach(self, person: str, entries: Many[str]) -> None:
        """Another fact from the same message stays: forgetting an address must not lose an allergy."""
        cited = [{name: {"$in": list(entries)}} for name in ("sources.entry", "closed_by.entry")]
        kept = []
        for fact in await self._fact_repository.read({**Scope(person).own(), "$or": cited}):
            sources = tuple(source for source in fact.sources if source.entry not in entries)
            closed_by = None if fact.closed_by and fact.closed_by.entry in entries else fact.closed_by
            kept.append(changed(fact, sources=sources, closed_by=closed_by))
        await self._fact_repository.save(kept)
