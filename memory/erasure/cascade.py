"""Finds all that must go with some erased sources. It only reads, so a preview and an erasure both run it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from memory.erasure.kinds import DependentKind, Rewordable
from memory.erasure.repeats import Doubt, RepeatDetector
from memory.erasure.roots import Root, record_root
from memory.scope import person_of, person_space
from memory.storage.schema import DOCUMENTS, FACTS, LOG, PASSAGES
from memory.storage.store import Document, Store, distinct
from memory.text.matching import Keywords
from memory.types import Dependent

_IDS_A_QUERY = 5000

Going = list[tuple[DependentKind, Dependent]]
_Key = tuple[str, str, str]


class Cause(Enum):
    FORGETTING = auto()  # the person has confirmed a preview, which named all of their own that goes
    FORGETTING_EVERYTHING = auto()
    TAKING_BACK = auto()  # a message was deleted or edited, or a fact was unshared
    EXPIRY = auto()


class Blanking(NamedTuple):
    """Someone else's record stays, without the erased words that it quotes."""

    kind: Rewordable
    record: Dependent
    words: Keywords


@dataclass
class _Candidate:
    """A record, and the roots that reach it through its sources."""

    kind: DependentKind
    record: Dependent
    roots: set[Root] = field(default_factory=set)
    built_from: set[Root] = field(default_factory=set)
    """Those of the roots that reach it through a source which it is derived from, and which goes whole."""
    was_recalled: bool = False

    @property
    def key(self) -> _Key:
        return self.kind.name, self.record.space, self.record.id


