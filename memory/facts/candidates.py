"""Finds the known facts that a new one may repeat or contradict. It ranks them, since no similarity threshold works."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz import fuzz, process

from memory.facts.repository import OLDEST_FIRST, FactRepository, topic_of
from memory.facts.views import where_said
from memory.scope import Scope, person_space, room_space
from memory.search import ranking
from memory.search.fast import Search
from memory.search.index import Index
from memory.text.areas import areas
from memory.text.normalization import fold
from memory.types import TRACKED, Fact

LIMIT = 20
_SHORTLIST = 300


@dataclass(frozen=True)
class Proposal:
    """A fact that is not yet stored."""

    fact: Fact
    quote: str
    """The words of the message that the fact was taken from."""
    room: str | None
    recent: Collection[str] = ()
    """The ids of the entries just before that message. Their facts are probably under discussion."""


class Candidates:
    def __init__(self, fact_repository: FactRepository, search: Search) -> None:
        self._fact_repository = fact_repository
        self._search = search

    async def of(self, proposal: Proposal, other_rooms: Scope | None = None) -> list[Fact]:
        """Returns the nearest of the speaker's own facts and the room's communal ones, nearest first.

        The communal facts that were stated in the rooms of `other_rooms` count too.
        """
        person = proposal.fact.person
        spaces = dict.fromkeys(
            [*Scope(person, proposal.room or None).filed_in, *(other_rooms.spaces if other_rooms else ())]
        )
        nearness: dict[tuple[str, str], float] = {}
        indexes = await self._search.indexes_by_space(list(spaces), patience=None)
        for space, index in indexes.items():
            nearness |= await self._nearness(index, proposal, own=space == person_space(person))
        nearest = sorted(nearness, key=lambda key: -nearness[key])[:LIMIT]
        found: dict[str, Fact] = {}
        for owner in {owner for owner, _ in nearest}:
            versions = [version for _, version in nearest]
            where = {"space": person_space(owner), "version": {"$in": versions}, "kind": {"$nin": TRACKED}}
            found |= {fact.version: fact for fact in await self._fact_repository.read(where, OLDEST_FIRST, LIMIT)}
        return [
            fact
            for _, version in nearest
            if (fact := found.get(version))
            and (fact.person == person or proposal.room in fact.rooms or room_space(where_said(fact)) in spaces)
        ]

    async def _nearness(self, index: Index, proposal: Proposal, *, own: bool) -> dict[tuple[str, str], float]:
        """Returns a score for the closest facts in one index, by owner and version. `own` means the speaker's index."""
        new = proposal.fact
        snapshot = index.snapshot()
        rows = snapshot.rows
        # A version that ended after this was said still counts, so that a late statement cannot revive it.
        fact_rows = np.flatnonzero(rows["present"] & rows["fact"] & (rows["until"] > new.said_at.timestamp()))
        listings = {row: snapshot.listings[row] for row in fact_rows.tolist()}
        eligible = [
            row for row, listing in listings.items() if own or (listing.communal and listing.person != new.person)
        ]
        if not eligible:
            return {}
        queries = [await self._search.query(text) for text in dict.fromkeys([new.text, proposal.quote])]
        matches = [ranking.match([snapshot], query) for query in queries]
        scores = np.max([match.cosine[eligible] + 0.5 * match.coverage[eligible] for match in matches], axis=0)
        topic = topic_of(new)
        discussed = {fact.key for entry in proposal.recent for fact in index.facts_from(entry)}
        scores += [
            (bool(topic) and listings[row].topic == topic) + 2 * (listings[row].key in discussed) for row in eligible
        ]
        shortlist = ranking.best(scores, _SHORTLIST)
        texts: Sequence[str] = [listings[eligible[position]].text for position in shortlist]
        [likeness] = process.cdist([new.text], texts, scorer=fuzz.token_set_ratio, processor=fold)
        new_areas = areas(new.text)
        bonuses = 0.002 * likeness + [0.3 * bool(areas(text, new_areas)) for text in texts]
        return {
            (listings[eligible[position]].person or "", listings[eligible[position]].key): float(
                scores[position] + bonus
            )
            for position, bonus in zip(shortlist, bonuses, strict=True)
        }
