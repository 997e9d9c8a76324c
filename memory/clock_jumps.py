"""Takes back what time alone did to memory while the clock was ahead."""

from functools import partial

from memory.facts import policy
from memory.facts.fading import EVENT_LINGERS
from memory.facts.repository import FactRepository, reference
from memory.scope import person_space
from memory.storage.schema import FACTS, LOG
from memory.types import LIVE, Fact


async def undo_clock_jump(fact_repository: FactRepository) -> None:
    store, now = fact_repository.store, fact_repository.clock.now()
    ended_early = [
        {"status": "expired", "expires_at": {"$gt": now}, "valid_from": {"$lte": now}},
        {"status": "archived", "kind": "event", "event_at": {"$gt": now - EVENT_LINGERS}},
    ]

    async def reopen(fact: Fact) -> None:
        same_fact = {"space": person_space(fact.person), "id": fact.id, "status": {"$in": LIVE}}
        whole = await fact_repository.one(reference(fact) | {"$or": ended_early})
        if whole and not await store[FACTS].find_one(same_fact):
            await fact_repository.save([policy.reopened(whole)])

    for fact in await fact_repository.read({"$or": ended_early}):
        await store.transaction(partial(reopen, fact))
    # A reminder that was sent then would otherwise stay the last line of its conversation.
    await store[LOG].update_many({"role": "notice", "at": {"$gt": now}}, {"$set": {"at": now}})
