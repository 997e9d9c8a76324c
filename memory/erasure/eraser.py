"""Erasure, the one exception to "nothing is overwritten".

Each method names the roots to erase, and one `Cascade` finds what goes with them. Outside a transaction the work is
committed in batches, and the roots go last, so that the same call finishes an erasure that was cut short.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import TypeVar

from memory.encoder import Encoder
from memory.erasure.cascade import Cascade
from memory.erasure.dependents import BuiltRecords, DependentKind, DerivedFacts, ExternalKind, LogEntries, PageLines
from memory.erasure.purger import Purger
from memory.erasure.repeats import RepeatDetector
from memory.erasure.retraction import without_messages
from memory.erasure.roots import Root, entry_root, every_wording, lost_audience, named_entry_root, record_root
from memory.erasure.selection import Selector, is_theirs, source_ids
from memory.facts.repository import FactRepository
from memory.facts.service import Facts
from memory.messages.log import read_entry
from memory.scope import Scope, audience, person_of, person_space, room_space, within
from memory.search.cache import IndexCache
from memory.search.store import SearchStore
from memory.storage.schema import DOCUMENTS, DREAM_STEPS, EPISODES, FACTS, FORMAT, LOG, PASSAGES, REVISIONS
from memory.storage.store import Collection, Document, distinct
from memory.text.mentions import Mentions
from memory.text.terms import terms
from memory.types import Dependent, Entry, Erasure, Fact, Preview

_BATCH = 2000

T = TypeVar("T")
Going = list[tuple[DependentKind, Dependent]]
BeforeRemoval = Callable[[Sequence[Dependent]], Awaitable[None]]
"""Is given each batch of dependent records, in the transaction that then removes them."""


@dataclass
class _Batch:
    """Some of one person's facts and messages, with all that goes with them."""

    person: str
    facts: Sequence[Fact] = ()
    said: Sequence[Document] = ()
    going: Going = field(default_factory=list)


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
        """Collections whose documents have `space`, `id` and `rests_on`, and go whenever a source does."""
        self.kinds: list[ExternalKind] = []
        """Other kinds of record, kept outside memory."""
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._search_store = search_store
        self._log = LogEntries(self._store, search_store)
        self._selector = Selector(fact_repository, facts, self._log)
        self._purger = Purger(fact_repository, search_store, index_cache)
        self._detector = RepeatDetector(encoder)

    async def preview(self, scope: Scope, words: str = "", *, facts: Sequence[str] = ()) -> Preview:
        """What forgetting these words, or these facts, would remove. Falsy if nothing. Show it in private."""
        person = scope.person
        records = [one for kind in self.kinds for one in await kind.owned_by(person)]
        names_a_record = any(one.requested and Mentions.of_words(words).occurs_in(one.text) for one in records)
        erasure, mentions = await self._selector.select(person, words, facts, guess=not names_a_record)
        holding = [one for one in records if mentions.occurs_in(one.text)]
        if erasure != Erasure() or any(one.requested for one in holding):
            erasure = erasure.model_copy(update={"records": tuple(one.id for one in holding)})
        batches = [batch async for batch in self._forgetting(person, erasure)]
        said = sorted((row for batch in batches for row in batch.said), key=lambda row: row["at"])
        going = {(one.kind, one.id): one for batch in batches for _, one in batch.going}
        going |= {
            ("replies", row["id"]): self._log.read(row)
            for row in said
            if row["role"] == "assistant" and not is_theirs(row)
        }
        visible = [one for one in going.values() if person_of(one.space) in (None, person)]
        return Preview(
            erasure=erasure,
            facts=tuple(fact for batch in batches for fact in batch.facts),
            entries=tuple(read_entry(row) for row in said if is_theirs(row)),
            documents=tuple(one.text for one in visible if one.kind == DOCUMENTS.name),
            dependents=tuple(one for one in visible if one.kind != DOCUMENTS.name),
        )

    async def erase(self, scope: Scope, erasure: Erasure, *, before_removal: BeforeRemoval | None = None) -> Erasure:
        """Remove what `preview` showed, and whatever has come to depend on it since. Returns the ids of what went."""
        batches = self._forgetting(scope.person, erasure)
        return _result([await self._apply(batch, before_removal=before_removal) async for batch in batches])

    async def erase_message(self, scope: Scope, conversation: str, message_id: str) -> Erasure:
        """A message was deleted on its platform. Only the scope's place matters, since a platform may not say whose."""
        where = {**scope.here(), "conversation": conversation, "message_id": message_id}
        said = await self._store[LOG].find(where).to_list()
        return _result([await self._retract(said, restoring=True)] if said else [])

    async def erase_old_wording(self, scope: Scope, conversation: str, message_id: str) -> Erasure:
        """After `log.edit`: take back whatever the message no longer says."""
        where = {**scope.here(), "conversation": conversation, "message_id": message_id}
        rows = await self._store[LOG].find(where).to_list()
        old = [row for row in rows if row.get("superseded")]
        new = next((read_entry(row) for row in rows if not row.get("superseded") and row.get("edit")), None)
        return _result([await self._retract(old, restoring=True, edit=new)] if old else [])

    async def expire(self, room: str, entries: Sequence[str]) -> Erasure:
        """A room's messages are no longer to be kept. A fact from them stays only if it was pinned or shared."""
        done = []
        for ids in _in_batches(entries):
            rows = (
                await self._store[LOG].find({"space": room_space(room), "id": {"$in": ids}, "erased": None}).to_list()
            )
            for _, theirs in groupby(sorted(rows, key=lambda row: row["person"]), lambda row: row["person"]):
                done.append(await self._retract(list(theirs), restoring=False, also_going=set(ids)))
        return _result(done)

    async def erase_repeats(self, scope: Scope, fact: str) -> Erasure:
        """After `facts.unshare`: remove what repeats a fact from each audience that no longer sees it."""
        versions = await self._fact_repository.read({**Scope(scope.person).own(), "id": fact})
        roots = [lost_audience(version, version) for version in versions]
        going = await self._follow(roots, None, lambda row: row["id"] == fact)
        return _result([await self._apply(_Batch(scope.person, going=going))])

    async def erase_person(
        self,
        person: str,
        on_erased: Callable[[Erasure], Awaitable[None]] | None = None,
        *,
        before_removal: BeforeRemoval | None = None,
    ) -> None:
        """Everything of a person, in every room too. `on_erased` hears, in each batch's last transaction, what went."""
        mine, homes = Scope(person).own(), await self._selector.homes(person)
        while True:
            facts = await self._fact_repository.read(mine, limit=_BATCH)
            said = await self._store[LOG].find({**mine, "room": {"$ne": None}}, limit=_BATCH).to_list()
            if not (facts or said):
                break
            # Their own space goes whole, so only what others could see needs following.
            roots = [*await self._fact_roots(facts), *map(named_entry_root, said)]
            elsewhere = [replace(root, reaches=lambda space: space != person_space(person)) for root in roots]
            going = await self._follow(elsewhere, person, lambda row: row["person"] == person)
            await self._apply(_Batch(person, facts, said, going), on_erased, before_removal)
        going = await self._follow(await self._passed_on(person), person, lambda row: row["person"] == person)
        await self._apply(_Batch(person, going=going), on_erased, before_removal)
        await self._store[REVISIONS].update_many({**homes, "person": person}, {"$set": {"person": None}})
        for collection in {each.name: each for each in (*FORMAT.collections, *self.derived)}.values():
            await self._store[collection].delete_many(within(person_space(person)))
        self._purger.drop_indexes([person_space(person)])

    async def _passed_on(self, person: str) -> list[Root]:
        """What a person did in private for others, such as a message to someone or an item on a room's list."""
        own = person_space(person)
        roots = [record_root(one, person) for kind in self.kinds for one in await kind.owned_by(person)]
        said = self._store[LOG].find({"space": own, "role": {"$in": ["person", "command"]}}, {"id": 1})
        for ids in _in_batches([row["id"] async for row in said]):
            named = await distinct(self._store[LOG], "rests_on", {"rests_on": {"$in": ids}, "space": {"$ne": own}})
            roots += map(entry_root, await self._selector.entries(person, named))
        return [replace(root, reaches=lambda space: space != own) for root in roots]

    async def _forgetting(self, person: str, erasure: Erasure) -> AsyncIterator[_Batch]:
        """The facts and documents are in the last batch, since they say which messages go."""
        facts = await self._selector.versions(person, erasure.facts)
        entries = list(dict.fromkeys([*erasure.entries, *source_ids(facts)]))
        all_going = {*entries, *(fact.id for fact in facts)}
        batches = list(_in_batches(entries)) or [[]]
        for ids in batches:
            batch = _Batch(person, said=await self._selector.entries(person, ids))
            others = await self._fact_repository.read({**Scope(person).own(), "sources.entry": {"$in": ids}})
            is_erased = _sentence_filter(facts, [fact for fact in others if fact.id not in all_going])
            roots = [entry_root(row, is_erased) for row in batch.said]
            if ids is batches[-1]:
                batch.facts, batch.going = facts, await self._own_records(person, erasure, facts)
                roots += await self._fact_roots(facts)
                roots += [
                    record_root(one, person) if one.requested or one.original else Root((one.id,), "", person)
                    for _, one in batch.going
                ]
            batch.going += await self._follow(roots, person, lambda row: row["id"] in all_going)
            yield batch

    async def _own_records(self, person: str, erasure: Erasure, facts: Sequence[Fact]) -> Going:
        """The documents and other records that were chosen, and Kith's replies that name what a fact does."""
        documents = BuiltRecords(self._store, self._search_store, DOCUMENTS)
        rows = await self._selector.documents(person, erasure.documents)
        going: Going = [(documents, documents.read(row)) for row in rows]
        echoes = Mentions.of_texts((fact.text for fact in facts), with_names=True)
        going += [
            (self._log, one)
            for one in await self._log.mentioning(person, echoes)
            if not one.shown or _quotes(one, facts)
        ]
        for kind in self.kinds if erasure.records else ():
            going += [(kind, one) for one in await kind.owned_by(person) if one.id in erasure.records]
        return going

    async def _retract(
        self,
        said: Sequence[Document],
        *,
        restoring: bool,
        edit: Entry | None = None,
        also_going: set[str] | None = None,
    ) -> _Batch:
        """Take back one person's messages. If `restoring`, a fact that one of them had replaced holds again."""
        person, still_said = said[0]["person"], set(terms(edit.text if edit else ""))
        changes = await self._fact_changes(said, edit, keep_chosen=not restoring)
        gone = [old for old, new in changes if new is None]
        roots = [entry_root(row, lambda one: not set(terms(one)) <= still_said, whole=not edit) for row in said]
        roots += await self._fact_roots(gone)
        roots += [lost_audience(old, new) for old, new in changes if new]
        ids = {id for root in roots for id in root.ids} | (also_going or set())
        batch = _Batch(person, gone, said, await self._follow(roots, None, lambda row: row["id"] in ids))
        await self._remove(batch.going)

        async def work() -> None:
            changes = await self._fact_changes(said, edit, keep_chosen=not restoring)  # more may have been learned
            batch.facts = [old for old, new in changes if new is None]
            for old, new in changes:
                if new:
                    await self._purger.rewrite(old, new)
            await self._purger.purge(person, batch.facts, said)
            for fact in batch.facts if restoring else ():
                await self._purger.bring_back_predecessor(fact)

        await self._store.transaction(work)
        return batch

    async def _fact_changes(
        self, said: Sequence[Document], edit: Entry | None, *, keep_chosen: bool
    ) -> list[tuple[Fact, Fact | None]]:
        person, gone = said[0]["person"], {row["id"]: row["text"] for row in said}
        facts = await self._fact_repository.read({**Scope(person).own(), "sources.entry": {"$in": list(gone)}})
        facts = [fact for fact in facts if not (keep_chosen and (fact.pinned or fact.shared_with))]
        staying = {row["id"]: row["text"] for row in await self._selector.entries(person, source_ids(facts))}
        staying |= {edit.id: edit.text} if edit else {}

        def its_own(fact: Fact) -> dict[str, str]:
            return {source.entry: gone[source.entry] for source in fact.sources if source.entry in gone}

        return [(fact, without_messages(fact, its_own(fact), staying, edit.source if edit else None)) for fact in facts]

    async def _fact_roots(self, facts: Sequence[Fact]) -> list[Root]:
        """A fact's id is shared by its versions, and another of them, perhaps someone else's, may stay."""
        spaces = {space for fact in facts for space in audience(fact.person, fact.rooms)}
        others = {"id": {"$in": [fact.id for fact in facts]}, "version": {"$nin": [fact.version for fact in facts]}}
        staying = set(await distinct(self._store[FACTS], "id", {**within(*spaces), **others})) if facts else set()
        return [
            Root((fact.id, fact.version), every_wording(fact), fact.person, fact.id not in staying, is_fact=True)
            for fact in facts
        ]

    async def _follow(
        self, roots: Sequence[Root], forgetting: str | None, is_going: Callable[[Document], bool]
    ) -> Going:
        built = [BuiltRecords(self._store, self._search_store, collection) for collection in self.derived]
        kinds: list[DependentKind] = [self._log, *built, PageLines(self._store), DerivedFacts(self._fact_repository)]
        cascade = Cascade(self._store, [*kinds, *self.kinds], self._detector)
        return await cascade.follow(roots, forgetting=forgetting, is_going=is_going)

    async def _apply(
        self,
        batch: _Batch,
        on_erased: Callable[[Erasure], Awaitable[None]] | None = None,
        before_removal: BeforeRemoval | None = None,
    ) -> _Batch:
        async def remove_roots() -> None:
            await self._purger.purge(batch.person, batch.facts, batch.said)
            if on_erased:
                await on_erased(_result([batch]))

        await self._remove(batch.going, before_removal)
        await self._store.transaction(remove_roots)
        return batch

    async def _remove(self, going: Going, before_removal: BeforeRemoval | None = None) -> None:
        """In reverse, so that whatever is left after a crash can still be reached from the roots."""

        async def remove(some: Going) -> None:
            if before_removal:
                await before_removal([one for _, one in some])
            for name in dict.fromkeys(kind.name for kind, _ in some):
                of_kind = [(kind, one) for kind, one in some if kind.name == name]
                await of_kind[0][0].remove([one for _, one in of_kind])
            self._purger.drop_indexes([one.space for _, one in some])

        for some in _in_batches(going[::-1]):
            await self._store.transaction(partial(remove, some))


def _sentence_filter(going: Sequence[Fact], staying: Sequence[Fact]) -> Callable[[str], bool]:
    """Whether a sentence of an erased message is erased too. It is not if it only states a fact that stays."""
    erased, kept = (Mentions.of_texts(fact.text for fact in facts) for facts in (going, staying))
    return lambda sentence: erased.occurs_in(sentence) or not kept.occurs_in(sentence)


def _quotes(reply: Dependent, facts: Sequence[Fact]) -> bool:
    return Mentions.of_texts(fact.text for fact in facts).occurs_in(reply.text)


def _in_batches(things: Sequence[T]) -> Iterator[list[T]]:
    return (list(things[start : start + _BATCH]) for start in range(0, len(things), _BATCH))


def _result(batches: Sequence[_Batch]) -> Erasure:
    going = [(kind.name, one.id) for batch in batches for kind, one in batch.going]
    entries = {row["id"] for batch in batches for row in batch.said} | {id for name, id in going if name == LOG.name}
    return Erasure(
        facts=tuple(dict.fromkeys(fact.id for batch in batches for fact in batch.facts)),
        entries=tuple(sorted(entries)),
        documents=tuple(sorted({id for name, id in going if name not in (LOG.name, PageLines.name)})),
    )
