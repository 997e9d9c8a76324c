"""Erasure, the one exception to "nothing is overwritten".

Each method names the roots to erase, and one `Cascade` finds what goes with them. Outside a transaction the work is
committed in batches, and the roots go last, so that the same call finishes an erasure that was cut short.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import TypeVar

from memory.encoder import Encoder
from memory.erasure.cascade import Blanking, Cascade, Cause, Going
from memory.erasure.dependents import BuiltRecords, DerivedFacts
from memory.erasure.entries import LogEntries, holder_of_line, is_theirs, line_id, lines_of, split_lines
from memory.erasure.kinds import DependentKind, ExternalKind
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
from memory.erasure.selection import Selector, keywords_of, records_holding, source_ids
from memory.facts.repository import FactRepository
from memory.facts.service import Facts
from memory.facts.views import changed
from memory.messages.log import read_entry
from memory.scope import Scope, audience, person_of, person_space, room_of, room_space, within
from memory.search.cache import IndexCache
from memory.search.store import SearchStore
from memory.storage.schema import DOCUMENTS, DREAM_STEPS, EPISODES, FACTS, FORMAT, LOG, PASSAGES, REVISIONS
from memory.storage.store import Collection, Document, distinct
from memory.text.matching import Keywords
from memory.types import Dependent, Entry, Erasure, Fact, Preview

_BATCH = 2000

T = TypeVar("T")
BeforeRemoval = Callable[[Sequence[Dependent]], Awaitable[None]]
"""Is given each batch of dependent records, in the transaction that then removes them."""


@dataclass
class _Batch:
    """Some of one person's facts and messages, with all that goes with them."""

    person: str
    facts: Sequence[Fact] = ()
    said: Sequence[Document] = ()
    shortened: Sequence[tuple[Document, str]] = ()
    """The lines that go of a message, as a row, with the text that is left."""
    shortened_facts: Sequence[tuple[Fact, str]] = ()
    """Likewise for facts."""
    going: Going = field(default_factory=list)
    blanking: list[Blanking] = field(default_factory=list)
    roots: list[Root] = field(default_factory=list)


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
        self.judge: RepeatJudge | None = None
        """Decides whether a reply that does not quote an erased thing still gives it away."""
        self.on_blanked: Callable[[Dependent], Awaitable[None]] | None = None
        """Is given each record of someone else's in which erased words are blanked, in that transaction."""
        self.went_before: Callable[[str], bool] = lambda id: False
        """For an erasure that is repeated on older data: whether a record went, or was blanked, the first time."""
        self.on_erasing: Callable[[ErasedTexts], Awaitable[None]] | None = None
        """Is given the texts of each batch before they go, for copies that name no source. It may be called twice."""
        self._encoder = encoder
        self._facts = facts
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._search_store = search_store
        self._log = LogEntries(self._store, search_store)
        self._selector = Selector(fact_repository, facts, self._log)
        self._purger = Purger(fact_repository, search_store, index_cache)
        self._page_lines = PageLines(self._store)
        self._documents = BuiltRecords(self._store, search_store, DOCUMENTS)

    async def preview(self, scope: Scope, words: str = "", *, facts: Sequence[str] = ()) -> Preview:
        """What forgetting these words, or these facts, would remove. Falsy if nothing. Show it in private."""
        person = scope.person
        chosen = [(await self._facts.own(Scope(person), fact)).id for fact in facts]
        selection = await self._selector.select(person, words, chosen, self._owned_kinds)
        batches = [one async for one in self._forgetting(person, selection.erasure, None)] if selection else []
        said = [row for batch in batches for row in (*batch.said, *(row for row, _ in batch.shortened))]
        going = {(one.kind, one.id): one for batch in batches for _, one in batch.going}
        visible = [one for one in going.values() if person_of(one.space) in (None, person)]
        return Preview(
            erasure=selection.erasure,
            facts=tuple(fact for one in batches for fact in (*one.facts, *(part for part, _ in one.shortened_facts))),
            entries=tuple(map(read_entry, sorted(said, key=lambda row: row["at"]))),
            documents=tuple(one.text for one in visible if one.kind == DOCUMENTS.name),
            dependents=tuple(one for one in visible if one.kind != DOCUMENTS.name),
            similar=tuple(selection.similar),
        )

    async def recheck(self, scope: Scope, confirmed: Erasure) -> Erasure | None:
        """What to erase for a preview that has now been confirmed. None if more has come to match since."""
        # A preview that an earlier release stored has no words, and names its facts by id.
        chosen = confirmed.chosen if confirmed.words else confirmed.facts
        now = await self._selector.select(scope.person, confirmed.words, chosen, self._owned_kinds)
        facts = tuple(dict.fromkeys([*confirmed.facts, *now.erasure.facts]))
        return Erasure(**confirmed.model_dump() | {"facts": facts}) if now.is_within(confirmed) else None

    async def erase(self, scope: Scope, erasure: Erasure, *, before_removal: BeforeRemoval | None = None) -> Erasure:
        """Remove what `preview` named, and whatever Kith has derived from it. Returns the ids of what went."""
        batches = self._forgetting(scope.person, erasure, self.judge)
        return _result([await self._apply(batch, before_removal=before_removal) async for batch in batches])

    async def finds_more(self, scope: Scope, erasure: Erasure) -> bool:
        """After `erase`: look again, and say whether anything of the person's still holds the words."""
        return bool(
            await self._selector.select(scope.person, erasure.words, erasure.facts, self._owned_kinds, again=True)
        )

    async def spared(self, scope: Scope, erasure: Erasure) -> list[str]:
        """The ids of what the person asked to keep in the erasure's messages, and that it leaves."""
        kept = _requested_in(erasure.entries, erasure.lines, await self._owned_by(scope.person))
        return [id for id in kept if id not in erasure.records]

    async def find_again(self, scope: Scope, went: Callable[[str], bool], was_spared: Callable[[str], bool]) -> Erasure:
        """An earlier erasure as it applies to older data, from tests of the ids that went and that were `spared`.

        A record from an erased message that is among neither had been deleted by then, and so goes too.
        """
        person, entries, lines = scope.person, list[str](), list[str]()

        def lines_gone(holder: str, text: str) -> list[str]:
            return list(filter(went, (line_id(holder, line) for line in lines_of(text))))

        async for row in self._store[LOG].find({**Scope(person).own(), "erased": None}, {"id": 1, "text": 1}):
            entries += [row["id"]] if went(row["id"]) else []
            lines += lines_gone(row["id"], row["text"])
        facts, owned = await self._fact_repository.read(Scope(person).own()), await self._owned_by(person)
        lines += [line for fact in facts for line in lines_gone(fact.version, fact.text)]
        deleted = [id for id in _requested_in(entries, lines, owned) if not was_spared(id)]
        return Erasure(
            facts=tuple({fact.id for fact in facts if went(fact.id) or went(fact.version)}),
            entries=tuple(entries),
            lines=tuple(lines),
            documents=tuple(row["id"] for row in await self._selector.documents(person) if went(row["id"])),
            records=(*(one.id for one in owned if went(one.id)), *deleted),
        )

    async def entries_where(self, scope: Scope, is_wanted: Callable[[str], bool]) -> list[Entry]:
        """The person's entries, in any place, whose ids pass a test."""
        rows = self._store[LOG].find({**Scope(scope.person).own(), "erased": None}, {"id": 1})
        wanted = [row["id"] async for row in rows if is_wanted(row["id"])]
        return list(map(read_entry, await self._log.of(scope.person, wanted)))

    async def erase_message(self, scope: Scope, conversation: str, message_id: str) -> Erasure:
        """A message was deleted on its platform. Only the scope's place matters, since a platform may not say whose."""
        where = {**scope.here(), "conversation": conversation, "message_id": message_id}
        said = await self._store[LOG].find(where).to_list()
        return _result([await self._retract(said, Cause.TAKING_BACK)] if said else [])

    async def erase_old_wording(self, scope: Scope, conversation: str, message_id: str) -> Erasure:
        """After `log.edit`: take back whatever the message no longer says."""
        where = {**scope.here(), "conversation": conversation, "message_id": message_id}
        rows = await self._store[LOG].find(where).to_list()
        old = [row for row in rows if row.get("superseded")]
        new = next((read_entry(row) for row in rows if not row.get("superseded") and row.get("edit")), None)
        return _result([await self._retract(old, Cause.TAKING_BACK, edit=new)] if old else [])

    async def expire(self, room: str, entries: Sequence[str]) -> Erasure:
        """A room's messages are no longer to be kept. A fact from them stays only if it was pinned or shared."""
        done = []
        for ids in _in_batches(entries):
            rows = (
                await self._store[LOG].find({"space": room_space(room), "id": {"$in": ids}, "erased": None}).to_list()
            )
            for _, theirs in groupby(sorted(rows, key=lambda row: row["person"]), lambda row: row["person"]):
                done.append(await self._retract(list(theirs), Cause.EXPIRY, also_going=set(ids)))
        return _result(done)

    async def erase_repeats(self, scope: Scope, fact: str) -> Erasure:
        """After `facts.unshare`: remove what repeats a fact from each audience that no longer sees it."""
        versions = await self._fact_repository.read({**Scope(scope.person).own(), "id": fact})
        roots = [lost_audience(version, version) for version in versions]
        batch = _Batch(scope.person)
        await self._follow(batch, roots, Cause.TAKING_BACK, self._detector(scope.person), lambda row: row["id"] == fact)
        return _result([await self._apply(batch)])

    async def erase_person(
        self,
        person: str,
        on_erased: Callable[[Erasure], Awaitable[None]] | None = None,
        *,
        before_removal: BeforeRemoval | None = None,
    ) -> None:
        """Everything of a person, in every room too. `on_erased` hears, in each batch's last transaction, what went."""
        mine, detector = Scope(person).own(), self._detector(person)

        async def erase(batch: _Batch, roots: Sequence[Root]) -> None:
            # Their own space goes whole, so only what others could see needs following.
            elsewhere = [replace(root, reaches=lambda space: space != person_space(person)) for root in roots]
            cause = Cause.FORGETTING_EVERYTHING
            await self._follow(batch, elsewhere, cause, detector, lambda row: row["person"] == person)
            await self._apply(batch, on_erased, before_removal)

        while True:
            facts = await self._fact_repository.read(mine, limit=_BATCH)
            said = await self._store[LOG].find({**mine, "room": {"$ne": None}}, limit=_BATCH).to_list()
            if not (facts or said):
                break
            await erase(_Batch(person, facts, said), [*await self._fact_roots(facts), *map(named_entry_root, said)])
        kept: Going = [(self._documents, self._documents.read(row)) for row in await self._selector.documents(person)]
        kept += [(self._page_lines, one) for one in await self._page_lines.owned_by(person)]
        in_rooms = [(kind, one) for kind, one in kept if one.space != person_space(person)]
        roots = [*(record_root(one, person) for _, one in in_rooms), *await self._passed_on(person)]
        await erase(_Batch(person, going=in_rooms), roots)
        await self._store[REVISIONS].update_many({"person": person}, {"$set": {"person": None}})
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
            roots += map(entry_root, await self._log.of(person, named))
        return roots

    @property
    def _owned_kinds(self) -> list[ExternalKind]:
        return [self._page_lines, *self.kinds]

    async def _owned_by(self, person: str) -> list[Dependent]:
        return [one for kind in self._owned_kinds for one in await kind.owned_by(person)]

    def _detector(self, person: str) -> RepeatDetector:
        return RepeatDetector(self._encoder, self.judge, person)

    async def _forgetting(self, person: str, erasure: Erasure, judge: RepeatJudge | None) -> AsyncIterator[_Batch]:
        """The facts and documents are in the last batch, since they say what else goes."""
        facts = await self._selector.versions(person, erasure.facts)
        whole, lines = set(erasure.entries), set(erasure.lines)
        entries = list(dict.fromkeys([*erasure.entries, *map(holder_of_line, erasure.lines)]))
        all_going = {*entries, *(fact.id for fact in facts)}
        detector, batches = RepeatDetector(self._encoder, judge, person), list(_in_batches(entries)) or [[]]
        for ids in batches:
            rows = await self._log.of(person, ids)
            split = [(row, *split_lines(row["id"], row["text"], lines)) for row in rows if row["id"] not in whole]
            batch = _Batch(person, said=[row for row in rows if row["id"] in whole])
            batch.shortened = [(row | {"text": going}, left) for row, going, left in split if going]
            others = await self._fact_repository.read({**Scope(person).own(), "sources.entry": {"$in": ids}})
            is_erased = _sentence_filter(erasure, facts, [fact for fact in others if fact.id not in all_going])
            roots = [entry_root(row, is_erased) for row in (*batch.said, *(row for row, _ in batch.shortened))]
            if ids is batches[-1]:
                batch.facts, batch.going = facts, await self._own_records(person, erasure, facts)
                batch.shortened_facts = await self._shortened_facts(person, lines)
                roots += await self._fact_roots(facts)
                roots += [
                    Root((part.id, part.version), part.text, person, whole=False, is_fact=True)
                    for part, _ in batch.shortened_facts
                ]
                roots += [
                    record_root(one, person) if one.requested or one.original else Root((one.id,), "", person)
                    for _, one in batch.going
                ]
            words = Keywords.of(erasure.words)
            await self._follow(batch, roots, Cause.FORGETTING, detector, lambda row: row["id"] in all_going, words)
            yield batch

    async def _shortened_facts(self, person: str, lines: Set[str]) -> list[tuple[Fact, str]]:
        versions = {"$in": list(map(holder_of_line, lines))}
        facts = await self._fact_repository.read({**Scope(person).own(), "version": versions}) if lines else []
        split = [(fact, *split_lines(fact.version, fact.text, lines)) for fact in facts]
        return [(changed(fact, text=going), left) for fact, going, left in split if going]

    async def _own_records(self, person: str, erasure: Erasure, facts: Sequence[Fact]) -> Going:
        """What the preview named besides facts and messages, and all that Kith wrote for them that holds the words."""
        keywords, documents = (
            keywords_of(erasure.words, facts),
            await self._selector.documents(person, erasure.documents),
        )
        going: Going = [(self._documents, self._documents.read(row)) for row in documents]
        going += [
            (self._log, self._log.read(row)) for row in await self._log.holding(person, keywords) if not is_theirs(row)
        ]
        going += [pair for pair in await records_holding(person, keywords, set(), self.kinds) if not pair[1].requested]
        for kind in self._owned_kinds if erasure.records else ():
            going += [(kind, one) for one in await kind.owned_by(person) if one.id in erasure.records]
        return going

    async def _retract(
        self, said: Sequence[Document], cause: Cause, *, edit: Entry | None = None, also_going: set[str] | None = None
    ) -> _Batch:
        """Take back one person's messages. Unless they only expired, a fact that one had replaced holds again."""
        person, has_expired = said[0]["person"], cause is Cause.EXPIRY
        changes = await self._fact_changes(said, edit, keep_chosen=has_expired)
        batch = _Batch(person, [old for old, new in changes if new is None], said)
        roots = [
            entry_root(row, lambda one: not (edit and Keywords.of(one).occur_in(edit.text)), whole=not edit)
            for row in said
        ]
        roots += await self._fact_roots(batch.facts)
        roots += [lost_audience(old, new) for old, new in changes if new]
        ids = {id for root in roots for id in root.ids} | (also_going or set())
        # A room's talk expires every day, which would be too many model calls.
        detector = RepeatDetector(self._encoder, None if has_expired else self.judge, person)
        await self._follow(batch, roots, cause, detector, lambda row: row["id"] in ids)
        await self._remove_dependents(batch)

        async def work() -> None:
            changes = await self._fact_changes(said, edit, keep_chosen=has_expired)  # more may have been learned
            batch.facts = [old for old, new in changes if new is None]
            for old, new in changes:
                if new:
                    await self._purger.rewrite(old, new)
            await self._purger.purge(person, batch.facts, said, restoring=not has_expired)

        await self._store.transaction(work)
        return batch

    async def _fact_changes(
        self, said: Sequence[Document], edit: Entry | None, *, keep_chosen: bool
    ) -> list[tuple[Fact, Fact | None]]:
        person, gone = said[0]["person"], {row["id"]: row["text"] for row in said}
        facts = await self._fact_repository.read({**Scope(person).own(), "sources.entry": {"$in": list(gone)}})
        facts = [fact for fact in facts if not (keep_chosen and (fact.pinned or fact.shared_with))]
        staying = {row["id"]: row["text"] for row in await self._log.of(person, source_ids(facts))}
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
        self,
        batch: _Batch,
        roots: Sequence[Root],
        cause: Cause,
        detector: RepeatDetector,
        is_going: Callable[[Document], bool],
        words: Keywords | None = None,
    ) -> None:
        """Add to a batch all that goes with some roots."""
        built = [BuiltRecords(self._store, self._search_store, collection) for collection in self.derived]
        kinds: list[DependentKind] = [self._log, *built, DerivedFacts(self._fact_repository), *self._owned_kinds]
        cascade = Cascade(self._store, kinds, detector, cause, is_going, words or Keywords(), self.went_before)
        await cascade.follow(roots)
        batch.roots += roots
        batch.going += cascade.going
        batch.blanking += cascade.blanking

    async def _apply(
        self,
        batch: _Batch,
        on_erased: Callable[[Erasure], Awaitable[None]] | None = None,
        before_removal: BeforeRemoval | None = None,
    ) -> _Batch:
        async def remove_roots() -> None:
            await self._purger.purge(batch.person, batch.facts, batch.said, restoring=False)
            for row, left in batch.shortened:
                await self._log.shorten(row, left)
            for part, left in batch.shortened_facts:
                await self._purger.shorten(part, left)
            if on_erased:
                await on_erased(_result([batch]))

        await self._remove_dependents(batch, before_removal)
        await self._store.transaction(remove_roots)
        return batch

    async def _remove_dependents(self, batch: _Batch, before_removal: BeforeRemoval | None = None) -> None:
        """In an order that leaves whatever a crash interrupts within reach of the roots.

        Each record goes before its sources. Documents, their passages and all else that the person kept go last,
        since what is to be blanked may be found only through them.
        """

        async def remove(some: Going) -> None:
            if before_removal:
                await before_removal([one for _, one in some])
            for name in dict.fromkeys(kind.name for kind, _ in some):
                of_kind = [(kind, one) for kind, one in some if kind.name == name]
                await of_kind[0][0].remove([one for _, one in of_kind])
            self._purger.drop_indexes([one.space for _, one in some])

        async def blank(blanking: Blanking) -> None:
            kind, record, words = blanking
            await kind.reword(record, words.blanked)
            if self.on_blanked:
                await self.on_blanked(record.model_copy(update={"text": words.blanked(record.text)}))

        if self.on_erasing and (batch.roots or batch.going):
            await self.on_erasing(_texts(batch))
        going = batch.going[::-1]
        for some in _in_batches([pair for pair in going if not (pair[1].requested or pair[1].original)]):
            await self._store.transaction(partial(remove, some))
        for blanking in batch.blanking:
            await self._store.transaction(partial(blank, blanking))
        for some in _in_batches([pair for pair in going if pair[1].requested or pair[1].original]):
            await self._store.transaction(partial(remove, some))


