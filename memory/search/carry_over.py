"""What a message needs from memory beyond its search hits: people's profiles, and the facts that have ended."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from memory.clock import Clock
from memory.encoder import Encoder, Vectors
from memory.entities.known import KnownEntities, KnownEntity
from memory.entities.unlabelled import is_unlabelled
from memory.scope import Scope
from memory.search import profiles
from memory.search.endings import assumed_endings
from memory.search.index import Index
from memory.search.standing import StandingModels
from memory.search.store import SearchDocument
from memory.search.visible_facts import VisibleFact, visible_facts
from memory.text.pieces import gist
from memory.text.speech import is_personal, sentences
from memory.types import BEINGS, Ending, Entry, Item, Profile

T = TypeVar("T")

_FACTS_WORTH_A_THREAD = 500
_END_CHARACTERS = 400


class CarryOver:
    def __init__(self, encoder: Encoder, clock: Clock) -> None:
        self._encoder = encoder
        self._clock = clock
        self._standing = StandingModels(encoder)

    async def facts_in(self, indexes: Sequence[Index]) -> list[VisibleFact]:
        count = sum(len(index.fact_rows()) for index in indexes)
        return await _in_a_thread_if_many(count, lambda: visible_facts(indexes, self._clock.now()))

    async def endings(
        self, facts: Sequence[VisibleFact], text: str, hits: Sequence[Item], window: Sequence[Entry]
    ) -> list[Ending]:
        if not any(fact.has_ended for fact in facts):
            return []
        vectors = await self._vectors(text)
        return await _in_a_thread_if_many(len(facts), lambda: assumed_endings(facts, text, vectors, hits, window))

    async def profiles(
        self,
        scope: Scope,
        facts: Sequence[VisibleFact],
        known: KnownEntities,
        text: str,
        window: Sequence[Entry],
        characters: int,
    ) -> tuple[list[Profile], bool]:
        """Returns the profiles for a message, and whether something did not fit."""
        found = await _in_a_thread_if_many(len(facts), lambda: profiles.candidates(scope, text, window, facts, known))
        if not found:
            return [], False
        model, vectors = await self._standing.get(), await self._vectors(text)
        return await _in_a_thread_if_many(
            len(found), lambda: profiles.for_request(found, model, vectors, text, characters)
        )

    async def profile_of(
        self, indexes: Sequence[Index], known: KnownEntities, people: Collection[str], entities: Sequence[KnownEntity]
    ) -> list[Item]:
        """Returns one profile, from what these people said of themselves and what anyone said of these entities."""
        versions = {version for entity in entities for version in entity.facts}
        facts = [
            fact
            for fact in await self.facts_in(indexes)
            if fact.listing.key in versions
            or (fact.listing.person in people and _is_about_speaker(fact.listing, known))
        ]
        return profiles.standing_among(facts, await self._standing.get()) if facts else []

    async def _vectors(self, text: str) -> list[Vectors]:
        """Only the start of a long message is embedded, so its last sentence, where a request often is, is added."""
        last = sentences(text[-_END_CHARACTERS:])[1:][-1:]
        vectors = await self._encoder.embed([gist(part) for part in (text, *last)])
        return [] if vectors is None else list(vectors)


def _is_about_speaker(fact: SearchDocument, known: KnownEntities) -> bool:
    """An unlabelled fact that names someone, and is not in the first person, is in only that one's profile."""
    names_someone = is_unlabelled(fact) and any(entity.kind in BEINGS for _, entity in known.in_fact(fact.key))
    return fact.is_personal and not (names_someone and not is_personal(fact.text))


async def _in_a_thread_if_many(facts: int, work: Callable[[], T]) -> T:
    return work() if facts < _FACTS_WORTH_A_THREAD else await asyncio.to_thread(work)
