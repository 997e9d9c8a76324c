"""The kinds of record that erasure can reach. Each kind finds its records by their sources, and removes them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol

from memory.documents.versions import DocumentVersions
from memory.facts.repository import FactRepository
from memory.messages.log import document_mark
from memory.pages.scrubbing import remove_lines
from memory.pages.types import Revision
from memory.scope import Scope, person_of, person_space, within
from memory.search.store import SearchStore
from memory.storage.schema import DOCUMENTS, EPISODES, FACTS, LOG, PASSAGES, REVISIONS
from memory.storage.store import Collection, Document, Store
from memory.text.mentions import Mentions
from memory.types import Dependent


class DependentKind(Protocol):
    name: str

    async def naming(self, ids: Sequence[str]) -> list[Dependent]:
        """The records, in any space, that have one of these ids in `derived_from` or `shown`."""

    async def remove(self, records: Sequence[Dependent]) -> None:
        """It runs in a transaction."""


class ExternalKind(DependentKind, Protocol):
    """Append one to `Eraser.kinds` to have records that are kept outside memory erased with their sources."""

    async def owned_by(self, person: str) -> list[Dependent]:
        """Those of the person's records that a request to forget should search for its words."""


def naming_any(ids: Sequence[str], prefix: str = "") -> Document:
    """The filter for documents whose stored provenance has one of these ids."""
    return {"$or": [{f"{prefix}{field}": {"$in": list(ids)}} for field in ("rests_on", "shown")]}


def by_space(records: Iterable[Dependent]) -> dict[str, list[str]]:
    ids = defaultdict[str, list[str]](list)
    for record in records:
        ids[record.space].append(record.id)
    return ids


class LogEntries:
    """Kith's replies, and its calls to tools and models."""

    name = LOG.name

    def __init__(self, store: Store, search_store: SearchStore) -> None:
        self._entries = store[LOG]
        self._search_store = search_store

    async def naming(self, ids: Sequence[str]) -> list[Dependent]:
        return [self.read(row) async for row in self._entries.find(naming_any(ids)) if _is_at_home(row)]

    async def mentioning(self, person: str, mentions: Mentions) -> list[Dependent]:
        rows = await self.rows_mentioning({**Scope(person).own(), "role": {"$nin": ["person", "command"]}}, mentions)
        return [self.read(row) for row in rows]

    async def rows_mentioning(self, where: Document, mentions: Mentions) -> list[Document]:
        if not mentions:
            return []
        rows = self._entries.find({**where, "$or": [{"text": mentions.prefilter}, {"role": "tool"}]}, batch_size=1000)
        return [row async for row in rows if mentions.occurs_in(_text_of(row))]

    async def remove(self, records: Sequence[Dependent]) -> None:
        """Only ids stay: its own, so that it is refused if it is delivered or imported again, and its sources'."""
        copies = [one.model_copy(update={"space": person_space(one.person)}) for one in records if one.person]
        kept = dict.fromkeys(("space", "id", "rests_on", "shown"), 1)
        for space, ids in by_space([*records, *copies]).items():
            await self._entries.update_many(
                {"space": space, "id": {"$in": ids}}, [{"$project": kept}, {"$set": {"erased": True}}]
            )
            await self._search_store.remove(space, ids)

    def read(self, row: Document) -> Dependent:
        if row.get("erased"):
            return Dependent.model_validate(row | {"kind": self.name, "blank": True})
        kind = self.name if row["role"] in ("tool", "model", "command") else "replies"
        space = Scope(row["person"], row["room"]).space
        from_a_picture = row["role"] == "assistant" and row.get("untrusted", False) and not row.get("shown")
        return Dependent.model_validate(
            row | {"kind": kind, "space": space, "text": _text_of(row), "original": from_a_picture}
        )


def _is_at_home(row: Document) -> bool:
    """What is said in a room is also filed under its person."""
    return not (row.get("room") and person_of(row["space"]))


def _text_of(row: Document) -> str:
    arguments = row.get("details", {}).values() if row["role"] == "tool" else ()
    return " ".join([row["text"], *(value for value in arguments if isinstance(value, str))])


