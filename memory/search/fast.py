"""Fast search: one pass over the indexes that a scope may see."""

import asyncio
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from memory.clock import Clock
from memory.encoder import Encoder
from memory.entities.known import KnownEntities
from memory.scope import Scope, room_of
from memory.search import ranking
from memory.search.cache import IndexCache
from memory.search.index import Index, Snapshot
from memory.search.ranking import Matches, Query
from memory.search.store import SearchDocument
from memory.text.periods import find_period
from memory.text.pieces import gist, pieces
from memory.text.speech import asks_when, is_small_talk
from memory.text.terms import HAN, query_terms, terms, words
from memory.types import LIVE, Item, Status

_MAX_QUERY_CHARACTERS = 1000
_MAX_QUERY_TERMS = 32
_PIECES_WORTH_A_THREAD = 50
_ROWS_WORTH_A_THREAD = 5000
_FACTS_WORTH_A_THREAD = 100
_CACHED_FACTS = 50_000
_OUTDATED_PENALTY = 2.0
_FOCUSED = 10  # Only this many matches get a `focus`, since finding it means splitting the text again.
_NAMES_THAT_ARE_WORDS = frozenset(
    {"will", "may", "mark", "bill", "hope", "grace", "rose", "max", "sue", "pat", "art", "an", "he"}
)
_ASKS_FOR_A_MEASURE = re.compile(r"\bhow (?:many|much|often|old|long|far|big)\b", re.IGNORECASE)
_CLOSE, _CLOSE_TO_A_FACT = 0.35, 0.42
_PLEASANTRIES = (
    *("Hello", "Good morning", "Good night", "Goodbye, see you later", "How are you?", "Haha", "Sorry"),
    *("Thanks!", "Thank you very much", "You're welcome", "OK", "Great, sounds good", "Yes", "No"),
)
_LIKE_A_PLEASANTRY = 0.65


@dataclass(frozen=True)
class _Filter:
    """Says which rows a search may return, and how many."""

    limit: int
    now: datetime
    past: bool
    """Facts that no longer hold are included."""
    closeness: float
    """How close a match must be to count as relevant."""
    only_facts: bool = False
    person: str | None = None
    speaker: str | None = None

    def rows(self, snapshot: Snapshot) -> NDArray[np.bool_]:
        rows = snapshot.rows
        wanted: NDArray[np.bool_] = rows["present"].copy()
        if not self.past:
            wanted &= rows["live"] & (rows["until"] > self.now.timestamp())
        if self.only_facts:
            wanted &= rows["fact"]
        if self.speaker:
            wanted &= spoken_by(snapshot, self.speaker)
        for row in np.flatnonzero(wanted).tolist() if self.person else ():
            wanted[row] = snapshot.listings[row].person == self.person
        return wanted


