"""Stored nudges."""

from datetime import datetime, timedelta

from bot.core import Scheduler
from bot.core.context import Address
from bot.features.proactive.models import Nudge, NudgeDue, NudgeState
from bot.infra.repository import PURGE, OwnedRepository, owned_collection, resting_on
from memory import Fact
from memory.storage.store import Store

NUDGES = owned_collection("nudges", PURGE)

_KEPT = timedelta(days=120)


class NudgeRepository(OwnedRepository[Nudge]):
    collection = NUDGES
    model = Nudge

    def __init__(self, store: Store, scheduler: Scheduler) -> None:
        super().__init__(store)
        self._scheduler = scheduler

    async def latest(self, person: str) -> list[Nudge]:
        return await self._find({"person": person}, sort="-due_at")

    async def open_about(self, fact: Fact) -> list[Nudge]:
        return await self._find(resting_on(fact) | {"state": {"$in": ["planned", "sent"]}})

    async def move_to(self, nudge: Nudge, state: NudgeState) -> None:
        """A refusal never expires, so that the same thing is not suggested again."""
        nudge.state = state
        await self.save(nudge, keep=None if state in ("planned", "refused") else _KEPT)

    async def plan(self, address: Address, nudge: Nudge, at: datetime) -> None:
        await self.move_to(nudge, "planned")
        await self._scheduler.schedule(address, f"nudge:{nudge.id}", NudgeDue(id=nudge.id), at)
