"""Erasure, the one exception to "nothing is overwritten".

Each method picks the roots to erase, which are messages, facts or documents. A `Cascade` then finds the dependent
records that go with them. Outside a transaction the work is committed in batches. The roots are removed last, so that
repeating the call finishes an erasure that was cut short.
"""

from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import TypeVar

from memory.encoder import Encoder
from memory.erasure.cascade import Blanking, Cascade, Cause
from memory.erasure.dependents import DerivedFacts, DerivedRecords
from memory.erasure.entries import LogEntries, is_by_person, line_id, lines_of, parent_of_line, split_lines
from memory.erasure.kinds import DependentKind, ExternalKind, KindsAndRecords
from memory.erasure.page_lines import PageLines
from memory.erasure.purger import Purger
from memory.erasure.repeats import RepeatDetector, RepeatJudge
from memory.erasure.retraction import without_messages
from memory.erasure.roots import (
    ErasedTexts,
    Root,
    entry_root,
    every_wording,
    lost_audience,
    named_entry_root,
    record_root,
)
from memory.erasure.selection import Selector, covers, keywords_of, records_containing, source_ids
from memory.facts.repository import FactRepository, reference
from memory.facts.service import Facts
from memory.facts.views import changed, seen_from
from memory.messages.log import read_entry
from memory.scope import Scope, audience, person_of, person_space, room_of, room_space, within
from memory.search.cache import IndexCache
from memory.search.store import SearchStore
from memory.storage.schema import DOCUMENTS, DREAM_STEPS, EPISODES, FACTS, FORMAT, LOG, PASSAGES, REVISIONS
from memory.storage.store import Collection, Document, distinct
from memory.text.matching import Keywords
from memory.types import LIVE, TRACKED, Dependent, Entry, Erasure, Fact, Preview

_BATCH = 2000

T = TypeVar("T")
BeforeRemoval = Callable[[Sequence[Dependent]], Awaitable[None]]
"""This callback gets each batch of dependent records, in the transaction that then removes them."""


@dataclass
class _Batch:
    """Some of one person's facts and log entries that are to be erased, with the records that go with them."""

    person: str
    facts: Sequence[Fact] = ()
    entries: Sequence[Document] = ()
    shortened_entries: Sequence[tuple[Document, str]] = ()
    """Each pair is an entry that holds only the lines to erase, and the text that remains."""
    shortened_facts: Sequence[tuple[Fact, str]] = ()
    """Each pair is a fact that holds only the lines to erase, and the text that remains."""
    room: str | None = None
    withdrawn: Sequence[Fact] = ()
    """These facts are also known elsewhere, so they are only taken out of `room`."""
    dependents: KindsAndRecords = field(default_factory=list)
    blanking: list[Blanking] = field(default_factory=list)
    roots: list[Root] = field(default_factory=list)

    @property
    def erased_facts(self) -> list[Fact]:
        facts = [*self.facts, *self.withdrawn, *(part for part, _ in self.shortened_facts)]
        return [seen_from(fact, self.room) for fact in facts]

    @property
    def erased_entries(self) -> list[Document]:
        return [*self.entries, *(part for part, _ in self.shortened_entries)]