class Search:
    def __init__(self, index_cache: IndexCache, encoder: Encoder, clock: Clock) -> None:
        self._index_cache = index_cache
        self._encoder = encoder
        self._clock = clock
        self._entities = LRUCache[int, KnownEntities](_CACHED_FACTS, lambda known: min(known.size + 50, _CACHED_FACTS))

    async def indexes(self, scope: Scope, patience: float | None = None) -> dict[str, Index]:
        """Returns, by space, the indexes that a scope may search. The rows that are hidden from it are not present."""
        indexes = await self.indexes_by_space(scope.spaces, patience)
        return {space: index.seen_from(scope, room_of(space)) for space, index in indexes.items()}

    async def indexes_by_space(self, spaces: Sequence[str], patience: float | None) -> dict[str, Index]:
        """Returns the indexes of those spaces that hold anything."""
        indexes = await self._index_cache.indexes(spaces, patience)
        return {space: index for space, index in zip(spaces, indexes, strict=True) if index.listings}

    async def entities_of(self, scope: Scope) -> KnownEntities:
        return await self.entities(list((await self.indexes(scope, 0)).values()))

    async def entities(self, indexes: Sequence[Index]) -> KnownEntities:
        """Returns the people and things in these indexes' facts. They are worked out again when a fact changes."""
        rows = [(index, row) for index in reversed(indexes) for row in index.fact_rows()]
        key = hash(tuple(index.stamps[row] for index, row in rows))
        if (known := self._entities.get(key)) is None:
            facts = [index.listings[row] for index, row in rows]
            is_quick = len(facts) < _FACTS_WORTH_A_THREAD
            known = self._entities[key] = (
                KnownEntities(facts) if is_quick else await asyncio.to_thread(KnownEntities, facts)
            )
        return known

    async def query(self, text: str, speakers: Collection[str] = (), zone: str = "UTC") -> Query:
        """A speaker's name in the query selects their messages, and is left out of the search terms."""
        text = text[:_MAX_QUERY_CHARACTERS]
        period = find_period(text, self._clock.now(), zone)
        mentioned, topic = without_speakers(text, speakers)
        if not terms(topic):
            topic = text
        vectors = await self._encoder.embed([gist(topic)])
        vector = None if vectors is None else vectors[0]
        # The answer to "how often" states an amount, and seldom repeats that word.
        sought = query_terms(_ASKS_FOR_A_MEASURE.sub("", topic))
        return Query(sought[:_MAX_QUERY_TERMS], vector, mentioned, period, asks_when(text))

    async def is_small_talk(self, text: str) -> bool:
        """Returns whether a message, in any language, is like a greeting or thanks. Less is then recalled."""
        vectors = await self._encoder.embed([gist(text), *_PLEASANTRIES])
        return is_small_talk(text) or (vectors is not None and (vectors[1:] @ vectors[0]).max() >= _LIKE_A_PLEASANTRY)

    async def find(
        self,
        indexes: Sequence[Index],
        text: str,
        limit: int,
        *,
        zone: str = "UTC",
        past: bool = False,
        speaker: str | None = None,
        asker: str | None = None,
    ) -> list[Item]:
        """Returns the best matches first. `past` includes facts that no longer hold, and the archive.

        A relation in the text, such as "my mother", is taken as `asker` means it.
        """
        wanted = _Filter(limit, self._clock.now(), past, _CLOSE, speaker=speaker)
        return await self._find(indexes, text, zone, wanted, asker)

    async def find_facts(self, indexes: Sequence[Index], text: str, limit: int, person: str | None) -> list[Item]:
        """Returns matching versions of facts, past ones too. They are one person's, or with None, anyone's."""
        wanted = _Filter(limit, self._clock.now(), True, _CLOSE_TO_A_FACT, only_facts=True, person=person)
        return await self._find(indexes, text, "UTC", wanted, person)

    async def _find(
        self, indexes: Sequence[Index], text: str, zone: str, wanted: _Filter, asker: str | None
    ) -> list[Item]:
        if not indexes or not text.strip() or wanted.limit <= 0:
            return []
        query = await self.query(text, {name for index in indexes for name in index.snapshot().speakers}, zone)
        query = _with_other_names(query, await self.entities(indexes), text, asker)
        snapshots = [index.snapshot() for index in indexes]
        has_long_texts = sum(len(snapshot.later_rows) for snapshot in snapshots) > _PIECES_WORTH_A_THREAD
        if sum(len(snapshot.rows) for snapshot in snapshots) < _ROWS_WORTH_A_THREAD and not has_long_texts:
            return _rank(indexes, snapshots, query, wanted)
        return await asyncio.to_thread(_rank, indexes, snapshots, query, wanted)


def _with_other_names(query: Query, known: KnownEntities, text: str, asker: str | None) -> Query:
    """Returns the query with each name or relation in it also matching the entity's other names."""
    parts = list(query.terms)
    for entity in known.mentioned_in(text[:_MAX_QUERY_CHARACTERS], asker):
        roles = [role for each in entity.roles if each.person == asker for role in each.wordings]
        said = {term for words in (*entity.names, *roles) for part in query_terms(words) for term in part}
        others = [term for name in entity.names for part in query_terms(name)[:1] for term in part]
        if len(entity.names) > 1 or roles:
            own = [part for part in parts if not said.isdisjoint(part)]
            parts = [tuple(dict.fromkeys([*part, *others])) if part in own else part for part in parts]
            # A speaker's name has been taken out of the terms, but others may write of them by a nickname.
            parts += [] if own or len(entity.names) < 2 else [tuple(dict.fromkeys(others))]
    return replace(query, terms=[part for part in parts if part])


def spoken_by(snapshot: Snapshot, name: str) -> NDArray[np.bool_]:
    """Returns a mask of the rows whose speaker has this name. Part of the name is enough."""
    asked = set(words(name))
    return np.asarray(
        np.array([asked <= set(words(speaker)) for speaker in snapshot.speakers], bool)[snapshot.rows["speaker"]]
    )


def is_relevant(matches: Matches, position: int, closeness: float) -> bool:
    """Returns whether a row is close to the query. Its rank cannot tell, since some row always comes first."""
    cosine, coverage = matches.cosine[position], matches.coverage[position]
    if not matches.cosine[position]:
        return bool(coverage >= 0.45)
    return bool(cosine + 0.4 * coverage >= closeness)


