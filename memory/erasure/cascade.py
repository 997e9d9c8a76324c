"""Finds all that must go with some erased sources. It only reads, so a preview and an erasure both run it."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from memory.erasure.dependents import DependentKind
from memory.erasure.repeats import Clause, RepeatDetector, clauses
from memory.erasure.roots import Root, record_root
from memory.scope import person_of, person_space
from memory.storage.schema import FACTS, LOG
from memory.storage.store import Document, Store, distinct
from memory.text.speech import assertions, is_question, sentences
from memory.types import Dependent

_IDS_A_QUERY = 5000
_IF_RECALLED, _IF_A_FACT = 0.1, 0.04


class Cascade:
    def __init__(self, store: Store, kinds: Sequence[DependentKind], detector: RepeatDetector) -> None:
        self._store = store
        self._kinds = kinds
        self._detector = detector

    async def follow(
        self, roots: Sequence[Root], *, forgetting: str | None, is_going: Callable[[Document], bool]
    ) -> list[tuple[DependentKind, Dependent]]:
        """What goes, each after its sources.

        `forgetting` is the person who asked to forget, if one did. `is_going` says whether an entry or a fact is
        among all that is being erased, of which `roots` may be one batch.
        """
        return await _Walk(self._store, self._kinds, self._detector, forgetting, is_going).run(roots)


@dataclass
class _Walk:
    store: Store
    kinds: Sequence[DependentKind]
    detector: RepeatDetector
    forgetting: str | None
    is_going: Callable[[Document], bool]
    going: dict[tuple[str, str, str], tuple[DependentKind, Dependent]] = field(default_factory=dict)
    weighed: dict[tuple[str, str, str], set[Root]] = field(default_factory=lambda: defaultdict(set))
    root_clauses: dict[Root, list[Clause]] = field(default_factory=dict)
    said: dict[tuple[str, str], Document | None] = field(default_factory=dict)

    async def run(self, roots: Sequence[Root]) -> list[tuple[DependentKind, Dependent]]:
        # For each id that has just been found to go, the roots whose words it may hold.
        frontier = defaultdict[str, set[Root]](set)
        for root in roots:
            for id in root.ids:
                frontier[id].add(root)
        while frontier:
            sources, frontier = frontier, defaultdict(set)
            ids = list(sources)
            for kind in self.kinds:
                for start in range(0, len(ids), _IDS_A_QUERY):
                    for record in await kind.naming(ids[start : start + _IDS_A_QUERY]):
                        if carried := await self._weigh(kind, record, sources):
                            frontier[record.id] |= carried
        return list(self.going.values())

    async def _weigh(self, kind: DependentKind, record: Dependent, sources: dict[str, set[Root]]) -> set[Root]:
        """The roots, not weighed before, that this record passes on. None if it stays."""
        key = kind.name, record.space, record.id
        named = [id for id in (*record.derived_from, *record.shown) if id in sources]
        roots = {root for id in named for root in sources[id] if root.reaches(record.space)} - self.weighed[key]
        roots = await self._without_own_copies(record, roots)
        if not roots or (record.requested and record.person != self.forgetting):
            return set()
        built_from = any(
            root.whole or id not in root.ids for id in record.derived_from for root in roots & sources.get(id, set())
        )
        looked_up = any(root.too_long and root.ids[0] in record.recalled for root in roots)
        is_new = key not in self.going and not record.blank
        if is_new and not (built_from or looked_up or await self._repeats(record, roots)):
            return set()
        self.weighed[key] |= roots
        if is_new:
            self.going[key] = kind, record
        has_own_words = is_new and (record.original or looked_up)
        return roots | ({record_root(record, next(iter(roots)).owner)} if has_own_words else set())

    async def _without_own_copies(self, record: Dependent, roots: set[Root]) -> set[Root]:
        """An imported export keeps its ids, so another person's space may hold a copy that is theirs to keep."""
        foreign = [root for root in roots if person_of(record.space) and record.space != person_space(root.owner)]
        if not foreign:
            return roots
        where = {"space": record.space, "id": {"$in": [id for root in foreign for id in root.ids]}, "erased": None}
        own = {id for collection in (LOG, FACTS) for id in await distinct(self.store[collection], "id", where)}
        return roots - {root for root in foreign if own.intersection(root.ids)}

    async def _repeats(self, record: Dependent, roots: set[Root]) -> bool:
        await asyncio.sleep(0)  # a large erasure must not hold up the event loop
        if not record.text.strip():
            return True  # a file or a voice note, which cannot be checked
        for root in roots - self.root_clauses.keys():
            self.root_clauses[root] = clauses(root.text)
        erased = {clause for root in roots for clause in self.root_clauses[root]}
        rows = await self._staying(record)
        # "Yes, she does" repeats a fact together with the question that it answers.
        requests = [row["text"] for row in rows if row["id"] in record.derived_from]
        text = "\n".join([record.text, *(one for asked in requests for one in sentences(asked) if is_question(one))])
        kept = [clause for row in rows for clause in row["clauses"]]
        return await self.detector.repeats(text, erased, kept, leeway=max(_leeway(record, root) for root in roots))

    async def _staying(self, record: Dependent) -> list[Document]:
        """People's messages and the facts that the record's writer saw, and that are not being erased."""
        ids = [*record.derived_from, *record.shown]
        if unread := [id for id in ids if (record.space, id) not in self.said]:
            self.said |= dict.fromkeys((record.space, id) for id in unread)
            for collection, more in ((LOG, {"role": "person"}), (FACTS, {"valid_to": None})):
                async for row in self.store[collection].find({"space": record.space, "id": {"$in": unread}, **more}):
                    if not self.is_going(row):
                        stated = clauses("\n".join(assertions(row["text"][:2000])))
                        self.said[record.space, row["id"]] = {"id": row["id"], "text": row["text"], "clauses": stated}
        return [kept for id in ids if (kept := self.said[record.space, id])]


def _leeway(record: Dependent, root: Root) -> float:
    """What a search found for a reply was probably used. So, less often, was a fact that is in every prompt."""
    if not set(root.ids).isdisjoint(record.recalled):
        return _IF_RECALLED
    return _IF_A_FACT if root.is_fact and root.ids[0] in record.shown else 0
