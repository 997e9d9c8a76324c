"""Finds every record that must be erased together with some roots. It only reads, so a preview can run it too.

A root is a message, fact or document that is being erased. The cascade visits the records that name a root as a source,
then the records that name those, and so on. For each record it decides:

- What Kith wrote is erased if it is derived from a root or quotes one. If Kith was only shown the root, a
  `RepeatDetector` decides whether the record gives the root away.
- What a person asked to keep is erased only for its owner. In someone else's record, quoted words are blanked out.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from memory.erasure.kinds import DependentKind, KindsAndRecords, Rewordable
from memory.erasure.repeats import Doubt, RepeatDetector
from memory.erasure.roots import Root, record_root
from memory.scope import person_of, person_space
from memory.storage.schema import DOCUMENTS, FACTS, LOG, PASSAGES
from memory.storage.store import Document, Store, distinct
from memory.text.matching import Keywords
from memory.types import Dependent

_IDS_PER_QUERY = 5000

_Key = tuple[str, str, str]  # A record is identified by its kind, its space and its id.


class Cause(Enum):
    FORGETTING = auto()  # The person has confirmed a preview, which listed all their own records that go.
    FORGETTING_EVERYTHING = auto()
    TAKING_BACK = auto()  # A message was deleted or edited, or a fact was unshared.
    EXPIRY = auto()  # A room's messages have passed the time for which they are kept.


class Blanking(NamedTuple):
    """Someone else's record stays, without the erased words that it quotes."""

    kind: Rewordable
    record: Dependent
    words: Keywords


@dataclass
class _Candidate:
    """A record that may have to be erased, with the roots that lead to it through its sources."""

    kind: DependentKind
    record: Dependent
    roots: set[Root] = field(default_factory=set)
    built_from: set[Root] = field(default_factory=set)
    """The record is derived from a source that is wholly erased because of these roots."""
    was_recalled: bool = False
    """A search found one of the erased sources for this record."""

    @property
    def key(self) -> _Key:
        return self.kind.name, self.record.space, self.record.id


