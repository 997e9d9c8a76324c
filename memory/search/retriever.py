"""Recall as callers see it: fast and deep search, proactive recall, and one turn's context."""

from collections.abc import Sequence
from datetime import timedelta

from memory.facts.repository import FactRepository, fact_listing
from memory.facts.views import changed, seen_from
from memory.messages.episodes import Episodes, episode_text
from memory.messages.log import WINDOW, Log
from memory.scope import Scope, within
from memory.search import context
from memory.search.deep import Deep, looks_back
from memory.search.fast import Search, as_item
from memory.search.index import Index
from memory.search.store import SearchStore
from memory.storage.schema import SPACES
from memory.text.periods import find_period
from memory.text.speech import is_small_talk, wants_something
from memory.types import LIVE, Context, Depth, Fact, Item

_TURN_PATIENCE = 2.0
"""For how many seconds a turn waits for a backlog to be embedded."""
_HORIZON = timedelta(days=14)
_BETWEEN_UNASKED = timedelta(days=1)
_STANDING = 200


class Retriever:
    def __init__(
        self,
        fact_repository: FactRepository,
        log: Log,
        episodes: Episodes,
        search_store: SearchStore,
        search: Search,
        deep: Deep,
    ) -> None:
        self._fact_repository = fact_repository
        self._clock = fact_repository.clock
        self._log = log
        self._episodes = episodes
        self._search_store = search_store
        self._search = search
        self._deep = deep

    async def recall(self, scope: Scope, query: str, depth: Depth | None, limit: int, zone: str) -> list[Item]:
        return await self._find(scope, await self._search.indexes(scope.spaces), query, depth, limit, zone)

    async def context(self, scope: Scope, conversation: str, query: str, total: int, zone: str) -> Context:
        talk = await self._log.recent(scope, conversation, WINDOW)
        standing = await self._standing(scope)
        budget = context.Budget(total)
        # Safety facts are included whatever the budget.
        safety = [changed(fact, text=context.excerpt(fact.text, query)) for fact in standing if fact.kind == "safety"]
        budget.take(safety, lambda fact: fact.text)
        style = budget.take([fact for fact in standing if fact.kind == "style"], lambda fact: fact.text, 0.1)
        window = context.fit_window(talk, budget, 0.55)

        indexes = await self._search.indexes(scope.spaces, _TURN_PATIENCE)
        deep = looks_back(query, self._clock, zone)
        shown = [entry.id for entry in window] + [fact.id for fact in safety + style]
        found: list[Item] = []
        if not is_small_talk(query):
            depth: Depth = "deep" if deep else "fast"
            # The reranker costs several turns' time, and "I was there last week" has no answer for it to find.
            rerank = deep and wants_something(query)
            found = await self._find(scope, indexes, query, depth, 20 + len(window), zone, shown, rerank=rerank)
        chosen = context.worth_a_prompt(found, query, shown, context.RECALLED * (2 if deep else 1), total)
        recalled = budget.take(chosen, lambda item: item.text, 0.3)

        episodes = []
        if window and any(index.has_episodes for index in indexes):
            earlier = await self._episodes.latest(scope, conversation, window[0].at)
            episodes = budget.take(reversed(earlier), episode_text)[::-1]
        unshown = [fact for fact in standing if fact.id not in {*shown, *(item.id for item in recalled)}]
        return Context(
            window=tuple(window),
            episodes=tuple(episodes),
            style=tuple(style),
            safety=tuple(safety),
            recalled=tuple(recalled),
            proactive=await self._proactive(scope, unshown, query, zone),
        )

    async def why(self, scope: Scope, conversation: str) -> list[Item]:
        talk = await self._log.recent(scope, conversation, WINDOW)
        replies = [place for place, entry in enumerate(talk) if entry.role == "assistant"]
        if not replies:
            return []
        answered = {entry.id for entry in talk[replies[-2] + 1 if len(replies) > 1 else 0 :]}
        reply = talk[replies[-1]]
        safety = [fact.id for fact in await self._standing(scope) if fact.kind == "safety" and fact.id in reply.shown]
        ids = [one for one in dict.fromkeys([*reply.recalled, *safety, *reply.derived_from]) if one not in answered]
        # Of a fact's versions, one that holds comes last, and so is the one kept.
        listings = sorted(
            await self._search_store.named(scope.visible(), ids), key=lambda one: (one.status in LIVE, one.at)
        )
        items = {listing.id: as_item(listing, listing.status) for listing in listings}
        return [items[one] for one in ids if one in items]

    async def _find(
        self,
        scope: Scope,
        indexes: Sequence[Index],
        query: str,
        depth: Depth | None,
        limit: int,
        zone: str,
        shown: Sequence[str] = (),
        *,
        rerank: bool = True,
    ) -> list[Item]:
        if depth == "deep" or (depth is None and looks_back(query, self._clock, zone)):
            return await self._deep.find(scope, indexes, query, limit, zone, shown, rerank=rerank)
        return await self._search.find(indexes, query, limit, zone=zone)

    async def _standing(self, scope: Scope) -> list[Fact]:
        """The person's tastes in style, safety facts and coming events, in one query for each space."""
        now = self._clock.now()
        wanted = [
            {"kind": {"$in": ["style", "safety"]}, "status": {"$in": LIVE}},
            {"event_at": {"$gt": now, "$lt": now + _HORIZON}, "status": "current"},
        ]
        facts = await self._fact_repository.read(
            {**scope.own(), "$or": wanted}, [("event_at", 1), ("valid_from", -1)], _STANDING
        )
        if not scope.private:
            tone = await self._fact_repository.read(
                {**scope.tone(), "status": {"$in": LIVE}}, [("valid_from", -1)], _STANDING
            )
            facts = [*facts, *tone]
        return [seen_from(fact, scope.room) for fact in facts if fact.live]

    async def _proactive(self, scope: Scope, facts: Sequence[Fact], query: str, zone: str) -> Item | None:
        now = self._clock.now()
        if not facts or not scope.private:
            return None
        fact = context.worth_raising(facts, query, find_period(query, now, zone, lean=1), now)
        if fact is None:
            return None
        rested = {"raised_at": {"$not": {"$gt": now - _BETWEEN_UNASKED}}, "raised": {"$ne": fact.version}}
        raised = {"$set": {"raised_at": now, "raised": fact.version}}
        claimed = await self._fact_repository.store[SPACES].update_one({**within(scope.space), **rested}, raised)
        return as_item(fact_listing(fact, None), fact.status) if claimed.modified_count else None
