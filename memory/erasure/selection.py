"""Finds what "forget this" refers to: the person's own records that contain the words, and nothing else."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass

from memory.erasure.entries import LogEntries, is_by_person, line_id, lines_of, parent_of_line
from memory.erasure.kinds import ExternalKind, KindsAndRecords
from memory.erasure.page_lines import PageLines
from memory.facts.repository import FactRepository
from memory.facts.service import Facts
from memory.scope import Scope, room_space, within
from memory.storage.schema import DOCUMENTS, PASSAGES, QUESTIONS, REVISIONS
from memory.storage.store import Document, distinct
from memory.text.matching import Keywords
from memory.text.speech import sentences
from memory.types import TRACKED, Claim, Dependent, Erasure, Fact

_MOST_SIMILAR = 3


@dataclass(frozen=True)
class Selection:
    erasure: Erasure
    facts: Sequence[Fact]
    has_replies: bool
    """One of Kith's replies to the person contains the words."""
    similar: Sequence[Fact]

    def __bool__(self) -> bool:
        ids = self.erasure.model_dump(exclude={"words", "chosen", "room"})
        return self.has_replies or any(ids.values())

    def is_within(self, confirmed: Erasure) -> bool:
        """Returns whether the person has confirmed all of this. A fact learned since from confirmed messages counts."""
        now, confirmed_entries = self.erasure, {*confirmed.entries, *map(parent_of_line, confirmed.lines)}
        new_facts = [fact for fact in self.facts if fact.id not in confirmed.facts]
        return (
            all(fact.sources and {source.entry for source in fact.sources} <= confirmed_entries for fact in new_facts)
            and all(line in confirmed.lines or parent_of_line(line) in confirmed.entries for line in now.lines)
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
        self, scope: Scope, words: str, chosen: Sequence[str], kinds: Sequence[ExternalKind], across_lines: bool = True
    ) -> Selection:
        """Find what to erase for some words, and for the facts that were `chosen` by id.

        The scope of a room finds only what that room holds of the person's.
        With `across_lines`, a text also matches if the words are spread over several of its lines.
        """
        person, requested = scope.person, Keywords.of(words)
        rows = await self._log.containing(scope.own(), requested)
        own = await self._fact_repository.read(scope.own()) if requested else []
        matches = await asyncio.to_thread(_facts_containing, requested, own, rows, across_lines=across_lines)
        if scope.room:  # Taking lines out of a fact would also change it where else it is known.
            matches = [(fact, []) for fact, _ in matches]
        wholly_matched = [fact.id for fact, matching_lines in matches if not matching_lines]
        facts = await self.versions(scope, [*chosen, *wholly_matched])
        partly_erased = [(fact, matching_lines) for fact, matching_lines in matches if fact not in facts]
        keywords = keywords_of(words, facts)
        rows = await self._log.containing(scope.own(), keywords) if facts else rows
        fact_sources = await self._log.of(person, source_ids(facts))
        messages = {row["id"]: row for row in (*rows, *fact_sources) if is_by_person(row)}
        entries: list[str] = []
        lines = [line_id(fact.version, line) for fact, matching_lines in partly_erased for line in matching_lines]
        for row in sorted(messages.values(), key=lambda row: row["at"]):
            erased_lines = _lines_to_erase(row, keywords, facts, across_lines=across_lines)
            if erased_lines == lines_of(row["text"]):
                entries.append(row["id"])
            else:
                lines += [line_id(row["id"], line) for line in erased_lines]
        documents = await self._documents(scope, requested)
        sources = {*documents, *(fact.id for fact in facts)}
        records = await records_containing(scope, keywords, sources, kinds, across_lines=across_lines)
        erasure = Erasure(
            facts=tuple(dict.fromkeys(fact.id for fact in facts)),
            entries=tuple(entries),
            lines=tuple(lines),
            documents=tuple(documents),
            records=tuple(record.id for _, record in records if record.requested),
            words=words,
            chosen=tuple(chosen),
            room=scope.room,
        )
        # The request to forget names the words too, and is no reason to think that they were ever said.
        if not (matches or facts or documents or erasure.records) and all(map(_is_the_request, messages.values())):
            erasure = Erasure(words=words, room=scope.room)
        has_replies = any(row["role"] in ("assistant", "notice") and not is_by_person(row) for row in rows)
        similar = (
            [] if matches or facts or scope.room or not requested else await self._similar(person, words, own, messages)
        )
        return Selection(erasure, facts, has_replies, similar)

    async def people_with(self, room: str, words: str) -> list[str]:
        """Returns the people of whom a room may hold something with the words."""
        keywords, here = Keywords.of(words), within(room_space(room))
        rows, facts = await self._log.containing(here, keywords), await self._fact_repository.read(here)
        matches = await asyncio.to_thread(_facts_containing, keywords, facts, rows, across_lines=True)
        people = {row["person"] for row in rows} | {fact.person for fact, _ in matches}
        for collection in (DOCUMENTS, REVISIONS):
            people.update(await distinct(self._store[collection], "person", here))
        return sorted(people)

    async def documents(self, person: str, ids: Sequence[str] | None = None) -> list[Document]:
        """Returns the documents that a person saved, in private or in a room: those with these ids, or else all."""
        saved = self._store[DOCUMENTS].find({"person": person})
        return [row async for row in saved if ids is None or row["id"] in ids]

    async def versions(self, scope: Scope, ids: Sequence[str]) -> list[Fact]:
        """Returns every version of these facts, and of those that dispute them, which are proposed next versions."""
        own, read = scope.own(), self._fact_repository.read
        found = await read({**own, "$or": [{"id": {"$in": list(ids)}}, {"version": {"$in": list(ids)}}]})
        versions = {fact.version for fact in found}
        disputes = [(row["old"], row["new"]) async for row in self._store[QUESTIONS].find(within(own["space"]))]
        rivals = [side["version"] for pair in disputes if any(s["version"] in versions for s in pair) for side in pair]
        fact_ids = [fact.id for fact in (*found, *await read({**own, "version": {"$in": rivals}}))]
        return await read({**own, "id": {"$in": fact_ids}})

    async def _documents(self, scope: Scope, keywords: Keywords) -> list[str]:
        """Returns the ids of the documents with the words. Each goes whole, since a missing clause would mislead."""
        found = []
        saved = await self.documents(scope.person) if keywords else ()
        for row in (row for row in saved if covers(scope, row["space"])):
            passages = self._store[PASSAGES].find({"space": row["space"], "rests_on": row["id"]}, {"text": 1})
            texts = [row["title"], row.get("origin", ""), row["outline"]["summary"], *row.get("dropped", ())]
            texts += [passage["text"] async for passage in passages]
            if await asyncio.to_thread(any, map(keywords.occur_in, texts)):
                found.append(row["id"])
        return found

    async def _similar(self, person: str, words: str, own: Sequence[Fact], messages: dict[str, Document]) -> list[Fact]:
        """Returns the facts that are closest to the words, or that were learned from the matching messages."""
        learned = [fact for fact in own if fact.live and not messages.keys().isdisjoint(source_ids([fact]))]
        close = await self._facts.find(Scope(person), words, _MOST_SIMILAR)
        return list({fact.id: fact for fact in (*close, *learned)}.values())[:_MOST_SIMILAR]


