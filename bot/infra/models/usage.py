"""What each person's days cost, and the daily budgets. Counts only: no text."""

import time
from datetime import timedelta

from pydantic import BaseModel
from pymongo import IndexModel

from bot.infra.jobs.attempt import current_attempt
from bot.infra.models.errors import BudgetSpent
from bot.infra.models.exchange import CompletionRequest, Spend
from bot.infra.settings import Settings
from memory.clock import Clock
from memory.storage.store import Collection, Document, Store

USAGE = Collection("usage", "person", [IndexModel([("person", 1), ("day", 1)], unique=True), IndexModel("day")])
_SHARED_TOTAL_SECONDS = 5


class Usage(BaseModel):
    day: str = ""
    calls: int = 0
    tokens: int = 0
    cost: float = 0
    tasks_finished: int = 0
    tasks_failed: int = 0
    task_turns: int = 0
    task_seconds: float = 0

    @property
    def tasks(self) -> int:
        return self.tasks_finished + self.tasks_failed


_SUMS = {name: {"$sum": f"${name}"} for name in Usage.model_fields if name != "day"}


class Meter:
    """Counts each person's tokens and cost for each UTC day, and enforces the daily budgets."""

    def __init__(self, store: Store, clock: Clock, settings: Settings) -> None:
        self._usage = store[USAGE]
        self._store = store
        self._clock = clock
        self._settings = settings
        self._everyone = Usage()
        self._everyone_read_at = 0.0

    async def check(self, request: CompletionRequest) -> None:
        """Raises `BudgetSpent`."""
        limit = self._settings.person_daily_tokens
        if limit and request.person and (await self.total(1, request.person)).tokens >= limit:
            raise BudgetSpent(shared=False)
        if (limit := self._settings.daily_tokens) and await self._everyones_tokens() >= limit:
            raise BudgetSpent(shared=True)

    async def charge(self, request: CompletionRequest, spend: Spend) -> None:
        """Count one model call. Raises `LeaseLost` if that would add a row for a job that has lost its lease."""
        self._everyone.tokens += spend.tokens
        today = {"person": request.person, "day": self._day()}
        increase = {"$inc": {"calls": 1, "tokens": spend.tokens, "cost": spend.cost or 0}}

        async def add_row() -> None:
            # Erasing a person ends their jobs' leases, so a call that was under way cannot bring their row back.
            if attempt := current_attempt.get():
                await attempt.check_lease()
            await self._usage.update_one(today, increase, upsert=True)

        if not (await self._store.unjournaled(USAGE).update_one(today, increase)).matched_count:
            await self._store.transaction(add_row)

    async def add(self, person: str, usage: Usage) -> None:
        amounts = usage.model_dump(exclude={"day"})
        await self._usage.update_one(
            {"person": person, "day": usage.day or self._day()}, {"$inc": amounts}, upsert=True
        )

    async def merge(self, keep: str, other: str) -> None:
        for row in await self._usage.find({"person": other}).to_list():
            await self.add(keep, Usage.model_validate(row))
        await self._usage.delete_many({"person": other})

    async def erase(self, person: str) -> None:
        await self._usage.delete_many({"person": person})

    async def total(self, days: int, person: str | None = None) -> Usage:
        """Sums the last `days` days, today included, for one person or else for everyone."""
        rows = await self._grouped(days, person, by="")
        return rows[0] if rows else Usage()

    async def daily(self, days: int, person: str | None = None) -> list[Usage]:
        return await self._grouped(days, person, by="$day")

    async def _grouped(self, days: int, person: str | None, by: str) -> list[Usage]:
        match: Document = {"day": {"$gte": self._day(days - 1), "$lte": self._day()}}
        if person:
            match["person"] = person
        rows = await self._usage.aggregate([{"$match": match}, {"$group": {"_id": by, **_SUMS}}, {"$sort": {"_id": 1}}])
        return [Usage(day=row["_id"], **row) async for row in rows]

    async def _everyones_tokens(self) -> int:
        """Returns today's total. The sum queries every shard, so it is cached, and this process adds its own calls."""
        if self._everyone.day != self._day() or time.monotonic() - self._everyone_read_at > _SHARED_TOTAL_SECONDS:
            self._everyone = (await self.total(1)).model_copy(update={"day": self._day()})
            self._everyone_read_at = time.monotonic()
        return self._everyone.tokens

    def _day(self, ago: int = 0) -> str:
        return (self._clock.now().date() - timedelta(ago)).isoformat()
