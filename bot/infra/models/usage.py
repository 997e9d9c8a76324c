"""What the model's calls have cost, by day, person, room and purpose. Counts only: no text."""

from collections.abc import Collection as Ids
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Self

from pydantic import BaseModel
from pymongo import IndexModel

from bot.infra.jobs.attempt import current_attempt
from bot.infra.jobs.job import opaque
from bot.infra.models.exchange import Spend
from memory.clock import Clock
from memory.scope import room_space
from memory.storage.store import Collection, Document, Store

# A row holds one payer's UTC day, and has a part for each room and purpose. The payer is a person, or else a room.
USAGE = Collection("usage", "person", [IndexModel([("person", 1), ("day", 1)], unique=True), IndexModel("day")])
IMPORT = "import"
"""The purpose of all calls for an import that an owner has confirmed. They do not count towards the budget."""
ASSUMED_DOLLARS_A_TOKEN = 1e-6
"""The budget counts a model with no known price at this rate."""

Unit = Literal["dollars", "tokens"]
UNITS: tuple[Unit, ...] = ("dollars", "tokens")
Dimension = Literal["person", "room", "purpose"]


class Usage(BaseModel):
    day: str = ""
    calls: int = 0
    tokens: int = 0
    cost: float = 0  # This is in US dollars, and leaves out `unpriced_tokens`.
    unpriced_tokens: int = 0
    tasks_finished: int = 0
    tasks_failed: int = 0
    task_turns: int = 0
    task_seconds: float = 0

    @property
    def tasks(self) -> int:
        return self.tasks_finished + self.tasks_failed

    def minus(self, *others: "Usage") -> Self:
        left = {name: getattr(self, name) - sum(getattr(other, name) for other in others) for name in _CALL_COUNTS}
        return type(self)(**left)


@dataclass(frozen=True)
class Charge:
    """One model call, and whom it is charged to. `person` is empty for a room's own work."""

    person: str
    room: str | None
    purpose: str
    spend: Spend

    def budgeted(self, unit: Unit) -> float:
        if self.purpose == IMPORT:
            return 0
        if unit == "tokens":
            return self.spend.tokens
        return self.spend.tokens * ASSUMED_DOLLARS_A_TOKEN if self.spend.cost is None else self.spend.cost


_CALL_COUNTS = ("calls", "tokens", "cost", "unpriced_tokens")
_TASK_COUNTS = ("tasks_finished", "tasks_failed", "task_turns", "task_seconds")
# Earlier releases stored an unknown price as 0, so a row without `priced_tokens` was priced only if it has a cost.
_PRICED = {"$ifNull": ["$priced_tokens", {"$cond": [{"$gt": ["$cost", 0]}, "$tokens", 0]}]}
_SUMS: Document = {name: {"$sum": f"${name}"} for name in (*_CALL_COUNTS, *_TASK_COUNTS)}
_SUMS["unpriced_tokens"] = {"$sum": {"$subtract": ["$tokens", _PRICED]}}
_EACH_PART: list[Document] = [
    {"$project": {"person": 1, "day": 1, "part": {"$objectToArray": "$parts"}}},
    {"$unwind": "$part"},
    {"$replaceWith": {"$mergeObjects": ["$part.v", {"person": "$person", "day": "$day"}]}},
]


