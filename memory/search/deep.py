"""Deep search adds past facts, the archive and the graph's neighbours, and reranks with a cross-encoder."""

import re
from collections.abc import Sequence

from memory.clock import Clock
from memory.encoder import CrossEncoder
from memory.facts.repository import fact_listing
from memory.facts.service import Facts
from memory.graph import Graph
from memory.scope import Scope
from memory.search.fast import Search, as_item
from memory.search.index import Index
from memory.text.normalization import fold
from memory.text.periods import find_period
from memory.text.relevant_part import relevant_part
from memory.types import Fact, Item

_ASKS_FOR_CHANGES = re.compile(r"\b(?:changed|changes|what's new|different)\b|变化|变了")
_RERANKED = 32
_PASSAGE_CHARACTERS = 240
_FROM_THE_GRAPH = 6
_RERANKER_WEIGHT = 0.6
_RELEVANT_LOGIT = 0.0


class Deep:
    def __init__(self, search: Search, facts: Facts, graph: Graph, reranker: CrossEncoder, clock: Clock) -> None:
        self._search = search
        self._facts = facts
        self._graph = graph
        self._reranker = reranker
        self._clock = clock

    async def find(
        self,
        scope: Scope,
        indexes: Sequence[Index],
        query: str,
        limit: int,
        zone: str,
        *,
        speaker: str | None = None,
    ) -> list[Item]:
        found = await self._search.find(
            indexes, query, max(limit, _RERANKED), zone=zone, past=True, speaker=speaker, asker=scope.person
        )
        if not found:
            return []
        known = {(item.id, item.text) for item in found}
        edges = [] if speaker else await self._graph.around(scope, query, hops=2)
        linked = {edge.fact.version: edge.fact for edge in edges}.values()
        score = found[: _RERANKED // 4][-1].score  # The graph gives no score, so its facts start level with a good hit.
        neighbours = [_item(fact, scope, score, relevant=False) for fact in linked]
        neighbours = [item for item in neighbours if (item.id, item.text) not in known][:_FROM_THE_GRAPH]
        best = found[:_RERANKED] + neighbours
        ranked = await self._rerank(query, best) + found[_RERANKED:]
        changes = [_item(fact, scope, ranked[0].score, True) for fact in await self._changes(scope, query, zone)]
        return _distinct([*changes, *ranked])[:limit]

    async def _changes(self, scope: Scope, query: str, zone: str) -> list[Fact]:
        """If the query asks what has changed in some period, returns the facts before and after each change."""
        period = find_period(query, self._clock.now(), zone)
        if not (period and _ASKS_FOR_CHANGES.search(fold(query))):
            return []
        changes = await self._facts.changes_since(scope, period.start)
        changes = sorted(changes, key=lambda change: change.old is not None)[::-1]  # latest first, and additions last
        return [fact for change in changes for fact in (change.new, change.old) if fact]

    async def _rerank(self, query: str, items: Sequence[Item]) -> list[Item]:
        texts = [
            f"{item.speaker}: {relevant_part(item.text, query, _PASSAGE_CHARACTERS, item.focus)}" for item in items
        ]
        logits = await self._reranker.score([(query, text.removeprefix(": ")) for text in texts])
        if logits is None:
            return list(items)
        rescored = [
            item.model_copy(
                update={
                    "score": item.score + _RERANKER_WEIGHT * float(logit),
                    "relevant": item.relevant or bool(logit > _RELEVANT_LOGIT),
                }
            )
            for item, [logit] in zip(items, logits, strict=True)
        ]
        return sorted(rescored, key=lambda item: -item.score)


def _item(fact: Fact, scope: Scope, score: float, relevant: bool) -> Item:
    room = None if scope.private and fact.person == scope.person else next(iter(fact.rooms), scope.room)
    return as_item(fact_listing(fact, room), fact.status, score, relevant)


def _distinct(items: Sequence[Item]) -> list[Item]:
    first: dict[tuple[str, str], Item] = {}
    for item in items:
        first.setdefault((item.id, item.text), item)
    return list(first.values())