class Eraser:
    def __init__(
        self,
        fact_repository: FactRepository,
        facts: Facts,
        search_store: SearchStore,
        index_cache: IndexCache,
        encoder: Encoder,
    ) -> None:
        self.derived: list[Collection] = [EPISODES, DOCUMENTS, PASSAGES, DREAM_STEPS]
        """The documents of these collections have `space`, `id` and `rests_on`, and are erased with any source."""
        self.kinds: list[ExternalKind] = []
        """Features register here the kinds of record that they keep outside memory."""
        self.judge: RepeatJudge | None = None
        """This decides whether a reply that does not quote an erased text still gives it away."""
        self.on_blanked: Callable[[Dependent], Awaitable[None]] | None = None
        """This gets each record of someone else's in which erased words are blanked, in that transaction."""
        self.went_before: Callable[[str], bool] = lambda id: False
        """When an erasure is repeated on a backup, this tells by id what was erased or blanked the first time."""
        self.on_erasing: Callable[[ErasedTexts], Awaitable[None]] | None = None
        """This gets each batch's texts before they go, to erase copies that name no source. It may get them twice."""
        self._encoder = encoder
        self._facts = facts
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._search_store = search_store
        self._log = LogEntries(self._store, search_store)
        self._selector = Selector(fact_repository, facts, self._log)
        self._purger = Purger(fact_repository, search_store, index_cache)
        self._page_lines = PageLines(self._store)
        self._documents = DerivedRecords(self._store, search_store, DOCUMENTS)

    async def preview(
        self, scope: Scope, words: str = "", *, facts: Sequence[str] = (), room: str | None = None
    ) -> Preview:
        """Returns what forgetting these words or facts would remove, which is falsy if nothing. Show it in private.

        With `room`, it covers and shows only what that room holds of the person's, so it may be shown to an admin.
        """
        person = scope.person
        chosen = [(await self._facts.own(Scope(person), fact)).id for fact in facts]
        selection = await self._selector.select(Scope(person, room), words, chosen, self._owned_kinds)
        batches = []
        if selection:
            batches = [batch async for batch in self._batches_to_forget(person, selection.erasure, judge=None)]
        entries = [row for batch in batches for row in batch.erased_entries]
        dependents = {(record.kind, record.id): record for batch in batches for _, record in batch.dependents}
        visible = [record for record in dependents.values() if person_of(record.space) in (None, person)]
        visible = [record for record in visible if covers(Scope(person, room), record.space)]
        return Preview(
            erasure=selection.erasure,
            facts=tuple(fact for batch in batches for fact in batch.erased_facts),
            entries=tuple(map(read_entry, sorted(entries, key=lambda row: row["at"]))),
            documents=tuple(record.text for record in visible if record.kind == DOCUMENTS.name),
            dependents=tuple(record for record in visible if record.kind != DOCUMENTS.name),
            similar=tuple(selection.similar),
        )

    async def preview_room(self, room: str, words: str, makers: Sequence[str] = ()) -> dict[str, Preview]:
        """Returns a `preview` for each person of whom the room holds something with the words.

        `makers` are the people who have records of other `kinds` in the room, where they may never have spoken.
        """
        people = sorted({*await self._selector.people_with(room, words), *makers})
        previews = {person: await self.preview(Scope(person), words, room=room) for person in people}
        return {person: preview for person, preview in previews.items() if preview}

    async def recheck(self, scope: Scope, confirmed: Erasure) -> Erasure | None:
        """Returns what to erase now that a preview is confirmed, or None if more has come to match since."""
        # A preview that an earlier release stored has no words, and names its facts by id.
        chosen = confirmed.chosen if confirmed.words else confirmed.facts
        now = await self._selector.select(
            Scope(scope.person, confirmed.room), confirmed.words, chosen, self._owned_kinds
        )
        facts = tuple(dict.fromkeys([*confirmed.facts, *now.erasure.facts]))
        return Erasure(**confirmed.model_dump() | {"facts": facts}) if now.is_within(confirmed) else None

    async def erase(self, scope: Scope, erasure: Erasure, *, before_removal: BeforeRemoval | None = None) -> Erasure:
        """Remove what `preview` named, and whatever Kith has derived from it. Returns the ids of what went."""
        batches = self._batches_to_forget(scope.person, erasure, self.judge)
        return _result([await self._apply(batch, before_removal=before_removal) async for batch in batches])

    async def held_by_rooms(self, person: str, erasure: Erasure | None) -> Counter[tuple[str, str]]:
        """Counts, by room and kind, the things that rooms lose by an erasure. None is the erasure of the whole person.

        The kinds are "facts", "commitments", "decisions", and those of the records that people ask to have kept.
        """
        facts = await self._fact_repository.read({**Scope(person).own(), "status": {"$in": LIVE}})
        latest_versions = [row for row in await self._selector.documents(person) if not row.get("replaced_at")]
        records = [*map(self._documents.read, latest_versions), *await self._owned_by(person)]
        if erasure:
            # What a person has merely mentioned of themselves is no shared thing.
            facts = [
                fact
                for fact in facts
                if fact.id in erasure.facts and (fact.communal or fact.pinned or fact.shared_with)
            ]
            records = [record for record in records if record.id in (*erasure.documents, *erasure.records)]
        else:  # The tasks that others have recorded for the person go too.
            theirs = await self._fact_repository.read({"details.owner": person})
            facts += [fact for fact in theirs if fact.live and fact.person != person]
        kept = [fact for fact in facts if fact.live and fact.details.get("state") not in ("done", "dropped")]
        counts = Counter(
            (room, f"{fact.kind}s" if fact.kind in TRACKED else "facts") for fact in kept for room in fact.rooms
        )
        counts.update((room, record.kind) for record in records if record.requested and (room := room_of(record.space)))
        only = erasure and erasure.room
        return Counter({key: count for key, count in counts.items() if not only or key[0] == only})

    async def finds_more(self, scope: Scope, erasure: Erasure) -> bool:
        """After `erase`, returns whether any record of the person's still contains the words."""
        return bool(
            await self._selector.select(
                Scope(scope.person, erasure.room), erasure.words, erasure.facts, self._owned_kinds, across_lines=False
            )
        )

    async def spared(self, scope: Scope, erasure: Erasure) -> list[str]:
        """Returns the ids of the records that the person requested in the erased messages, and that are not erased."""
        kept = _requested_in(erasure.entries, erasure.lines, await self._owned_by(scope.person))
        return [id for id in kept if id not in erasure.records]

    async def find_again(
        self,
        scope: Scope,
        was_erased: Callable[[str], bool],
        was_spared: Callable[[str], bool],
        room: str | None = None,
    ) -> Erasure:
        """Rebuild an earlier erasure for restored data, given tests for the ids that it erased and that it `spared`.

        A record from an erased message that passes neither test had been deleted by then, so it is erased too.
        """
        person, entries, lines = scope.person, list[str](), list[str]()

        def erased_lines(parent: str, text: str) -> list[str]:
            return list(filter(was_erased, (line_id(parent, line) for line in lines_of(text))))

        async for row in self._store[LOG].find({**Scope(person, room).own(), "erased": None}, {"id": 1, "text": 1}):
            entries += [row["id"]] if was_erased(row["id"]) else []
            lines += erased_lines(row["id"], row["text"])
        facts, owned = await self._fact_repository.read(Scope(person, room).own()), await self._owned_by(person)
        lines += [line for fact in facts for line in erased_lines(fact.version, fact.text)]
        deleted = [id for id in _requested_in(entries, lines, owned) if not was_spared(id)]
        return Erasure(
            facts=tuple({fact.id for fact in facts if was_erased(fact.id) or was_erased(fact.version)}),
            entries=tuple(entries),
            lines=tuple(lines),
            documents=tuple(row["id"] for row in await self._selector.documents(person) if was_erased(row["id"])),
            records=(*(record.id for record in owned if was_erased(record.id)), *deleted),
            room=room,
        )

    async def entries_where(self, scope: Scope, is_wanted: Callable[[str], bool]) -> list[Entry]:
        """Returns the person's entries, in any place, whose ids pass a test."""
        rows = self._store[LOG].find({**Scope(scope.person).own(), "erased": None}, {"id": 1})
        wanted = [row["id"] async for row in rows if is_wanted(row["id"])]
        return list(map(read_entry, await self._log.of(scope.person, wanted)))

    async def erase_message(self, scope: Scope, conversation: str, message_id: str) -> Erasure:
        """Erase a message that was deleted on its platform. The scope's person is ignored, since it may be unknown."""
        where = {**scope.here(), "conversation": conversation, "message_id": message_id}
        entries = await self._store[LOG].find(where).to_list()
        return _result([await self._retract(entries, Cause.TAKING_BACK)] if entries else [])

    async def erase_old_wording(self, scope: Scope, conversation: str, message_id: str) -> Erasure:
        """After `log.edit`: take back whatever the message no longer says."""
        where = {**scope.here(), "conversation": conversation, "message_id": message_id}
        rows = await self._store[LOG].find(where).to_list()
        old = [row for row in rows if row.get("superseded")]
        new = next((read_entry(row) for row in rows if not row.get("superseded") and row.get("edit")), None)
        return _result([await self._retract(old, Cause.TAKING_BACK, edit=new)] if old else [])

    async def expire(self, room: str, entries: Sequence[str]) -> Erasure:
        """Erase a room's messages that are too old to keep. A fact from them stays only if it was pinned or shared."""
        done = []
        for ids in _in_batches(entries):
            rows = (
                await self._store[LOG].find({"space": room_space(room), "id": {"$in": ids}, "erased": None}).to_list()
            )
            for _, of_one_person in groupby(sorted(rows, key=lambda row: row["person"]), lambda row: row["person"]):
                done.append(await self._retract(list(of_one_person), Cause.EXPIRY, also_erased=set(ids)))
        return _result(done)

    async def erase_repeats(self, scope: Scope, fact: str) -> Erasure:
        """After `facts.unshare`, remove what repeats the fact from each room that no longer sees it."""
        versions = await self._fact_repository.read({**Scope(scope.person).own(), "id": fact})
        roots = [lost_audience(version, version) for version in versions]
        batch = _Batch(scope.person)
        await self._add_dependents(
            batch, roots, Cause.TAKING_BACK, self._detector(scope.person), lambda row: row["id"] == fact
        )
        return _result([await self._apply(batch)])

    async def erase_person(
        self,
        person: str,
        on_erased: Callable[[Erasure], Awaitable[None]] | None = None,
        *,
        before_removal: BeforeRemoval | None = None,
    ) -> None:
        """Erase all of a person's data, in rooms too. `on_erased` gets each batch's result in its last transaction."""
        own, detector = Scope(person).own(), self._detector(person)

        async def erase(batch: _Batch, roots: Sequence[Root]) -> None:
            # The person's own space is deleted whole, so the cascade need only visit other spaces.
            elsewhere = [replace(root, reaches=lambda space: space != person_space(person)) for root in roots]
            cause = Cause.FORGETTING_EVERYTHING
            await self._add_dependents(batch, elsewhere, cause, detector, lambda row: row["person"] == person)
            await self._apply(batch, on_erased, before_removal)

        while True:
            facts = await self._fact_repository.read(own, limit=_BATCH)
            entries = await self._store[LOG].find({**own, "room": {"$ne": None}}, limit=_BATCH).to_list()
            if not (facts or entries):
                break
            await erase(
                _Batch(person, facts, entries), [*await self._fact_roots(facts), *map(named_entry_root, entries)]
            )
        kept: KindsAndRecords = [
            (self._documents, self._documents.read(row)) for row in await self._selector.documents(person)
        ]
        kept += [(self._page_lines, record) for record in await self._page_lines.owned_by(person)]
        in_rooms = [(kind, record) for kind, record in kept if record.space != person_space(person)]
        roots = [
            *(record_root(record, person) for _, record in in_rooms),
            *await self._roots_shared_from_private(person),
        ]
        await erase(_Batch(person, dependents=in_rooms), roots)
        await self._store[REVISIONS].update_many({"person": person}, {"$set": {"person": None}})
        for collection in {each.name: each for each in (*FORMAT.collections, *self.derived)}.values():
            await self._store[collection].delete_many(within(person_space(person)))
        self._purger.drop_indexes([person_space(person)])

    async def _roots_shared_from_private(self, person: str) -> list[Root]:
        """Returns roots for what a person did in private for others, such as adding an item to a room's list."""
        own = person_space(person)
        roots = [record_root(record, person) for kind in self.kinds for record in await kind.owned_by(person)]
        messages = self._store[LOG].find({"space": own, "role": {"$in": ["person", "command"]}}, {"id": 1})
        for ids in _in_batches([row["id"] async for row in messages]):
            elsewhere = self._store[LOG].find({"rests_on": {"$in": ids}, "space": {"$ne": own}}, {"rests_on": 1})
            used_elsewhere = list({id async for row in elsewhere for id in row["rests_on"]}.intersection(ids))
            roots += map(entry_root, await self._log.of(person, used_elsewhere))
        return roots

    @property
    def _owned_kinds(self) -> list[ExternalKind]:
        return [self._page_lines, *self.kinds]

    async def _owned_by(self, person: str) -> list[Dependent]:
        return [record for kind in self._owned_kinds for record in await kind.owned_by(person)]

    def _detector(self, person: str) -> RepeatDetector:
        return RepeatDetector(self._encoder, self.judge, person)

    async def _batches_to_forget(
        self, person: str, erasure: Erasure, judge: RepeatJudge | None
    ) -> AsyncIterator[_Batch]:
        """Yields the work of an erasure. Facts and documents come last, since a repeated call needs them as roots."""
        facts = await self._selector.versions(Scope(person, erasure.room), erasure.facts)
        whole, lines = set(erasure.entries), set(erasure.lines)
        entries = list(dict.fromkeys([*erasure.entries, *map(parent_of_line, erasure.lines)]))
        erased_ids = {*entries, *(fact.id for fact in facts)}
        detector, batches = RepeatDetector(self._encoder, judge, person), list(_in_batches(entries)) or [[]]
        for ids in batches:
            rows = await self._log.of(person, ids)
            split = [(row, *split_lines(row["id"], row["text"], lines)) for row in rows if row["id"] not in whole]
            batch = _Batch(person, entries=[row for row in rows if row["id"] in whole], room=erasure.room)
            batch.shortened_entries = [
                (row | {"text": erased}, remaining) for row, erased, remaining in split if erased
            ]
            others = await self._fact_repository.read({**Scope(person).own(), "sources.entry": {"$in": ids}})
            is_erased = _sentence_filter(erasure, facts, [fact for fact in others if fact.id not in erased_ids])
            roots = [entry_root(row, is_erased) for row in batch.erased_entries]
            if ids is batches[-1]:
                batch.facts, batch.withdrawn = await self._split(facts, erasure.room)
                batch.dependents = await self._own_records(person, erasure, facts)
                batch.shortened_facts = await self._shortened_facts(person, lines)
                roots += await self._fact_roots(batch.facts)
                for fact in batch.withdrawn:
                    staying = tuple(room for room in fact.rooms if room != erasure.room)
                    roots.append(lost_audience(fact, changed(fact, rooms=staying)))
                roots += [
                    Root((part.id, part.version), part.text, person, whole=False, is_fact=True)
                    for part, _ in batch.shortened_facts
                ]
                roots += [
                    record_root(record, person)
                    if record.requested or record.original
                    else Root((record.id,), "", person)
                    for _, record in batch.dependents
                ]
            words = Keywords.of(erasure.words)
            await self._add_dependents(
                batch, roots, Cause.FORGETTING, detector, lambda row: row["id"] in erased_ids, words
            )
            yield batch

    async def _split(self, facts: Sequence[Fact], room: str | None) -> tuple[list[Fact], list[Fact]]:
        """Returns the whole versions that are erased, and those that only leave the room."""
        if room is None:
            return list(facts), []
        erased, withdrawn = list[Fact](), list[Fact]()
        for seen in facts:
            if fact := await self._fact_repository.one(reference(seen)):
                was_only_said_here = not fact.shared_with and all(source.room == room for source in fact.sources)
                is_the_rooms_alone = fact.rooms == (room,) and (was_only_said_here or fact.kind in TRACKED)
                (erased if is_the_rooms_alone else withdrawn).append(fact)
        return erased, withdrawn

    async def _shortened_facts(self, person: str, lines: Set[str]) -> list[tuple[Fact, str]]:
        versions = {"$in": list(map(parent_of_line, lines))}
        facts = await self._fact_repository.read({**Scope(person).own(), "version": versions}) if lines else []
        split = [(fact, *split_lines(fact.version, fact.text, lines)) for fact in facts]
        return [(changed(fact, text=erased), remaining) for fact, erased, remaining in split if erased]

    async def _own_records(self, person: str, erasure: Erasure, facts: Sequence[Fact]) -> KindsAndRecords:
        """Returns the documents and records that the preview listed, and what Kith wrote that contains the words."""
        scope, keywords = Scope(person, erasure.room), keywords_of(erasure.words, facts)
        documents = await self._selector.documents(person, erasure.documents)
        records: KindsAndRecords = [(self._documents, self._documents.read(row)) for row in documents]
        records += [
            (self._log, self._log.read(row))
            for row in await self._log.containing(scope.own(), keywords)
            if not is_by_person(row)
        ]
        records += [
            pair for pair in await records_containing(scope, keywords, set(), self.kinds) if not pair[1].requested
        ]
        for kind in self._owned_kinds if erasure.records else ():
            records += [(kind, record) for record in await kind.owned_by(person) if record.id in erasure.records]
        return records

    async def _retract(
        self,
        entries: Sequence[Document],
        cause: Cause,
        *,
        edit: Entry | None = None,
        also_erased: set[str] | None = None,
    ) -> _Batch:
        """Take back one person's messages. Unless they only expired, a fact that they had replaced is restored."""
        person, has_expired = entries[0]["person"], cause is Cause.EXPIRY
        changes = await self._fact_changes(entries, edit, keep_pinned_or_shared=has_expired)
        batch = _Batch(person, [old for old, new in changes if new is None], entries)
        roots = [
            entry_root(row, lambda sentence: not (edit and Keywords.of(sentence).occur_in(edit.text)), whole=not edit)
            for row in entries
        ]
        roots += await self._fact_roots(batch.facts)
        roots += [lost_audience(old, new) for old, new in changes if new]
        ids = {id for root in roots for id in root.ids} | (also_erased or set())
        # Messages expire every day, and judging their dependents would take too many model calls.
        detector = RepeatDetector(self._encoder, None if has_expired else self.judge, person)
        await self._add_dependents(batch, roots, cause, detector, lambda row: row["id"] in ids)
        await self._remove_dependents(batch)

        async def work() -> None:
            # More facts may have been learned from these messages meanwhile.
            changes = await self._fact_changes(entries, edit, keep_pinned_or_shared=has_expired)
            batch.facts = [old for old, new in changes if new is None]
            for old, new in changes:
                if new:
                    await self._purger.rewrite(old, new)
            await self._purger.purge(person, batch.facts, entries, restore_own=not has_expired)

        await self._store.transaction(work)
        return batch

    async def _fact_changes(
        self, entries: Sequence[Document], edit: Entry | None, *, keep_pinned_or_shared: bool
    ) -> list[tuple[Fact, Fact | None]]:
        """Pairs each fact from these entries with what remains of it without them, or None if nothing does."""
        person, removed = entries[0]["person"], {row["id"]: row["text"] for row in entries}
        facts = await self._fact_repository.read({**Scope(person).own(), "sources.entry": {"$in": list(removed)}})
        facts = [fact for fact in facts if not (keep_pinned_or_shared and (fact.pinned or fact.shared_with))]
        staying = {row["id"]: row["text"] for row in await self._log.of(person, source_ids(facts))}
        staying |= {edit.id: edit.text} if edit else {}

        def removed_sources(fact: Fact) -> dict[str, str]:
            return {source.entry: removed[source.entry] for source in fact.sources if source.entry in removed}

        return [
            (fact, without_messages(fact, removed_sources(fact), staying, edit.source if edit else None))
            for fact in facts
        ]

    async def _fact_roots(self, facts: Sequence[Fact]) -> list[Root]:
        """Returns a root for each version. It is not `whole` if another version, perhaps someone else's, stays."""
        spaces = {space for fact in facts for space in audience(fact.person, fact.rooms)}
        others = {"id": {"$in": [fact.id for fact in facts]}, "version": {"$nin": [fact.version for fact in facts]}}
        staying = set(await distinct(self._store[FACTS], "id", {**within(*spaces), **others})) if facts else set()
        return [
            Root((fact.id, fact.version), every_wording(fact), fact.person, fact.id not in staying, is_fact=True)
            for fact in facts
        ]

    async def _add_dependents(
        self,
        batch: _Batch,
        roots: Sequence[Root],
        cause: Cause,
        detector: RepeatDetector,
        is_being_erased: Callable[[Document], bool],
        words: Keywords | None = None,
    ) -> None:
        """Run a cascade from the roots, and add what it finds to the batch."""

        async def restore_earlier(removed: Fact) -> None:
            if removed.person == batch.person:
                await self._purger.restore_predecessor(removed, of_anyone=cause is Cause.TAKING_BACK)

        built = [DerivedRecords(self._store, self._search_store, collection) for collection in self.derived]
        facts = DerivedFacts(self._fact_repository, restore_earlier)
        kinds: list[DependentKind] = [self._log, *built, facts, *self._owned_kinds]
        cascade = Cascade(self._store, kinds, detector, cause, is_being_erased, words or Keywords(), self.went_before)
        await cascade.follow(roots)
        batch.roots += roots
        batch.dependents += cascade.to_erase
        batch.blanking += cascade.to_blank

    async def _apply(
        self,
        batch: _Batch,
        on_erased: Callable[[Erasure], Awaitable[None]] | None = None,
        before_removal: BeforeRemoval | None = None,
    ) -> _Batch:
        async def remove_roots() -> None:
            for fact in batch.withdrawn:
                await self._purger.withdraw(fact, batch.room or "")
            await self._purger.purge(batch.person, batch.facts, batch.entries, restore_own=False)
            for row, remaining in batch.shortened_entries:
                await self._log.shorten(row, remaining)
            for part, remaining in batch.shortened_facts:
                await self._purger.shorten(part, remaining)
            if on_erased:
                await on_erased(_result([batch]))

        await self._remove_dependents(batch, before_removal)
        await self._store.transaction(remove_roots)
        return batch

    async def _remove_dependents(self, batch: _Batch, before_removal: BeforeRemoval | None = None) -> None:
        """Remove and blank the batch's dependent records, so that after a crash the roots still lead to the rest.

        Each record is removed before its sources. Documents, their passages and all else that a person asked to keep
        are removed last, since the records to blank may be found only through them.
        """

        async def remove(records: KindsAndRecords) -> None:
            if before_removal:
                await before_removal([record for _, record in records])
            for name in dict.fromkeys(kind.name for kind, _ in records):
                of_kind = [(kind, record) for kind, record in records if kind.name == name]
                await of_kind[0][0].remove([record for _, record in of_kind])
            self._purger.drop_indexes([record.space for _, record in records])

        async def blank(blanking: Blanking) -> None:
            kind, record, words = blanking
            await kind.reword(record, words.blanked)
            if self.on_blanked:
                await self.on_blanked(record.model_copy(update={"text": words.blanked(record.text)}))

        if self.on_erasing and (batch.roots or batch.dependents):
            await self.on_erasing(_texts(batch))
        by_kith, by_people = KindsAndRecords(), KindsAndRecords()
        for kind, record in reversed(batch.dependents):
            (by_people if record.requested or record.original else by_kith).append((kind, record))
        for records in _in_batches(by_kith):
            await self._store.transaction(partial(remove, records))
        for blanking in batch.blanking:
            await self._store.transaction(partial(blank, blanking))
        for records in _in_batches(by_people):
            await self._store.transaction(partial(remove, records))


