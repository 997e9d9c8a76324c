"""The daily budget, the rule by which it is shared, and where it is stored."""

from dataclasses import dataclass
from datetime import date

from pymongo import IndexModel

from bot.infra.models.errors import Limit
from bot.infra.models.usage import UNITS, Unit
from bot.infra.settings import Settings
from memory.storage.store import Collection, Store

# The index makes the collection exist, since a sharded transaction cannot create it.
BUDGET = Collection("budget", None, [IndexModel("unit")])

BACKGROUND_SHARE = 0.8
"""Background work stops at this share of the budget, which leaves the rest for answers."""
# A member or a room may use this share of what all the others have left, so a newcomer always finds some.
_MEMBER_SHARE, _ROOM_SHARE = 0.5, 0.75
_CHOSEN = "chosen"


@dataclass(frozen=True)
class DailyBudget:
    amount: float | None  # None means no limit.
    unit: Unit = "dollars"

    @classmethod
    def from_settings(cls, settings: Settings) -> "DailyBudget":
        if settings.daily_tokens:
            return cls(settings.daily_tokens, "tokens")
        return cls(None if settings.daily_budget == "off" else settings.daily_budget)


@dataclass(frozen=True)
class Used:
    """How much of today's budget is used in all, and how much of that by the one who asks and in their room."""

    total: float
    own: float | None = None  # It is None for an owner and for a room's own work, which have no personal share.
    room: float | None = None


def can_reach_a_limit(amount: float, total: float) -> bool:
    return total >= amount * BACKGROUND_SHARE * _MEMBER_SHARE


def limit_reached(amount: float, used: Used, *, is_background: bool) -> Limit | None:
    available = amount * BACKGROUND_SHARE if is_background else amount
    if used.total >= available:
        return Limit.EVERYONE
    for limit, own, share in ((Limit.MEMBER, used.own, _MEMBER_SHARE), (Limit.ROOM, used.room, _ROOM_SHARE)):
        if own is not None and own >= share * (available - (used.total - own)):
            return limit
    return None


class BudgetRepository:
    """Stores the budget that an owner has chosen, and for each day the notices sent and what erased people used."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._budget = store[BUDGET]
        self._settings = settings

    async def get(self, day: date) -> tuple[DailyBudget, float]:
        """Returns the budget, and how much of it was used on this day by people who have been erased."""
        found = {row["_id"]: row async for row in self._budget.find({"_id": {"$in": [_CHOSEN, day.isoformat()]}})}
        chosen = found.get(_CHOSEN)
        budget = DailyBudget(chosen["amount"], chosen["unit"]) if chosen else DailyBudget.from_settings(self._settings)
        return budget, found.get(day.isoformat(), {}).get(f"erased_{budget.unit}", 0)

    async def choose(self, budget: DailyBudget | None) -> None:
        """With None, the settings apply again."""
        if budget is None:
            await self._budget.delete_one({"_id": _CHOSEN})
        else:
            await self._budget.replace_one(
                {"_id": _CHOSEN}, {"amount": budget.amount, "unit": budget.unit}, upsert=True
            )

    async def add_erased(self, day: date, used: dict[Unit, float]) -> None:
        increase = {f"erased_{unit}": used[unit] for unit in UNITS}
        await self._budget.update_one({"_id": day.isoformat()}, {"$inc": increase}, upsert=True)

    async def note_told(self, day: date, notice: str) -> bool:
        """Returns False if this notice has already been sent on this day."""
        result = await self._budget.update_one({"_id": day.isoformat()}, {"$addToSet": {"told": notice}}, upsert=True)
        return bool(result.modified_count or result.upserted_id)