class Meter:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._usage = store[USAGE]
        self._store = store
        self._clock = clock

    async def charge(self, charge: Charge) -> None:
        """Counts one call. Raises `LeaseLost` if that would add a row for a job that has lost its lease."""
        spend, room = charge.spend, charge.room or ""
        counts = {"calls": 1, "tokens": spend.tokens, "cost": spend.cost or 0}
        counts |= {"priced_tokens": 0 if spend.cost is None else spend.tokens}
        counts |= {"budgeted_tokens": charge.budgeted("tokens"), "budgeted_dollars": charge.budgeted("dollars")}
        part = f"parts.{opaque(f'{charge.purpose} {room}')}"  # A room's id may hold dots, which a key cannot.
        update = {
            "$inc": counts | {f"{part}.{name}": count for name, count in counts.items()},
            "$set": {f"{part}.room": room, f"{part}.purpose": charge.purpose},
        }
        today = {"person": charge.person or room_space(room), "day": self._day()}

        async def add_row() -> None:
            # Erasing a person ends their jobs' leases, so a call that was under way cannot bring their row back.
            if attempt := current_attempt.get():
                await attempt.check_lease()
            await self._usage.update_one(today, update, upsert=True)

        if not (await self._store.unjournaled(USAGE).update_one(today, update)).matched_count:
            await self._store.transaction(add_row)

    async def count_task(self, person: str, usage: Usage) -> None:
        counts = usage.model_dump(include=set(_TASK_COUNTS))
        await self._usage.update_one({"person": person, "day": self._day()}, {"$inc": counts}, upsert=True)

    async def merge(self, keep: str, other: str) -> None:
        for row in await self._usage.find({"person": other}, {"_id": 0, "person": 0}).to_list():
            day, parts = row.pop("day"), row.pop("parts", {})
            row |= {f"parts.{key}.{name}": value for key, part in parts.items() for name, value in part.items()}
            labels = {name: value for name, value in row.items() if isinstance(value, str)}
            counts = {name: value for name, value in row.items() if name not in labels}
            await self._usage.update_one({"person": keep, "day": day}, {"$inc": counts, "$set": labels}, upsert=True)
        await self._usage.delete_many({"person": other})

    async def erase(self, person: str) -> None:
        await self._usage.delete_many({"person": person})

    async def total(self, days: int, person: str | None = None, room: str | None = None) -> Usage:
        """Sums the last `days` days, today included: everyone's, or only one person's or one room's."""
        return (await self._grouped(self._rows(days, person, room), by="")).get("", Usage())

    async def daily(self, days: int, person: str | None = None, room: str | None = None) -> list[Usage]:
        by_day = await self._grouped(self._rows(days, person, room), by="$day")
        return [usage.model_copy(update={"day": day}) for day, usage in sorted(by_day.items())]

    async def split(
        self, days: int, by: Dimension, person: str | None = None, room: str | None = None
    ) -> dict[str | None, Usage]:
        """Returns the use of each person, room or purpose, the dearest first.

        The key "" stands for no person or no room, and None for calls whose room and purpose were not recorded.
        """
        rows = self._rows(days, person, room)
        found: dict[str | None, Usage] = {}
        if by == "person":
            is_a_room = {"$eq": [{"$indexOfCP": ["$person", room_space("")]}, 0]}
            found.update((await self._grouped(rows, by={"$cond": [is_a_room, "", "$person"]})).items())
        else:
            found.update((await self._grouped(rows if room else [*rows, *_EACH_PART], by=f"${by}")).items())
            found[None] = (await self.total(days, person, room)).minus(*found.values())
        used = [(key, usage) for key, usage in found.items() if usage.calls > 0]
        return dict(sorted(used, key=lambda pair: (-_budgeted_dollars(pair[1]), -pair[1].tokens)))

    async def budgeted_today(self, unit: Unit, people: Ids[str] | None = None, room: str | None = None) -> float:
        """Returns how much of today's budget has been used: by everyone, by these people, or in this room."""
        rows = self._rows(1, None, room)
        if people is not None:
            rows[0]["$match"]["person"] = {"$in": list(people)}
        sums = await self._usage.aggregate([*rows, {"$group": {"_id": "", "sum": {"$sum": f"$budgeted_{unit}"}}}])
        return sum([float(row["sum"]) async for row in sums])

    def _rows(self, days: int, person: str | None, room: str | None) -> list[Document]:
        """Returns the stages that select these rows, or for a room, its parts of them."""
        match: Document = {"day": {"$gte": self._day(days - 1), "$lte": self._day()}}
        rows: Document = {"$match": match | ({"person": person} if person else {})}
        return [rows, *_EACH_PART, {"$match": {"room": room}}] if room else [rows]

    async def _grouped(self, stages: list[Document], by: object) -> dict[str, Usage]:
        rows = await self._usage.aggregate([*stages, {"$group": {"_id": by, **_SUMS}}])
        return {row["_id"]: Usage(**row) async for row in rows}

    def _day(self, ago: int = 0) -> str:
        return (self._clock.now().date() - timedelta(ago)).isoformat()


def _budgeted_dollars(usage: Usage) -> float:
    return usage.cost + usage.unpriced_tokens * ASSUMED_DOLLARS_A_TOKEN
