"""Finds what a person means by "forget this": all of their own that holds the words, and nothing else."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from memory.erasure.cascade import Going
from memory.erasure.entries import LogEntries, entry_of_line, is_theirs, line_id
from memory.erasure.kinds import ExternalKind
from memory.facts.repository import FactRepository
from memory.facts.service import Facts
from memory.scope import Scope, within
from memory.storage.schema import DOCUMENTS, PASSAGES, QUESTIONS
from memory.storage.store import Document
from memory.text.matching import Keywords
from memory.text.speech import sentences
from memory.types import TRACKED, Claim, Dependent, Erasure, Fact

_SIMILAR = 3


@dataclass(frozen=True)
class Selection:
    erasure: Erasure
    facts: Sequence[Fact]
    has_replies: bool
    """Something that Kith said to the person holds the words."""
    similar: Sequence[Fact]

    def __bool__(self) -> bool:
        named = self.erasure.model_dump(exclude={"words", "chosen"})
        return self.has_replies or any(named.values())

    def is_within(self, confirmed: Erasure) -> bool:
        """Whether it names nothing new. A fact that has since been learned from confirmed messages is not new."""
        now, said = self.erasure, {*confirmed.entries, *map(entry_of_line, confirmed.lines)}
        new_facts = [fact for fact in self.facts if fact.id not in confirmed.facts]
        return (
            all(fact.sources and {source.entry for source in fact.sources} <= said for fact in new_facts)
            and all(line in confirmed.lines or entry_of_line(line) in confirmed.entries for line in now.lines)
            and {*now.entries} <= {*confirmed.entries}
            and {*now.documents} <= {*confirmed.documents}
            and {*now.records} <= {*confirmed.records}
        )


class Selector:
    def __init__(self, fact_repository: FactRepository, facts: Facts, log: LogEntries) -> None:
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._facts = facts
        self._log = log

    async def select(self, person: str, words: str, chosen: Sequence[str], kinds: Sequence[ExternalKind]) -> Selection:
        named = Keywords.of(words)
        rows = await self._log.holding(person, named)
        own = await self._fact_repository.read(Scope(person).own()) if named else []
        having = await asyncio.to_thread(_facts_with, named, own, rows)
        facts = await self.versions(person, [*chosen, *having])
        keywords = keywords_of(words, facts)
        rows = await self._log.holding(person, keywords) if facts else rows
        said = {row["id"]: row for row in (*rows, *await self._log.of(person, source_ids(facts))) if is_theirs(row)}
        entries, lines = list[str](), list[str]()
        for row in sorted(said.values(), key=lambda row: row["at"]):
            if going := _lines_going(row, keywords, facts):
                lines += going
            else:
                entries.append(row["id"])
        erasure = Erasure(
            facts=tuple(dict.fromkeys(fact.id for fact in facts)),
            entries=tuple(entries),
            lines=tuple(lines),
            documents=tuple(await self._documents(person, named)),
            records=tuple(one.id for _, one in await records_holding(person, keywords, facts, kinds) if one.requested),
            words=words,
            chosen=tuple(chosen),
        )
        # The request to forget names the words too, and is no reason to think that they were ever said.
        if not (facts or erasure.documents or erasure.records) and all(map(_is_the_request, said.values())):
            erasure = Erasure(words=words)
        has_replies = any(row["role"] in ("assistant", "notice") for row in rows)
        similar = [] if facts or not named else await self._similar(person, words, own, said)
        return Selection(erasure, facts, has_replies, similar)

    async def documents(self, person: str, ids: Sequence[str] | None = None) -> list[Document]:
        """These of the documents that a person saved, in private or in a room, or else all."""
        saved = self._store[DOCUMENTS].find({"person": person})
        return [row async for row in saved if ids is None or row["id"] in ids]

    async def versions(self, person: str, ids: Sequence[str]) -> list[Fact]:
        """Every version of these facts. Adds the facts that dispute them, since each is a proposed next version."""
        mine, read = Scope(person).own(), self._fact_repository.read
        found = await read({**mine, "$or": [{"id": {"$in": list(ids)}}, {"version": {"$in": list(ids)}}]})
        versions = {fact.version for fact in found}
        disputes = [(row["old"], row["new"]) async for row in self._store[QUESTIONS].find(within(mine["space"]))]
        rivals = [side["version"] for pair in disputes if any(s["version"] in versions for s in pair) for side in pair]
        chains = [fact.id for fact in (*found, *await read({**mine, "version": {"$in": rivals}}))]
        return await read({**mine, "id": {"$in": chains}})

    async def _documents(self, person: str, named: Keywords) -> list[str]:
        """A document goes whole, since one with a clause missing would mislead."""
        found = []
        for row in await self.documents(person) if named else ():
            passages = self._store[PASSAGES].find({"space": row["space"], "rests_on": row["id"]}, {"text": 1})
            texts = [row["title"], row.get("origin", ""), row["outline"]["summary"], *row.get("dropped", ())]
            texts += [passage["text"] async for passage in passages]
            if await asyncio.to_thread(any, map(named.occur_in, texts)):
                found.append(row["id"])
        return found

    async def _similar(self, person: str, words: str, own: Sequence[Fact], said: dict[str, Document]) -> list[Fact]:
        learned = [fact for fact in own if fact.live and not said.keys().isdisjoint(source_ids([fact]))]
        close = await self._facts.find(Scope(person), words, _SIMILAR)
        return list({fact.id: fact for fact in (*close, *learned)}.values())[:_SIMILAR]


def keywords_of(words: str, facts: Sequence[Fact]) -> Keywords:
    """A text is erased if it holds the words, or all the words of a fact that goes."""
    return Keywords.of(words, *(fact.text for fact in facts))


async def records_holding(
    person: str, keywords: Keywords, facts: Sequence[Fact], kinds: Sequence[ExternalKind]
) -> Going:
    """Also those that hang on one of the facts, as a reminder for an hour before an appointment does."""
    owned: Going = [(kind, one) for kind in kinds for one in await kind.owned_by(person)] if keywords else []
    ids = {fact.id for fact in facts}

    def holds(record: Dependent) -> bool:
        return not ids.isdisjoint(record.derived_from) or keywords.occur_in(f"{record.title}\n{record.text}")

    return await asyncio.to_thread(lambda: [(kind, one) for kind, one in owned if holds(one)])


def source_ids(facts: Sequence[Fact]) -> list[str]:
    return [source.entry for fact in facts for source in (*fact.sources, fact.closed_by) if source]


def _facts_with(named: Keywords, facts: Sequence[Fact], rows: Sequence[Document]) -> list[str]:
    """A model leaves words out: "Mutter wohnt in Köln" is what it learns from a sentence about "meine Mutter"."""
    by_id = {row["id"]: row for row in rows}

    def has_words(fact: Fact) -> bool:
        texts = [text for claim in (fact, *fact.wordings.values()) for text in _texts_of(claim)]
        if named.occur_in("\n".join(texts)):
            return True
        said = [by_id[source.entry]["text"] for source in fact.sources if source.entry in by_id]
        return named.touch(fact.text) and any(named.occur_in(one) for text in said for one in sentences(text))

    return [fact.id for fact in facts if has_words(fact)]


def _texts_of(claim: Claim) -> list[str]:
    labels = [claim.value, *(entity.name for entity in claim.entities)]
    details = [] if claim.kind in TRACKED else claim.details.values()  # a commitment's are its text, ids and states
    return [claim.text, *labels, *details, *([claim.subject] if claim.subject != "self" else [])]


def _lines_going(row: Document, keywords: Keywords, facts: Sequence[Fact]) -> list[str]:
    """The ids of the lines that hold the words. There are none if the message goes whole."""
    lines = [line for line in row["text"].splitlines() if line.strip()]
    if len(lines) < 2:
        return []
    in_one_line = Keywords(tuple(phrase for line in lines for phrase in keywords.found_in(line).each))
    across_lines = Keywords(tuple(set(keywords.found_in(row["text"]).each) - set(in_one_line.each)))
    going = [line for line in lines if keywords.occur_in(line) or across_lines.touch(line)]
    for fact in facts:  # a fact that was learned in other words may come from any line
        is_accounted_for = Keywords.of(fact.text).touch("\n".join(going))
        if row["id"] in source_ids([fact]) and not is_accounted_for:
            return []
    return [line_id(row, line) for line in going] if len(going) < len(lines) else []


def _is_the_request(row: Document) -> bool:
    return bool(row["role"] == "command" and row["text"].startswith("/forget"))
