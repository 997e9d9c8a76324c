"""Decides which facts expire or go to the archive, where deep recall still finds them."""

import math
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta

from memory.facts.repository import FactRepository
from memory.facts.views import at_moment, changed
from memory.scope import audience, person_space, within
from memory.storage.schema import FACTS, LOG
from memory.storage.store import Document
from memory.types import LIVE, TRACKED, Fact, Upkeep

_HALF_LIFE = timedelta(days=90)
EVENT_LINGERS = timedelta(days=30)
_AT_A_TIME = 500

OnArchived = Callable[[Sequence[Fact], Sequence[Fact]], Awaitable[None]]
"""This callback gets the facts before and after they are archived, in the transaction."""


def never_fades(fact: Fact) -> bool:
    is_in_force = fact.kind in TRACKED and fact.details.get("state") not in ("done", "dropped")
    return fact.pinned or is_in_force or bool(fact.occasion) or fact.kind in ("identity", "safety", "style")


def _is_coming(fact: Fact, now: datetime) -> bool:
    return fact.calendar_event is not None and fact.calendar_event.last_day >= now.date().isoformat()


def priority(fact: Fact, now: datetime) -> float:
    """Scores a fact by recency, emotional weight and use. An event that is still to come counts as new."""
    last = max(moment for moment in (fact.said_at, fact.used_at, fact.event_at) if moment)
    recency = math.pow(0.5, max(timedelta(), now - last) / _HALF_LIFE)
    return recency + 0.5 * abs(fact.sentiment) + 0.25 * math.log(fact.uses + fact.confirmations)


def to_archive(facts: Sequence[Fact], budget: int, now: datetime) -> list[Fact]:
    """Returns the live facts to archive: events long past, and then the lowest in priority while over the budget."""
    fading = [fact for fact in facts if fact.status == "current" and not (never_fades(fact) or _is_coming(fact, now))]
    past = {
        fact.version
        for fact in fading
        if fact.kind == "event" and fact.event_at and now - max(fact.event_at, fact.said_at) > EVENT_LINGERS
    }
    fading.sort(key=lambda fact: (fact.version not in past, priority(fact, now)))
    # A calendar has a limit of its own, so a large one does not push other facts out.
    counted = sum(not _is_coming(fact, now) for fact in facts)
    return fading[: max(len(past), counted - budget)]


async def fade(
    fact_repository: FactRepository, person: str, budget: int, on_archived: OnArchived | None = None
) -> Upkeep:
    async def work() -> Upkeep:
        now = fact_repository.clock.now()
        where: Document = {**within(person_space(person)), "status": {"$in": LIVE}}
        over_budget = await fact_repository.store[FACTS].count_documents(where) > budget
        if not over_budget:
            where["$or"] = [{"expires_at": {"$lte": now}}, {"event_at": {"$lt": now - EVENT_LINGERS}}]
        facts = [
            at_moment(Fact.model_validate(document), now) async for document in fact_repository.store[FACTS].find(where)
        ]
        expired = [fact for fact in facts if not fact.live][:_AT_A_TIME]
        live = [fact for fact in facts if fact.live]
        if over_budget:
            live = await _with_uses(fact_repository, person, live)
        faded = to_archive(live, budget, now)[:_AT_A_TIME]
        archived = [changed(fact, status="archived") for fact in faded]
        await fact_repository.save(expired + archived)
        if on_archived:
            await on_archived(faded, archived)
        if expired:
            await fact_repository.drop_answered_questions(person)
        return Upkeep(expired=len(expired), archived=len(archived))

    return await fact_repository.store.transaction(work)


async def _with_uses(fact_repository: FactRepository, person: str, facts: Sequence[Fact]) -> list[Fact]:
    """Adds how often and when replies drew on each fact. Counting that from the log saves a write on every turn."""
    spaces = audience(person, {room for fact in facts for room in fact.rooms})
    uses_a_fact = {"rests_on": {"$in": [fact.id for fact in facts], "$exists": True}}
    counted = await fact_repository.store[LOG].aggregate(
        [
            {"$match": {**within(*spaces), **uses_a_fact, "role": "assistant"}},
            {"$unwind": "$rests_on"},
            {"$match": uses_a_fact},
            {"$group": {"_id": "$rests_on", "replies": {"$addToSet": "$id"}, "at": {"$max": "$at"}}},
        ]
    )
    uses = {row["_id"]: {"uses": len(row["replies"]), "used_at": row["at"]} async for row in counted}
    return [changed(fact, **uses.get(fact.id, {})) for fact in facts]
