"""Registers the usage feature."""

from bot.core import ChatCommand, Container, Plugin
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.usage.handlers import BUDGET_PHRASES, UsageHandlers
from bot.features.usage.notifications import BudgetNotifier
from bot.features.usage.tools import UsageTools
from bot.infra.models.spending import BudgetGuard


def create(container: Container) -> Plugin:
    handlers, tools = container[UsageHandlers], container[UsageTools]
    container[BudgetGuard].owners = container[BudgetNotifier]
    container[Reverters]["budget"] = FieldReverter(handlers.budgets.read, handlers.budgets.write)
    return Plugin(
        commands=[
            ChatCommand("usage", handlers.usage, reads_with=".*"),
            ChatCommand("budget", handlers.budget, phrases=BUDGET_PHRASES, reads_with=""),
        ],
        tools=lambda user: tools.for_owners if user.is_owner else tools.for_members,
    )