@dataclass
class Cascade:
    """One walk from some roots. After `follow`, `to_erase` lists the records to erase, each after its sources."""

    store: Store
    kinds: Sequence[DependentKind]
    detector: RepeatDetector
    cause: Cause
    is_being_erased: Callable[[Document], bool]
    """Tells whether an entry or a fact is erased by the whole erasure, of which the roots may be one batch."""
    words: Keywords = field(default_factory=Keywords)
    """The words that the person asked to forget."""
    went_before: Callable[[str], bool] = field(default=lambda id: False)
    """Tells whether this erasure removed or blanked a record before, which a restored backup has brought back."""
    _to_erase: dict[_Key, tuple[DependentKind, Dependent]] = field(default_factory=dict)
    _to_blank: dict[_Key, Blanking] = field(default_factory=dict)
    _roots_followed: dict[_Key, set[Root]] = field(default_factory=lambda: defaultdict(set))
    _frontier: dict[str, set[Root]] = field(default_factory=lambda: defaultdict(set))
    """The next step visits the dependents of these ids. Each id has the roots whose words its record may hold."""
    _root_ids: set[str] = field(default_factory=set)
    _reached: set[str] = field(default_factory=set)
    """The ids of the records that are to be erased or blanked."""
    _doubtful: dict[_Key, _Candidate] = field(default_factory=dict)
    _source_rows: dict[tuple[str, str], Document | None] = field(default_factory=dict)
    """This caches `_staying_sources` by space and id. None marks a source that is missing or being erased."""

    @property
    def to_erase(self) -> KindsAndRecords:
        return list(self._to_erase.values())

    @property
    def to_blank(self) -> list[Blanking]:
        return [blanking for key, blanking in self._to_blank.items() if key not in self._to_erase]

    async def follow(self, roots: Sequence[Root]) -> None:
        for root in roots:
            self._root_ids.update(root.ids)
            for id in root.ids:
                self._frontier[id].add(root)
        while self._frontier:
            await self._step()
            if not self._frontier:  # Doubtful records wait until now, so that a few model calls can judge them all.
                await self._judge_doubtful()

    async def _step(self) -> None:
        sources, self._frontier = self._frontier, defaultdict(set)
        ids, blanked = list(sources), {blanking.record.id for blanking in self.to_blank}
        for kind in self.kinds:
            for start in range(0, len(ids), _IDS_PER_QUERY):
                for record in await kind.with_sources(ids[start : start + _IDS_PER_QUERY]):
                    candidate = await self._as_candidate(kind, record, sources, blanked)
                    if candidate.roots:
                        reached_through = sources.keys() & _sources_of(record)
                        await self._decide(candidate, only_if_quoted=reached_through <= blanked)

    async def _as_candidate(
        self, kind: DependentKind, record: Dependent, sources: dict[str, set[Root]], blanked: set[str]
    ) -> _Candidate:
        candidate = _Candidate(kind, record)
        source_ids = sources.keys() & _sources_of(record)
        roots = {root for id in source_ids for root in sources[id] if root.reaches(record.space)}
        candidate.roots = await self._without_own_copies(record, roots - self._roots_followed[candidate.key])
        for id in source_ids - blanked:
            reaching = candidate.roots & sources[id]
            candidate.was_recalled |= id in record.recalled and any(root.text for root in reaching)
            if id in record.derived_from:
                # A record that derives straight from a root, of which only a part goes, may hold only the rest.
                candidate.built_from |= {root for root in reaching if root.whole or id not in root.ids}
        return candidate

    async def _decide(self, candidate: _Candidate, *, only_if_quoted: bool) -> None:
        """Erase the record, keep it, or leave it to the detector.

        `only_if_quoted` is set when the record's sources are only blanked, and not erased.
        """
        record = candidate.record
        if candidate.key in self._to_erase or record.blank:  # A blank record only passes the walk on to its dependents.
            return self._erase(candidate)
        if record.requested and not self._is_version_of_erased_commitment(candidate):
            return await self._decide_requested(candidate)
        # A record with no text is a file or a voice note, which cannot be checked.
        is_certain = candidate.built_from or _recalled_a_document(candidate) or not record.text.strip()
        if self.went_before(record.id) or self._quoted_phrases(candidate) or (is_certain and not only_if_quoted):
            return self._erase(candidate)
        if not only_if_quoted and any(root.text for root in candidate.roots):
            waiting = self._doubtful.setdefault(candidate.key, candidate)
            waiting.roots |= candidate.roots
            waiting.was_recalled |= candidate.was_recalled
        return None

    def _is_version_of_erased_commitment(self, candidate: _Candidate) -> bool:
        """Whether this is someone else's version of a commitment that the person who is to do it is erasing."""
        record = candidate.record
        if record.concerns == record.person or all(root.owner != record.concerns for root in candidate.roots):
            return False
        return self.cause is Cause.FORGETTING_EVERYTHING or self.is_being_erased({"id": record.fact})

    async def _decide_requested(self, candidate: _Candidate) -> None:
        """A record that a person asked to keep is never erased on a guess, nor by another person's erasure."""
        record = candidate.record
        if any(root.owner == record.person for root in candidate.roots):
            if self._owner_erases(candidate):
                self._erase(candidate)
            return
        is_a_detail = record.first_source and all(record.first_source not in root.ids for root in candidate.roots)
        is_built_on = candidate.built_from and not is_a_detail
        if self.cause is Cause.EXPIRY or (is_built_on and self.cause is not Cause.FORGETTING):
            return  # Only a request to forget blanks a record that its owner built on another's words, as by agreeing.
        quoted = self._quoted_phrases(candidate)
        if self.went_before(record.id):  # The words of the first erasure are not known now, but the roots held them.
            quoted += Keywords.of(*(root.text for root in candidate.roots)).word_by_word().found_in(record.text)
        elif is_a_detail and self.cause is not Cause.FORGETTING:  # A place or a name is no whole sentence.
            messages = [root.text for root in candidate.built_from if not set(root.ids).isdisjoint(record.derived_from)]
            quoted += Keywords.of(*messages).word_by_word().found_in(record.text)
        # Words that are also in a source that stays need not have come from an erased one.
        staying = await self._staying_sources(record)
        explained = {phrase for row in staying for phrase in quoted.found_in(row["text"]).phrases}
        words = Keywords(tuple(phrase for phrase in quoted.phrases if phrase not in explained))
        if words and isinstance(candidate.kind, Rewordable):
            earlier = self._to_blank[candidate.key].words if candidate.key in self._to_blank else Keywords()
            self._to_blank[candidate.key] = Blanking(candidate.kind, record, earlier + words)
            self._follow_dependents(candidate)

    def _owner_erases(self, candidate: _Candidate) -> bool:
        """Returns whether a requested record goes when its own owner erases its source."""
        record = candidate.record
        is_part_of_erased_record = any(
            root.is_requested and root.ids[0] in record.derived_from for root in candidate.built_from
        )
        # A request to forget has shown its preview, and the requested records that it named are roots already.
        if is_part_of_erased_record or self.cause is Cause.FORGETTING:
            return is_part_of_erased_record
        sources = {id for root in candidate.roots for id in root.ids}.intersection(record.derived_from)
        is_from_erased = candidate.built_from or (sources and self._quoted_phrases(candidate))
        return record.goes_with_message and bool(is_from_erased)

    async def _judge_doubtful(self) -> None:
        doubtful = [candidate for key, candidate in self._doubtful.items() if key not in self._to_erase]
        self._doubtful = {}
        verdicts = await self.detector.repeats([await self._doubt(candidate) for candidate in doubtful])
        for candidate, repeats in zip(doubtful, verdicts, strict=True):
            if repeats:
                self._erase(candidate)

    async def _doubt(self, candidate: _Candidate) -> Doubt:
        record, staying = candidate.record, await self._staying_sources(candidate.record)
        return Doubt(
            text=record.text,
            request="\n".join(row["text"] for row in staying if row["id"] in record.derived_from),
            erased=tuple(sorted({root.text for root in candidate.roots if root.text})),
            staying=tuple(row["text"] for row in staying),
            was_recalled=candidate.was_recalled,
        )

    def _erase(self, candidate: _Candidate) -> None:
        record = candidate.record
        if candidate.key not in self._to_erase and not record.blank:
            self._to_erase[candidate.key] = candidate.kind, record
            if record.original or _recalled_a_document(candidate):
                self._frontier[record.id].add(record_root(record, next(iter(candidate.roots)).owner))
        self._follow_dependents(candidate)

    def _follow_dependents(self, candidate: _Candidate) -> None:
        """Have the next step visit the records that name this one as a source."""
        self._reached.add(candidate.record.id)
        self._roots_followed[candidate.key] |= candidate.roots
        self._frontier[candidate.record.id] |= candidate.roots

    def _quoted_phrases(self, candidate: _Candidate) -> Keywords:
        """Returns the forgotten words, and the sentences of the roots, that the record contains."""
        quotations = tuple(phrase for root in candidate.roots for phrase in root.quotations.phrases)
        return (self.words + Keywords(quotations)).found_in(candidate.record.text)

    async def _without_own_copies(self, record: Dependent, roots: set[Root]) -> set[Root]:
        """Leave out the roots of which the record's owner has imported a copy. It has the same id, and is theirs."""
        foreign = [root for root in roots if person_of(record.space) and record.space != person_space(root.owner)]
        if not foreign:
            return roots
        ids, own = {"$in": [root.ids[-1] for root in foreign]}, set[str]()
        for collection, name in ((LOG, "id"), (FACTS, "version")):
            own.update(await distinct(self.store[collection], name, {"space": record.space, name: ids, "erased": None}))
        return roots - {root for root in foreign if root.ids[-1] in own}

    async def _staying_sources(self, record: Dependent) -> list[Document]:
        """Returns the people's messages, facts and documents among the record's sources that are not being erased."""
        ids = [*record.derived_from, *record.shown]
        if unread := [id for id in ids if (record.space, id) not in self._source_rows]:
            self._source_rows |= dict.fromkeys((record.space, id) for id in unread)
            for collection, condition in ((LOG, {"role": {"$in": ["person", "command"]}}), (FACTS, {"valid_to": None})):
                async for row in self.store[collection].find(
                    {"space": record.space, "id": {"$in": unread}, **condition}
                ):
                    if not self.is_being_erased(row):
                        self._source_rows[record.space, row["id"]] = {
                            key: row.get(key) for key in ("id", "version", "text")
                        }
            await self._read_passages(record.space, unread)
        rows = [self._source_rows[record.space, id] for id in ids]
        # Someone else's version of a commitment may go too, and then it explains none of the words.
        return [source for source in rows if source and source.get("version") not in self._reached]

    async def _read_passages(self, space: str, ids: Sequence[str]) -> None:
        """Cache the texts of the passages, or whole documents, that have these ids and are not being erased."""
        where = {"space": space, "$or": [{"id": {"$in": ids}}, {"rests_on": {"$in": ids}}]}
        texts = defaultdict[str, list[str]](list)
        async for row in self.store[PASSAGES].find(where):
            document = row["rests_on"][0]  # This is the stored name of `derived_from`.
            if document not in self._root_ids and (DOCUMENTS.name, space, document) not in self._to_erase:
                texts[row["id"] if row["id"] in ids else document].append(row["text"])
        self._source_rows |= {(space, id): {"id": id, "text": "\n".join(passages)} for id, passages in texts.items()}


def _sources_of(record: Dependent) -> set[str]:
    return {*record.derived_from, *record.shown}


def _recalled_a_document(candidate: _Candidate) -> bool:
    """A whole document is too long to compare, so a record for which it was recalled counts as repeating it."""
    return any(root.is_document and root.ids[0] in candidate.record.recalled for root in candidate.roots)