def _sentence_filter(erasure: Erasure, going: Sequence[Fact], staying: Sequence[Fact]) -> Callable[[str], bool]:
    """Whether a sentence of an erased message is erased too. It is not if it only states a fact that stays."""
    erased, kept = keywords_of(erasure.words, going), keywords_of("", staying)
    return lambda sentence: erased.occur_in(sentence) or not kept.occur_in(sentence)


def _requested_in(entries: Sequence[str], lines: Sequence[str], records: Sequence[Dependent]) -> list[str]:
    """The ids of the records that were asked for in these messages, or in those that have these lines."""
    said = {*entries, *map(holder_of_line, lines)}
    return [one.id for one in records if one.requested and said.intersection(one.derived_from)]


def _in_batches(things: Sequence[T]) -> Iterator[list[T]]:
    return (list(things[start : start + _BATCH]) for start in range(0, len(things), _BATCH))


def _texts(batch: _Batch) -> ErasedTexts:
    facts = [*batch.facts, *(part for part, _ in batch.shortened_facts)]
    said = [*batch.said, *(row for row, _ in batch.shortened)]
    rooms = [*(room for fact in facts for room in fact.rooms), *(row["room"] for row in said)]
    rooms += [room_of(one.space) for _, one in batch.going]
    written = [one for kind, one in batch.going if kind.name in (PASSAGES.name, PageLines.name)]
    roots = (*batch.roots, *(record_root(one, batch.person) for one in written))
    return ErasedTexts(batch.person, tuple(dict.fromkeys(filter(None, rooms))), roots)


def _result(batches: Sequence[_Batch]) -> Erasure:
    going = [(kind.name, one.id) for batch in batches for kind, one in batch.going]
    entries = {row["id"] for batch in batches for row in batch.said} | {id for name, id in going if name == LOG.name}
    return Erasure(
        facts=tuple(dict.fromkeys(fact.id for batch in batches for fact in batch.facts)),
        entries=tuple(sorted(entries)),
        documents=tuple(sorted({id for name, id in going if name not in (LOG.name, PageLines.name)})),
        blanked=tuple(sorted({one.record.id for batch in batches for one in batch.blanking})),
    )
