"""Reads and changes the daily budget."""

from dataclasses import dataclass

from bot.core import UserContext
from bot.core.turn import NotAllowed
from bot.features.usage.models import BudgetStatus
from bot.infra.jobs import Queue, pools
from bot.infra.models.budget import DailyBudget
from bot.infra.models.spending import BudgetGuard


@dataclass
class BudgetService:
    guard: BudgetGuard
    queue: Queue

    async def status(self, user: UserContext) -> BudgetStatus:
        budget, total = await self.guard.status()
        used = total if user.is_owner else await self.guard.meter.budgeted_today(budget.unit, [user.person.id])
        return BudgetStatus(budget, used, self.guard.renews_at)

    async def choose(self, user: UserContext, budget: DailyBudget | None) -> BudgetStatus:
        """Sets the budget, or with None goes back to the settings. Waiting work goes on. Raises `NotAllowed`."""
        if not user.is_owner:
            raise NotAllowed(user.t("usage.owners_only"))
        await self.guard.choose(budget)
        await self.queue.hurry(pools.BACKGROUND)
        return await self.status(user)