def _rank(indexes: Sequence[Index], snapshots: Sequence[Snapshot], query: Query, wanted: _Filter) -> list[Item]:
    """Score the rows of all the snapshots together, and return the best as items."""
    limit, now, past, closeness = wanted.limit, wanted.now, wanted.past, wanted.closeness
    matches = ranking.match(snapshots, query)
    rows = matches.rows
    scores = np.where(
        np.concatenate([wanted.rows(snapshot) for snapshot in snapshots]), ranking.score(matches, query), -np.inf
    )
    starts = np.cumsum([0, *(len(snapshot.rows) for snapshot in snapshots)])
    items: dict[str, Item] = {}
    overridden = overridden_in(indexes)
    for position in ranking.best(scores, 2 * limit + 5):
        which = int(np.searchsorted(starts, position, "right")) - 1
        row = int(position - starts[which])
        listing = snapshots[which].listings[row]
        if listing.key in overridden and not past:
            continue
        status = status_of(listing, indexes[which], now, overridden)
        outdated = status not in LIVE
        before = int(matches.before[position])
        answers_a_match = (
            before >= 0
            and rows["asks"][before]
            and is_relevant(matches, before, closeness)
            and not rows["reply"][position]
        )
        moment = listing.event_at or listing.at
        is_in_period = query.period is not None and query.period.start <= moment < query.period.end
        close = (
            is_relevant(matches, position, closeness)
            or answers_a_match
            or (is_in_period and (outdated or listing.event_at is not None))
        )
        close = close and not (listing.kind == "message" and not answers_a_match and is_small_talk(listing.text))
        if listing.key not in items:  # what is said in a room is listed in two spaces
            score = float(scores[position]) - _OUTDATED_PENALTY * outdated
            item = as_item(listing, status, score, bool(close and (past or not outdated)))
            if len(items) < _FOCUSED and (piece := ranking.closest_piece(snapshots[which], row, query.vector)):
                item = item.model_copy(update={"focus": pieces(listing.text)[piece][0]})
            items[listing.key] = item
    return sorted(items.values(), key=lambda item: -item.score)[:limit]


def as_item(listing: SearchDocument, status: Status, score: float = 0, relevant: bool = True) -> Item:
    return Item(
        id=listing.id,
        kind=listing.kind,
        text=listing.text,
        at=listing.at,
        until=listing.until,
        event_at=listing.event_at,
        all_day=listing.all_day,
        person=listing.person,
        speaker=listing.speaker,
        room=listing.room,
        sources=tuple(listing.sources),
        status=status,
        score=score,
        relevant=relevant,
        untrusted=listing.untrusted,
        is_doubtful=listing.is_doubtful,
    )


def overridden_in(indexes: Sequence[Index]) -> dict[str, Status]:
    """Returns the status, by key, of each fact that a fact in one of these indexes ends by an override."""
    overriding = [listing for index in indexes for listing in list(index.overriding.values())]
    statuses: dict[str, Status] = {key: "replaced" for listing in overriding for key in listing.replaces}
    statuses |= {key: "retracted" for listing in overriding for key in listing.retracts}
    ended_at = {key: listing.learned_at for listing in overriding for key in (*listing.replaces, *listing.retracts)}
    for listing in overriding:
        for key in listing.restates:
            if (at := ended_at.get(key)) and listing.learned_at and at <= listing.learned_at:
                statuses[listing.key] = statuses[key]
    return statuses


def status_of(listing: SearchDocument, index: Index, now: datetime, overridden: Mapping[str, Status]) -> Status:
    """Returns a listing's status now. A message is outdated once all the facts that were learned from it are."""
    statuses: list[Status] = [
        "expired"
        if source.status in LIVE and source.until and source.until <= now
        else overridden.get(source.key, source.status)
        for source in index.facts_from(listing.id) or [listing]
    ]
    return listing.status if any(status in LIVE for status in statuses) else statuses[-1]


def without_speakers(text: str, speakers: Collection[str]) -> tuple[frozenset[str], str]:
    """Returns the speakers whom a text names, and the text without their names."""
    mentioned = set()
    folded = text.casefold()
    for speaker in speakers:
        first = speaker.partition(" ")[0]
        if len(first) > 1 and first.casefold() in folded:
            edge = rf"[^\W{HAN}]"
            name = rf"(?<!{edge})(?:{re.escape(speaker)}|{re.escape(first)})(?:['’]s)?(?!{edge}) ?"
            text, count = re.subn(
                name, "", text, flags=0 if first.casefold() in _NAMES_THAT_ARE_WORDS else re.IGNORECASE
            )
            mentioned |= {speaker} if count else set()
    return frozenset(mentioned), text
