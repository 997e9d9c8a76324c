"""Chooses the safety facts for a prompt, by whom they concern."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate

from memory.facts.repository import FactRepository
from memory.messages.log import storable
from memory.scope import Scope, room_of, within
from memory.search.fast import without_speakers
from memory.search.index import Index
from memory.storage.store import Document
from memory.text.terms import terms
from memory.types import LIVE, Entry, Fact

_LARGEST_HOUSEHOLD = 20  # speakers
_MOST_CHARACTERS = 40_000
_SAFETY: Document = {"kind": "safety", "status": {"$in": LIVE}}


@dataclass(frozen=True)
class SafetyFacts:
    chosen: list[Fact]
    has_more: bool


async def safety_facts(
    fact_repository: FactRepository,
    scope: Scope,
    own: Sequence[Fact],
    indexes: dict[str, Index],
    talk: Sequence[Entry],
    query: str,
) -> SafetyFacts:
    """Returns the person's own safety facts and all those of small rooms.

    From a large room, it takes only the facts about people who are talking or whom the query names.
    """
    facts, has_unconcerned = list(own), False
    speakers = {space: {*index.snapshot().speakers} - {""} for space, index in indexes.items() if room_of(space)}
    large = [space for space, names in speakers.items() if len(names) > _LARGEST_HOUSEHOLD]
    if small := speakers.keys() - set(large):
        facts += await fact_repository.read(within(*small) | scope.not_hidden() | _SAFETY)
    if large:
        names = {name for space in large for name in speakers[space]}
        concerned = [{"person": scope.person}, *_concerned(names, talk, query)]
        in_large_rooms = within(*large) | scope.not_hidden() | _SAFETY
        has_unconcerned = bool(await fact_repository.read(in_large_rooms | {"$nor": concerned}, sort=(), limit=1))
        facts += await fact_repository.read(in_large_rooms | {"$or": concerned})
    live = await _in_force(fact_repository, scope, facts, own)
    chosen = _within_limit(live, scope.person, query)
    return SafetyFacts(chosen, has_more=len(chosen) < len(live) or has_unconcerned)


async def all_safety_facts(fact_repository: FactRepository, scope: Scope) -> list[Fact]:
    facts = await fact_repository.read(scope.visible() | _SAFETY)
    return await _in_force(fact_repository, scope, facts, [fact for fact in facts if fact.person == scope.person])


async def _in_force(
    fact_repository: FactRepository, scope: Scope, facts: Sequence[Fact], own: Sequence[Fact]
) -> list[Fact]:
    """Returns one copy of each fact that holds in this place."""
    # In a moderated room a member may say what concerns their own safety, but set no rule for everyone.
    facts = [fact for fact in facts if fact.is_personal or not fact.claimed_in or (scope.private and fact in own)]
    facts = await fact_repository.as_known_in(scope, facts)
    first_copies = {fact.version: fact for fact in reversed(facts) if fact.live}
    return [fact for fact in facts if first_copies.get(fact.version) is fact]


def _concerned(speakers: Collection[str], talk: Sequence[Entry], query: str) -> list[Document]:
    """Returns alternative filters for the facts about people who are talking or whom the query names."""
    messages = [entry for entry in talk if entry.role in ("person", "command")]
    names = {*without_speakers(query, speakers)[0], *(entry.speaker for entry in messages if entry.speaker)}
    subjects = names | {name.partition(" ")[0] for name in names}
    query_text = {"$literal": storable(f"{query} {query.title()}")}  # a child may be named who never speaks
    return [
        {"person": {"$in": sorted({entry.person for entry in messages})}},
        {"speaker": {"$in": sorted(names)}},
        {"subject": {"$in": sorted(subjects)}},
        {"subject": {"$nin": ["self", ""]}, "$expr": {"$gte": [{"$indexOfCP": [query_text, "$subject"]}, 0]}},
    ]


def _within_limit(facts: Sequence[Fact], person: str, query: str) -> list[Fact]:
    """If the facts are too long for any prompt, prefer those that share words with the query, then the person's."""
    if sum(len(fact.text) for fact in facts) <= _MOST_CHARACTERS:
        return list(facts)
    asked = set(terms(query))
    ranked = sorted(facts, key=lambda fact: (-len(asked.intersection(terms(fact.text))), fact.person != person))
    sizes = accumulate(len(fact.text) for fact in ranked)
    return [fact for fact, size in zip(ranked, sizes, strict=True) if size <= _MOST_CHARACTERS]
