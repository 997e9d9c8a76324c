"""The model's tools for its own cost and budget."""

from dataclasses import dataclass

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool_on_request
from bot.features.usage import formatting
from bot.features.usage.handlers import UsageHandlers
from bot.features.usage.parsing import parse_budget
from bot.features.usage.service import BudgetService


class ReadUsage(ToolInput):
    """What Kith's model costs, by room and purpose, with a forecast and the daily budget."""

    everyone: bool = Field(False, description="For owners: all people's use, and not only their own")


class SetDailyBudget(ToolInput):
    """For owners: set how much Kith may spend on its model in a day."""

    amount: str = Field(description='As in "$10", "2000000 tokens", "off" or "default"')


@dataclass
class UsageTools:
    handlers: UsageHandlers
    budgets: BudgetService

    def __post_init__(self) -> None:
        self.for_members = [tool_on_request("read_usage", ReadUsage, self._read, Permission.READ)]
        self.for_owners: list[Tool] = [
            *self.for_members,
            tool_on_request("set_daily_budget", SetDailyBudget, self._set, Permission.ACT, confirms=True),
        ]

    async def _read(self, call: ToolContext, given: ReadUsage) -> object:
        private = call.turn.in_private_chat()
        if given.everyone and private.is_owner:
            return call.show_in(private.unlogged, await self.handlers.everyones(private))
        own = await self.handlers.own(private)
        return call.show_privately(own) if call.turn.room else own

    async def _set(self, call: ToolContext, given: SetDailyBudget) -> ToolResult:
        turn = call.turn
        try:
            chosen = parse_budget(given.amount, (await self.budgets.status(turn)).budget.unit)
        except ValueError:
            raise ToolFailed(Fault.LOGIC, 'the amount must be as in "$10" or "2000000 tokens"') from None

        async def change() -> ToolResult:
            return call.show_privately(formatting.budget_chosen(turn, await self.budgets.choose(turn, chosen)))

        return await call.commit(change)