@dataclass
class Cascade:
    """One walk from some roots. `going` then holds what goes, each after its sources."""

    store: Store
    kinds: Sequence[DependentKind]
    detector: RepeatDetector
    cause: Cause
    is_going: Callable[[Document], bool]
    """Whether an entry or a fact is among all that is being erased, of which the roots may be one batch."""
    words: Keywords = field(default_factory=Keywords)
    """What the person asked to forget."""
    went_before: Callable[[str], bool] = field(default=lambda id: False)
    """See `Eraser.went_before`."""
    _going: dict[_Key, tuple[DependentKind, Dependent]] = field(default_factory=dict)
    _blanking: dict[_Key, Blanking] = field(default_factory=dict)
    _passed_on: dict[_Key, set[Root]] = field(default_factory=lambda: defaultdict(set))
    _frontier: dict[str, set[Root]] = field(default_factory=lambda: defaultdict(set))
    """For each id that has just been found to go or to be blanked, the roots whose words it may hold."""
    _root_ids: set[str] = field(default_factory=set)
    _reached: set[str] = field(default_factory=set)
    """The ids of the records that have been found to go or to be blanked."""
    _doubtful: dict[_Key, _Candidate] = field(default_factory=dict)
    _said: dict[tuple[str, str], Document | None] = field(default_factory=dict)

    @property
    def going(self) -> Going:
        return list(self._going.values())

    @property
    def blanking(self) -> list[Blanking]:
        return [one for key, one in self._blanking.items() if key not in self._going]

    async def follow(self, roots: Sequence[Root]) -> None:
        for root in roots:
            self._root_ids.update(root.ids)
            for id in root.ids:
                self._frontier[id].add(root)
        while self._frontier:
            await self._step()
            if not self._frontier:  # the doubtful records wait until now, so that few model calls judge them all
                await self._settle_doubts()

    async def _step(self) -> None:
        sources, self._frontier = self._frontier, defaultdict(set)
        ids, blanked = list(sources), {one.record.id for one in self.blanking}
        for kind in self.kinds:
            for start in range(0, len(ids), _IDS_A_QUERY):
                for record in await kind.naming(ids[start : start + _IDS_A_QUERY]):
                    found = await self._candidate(kind, record, sources, blanked)
                    if found.roots:
                        reached_through = sources.keys() & _sources_of(record)
                        await self._weigh(found, only_if_quoted=reached_through <= blanked)

    async def _candidate(
        self, kind: DependentKind, record: Dependent, sources: dict[str, set[Root]], blanked: set[str]
    ) -> _Candidate:
        found = _Candidate(kind, record)
        named = sources.keys() & _sources_of(record)
        roots = {root for id in named for root in sources[id] if root.reaches(record.space)}
        found.roots = await self._without_own_copies(record, roots - self._passed_on[found.key])
        for id in named - blanked:
            reaching = found.roots & sources[id]
            found.was_recalled |= id in record.recalled and any(root.text for root in reaching)
            if id in record.derived_from:
                found.built_from |= {root for root in reaching if root.whole or id not in root.ids}
        return found

    async def _weigh(self, found: _Candidate, *, only_if_quoted: bool) -> None:
        record = found.record
        if found.key in self._going or record.blank:
            return self._take(found)
        if record.requested and not self._is_version_of_erased_commitment(found):
            return await self._weigh_requested(found)
        # A record with no text is a file or a voice note, which cannot be checked.
        is_certain = found.built_from or _looked_up(found) or not record.text.strip()
        if self.went_before(record.id) or self._quoted(found) or (is_certain and not only_if_quoted):
            return self._take(found)
        if not only_if_quoted and any(root.text for root in found.roots):
            waiting = self._doubtful.setdefault(found.key, found)
            waiting.roots |= found.roots
            waiting.was_recalled |= found.was_recalled
        return None

    def _is_version_of_erased_commitment(self, found: _Candidate) -> bool:
        """Someone else moved a task or marked it as done, and the person who was to do it now erases that task."""
        record = found.record
        if record.concerns == record.person or all(root.owner != record.concerns for root in found.roots):
            return False
        return self.cause is Cause.FORGETTING_EVERYTHING or self.is_going({"id": record.fact})

    async def _weigh_requested(self, found: _Candidate) -> None:
        """What a person wrote or asked to keep never goes on a guess, and never for another person's erasure."""
        record = found.record
        if any(root.owner == record.person for root in found.roots):
            if self._takes_own(found):
                self._take(found)
            return
        if self.cause is Cause.EXPIRY or (found.built_from and self.cause is not Cause.FORGETTING):
            return  # a task that they took on, or a decision that they agreed to, holds as it is
        quoted = self._quoted(found)
        if self.went_before(record.id):  # the words that were asked for are not known now, but the roots had them
            quoted += Keywords.of(*(root.text for root in found.roots)).word_by_word().found_in(record.text)
        # Words that its writer also had from something that stays need not have come from what is erased.
        explained = {phrase for row in await self._staying(record) for phrase in quoted.found_in(row["text"]).each}
        words = Keywords(tuple(phrase for phrase in quoted.each if phrase not in explained))
        if words and isinstance(found.kind, Rewordable):
            earlier = self._blanking[found.key].words if found.key in self._blanking else Keywords()
            self._blanking[found.key] = Blanking(found.kind, record, earlier + words)
            self._pass_on(found)

    def _takes_own(self, found: _Candidate) -> bool:
        record = found.record
        is_part_of_what_goes = any(
            root.is_requested and root.ids[0] in record.derived_from for root in found.built_from
        )
        if is_part_of_what_goes or self.cause is Cause.FORGETTING:
            return is_part_of_what_goes
        sources = {id for root in found.roots for id in root.ids}.intersection(record.derived_from)
        return bool(record.goes_with_message and (found.built_from or (sources and self._quoted(found))))

    async def _settle_doubts(self) -> None:
        doubtful, self._doubtful = [one for key, one in self._doubtful.items() if key not in self._going], {}
        verdicts = await self.detector.repeats([await self._doubt(found) for found in doubtful])
        for found, repeats in zip(doubtful, verdicts, strict=True):
            if repeats:
                self._take(found)

    async def _doubt(self, found: _Candidate) -> Doubt:
        record, staying = found.record, await self._staying(found.record)
        return Doubt(
            text=record.text,
            request="\n".join(row["text"] for row in staying if row["id"] in record.derived_from),
            erased=tuple(sorted({root.text for root in found.roots if root.text})),
            staying=tuple(row["text"] for row in staying),
            was_recalled=found.was_recalled,
        )

    def _take(self, found: _Candidate) -> None:
        record = found.record
        if found.key not in self._going and not record.blank:
            self._going[found.key] = found.kind, record
            if record.original or _looked_up(found):
                self._frontier[record.id].add(record_root(record, next(iter(found.roots)).owner))
        self._pass_on(found)

    def _pass_on(self, found: _Candidate) -> None:
        self._reached.add(found.record.id)
        self._passed_on[found.key] |= found.roots
        self._frontier[found.record.id] |= found.roots

    def _quoted(self, found: _Candidate) -> Keywords:
        quotations = tuple(phrase for root in found.roots for phrase in root.quotations.each)
        return (self.words + Keywords(quotations)).found_in(found.record.text)

    async def _without_own_copies(self, record: Dependent, roots: set[Root]) -> set[Root]:
        """An imported export keeps its ids, so another person's space may hold a copy that is theirs to keep."""
        foreign = [root for root in roots if person_of(record.space) and record.space != person_space(root.owner)]
        if not foreign:
            return roots
        ids, own = {"$in": [root.ids[-1] for root in foreign]}, set[str]()
        for collection, name in ((LOG, "id"), (FACTS, "version")):
            own.update(await distinct(self.store[collection], name, {"space": record.space, name: ids, "erased": None}))
        return roots - {root for root in foreign if root.ids[-1] in own}

    async def _staying(self, record: Dependent) -> list[Document]:
        """People's messages, facts and documents that the record's writer saw, and that are not being erased."""
        ids = [*record.derived_from, *record.shown]
        if unread := [id for id in ids if (record.space, id) not in self._said]:
            self._said |= dict.fromkeys((record.space, id) for id in unread)
            for collection, more in ((LOG, {"role": {"$in": ["person", "command"]}}), (FACTS, {"valid_to": None})):
                async for row in self.store[collection].find({"space": record.space, "id": {"$in": unread}, **more}):
                    if not self.is_going(row):
                        self._said[record.space, row["id"]] = {key: row.get(key) for key in ("id", "version", "text")}
            await self._read_passages(record.space, unread)
        said = [self._said[record.space, id] for id in ids]
        # Someone else's version of a commitment may go too, and then it explains none of the words.
        return [one for one in said if one and one.get("version") not in self._reached]

    async def _read_passages(self, space: str, ids: Sequence[str]) -> None:
        """The ids may be those of passages, or of whole documents."""
        named = {"space": space, "$or": [{"id": {"$in": ids}}, {"rests_on": {"$in": ids}}]}
        texts = defaultdict[str, list[str]](list)
        async for row in self.store[PASSAGES].find(named):
            document = row["rests_on"][0]
            if document not in self._root_ids and (DOCUMENTS.name, space, document) not in self._going:
                texts[row["id"] if row["id"] in ids else document].append(row["text"])
        self._said |= {(space, id): {"id": id, "text": "\n".join(some)} for id, some in texts.items()}


def _sources_of(record: Dependent) -> set[str]:
    return {*record.derived_from, *record.shown}


def _looked_up(found: _Candidate) -> bool:
    return any(root.too_long and root.ids[0] in found.record.recalled for root in found.roots)