def _sentence_filter(
    erasure: Erasure, erased_facts: Sequence[Fact], staying_facts: Sequence[Fact]
) -> Callable[[str], bool]:
    """Returns a test of whether a sentence of an erased message is erased. One that only states a kept fact is not."""
    erased, kept = keywords_of(erasure.words, erased_facts), keywords_of("", staying_facts)
    return lambda sentence: erased.occur_in(sentence) or not kept.occur_in(sentence)


def _requested_in(entries: Sequence[str], lines: Sequence[str], records: Sequence[Dependent]) -> list[str]:
    """Returns the ids of the records that were requested in these messages, or in those that have these lines."""
    messages = {*entries, *map(parent_of_line, lines)}
    return [record.id for record in records if record.requested and messages.intersection(record.derived_from)]


def _in_batches(items: Sequence[T]) -> Iterator[list[T]]:
    return (list(items[start : start + _BATCH]) for start in range(0, len(items), _BATCH))


def _texts(batch: _Batch) -> ErasedTexts:
    rooms: list[str | None] = [room for fact in batch.erased_facts for room in fact.rooms]
    rooms += [row["room"] for row in batch.erased_entries]
    rooms += [room_of(record.space) for _, record in batch.dependents]
    written = [record for kind, record in batch.dependents if kind.name in (PASSAGES.name, PageLines.name)]
    roots = (*batch.roots, *(record_root(record, batch.person) for record in written))
    return ErasedTexts(batch.person, tuple(dict.fromkeys(filter(None, rooms))), roots)


def _result(batches: Sequence[_Batch]) -> Erasure:
    dependents = [(kind.name, record.id) for batch in batches for kind, record in batch.dependents]
    entries = {row["id"] for batch in batches for row in batch.entries} | {
        id for name, id in dependents if name == LOG.name
    }
    return Erasure(
        facts=tuple(dict.fromkeys(fact.id for batch in batches for fact in (*batch.facts, *batch.withdrawn))),
        entries=tuple(sorted(entries)),
        documents=tuple(sorted({id for name, id in dependents if name not in (LOG.name, PageLines.name)})),
        blanked=tuple(sorted({record.record.id for batch in batches for record in batch.blanking})),
    )
