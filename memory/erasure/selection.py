"""Finds what a person means by "forget this": their own facts, messages and documents."""

from collections.abc import Sequence

from memory.erasure.dependents import LogEntries
from memory.facts.repository import FactRepository
from memory.facts.service import Facts
from memory.scope import Scope, audience, person_space, within
from memory.storage.schema import DOCUMENTS, LOG, PASSAGES, QUESTIONS, REVISIONS
from memory.storage.store import Document, distinct
from memory.text.mentions import Mentions
from memory.types import Erasure, Fact


class Selector:
    def __init__(self, fact_repository: FactRepository, facts: Facts, log: LogEntries) -> None:
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._facts = facts
        self._log = log

    async def select(self, person: str, words: str, facts: Sequence[str], *, guess: bool) -> tuple[Erasure, Mentions]:
        """Also gives the words by which other records can be recognised.

        If no fact has the very words, it may `guess` at the one that is nearest in meaning.
        """
        mine, named = Scope(person), Mentions.of_words(words)
        ids = [(await self._facts.own(mine, fact)).id for fact in facts]
        if words.strip():
            stored = await self._fact_repository.read({**mine.own(), "text": named.prefilter}) if named else []
            found = [fact.id for fact in stored if named.occurs_in(fact.text)]
            # A command that has the very words made a note, a list or a document, and that is what is meant.
            if not found and guess and not await self._log.rows_mentioning({**mine.own(), "role": "command"}, named):
                found = [fact.id for fact in await self._facts.find(mine, words, limit=1)]
            ids += found
        versions = await self.versions(person, ids)
        mentions = named + Mentions.of_texts(fact.text for fact in versions)
        rows = await self.entries(person, source_ids(versions)) + await self._log.rows_mentioning(mine.own(), mentions)
        entries = list(dict.fromkeys(row["id"] for row in sorted(rows, key=lambda row: row["at"])))
        homes = await self.homes(person)
        documents = await self._documents(person, homes, named, entries)
        written = await self._store[REVISIONS].find_one({**homes, "lines.rests_on": {"$in": entries}}, {"_id": 1})
        # The request to forget names the words too, and is no reason to think that they were ever said.
        was_said = any(row["role"] not in ("tool", "model") and not row["text"].startswith("/forget") for row in rows)
        if not (versions or documents or written or was_said):
            entries = []
        chains = tuple(dict.fromkeys(fact.id for fact in versions))
        return Erasure(facts=chains, entries=tuple(entries), documents=tuple(documents)), mentions

    async def entries(self, person: str, ids: Sequence[str]) -> list[Document]:
        return await self._store[LOG].find({**Scope(person).own(), "id": {"$in": list(ids)}}).to_list()

    async def documents(self, person: str, ids: Sequence[str]) -> list[Document]:
        if not ids:
            return []
        return (
            await self._store[DOCUMENTS]
            .find({**await self.homes(person), "person": person, "id": {"$in": ids}})
            .to_list()
        )

    async def homes(self, person: str) -> Document:
        """The spaces in which a person may have saved or written something."""
        return within(*audience(person, await distinct(self._store[LOG], "room", within(person_space(person)))))

    async def versions(self, person: str, ids: Sequence[str]) -> list[Fact]:
        """Every version of these facts. Adds the facts that dispute them, since each is a proposed next version."""
        mine, read = Scope(person).own(), self._fact_repository.read
        found = await read({**mine, "$or": [{"id": {"$in": list(ids)}}, {"version": {"$in": list(ids)}}]})
        versions = {fact.version for fact in found}
        disputes = [(row["old"], row["new"]) async for row in self._store[QUESTIONS].find(within(mine["space"]))]
        rivals = [side["version"] for pair in disputes if any(s["version"] in versions for s in pair) for side in pair]
        chains = [fact.id for fact in (*found, *await read({**mine, "version": {"$in": rivals}}))]
        return await read({**mine, "id": {"$in": chains}})

    async def _documents(self, person: str, homes: Document, named: Mentions, entries: list[str]) -> list[str]:
        """The person's documents that hold some words or came with some messages."""
        saved = await self._store[DOCUMENTS].find({**homes, "person": person}).to_list()
        holding: set[str] = set()
        if saved and named:
            likely = {**homes, "rests_on": {"$in": [row["id"] for row in saved]}, "text": named.prefilter}
            passages = self._store[PASSAGES].find(likely)
            holding = {row["rests_on"][0] async for row in passages if named.occurs_in(row["text"])}
        return [
            row["id"]
            for row in saved
            if row["id"] in holding or {*row["rests_on"]} & {*entries} or (named and named.occurs_in(row["title"]))
        ]


def source_ids(facts: Sequence[Fact]) -> list[str]:
    return [source.entry for fact in facts for source in (*fact.sources, fact.closed_by) if source]


def is_theirs(row: Document) -> bool:
    return row["role"] in ("person", "command") or bool(row.get("imported"))
