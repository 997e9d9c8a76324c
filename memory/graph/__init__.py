"""The temporal graph: people, places and things, and the dated facts that tie them together.

It is worked out from the facts that a scope may see, each time it is asked. So it never shows more than they do,
and an erased fact leaves no edge behind.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from memory.encoder import Encoder
from memory.facts.repository import FactRepository
from memory.graph.entities import Node, labels_to_embed, nodes_named, resolve
from memory.messages.log import Log
from memory.scope import Scope
from memory.types import Entry, Fact, Record

__all__ = ["Edge", "Graph", "Node"]

_MAX_FACTS = 2000
_MAX_HOPS = 3


class Edge(Record):
    """`source` and `target` are nodes' names, or the speaker's. The fact says from when until when it held."""

    source: str
    relation: str
    target: str
    fact: Fact


class Graph:
    def __init__(self, fact_repository: FactRepository, log: Log, encoder: Encoder) -> None:
        self._fact_repository = fact_repository
        self._log = log
        self._encoder = encoder

    async def nodes(self, scope: Scope, name: str | None = None) -> list[Node]:
        """Returns every entity, or those that a text names. "Sam" gives both Sams, and "my brother Sam" gives one."""
        facts = await self._fact_repository.read_in(
            scope, {**scope.visible(), "entities.0": {"$exists": True}}, [("valid_from", -1)], _MAX_FACTS
        )
        if not facts:
            return []
        labels = labels_to_embed(facts)
        vectors = await self._encoder.embed(labels)
        meanings = {} if vectors is None else dict(zip(labels, vectors, strict=True))
        nodes = await asyncio.to_thread(resolve, facts[::-1], meanings)
        return nodes if name is None else nodes_named(nodes, name)

    async def around(self, scope: Scope, name: str, hops: int = 1, at: datetime | None = None) -> list[Edge]:
        """Returns the edges within some hops of a named entity, nearest first, now or `at` a moment."""
        nodes = await self.nodes(scope)
        mentioned: dict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            for fact in node.facts:
                mentioned[fact.version].append(node)
        reached: dict[str, Fact] = {}
        frontier = nodes_named(nodes, name)
        for _ in range(min(hops, _MAX_HOPS)):
            new = {
                fact.version: fact
                for node in frontier
                for fact in node.facts
                if fact.version not in reached and _holds(fact, at)
            }
            reached |= new
            frontier = list({id(node): node for version in new for node in mentioned[version]}.values())
        return [edge for version, fact in reached.items() for edge in _edges(fact, mentioned[version])]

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
        nodes = await self.nodes(scope)
        subjects = nodes_named(nodes, name)
        others = [node for node in nodes if node not in subjects]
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


def _holds(fact: Fact, at: datetime | None) -> bool:
    if at is None:
        return fact.live or fact.status == "archived"
    return fact.valid_from <= at and not ((end := fact.valid_to or fact.expires_at) and end <= at)


def _edges(fact: Fact, nodes: Sequence[Node]) -> list[Edge]:
    subject = next(iter(nodes_named(nodes, fact.subject)), None) if fact.subject != "self" else None
    targets = [node for node in nodes if node is not subject]
    source = subject.name if subject else fact.speaker or fact.person
    relation = fact.attribute or fact.event or "mentions"
    return [
        Edge(source=source, relation=relation, target=name, fact=fact)
        for name in [node.name for node in targets] or [fact.value]
    ]


def _description(node: Node) -> str:
    return " ".join([node.kind, node.role, *(fact.text for fact in node.facts[-4:])]).replace(node.name, "").strip()