def keywords_of(words: str, facts: Sequence[Fact]) -> Keywords:
    """Returns what a text must contain to be erased: the requested words, or all the words of an erased fact."""
    return Keywords.of(words, *(fact.text for fact in facts))


def covers(scope: Scope, space: str) -> bool:
    """Returns whether an erasure covers a space. A private scope covers all that is the person's, in any space."""
    return scope.private or space == scope.space


async def records_containing(
    scope: Scope, keywords: Keywords, sources: Set[str], kinds: Sequence[ExternalKind], *, across_lines: bool = True
) -> KindsAndRecords:
    """Returns the person's records that contain the keywords, or that are derived from one of `sources`.

    For example, a reminder may be derived from an appointment, and a watch from a document.
    """
    if not keywords:
        return []
    owned: KindsAndRecords = [
        (kind, record) for kind in kinds for record in await kind.owned_by(scope.person) if covers(scope, record.space)
    ]

    def group_of(record: Dependent) -> Hashable:
        """Lines of a note that came in one message are matched together, as the lines of that message are."""
        return (record.space, record.title, record.derived_from) if record.kind == PageLines.name else record.id

    def matching() -> KindsAndRecords:
        texts = defaultdict[Hashable, list[str]](list)
        for _, record in owned:
            texts[group_of(record)].append(record.text)
        found = {key: keywords.lines_with(lines, across_lines=across_lines) for key, lines in texts.items()}
        return [
            (kind, record)
            for kind, record in owned
            if record.text in found[group_of(record)]
            or (record.title and keywords.occur_in(f"{record.title} {record.text}"))
            or not sources.isdisjoint(record.derived_from)
        ]

    return await asyncio.to_thread(matching)


