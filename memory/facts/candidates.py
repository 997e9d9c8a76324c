"""Finds the known facts that a new one may repeat or contradict. It ranks them, since no similarity threshold works."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from memory.entities.known import KnownEntities, KnownEntity
from memory.facts.repository import FactRepository, topic_of
from memory.facts.views import changed, where_said
from memory.scope import Scope, person_space, room_of, room_space, within
from memory.search import ranking
from memory.search.fast import Search
from memory.search.index import Index
from memory.search.store import SearchDocument
from memory.text.areas import areas
from memory.text.normalization import fold
from memory.types import TRACKED, Entity, Fact

LIMIT = 20
_MORE_OF_THE_SUBJECT = 40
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


class Near(NamedTuple):
    facts: list[Fact]  # The nearest is first.
    entities: KnownEntities  # These are known where the new fact was stated.


class _Candidate(NamedTuple):
    listing: SearchDocument
    score: float
    shares_subject: bool


class Candidates:
    def __init__(self, fact_repository: FactRepository, search: Search) -> None:
        self._fact_repository = fact_repository
        self._search = search

    async def of(self, proposal: Proposal, other_rooms: Scope | None = None) -> Near:
        """Returns the nearest facts, and those with the same subject, of the speaker and of anyone in the room.

        The facts that were stated in the rooms of `other_rooms` count too.
        """
        new, here = proposal.fact, Scope(proposal.fact.person, proposal.room or None)
        spaces = dict.fromkeys([*here.filed_in, *(other_rooms.spaces if other_rooms else ())])
        indexes = await self._search.indexes_by_space(list(spaces), patience=None)
        # A room must not learn, from what its facts do, a name that the speaker gave in private.
        known = await self._search.entities([each for space, each in indexes.items() if here.private or room_of(space)])
        subjects = known.possible_subjects(new)
        ranked: dict[str, _Candidate] = {}
        for space, index in indexes.items():
            found = await self._ranked(index, proposal, subjects, space)
            ranked |= {each.listing.key: each for each in found}
        in_order = sorted(ranked.values(), key=lambda each: -each.score)
        others = sorted(
            (each for each in in_order[LIMIT:] if each.shares_subject), key=lambda each: not each.listing.is_safety
        )
        chosen = [each.listing for each in (*in_order[:LIMIT], *others[:_MORE_OF_THE_SUBJECT])]
        owners = within(*{person_space(each.person or "") for each in chosen})
        where = {**owners, "version": {"$in": [each.key for each in chosen]}, "kind": {"$nin": TRACKED}}
        stored = {fact.version: fact for fact in (await self._fact_repository.read(where) if chosen else ())}
        facts = [
            fact
            for each in chosen
            if (fact := stored.get(each.key))
            and (fact.person == new.person or proposal.room in fact.rooms or room_space(where_said(fact)) in spaces)
        ]
        return Near(facts, known)

    async def _ranked(
        self, index: Index, proposal: Proposal, subjects: Sequence[KnownEntity], space: str
    ) -> list[_Candidate]:
        """Returns the closest facts in one index, with their scores."""
        new = proposal.fact
        snapshot = index.snapshot()
        rows = snapshot.rows
        # A version that ended after this was said still counts, so that a late statement cannot revive it.
        fact_rows = np.flatnonzero(rows["present"] & rows["fact"] & (rows["until"] > new.said_at.timestamp()))
        listings = {row: snapshot.listings[row] for row in fact_rows.tolist()}
        mentioning = {version for entity in subjects for version in entity.facts}
        # Two speakers may have one name, but what each says of themselves is not about the other.
        speakers = {person for entity in subjects for person in entity.speakers if not new.is_personal} - {new.person}

        def shares_subject(old: SearchDocument) -> bool:
            return old.person in speakers if old.is_personal else old.key in mentioning

        def is_eligible(old: SearchDocument) -> bool:
            if space == person_space(new.person) or old.person == new.person:
                return space == person_space(new.person)
            if shares_subject(old):
                return True
            if room_of(space) != proposal.room:
                return not (new.is_personal or old.is_personal)
            # With no attribute, no model has said whom a fact is about.
            is_unlabelled_safety = old.is_safety and new.kind == "safety" and not (old.topic and new.attribute)
            return old.communal or not (new.is_personal or old.is_personal) or is_unlabelled_safety

        eligible = [row for row, listing in listings.items() if is_eligible(listing)]
        if not eligible:
            return []
        queries = [await self._search.query(text) for text in dict.fromkeys([new.text, proposal.quote])]
        matches = [ranking.match([snapshot], query) for query in queries]
        scores = np.max([match.cosine[eligible] + 0.5 * match.coverage[eligible] for match in matches], axis=0)
        topic = topic_of(new)
        discussed = {fact.key for entry in proposal.recent for fact in index.facts_from(entry)}
        scores += [
            (bool(topic) and old.topic == topic) + 2 * (old.key in discussed) + 0.3 * shares_subject(old)
            for old in (listings[row] for row in eligible)
        ]
        shortlist = ranking.best(scores, _SHORTLIST)
        best = [listings[eligible[position]] for position in shortlist]
        [likeness] = process.cdist([new.text], [old.text for old in best], scorer=fuzz.token_set_ratio, processor=fold)
        new_areas = areas(new.text)
        bonuses = 0.002 * likeness + [0.3 * bool(areas(old.text, new_areas)) for old in best]
        return [
            _Candidate(old, float(scores[position] + bonus), shares_subject(old))
            for old, position, bonus in zip(best, shortlist, bonuses, strict=True)
        ]


def with_other_names(fact: Fact, known: KnownEntities) -> Fact:
    """Returns a copy for a model to read, whose entities also give every name of its subject."""
    subject = known.subject_of(fact)
    if subject is None or (
        len(subject.names) < 2 and (fact.is_personal or not fact.subject or fact.subject in subject.names)
    ):
        return fact
    said = () if fact.is_personal or fact.subject in (*subject.names, "") else (fact.subject,)
    others = (*subject.names[1:], *said)
    return (
        changed(fact, entities=(*fact.entities, Entity(name=subject.name, aliases=others))) if subject.names else fact
    )
