"""Language models: which one answers, what it costs, and what happens when none can."""

from bot.infra.models.errors import BudgetSpent, Declined, NoModel, Outage, Preparing, Rejected, TooLong, Unsupported
from bot.infra.models.exchange import ChatMessage, CompletionRequest, Image, Reply, Spend, Tier, ToolCall, ToolSpec
from bot.infra.models.models import Models, open_models

__all__ = [
    "BudgetSpent",
    "ChatMessage",
    "CompletionRequest",
    "Declined",
    "Image",
    "Models",
    "NoModel",
    "Outage",
    "Preparing",
    "Rejected",
    "Reply",
    "Spend",
    "Tier",
    "TooLong",
    "ToolCall",
    "ToolSpec",
    "Unsupported",
    "open_models",
]
