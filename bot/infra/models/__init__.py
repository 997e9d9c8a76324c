"""Language models: which one answers, what it costs, and what happens when none can."""

from bot.infra.models.errors import BudgetSpent, Declined, NoModel, Outage, Preparing, Rejected, TooLong, Unsupported
from bot.infra.models.exchange import ChatMessage, Completion, CompletionRequest, Image, Spend, Tier, ToolCall, ToolSpec
from bot.infra.models.models import Models, open_models

__all__ = [
    "BudgetSpent",
    "ChatMessage",
    "Completion",
    "CompletionRequest",
    "Declined",
    "Image",
    "Models",
    "NoModel",
    "Outage",
    "Preparing",
    "Rejected",
    "Spend",
    "Tier",
    "TooLong",
    "ToolCall",
    "ToolSpec",
    "Unsupported",
    "open_models",
]
