"""The temporal graph: people, places and things, and the dated facts that tie them together.

It is worked out from the facts that a scope may see, each time it is asked. So it never shows more than they do,
and an erased fact leaves no edge behind.
"""

from collections.abc import Sequence
from datetime import datetime

from memory.encoder import Encoder
from memory.entities.known import KnownEntities, KnownEntity
from memory.facts.repository import FactRepository
from memory.messages.log import Log
from memory.scope import Scope
from memory.search.fast import Search
from memory.types import Entry, Fact, Record

_MAX_HOPS = 3


class Node(Record):
    name: str
    kind: str = ""
    role: str = ""
    aliases: tuple[str, ...] = ()
    facts: tuple[Fact, ...] = ()
    """Every version of a fact that mentions the entity, oldest first."""


class Edge(Record):
    """`source` and `target` are nodes' names, or the speaker's. The fact says from when until when it held."""

    source: str
    relation: str
    target: str
    fact: Fact


class Graph:
    def __init__(self, fact_repository: FactRepository, log: Log, search: Search, encoder: Encoder) -> None:
        self._fact_repository = fact_repository
        self._log = log
        self._search = search
        self._encoder = encoder

    async def nodes(self, scope: Scope, name: str | None = None) -> list[Node]:
        """Returns every entity, or those that a text names. "Sam" gives both Sams, and "my brother Sam" gives one."""
        known = await self._search.entities_of(scope)
        return await self._nodes(scope, known.all if name is None else _named(known, name, scope.person))

    async def around(self, scope: Scope, name: str, hops: int = 1, at: datetime | None = None) -> list[Edge]:
        """Returns the edges within some hops of a named entity, nearest first, now or `at` a moment."""
        known, reached = await self._search.entities_of(scope), dict[str, Fact]()
        frontier = _named(known, name, scope.person)
        for _ in range(min(hops, _MAX_HOPS)):
            facts = [fact for node in await self._nodes(scope, frontier) for fact in node.facts]
            new = {fact.version: fact for fact in facts if fact.version not in reached and _holds(fact, at)}
            reached |= new
            frontier = list(dict.fromkeys(entity for version in new for _, entity in known.in_fact(version)))
        return [edge for fact in reached.values() for edge in _edges(fact, known)]

    async def timeline(self, scope: Scope, name: str) -> list[Fact]:
        """Returns every version of every fact about a named entity, in the order of events."""
        facts = {fact.version: fact for node in await self.nodes(scope, name) for fact in node.facts}
        return sorted(facts.values(), key=lambda fact: fact.event_at or fact.valid_from)

    async def evidence(self, scope: Scope, name: str) -> list[Entry]:
        """Returns the messages that the entity's timeline came from, oldest first."""
        return await self._log.get(
            scope, {source.entry for fact in await self.timeline(scope, name) for source in fact.sources}
        )

    async def similar(self, scope: Scope, name: str, limit: int = 5) -> list[Node]:
        """Returns the entities whose facts are most like those of a named one."""
        subjects = await self.nodes(scope, name)
        others = [node for node in await self.nodes(scope) if node not in subjects]
        vectors = await self._encoder.embed(
            [_description(subjects[0]) if subjects else name, *map(_description, others)]
        )
        if vectors is None:
            return []
        kinds = {node.kind for node in subjects if node.kind}
        likeness = [
            cosine + 0.3 * (node.kind in kinds) for node, cosine in zip(others, vectors[1:] @ vectors[0], strict=True)
        ]
        return [others[place] for place in sorted(range(len(others)), key=lambda place: -likeness[place])[:limit]]

    async def _nodes(self, scope: Scope, entities: Sequence[KnownEntity]) -> list[Node]:
        listed = [entity for entity in entities if entity.is_listed]
        where = {**scope.visible(), "version": {"$in": [version for entity in listed for version in entity.facts]}}
        found = await self._fact_repository.read_in(scope, where) if listed else []
        facts = {fact.version: (position, fact) for position, fact in enumerate(found)}
        return [
            Node(
                name=each.name,
                kind=each.kind,
                role=each.role,
                aliases=each.names[1:],
                facts=tuple(fact for _, fact in own),
            )
            for each in listed
            if (own := sorted(facts[version] for version in each.facts if version in facts))
        ]


def _holds(fact: Fact, at: datetime | None) -> bool:
    if at is None:
        return fact.live or fact.status == "archived"
    return fact.valid_from <= at and not ((end := fact.valid_to or fact.expires_at) and end <= at)


def _named(known: KnownEntities, text: str, person: str) -> list[KnownEntity]:
    """Returns the entities that a text names, and after them those with a similar name."""
    return list(dict.fromkeys([*known.look_up(text, person), *known.spelled_like(text)]))


def _edges(fact: Fact, known: KnownEntities) -> list[Edge]:
    subject = None if fact.subject == "self" else known.subject_of(fact)
    subject = subject if subject and subject.is_listed else None
    mentioned = dict.fromkeys(entity for _, entity in known.in_fact(fact.version))
    targets = [entity for entity in mentioned if entity is not subject and entity.is_listed]
    source = subject.name if subject else fact.speaker or fact.person
    relation = fact.attribute or fact.event or "mentions"
    return [
        Edge(source=source, relation=relation, target=name, fact=fact)
        for name in [node.name for node in targets] or [fact.value]
    ]


def _description(node: Node) -> str:
    return " ".join([node.kind, node.role, *(fact.text for fact in node.facts[-4:])]).replace(node.name, "").strip()