def source_ids(facts: Sequence[Fact]) -> list[str]:
    return [source.entry for fact in facts for source in (*fact.sources, fact.closed_by) if source]


def _facts_containing(
    keywords: Keywords, facts: Sequence[Fact], rows: Sequence[Document], *, across_lines: bool
) -> list[tuple[Fact, list[str]]]:
    """Returns the versions with the keywords, each with its matching lines. No lines means the whole version."""
    by_id, found = {row["id"]: row for row in rows}, list[tuple[Fact, list[str]]]()
    for fact in facts:
        lines = lines_of(fact.text)
        if len(lines) > 1 and not fact.wordings:
            matching = keywords.lines_with(lines, across_lines=across_lines)
            found += [(fact, matching if matching != lines else [])] if matching else []
        elif keywords.occur_in(
            " ".join(text for claim in (fact, *fact.wordings.values()) for text in _texts_of(claim))
        ) or any(
            _is_learned_from(keywords, fact, by_id[source.entry]["text"])
            for source in fact.sources
            if source.entry in by_id
        ):
            found.append((fact, []))
    return found


def _is_learned_from(keywords: Keywords, fact: Fact, message: str) -> bool:
    """Returns whether the fact has one of the keywords, and the sentence that it came from has them all.

    A model leaves words out: it learns "Mutter wohnt in Köln" from a sentence about "meine Mutter".
    """
    fact_words = Keywords.of(fact.text).word_by_word()
    nearest = max(sentences(message), key=lambda sentence: len(fact_words.found_in(sentence).phrases), default="")
    return keywords.any_word_in(fact.text) and keywords.occur_in(nearest)


def _texts_of(claim: Claim) -> list[str]:
    labels = [claim.value, *(name for entity in claim.entities for name in entity.names)]
    # A commitment's details hold only ids, states and its text again.
    details = [] if claim.kind in TRACKED else claim.details.values()
    labels += claim.calendar_event.texts if claim.calendar_event else []
    return [claim.text, *labels, *details, *([claim.subject] if claim.subject != "self" else [])]


def _lines_to_erase(row: Document, keywords: Keywords, facts: Sequence[Fact], *, across_lines: bool) -> list[str]:
    """Returns the matching lines of a message, or all its lines if those miss an erased fact that it gave."""
    lines = lines_of(row["text"])
    matching = keywords.lines_with(lines, across_lines=across_lines)
    learned = (fact for fact in facts if row["id"] in source_ids([fact]))
    return matching if all(Keywords.of(fact.text).any_word_in("\n".join(matching)) for fact in learned) else lines


def _is_the_request(row: Document) -> bool:
    return bool(row["role"] == "command" and row["text"].startswith("/forget"))
