"""Finds what a person means by "forget this": all of their own that holds the words, and nothing else."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass

from memory.erasure.cascade import Going
from memory.erasure.entries import LogEntries, holder_of_line, is_theirs, line_id, lines_of
from memory.erasure.kinds import ExternalKind
from memory.erasure.page_lines import PageLines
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
        now, said = self.erasure, {*confirmed.entries, *map(holder_of_line, confirmed.lines)}
        new_facts = [fact for fact in self.facts if fact.id not in confirmed.facts]
        return (
            all(fact.sources and {source.entry for source in fact.sources} <= said for fact in new_facts)
            and all(line in confirmed.lines or holder_of_line(line) in confirmed.entries for line in now.lines)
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

    async def select(
        self, person: str, words: str, chosen: Sequence[str], kinds: Sequence[ExternalKind], *, again: bool = False
    ) -> Selection:
        """When it looks `again`, the lines that an erasure has left do not count for having the words between them."""
        named = Keywords.of(words)
        rows = await self._log.holding(person, named)
        own = await self._fact_repository.read(Scope(person).own()) if named else []
        having = await asyncio.to_thread(_facts_with, named, own, rows, across_lines=not again)
        facts = await self.versions(person, [*chosen, *(fact.id for fact, some in having if not some)])
        in_part = [(fact, some) for fact, some in having if fact not in facts]
        keywords = keywords_of(words, facts)
        rows = await self._log.holding(person, keywords) if facts else rows
        said = {row["id"]: row for row in (*rows, *await self._log.of(person, source_ids(facts))) if is_theirs(row)}
        entries, lines = list[str](), [line_id(fact.version, line) for fact, some in in_part for line in some]
        for row in sorted(said.values(), key=lambda row: row["at"]):
            going = _lines_going(row, keywords, facts, across_lines=not again)
            if going == lines_of(row["text"]):
                entries.append(row["id"])
            else:
                lines += [line_id(row["id"], line) for line in going]
        documents = await self._documents(person, named)
        sources = {*documents, *(fact.id for fact in facts)}
        records = await records_holding(person, keywords, sources, kinds, across_lines=not again)
        erasure = Erasure(
            facts=tuple(dict.fromkeys(fact.id for fact in facts)),
            entries=tuple(entries),
            lines=tuple(lines),
            documents=tuple(documents),
            records=tuple(one.id for _, one in records if one.requested),
            words=words,
            chosen=tuple(chosen),
        )
        # The request to forget names the words too, and is no reason to think that they were ever said.
        if not (having or facts or documents or erasure.records) and all(map(_is_the_request, said.values())):
            erasure = Erasure(words=words)
        has_replies = any(row["role"] in ("assistant", "notice") and not is_theirs(row) for row in rows)
        similar = [] if having or facts or not named else await self._similar(person, words, own, said)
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
    person: str, keywords: Keywords, sources: Set[str], kinds: Sequence[ExternalKind], *, across_lines: bool = True
) -> Going:
    """Also those that hang on one of the `sources`, as a reminder may on an appointment, or a watch on a document."""
    owned: Going = [(kind, one) for kind in kinds for one in await kind.owned_by(person)] if keywords else []

    def written_with(record: Dependent) -> Hashable:
        """The lines of a note that came in one message count together, as that message's do."""
        return (record.space, record.title, record.derived_from) if record.kind == PageLines.name else record.id

    def holding() -> Going:
        texts = defaultdict[Hashable, list[str]](list)
        for _, one in owned:
            texts[written_with(one)].append(one.text)
        found = {key: keywords.lines_with(lines, across_lines=across_lines) for key, lines in texts.items()}
        return [
            (kind, one)
            for kind, one in owned
            if one.text in found[written_with(one)]
            or (one.title and keywords.occur_in(f"{one.title} {one.text}"))
            or not sources.isdisjoint(one.derived_from)
        ]

    return await asyncio.to_thread(holding)


def source_ids(facts: Sequence[Fact]) -> list[str]:
    return [source.entry for fact in facts for source in (*fact.sources, fact.closed_by) if source]


def _facts_with(
    named: Keywords, facts: Sequence[Fact], rows: Sequence[Document], *, across_lines: bool
) -> list[tuple[Fact, list[str]]]:
    """The versions that have the words. Each comes with the lines that do, if it has other lines too."""
    by_id, found = {row["id"]: row for row in rows}, list[tuple[Fact, list[str]]]()
    for fact in facts:
        lines = lines_of(fact.text)
        if len(lines) > 1 and not fact.wordings:
            going = named.lines_with(lines, across_lines=across_lines)
            found += [(fact, going if going != lines else [])] if going else []
        elif named.occur_in(
            " ".join(text for claim in (fact, *fact.wordings.values()) for text in _texts_of(claim))
        ) or any(_is_learned_from(named, fact, by_id[one.entry]["text"]) for one in fact.sources if one.entry in by_id):
            found.append((fact, []))
    return found


def _is_learned_from(named: Keywords, fact: Fact, message: str) -> bool:
    """A model leaves words out: "Mutter wohnt in Köln" is what it learns from a sentence about "meine Mutter"."""
    its_words = Keywords.of(fact.text).word_by_word()
    nearest = max(sentences(message), key=lambda sentence: len(its_words.found_in(sentence).each), default="")
    return named.touch(fact.text) and named.occur_in(nearest)


def _texts_of(claim: Claim) -> list[str]:
    labels = [claim.value, *(entity.name for entity in claim.entities)]
    details = [] if claim.kind in TRACKED else claim.details.values()  # a commitment's are its text, ids and states
    return [claim.text, *labels, *details, *([claim.subject] if claim.subject != "self" else [])]


def _lines_going(row: Document, keywords: Keywords, facts: Sequence[Fact], *, across_lines: bool) -> list[str]:
    """All of a message goes if no line accounts for a fact that was learned from it."""
    lines = lines_of(row["text"])
    going = keywords.lines_with(lines, across_lines=across_lines)
    learned = (fact for fact in facts if row["id"] in source_ids([fact]))
    return going if all(Keywords.of(fact.text).touch("\n".join(going)) for fact in learned) else lines


def _is_the_request(row: Document) -> bool:
    return bool(row["role"] == "command" and row["text"].startswith("/forget"))
