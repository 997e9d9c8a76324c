"""Recall as callers see it: fast and deep search, proactive recall, and one turn's context."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from memory.entities.known import KnownEntity
from memory.facts.repository import FactRepository, fact_listing
from memory.facts.views import seen_from
from memory.messages.episodes import Episodes
from memory.messages.log import WINDOW, Log
from memory.scope import Scope, within
from memory.search import context
from memory.search.carry_over import CarryOver
from memory.search.deep import Deep
from memory.search.disagreements import Shown, disagreements, with_disagreements, with_sides_marked
from memory.search.endings import with_current_first
from memory.search.excerpts import around_hits, between
from memory.search.fast import Search, as_item
from memory.search.index import Index
from memory.search.profiles import characters_of
from memory.search.safety import all_safety_facts, safety_facts
from memory.search.store import SearchStore
from memory.search.window import Windows
from memory.storage.schema import SPACES
from memory.text.periods import find_period
from memory.text.speech import seeks_knowledge
from memory.types import LIVE, Context, Depth, Excerpt, Fact, Item, Profile

_TURN_PATIENCE = 2.0
"""A turn waits this many seconds for a backlog to be embedded."""
_HORIZON = timedelta(days=14)
_BETWEEN_PROACTIVE = timedelta(days=1)
_EPISODES = 3
_HITS, _HITS_WITHOUT_EXCERPTS = 120, 20
_USUAL_CHARACTERS, _FEWEST_CHARACTERS, _SMALL_TALK_CHARACTERS = 900, 600, 500
_LEAST_PROFILE, _MOST_PROFILE = 150, 2000  # characters
_LONG_HISTORY = 350  # In this many messages, or facts, the answer has enough rivals to need all the characters.
_LEAST_SHARE = 0.37
_EPISODES_SHARE = 0.16
_UNREAD_HITS, _UNREAD_LINES = 3, 100
_LABEL_CHARACTERS = 30  # for a line's speaker and date


class Retriever:
    def __init__(
        self,
        fact_repository: FactRepository,
        log: Log,
        episodes: Episodes,
        search_store: SearchStore,
        search: Search,
        deep: Deep,
        carry_over: CarryOver,
    ) -> None:
        self._fact_repository = fact_repository
        self._store = fact_repository.store
        self._clock = fact_repository.clock
        self._log = log
        self._episodes = episodes
        self._search_store = search_store
        self._search = search
        self._deep = deep
        self._carry_over = carry_over
        self._windows = Windows()
        self.waits_for_backlog = True

    async def recall(
        self, scope: Scope, query: str, depth: Depth | None, limit: int, zone: str, speaker: str | None
    ) -> list[Item]:
        indexes = await self._indexes(scope, None if self.waits_for_backlog else _TURN_PATIENCE)
        if depth == "deep":
            found = await self._deep.find(scope, indexes, query, limit, zone, speaker=speaker)
            found = with_current_first(found, await self._carry_over.facts_in(indexes))
            return await self._marked(scope, indexes, found)
        found = await self._search.find(
            indexes, query, limit, zone=zone, past=depth is None, speaker=speaker, asker=scope.person
        )
        found = await self._marked(scope, indexes, found)
        if find_period(query, self._clock.now(), zone):
            return found
        return [_not_relevant(item) if item.status in ("replaced", "retracted") else item for item in found]

    async def with_disagreements_marked(self, scope: Scope, facts: Sequence[Fact]) -> list[Fact]:
        return await self._marked(scope, await self._indexes(scope, 0), facts)

    async def excerpts(self, scope: Scope, hits: Sequence[Item], query: str, characters: int) -> list[Excerpt]:
        indexes = await self._indexes(scope, 0)
        visible = [hit for hit in hits if any(index.row_of(hit.id) is not None for index in indexes)]
        return around_hits(indexes, visible, query, characters, self._clock.now())

    async def profile(self, scope: Scope, of: KnownEntity | None) -> list[Item]:
        indexes = await self._indexes(scope, _TURN_PATIENCE)
        known = await self._search.entities(indexes)
        people = of.speakers if of else {scope.person}
        entities = [of] if of else [each for each in known.all if scope.person in each.speakers]
        return await self._marked(scope, indexes, await self._carry_over.profile_of(indexes, known, people, entities))

    async def said_between(
        self, scope: Scope, since: datetime, until: datetime, speaker: str | None, limit: int
    ) -> list[Item]:
        return between(await self._indexes(scope, 0), since, until, self._clock.now(), speaker, limit)

    async def context(
        self, scope: Scope, conversation: str, query: str, total: int, zone: str, characters: int
    ) -> Context:
        recent = await self._log.window(scope, conversation)
        own_facts = await self._always_considered(scope)
        by_space = await self._search.indexes(scope, _TURN_PATIENCE)
        indexes, budget = list(by_space.values()), context.Budget(total)
        own_safety = [fact for fact in own_facts if fact.kind == "safety"]
        safety_choice = await safety_facts(self._fact_repository, scope, own_safety, by_space, recent, query)
        # Safety facts are included whatever the budget, and leave it to the rest.
        safety = safety_choice.chosen
        style = budget.take([fact for fact in own_facts if fact.kind == "style"], lambda fact: fact.text, 0.1)
        window = self._windows.fit((scope.space, conversation, total), recent, budget)

        shown = {entry.id for entry in window} | {fact.id for fact in safety + style}
        limit = len(window) + (_HITS if characters else _HITS_WITHOUT_EXCERPTS)
        found = await self._search.find(indexes, query, limit, zone=zone, past=True, asker=scope.person)
        found = [item for item in found if item.text != query]
        is_small_talk = bool(found) and await self._search.is_small_talk(query)
        if is_small_talk:
            found = list(map(_not_relevant, found))
        # The window has only the two ends of a long message, and what was asked about may lie between them.
        whole = {entry.id: entry.text for entry in recent}
        shortened = {entry.id for entry in window if entry.text != whole[entry.id]}
        shown -= {item.id for item in found if item.relevant and item.id in shortened}
        chosen = context.hits_for_prompt(found, query, shown, total)
        recalled = chosen if characters else budget.take(chosen, lambda item: item.text, 0.3)

        earlier = await self._episodes.latest(scope, conversation, window[0].at, _EPISODES) if window else []
        episodes = budget.take(reversed(earlier), lambda episode: episode.summary, _EPISODES_SHARE)[::-1]
        known = await self._search.entities(indexes)
        visible = [] if is_small_talk else await self._carry_over.facts_in(indexes)
        endings = await self._carry_over.endings(visible, query, recalled, window)
        changed = [item for ending in endings for item in (ending.old, *ending.now)]
        excerpts, newer, profiles, has_more_profile = [], list[str](), list[Profile](), False
        if characters:
            texts = [entry.text for entry in window] + [fact.text for fact in style + safety]
            texts += {item.text for item in (*recalled, *changed) if item.kind not in ("message", "reply")}
            used = sum(len(text) + _LABEL_CHARACTERS for text in (*texts, *(each.summary for each in episodes)))
            left = _share(scope, indexes, characters) - used
            size = min(_MOST_PROFILE, max(_LEAST_PROFILE, left - _USUAL_CHARACTERS))
            taken = shown | {item.id for item in (*recalled, *changed)}
            unshown = [fact for fact in visible if fact.listing.id not in taken]
            profiles, has_more_profile = await self._carry_over.profiles(scope, unshown, known, query, window, size)
            facts = [item for item in recalled if item.kind == "fact" and item.relevant]
            # A line in the window is shown again only to mark it as newer than a fact.
            eligible = [item for item in found if facts or item.id not in shown]
            unread = [] if is_small_talk else await self._unread_hits(scope, eligible)
            newer = [item.id for item in unread if any(fact.at <= item.at for fact in facts)]
            best, shows_more = {item.id for item in (*recalled, *unread)}, any(item.relevant for item in recalled)
            # The best hits come first, so that each of them is shown.
            hits = sorted(
                (item for item in found if shows_more or item.id in best), key=lambda item: item.id not in best
            )
            is_wide = shows_more and seeks_knowledge(query)
            allowance = max(
                _FEWEST_CHARACTERS, (left if is_wide else min(left, _USUAL_CHARACTERS)) - characters_of(profiles)
            )
            allowance = _SMALL_TALK_CHARACTERS if is_small_talk else allowance
            # An allergy that is still unread bears on a question about dinner, though the two share no word.
            latest = [] if is_small_talk else await self._log.latest_unread(scope, _UNREAD_LINES)
            now, in_window = self._clock.now(), shown - set(newer)
            excerpts = around_hits(indexes, hits, query, allowance, now, in_window, best, latest)
        close = {item.id for item in recalled if item.relevant}
        events = [fact for fact in own_facts if fact.person == scope.person and fact.id not in shown | close]
        remembered = Context(
            window=tuple(window),
            episodes=tuple(episodes),
            style=tuple(style),
            safety=tuple(safety),
            has_more_safety=safety_choice.has_more,
            recalled=tuple(recalled),
            proactive=await self._proactive(scope, events, query, zone),
            profiles=tuple(profiles),
            has_more_profile=has_more_profile,
            endings=tuple(endings),
            excerpts=tuple(excerpts),
            newer_than_facts=tuple(newer),
            found_again=tuple(item.id for item in found[: context.RECALLED] if item.relevant and item.id in shown),
        )
        return with_disagreements(remembered, indexes, known, self._clock.now())

    async def why(self, scope: Scope, conversation: str) -> list[Item]:
        recent = await self._log.recent(scope, conversation, WINDOW)
        replies = [place for place, entry in enumerate(recent) if entry.role == "assistant"]
        if not replies:
            return []
        just_said = {entry.id for entry in recent[replies[-2] + 1 if len(replies) > 1 else 0 :]}
        reply = recent[replies[-1]]
        shown_safety = {**scope.visible(), "id": {"$in": list(reply.shown)}, "kind": "safety", "status": {"$in": LIVE}}
        safety = [fact.id for fact in await self._fact_repository.read(shown_safety)]
        ids = [id for id in dict.fromkeys([*reply.recalled, *safety, *reply.derived_from]) if id not in just_said]
        indexes = await self._indexes(scope, 0)
        stored = await self._search_store.with_ids(within(*scope.spaces), ids)
        # Of a fact's versions, one that holds comes last, and so is the one kept.
        listings = sorted(
            (listing for listing in stored if any(index.row_of(listing.key) is not None for index in indexes)),
            key=lambda listing: (listing.status in LIVE, listing.at),
        )
        items = {listing.id: as_item(listing, listing.status) for listing in listings}
        return [items[id] for id in ids if id in items]

    async def _marked(self, scope: Scope, indexes: Sequence[Index], records: Sequence[Shown]) -> list[Shown]:
        """Returns the records, with each fact that is one side of a disagreement given as disputed."""
        ids = {each.id for each in records if isinstance(each, Fact) or each.kind == "fact"}
        if not ids:
            return list(records)
        listings, safety = (index.listings[row] for index in indexes for row in index.fact_rows()), list[Fact]()
        if any(each.is_safety and each.id in ids for each in listings):
            safety = await all_safety_facts(self._fact_repository, scope)
        known = await self._search.entities(indexes)
        return with_sides_marked(records, disagreements(indexes, known, safety, ids, self._clock.now()))

    async def _unread_hits(self, scope: Scope, found: Sequence[Item]) -> list[Item]:
        """Returns the best of the messages that no fact reflects yet, however many older hits rank above them."""
        messages = [item for item in found if item.kind == "message"]
        unread = await self._log.unread_among(scope, [item.id for item in messages])
        return [item for item in messages if item.id in unread][:_UNREAD_HITS]

    async def _indexes(self, scope: Scope, patience: float | None) -> list[Index]:
        return list((await self._search.indexes(scope, patience)).values())

    async def _always_considered(self, scope: Scope) -> list[Fact]:
        """Returns the person's safety facts, style preferences and coming events, as far as they are visible here."""
        now, live, read = self._clock.now(), {"status": {"$in": LIVE}}, self._fact_repository.read
        wanted = [
            {"kind": {"$in": ["style", "safety"]}, **live},
            {"event_at": {"$gt": now, "$lt": now + _HORIZON}, "status": "current"},
        ]
        facts = await self._fact_repository.read_in(
            scope, {**scope.own(), "$or": wanted}, [("event_at", 1), ("valid_from", -1)]
        )
        if not scope.private:
            facts += await read(scope.tone() | live, [("valid_from", -1)])
        return list({fact.version: seen_from(fact, scope.room) for fact in facts if fact.live}.values())

    async def _proactive(self, scope: Scope, facts: Sequence[Fact], query: str, zone: str) -> Item | None:
        """Returns a coming event to bring up unasked. That happens only in private, and at most once a day."""
        now = self._clock.now()
        if not facts or not scope.private:
            return None
        fact = context.event_to_mention(facts, query, find_period(query, now, zone, lean=1), now)
        if fact is None:
            return None
        not_recently = {"raised_at": {"$not": {"$gt": now - _BETWEEN_PROACTIVE}}, "raised": {"$ne": fact.version}}
        raised = {"$set": {"raised_at": now, "raised": fact.version}}
        claimed = await self._store[SPACES].update_one({**within(scope.space), **not_recently}, raised)
        return as_item(fact_listing(fact, None), fact.status) if claimed.modified_count else None


def _share(scope: Scope, indexes: Sequence[Index], characters: int) -> int:
    """Returns the characters that memory may fill.

    A private chat that uses no room has one speaker, so its share grows with its history.
    """
    share = 1.0
    if scope.private and not scope.other_rooms:
        rows = [index.snapshot().rows for index in indexes]
        talk = sum(int((each["present"] & ~each["reply"] & ~each["fact"]).sum()) for each in rows)
        history = max(talk, sum(int((each["present"] & each["fact"]).sum()) for each in rows))
        share = min(1, max(_LEAST_SHARE, history / _LONG_HISTORY))
    return int(characters * share)


def _not_relevant(item: Item) -> Item:
    return item.model_copy(update={"relevant": False})
