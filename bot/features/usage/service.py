"""Reads and changes the daily budget."""

from dataclasses import asdict, dataclass

from bot.core import Turn, UserContext
from bot.core.ports import SharedThing
from bot.core.services.shared.models import Fields, private_thing
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import NotAllowed
from bot.features.usage.models import BudgetStatus
from bot.infra.jobs import Queue, pools
from bot.infra.models.budget import DailyBudget
from bot.infra.models.spending import BudgetGuard


@dataclass
class BudgetService:
    guard: BudgetGuard
    queue: Queue
    shared: SharedThingService

    async def status(self, user: UserContext) -> BudgetStatus:
        budget, total = await self.guard.status()
        used = total if user.is_owner else await self.guard.meter.budgeted_today(budget.unit, [user.person.id])
        return BudgetStatus(budget, used, self.guard.renews_at)

    async def choose(self, user: Turn, budget: DailyBudget | None) -> BudgetStatus:
        """Sets the budget, or with None goes back to the settings. Waiting work goes on. Raises `NotAllowed`."""
        if not user.is_owner:
            raise NotAllowed(user.t("usage.owners_only"))
        thing = private_thing("budget")
        before = await self.read(user, thing)
        await self.guard.choose(budget)
        await self.shared.record_fields(user, thing, before, await self.read(user, thing))
        await self.queue.hurry(pools.BACKGROUND)
        return await self.status(user)

    async def read(self, _: Turn, __: SharedThing) -> Fields:
        return {"budget": asdict((await self.guard.status())[0])}

    async def write(self, turn: Turn, _: SharedThing, fields: Fields) -> None:
        """A budget that is the settings' goes on following them."""
        budget = DailyBudget(**fields["budget"])
        await self.choose(turn, None if budget == DailyBudget.from_settings(turn.settings) else budget)