class BuiltRecords:
    """A collection whose documents have `space`, `id` and `rests_on`, and go whenever a source does."""

    def __init__(self, store: Store, search_store: SearchStore, collection: Collection) -> None:
        self.name = collection.name
        self._store = store
        self._search_store = search_store
        self._collection = collection

    async def naming(self, ids: Sequence[str]) -> list[Dependent]:
        fields = dict.fromkeys(("space", "id", "rests_on", "person", "title", "text"), 1)
        rows = self._store[self._collection].find({"rests_on": {"$in": list(ids)}}, fields)
        return [self.read(row) async for row in rows]

    async def remove(self, records: Sequence[Dependent]) -> None:
        for space, ids in by_space(records).items():
            these = {"space": space, "id": {"$in": ids}}
            is_noted = self._collection in (EPISODES, DOCUMENTS)
            rows = await self._store[self._collection].find(these).to_list() if is_noted else []
            for row in rows:
                await (self._unsummarise(row) if self._collection is EPISODES else self._mark_erased(row))
            await self._store[self._collection].delete_many(these)
            await self._search_store.remove(space, ids)
            for series in {row["series"] for row in rows if row.get("series")}:
                await DocumentVersions(self._store, self._search_store).reinstate(space, series)

    def read(self, row: Document) -> Dependent:
        text = row.get("title") or row.get("text") or ""
        return Dependent.model_validate(
            row | {"kind": self.name, "text": text, "original": self._collection in (DOCUMENTS, PASSAGES)}
        )

    async def _unsummarise(self, episode: Document) -> None:
        """The rest of that conversation is summarised again. A blank entry keeps the link to replies that saw it."""
        here = within(episode["space"])
        rest = {**here, "id": {"$in": episode["rests_on"]}, "erased": None}
        await self._store[LOG].update_many(rest, {"$set": {"unsummarised": True}})
        blank = {"erased": True, "rests_on": episode["rests_on"]}
        await self._store[LOG].update_one({**here, "id": episode["id"]}, {"$set": blank}, upsert=True)

    async def _mark_erased(self, document: Document) -> None:
        """The message that brought a document may stay, so the document needs a blank entry of its own."""
        mark = {"space": document["space"], "id": document_mark(document["id"], document["saved_at"])}
        await self._store[LOG].update_one(mark, {"$set": {"erased": True}}, upsert=True)


class PageLines:
    """Lines of pages, in every revision. A skill makes sense only whole, so its lines count as one record."""

    name = "page_lines"

    def __init__(self, store: Store) -> None:
        self._store = store

    async def naming(self, ids: Sequence[str]) -> list[Dependent]:
        wanted, found = set(ids), dict[tuple[str, str], Dependent]()
        async for row in self._store[REVISIONS].find(naming_any(ids, "lines.")):
            revision = Revision.model_validate(row)
            lines = [line for line in revision.lines if not wanted.isdisjoint((*line.derived_from, *line.shown))]
            for group in [lines] if revision.kind == "skill" else [[line] for line in lines]:
                text, line = "\n".join(one.text for one in group), group[0]
                id = f"{line.derived_from}{text}"  # a line has no id of its own, and nothing names one as a source
                found[row["space"], id] = Dependent(
                    kind=self.name,
                    id=id,
                    space=row["space"],
                    text=text,
                    derived_from=line.derived_from,
                    shown=line.shown,
                )
        return list(found.values())

    async def remove(self, records: Sequence[Dependent]) -> None:
        for space in by_space(records):
            alike = [
                {"text": {"$in": one.text.split("\n")}, "rests_on": list(one.derived_from)}
                if one.derived_from
                else {"text": {"$in": one.text.split("\n")}, "shown": list(one.shown)}
                for one in records
                if one.space == space
            ]
            await remove_lines(self._store, [space], {"$or": alike})


class DerivedFacts:
    """Versions of facts whose words come from another message, such as a task that someone else marked as done."""

    name = FACTS.name

    def __init__(self, fact_repository: FactRepository) -> None:
        self._fact_repository = fact_repository

    async def naming(self, ids: Sequence[str]) -> list[Dependent]:
        rows = self._fact_repository.store[FACTS].find({"rests_on": {"$in": list(ids)}})
        return [Dependent.model_validate(row | {"kind": self.name, "id": row["version"]}) async for row in rows]

    async def remove(self, records: Sequence[Dependent]) -> None:
        for space, versions in by_space(records).items():
            await self._fact_repository.remove(space, versions)
            await self._fact_repository.touch([space])
