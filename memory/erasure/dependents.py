"""Memory's own kinds of dependent record: summaries, documents, passages, dream steps and derived facts."""

from collections.abc import Awaitable, Callable, Sequence

from memory.documents.versions import DocumentVersions
from memory.erasure.kinds import by_space
from memory.facts.repository import FactRepository
from memory.facts.views import changed
from memory.messages.log import document_mark
from memory.scope import audience, person_space, within
from memory.search.store import SearchStore
from memory.storage.schema import DOCUMENTS, EPISODES, FACTS, LOG, PASSAGES
from memory.storage.store import Collection, Document, Store
from memory.types import Dependent, Fact

# A fact's other details are ids and dates.
_TEXT_DETAILS = ("task", "topic", "text", "why", "project", "owner_name", "earlier_owner_name")


class DerivedRecords:
    """A collection whose documents have `space`, `id` and `rests_on`, and are erased whenever a source is."""

    def __init__(self, store: Store, search_store: SearchStore, collection: Collection) -> None:
        self.name = collection.name
        self._store = store
        self._search_store = search_store
        self._collection = collection

    async def with_sources(self, ids: Sequence[str]) -> list[Dependent]:
        fields = dict.fromkeys(("space", "id", "rests_on", "person", "title", "text"), 1)
        rows = self._store[self._collection].find({"rests_on": {"$in": list(ids)}}, fields)
        return [self.read(row) async for row in rows]

    async def remove(self, records: Sequence[Dependent]) -> None:
        for space, ids in by_space(records).items():
            where = {"space": space, "id": {"$in": ids}}
            leaves_a_mark = self._collection in (EPISODES, DOCUMENTS)
            rows = await self._store[self._collection].find(where).to_list() if leaves_a_mark else []
            for row in rows:
                await (self._unsummarise(row) if self._collection is EPISODES else self._mark_erased(row))
            await self._store[self._collection].delete_many(where)
            await self._search_store.remove(space, ids)
            for series in {row["series"] for row in rows if row.get("series")}:
                await DocumentVersions(self._store, self._search_store).reinstate(space, series)

    def read(self, row: Document) -> Dependent:
        text = row.get("title") or row.get("text") or ""
        flags = dict.fromkeys(("requested", "goes_with_message"), self._collection is DOCUMENTS)
        flags["original"] = self._collection in (DOCUMENTS, PASSAGES)
        return Dependent.model_validate(row | {"kind": self.name, "text": text, "title": ""} | flags)

    async def _unsummarise(self, episode: Document) -> None:
        """Have the episode's other messages summarised again. An empty entry keeps the link to replies that saw it."""
        here = within(episode["space"])
        rest = {**here, "id": {"$in": episode["entries"]}, "erased": None}
        await self._store[LOG].update_many(rest, {"$set": {"unsummarised": True}})
        blank = {"erased": True, "rests_on": episode["rests_on"]}
        await self._store[LOG].update_one({**here, "id": episode["id"]}, {"$set": blank}, upsert=True)

    async def _mark_erased(self, document: Document) -> None:
        """Log an empty entry for the document, so that no import restores it. The message that brought it may stay."""
        mark = {"space": document["space"], "id": document_mark(document["id"], document["saved_at"])}
        await self._store[LOG].update_one(mark, {"$set": {"erased": True}}, upsert=True)


class DerivedFacts:
    """Versions of facts whose words come from another message, such as a task that someone else took on."""

    name = FACTS.name

    def __init__(self, fact_repository: FactRepository, on_removed: Callable[[Fact], Awaitable[None]]) -> None:
        self._fact_repository = fact_repository
        self._on_removed = on_removed

    async def with_sources(self, ids: Sequence[str]) -> list[Dependent]:
        """Returns only each owner's copy. `remove` deletes the rooms' copies with it."""
        rows = self._fact_repository.store[FACTS].find({"rests_on": {"$in": list(ids)}})
        return [self._read(row) async for row in rows if row["space"] == person_space(row["person"])]

    async def remove(self, records: Sequence[Dependent]) -> None:
        for fact in [fact for record in records if (fact := await self._take(record))]:
            await self._on_removed(fact)

    async def reword(self, record: Dependent, change: Callable[[str], str]) -> None:
        if fact := await self._take(record):  # A removal makes pages and other workers' indexes drop the old words.
            details = {name: change(value) if name in _TEXT_DETAILS else value for name, value in fact.details.items()}
            entities = tuple(
                each.with_names(lambda name: change(name) == name)
                for each in fact.entities
                if change(each.name) == each.name
            )
            text, subject = change(fact.text), change(fact.subject)
            event = fact.calendar_event and fact.calendar_event.reworded(change)
            reworded = changed(
                fact, text=text, subject=subject, details=details, entities=entities, calendar_event=event
            )
            await self._fact_repository.save([reworded])

    async def _take(self, record: Dependent) -> Fact | None:
        fact = await self._fact_repository.one({"space": person_space(record.person or ""), "version": record.id})
        for space in audience(fact.person, fact.rooms) if fact else ():
            await self._fact_repository.remove(space, [record.id])
            await self._fact_repository.touch([space])
        return fact

    def _read(self, row: Document) -> Dependent:
        fields = {
            "kind": self.name,
            "id": row["version"],
            "fact": row["id"],
            "space": audience(row["person"], row["rooms"])[-1],
        }
        flags = {"requested": True, "goes_with_message": True, "concerns": row["details"].get("owner") or None}
        fields["first_source"] = row["rests_on"][0] if row.get("calendar_event") else None
        return Dependent.model_validate(row | fields | flags)
