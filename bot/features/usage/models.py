"""Reports of the model's use, and the state of the budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.infra.models.budget import DailyBudget
from bot.infra.models.usage import Dimension, Usage

MOST_DOLLARS = 100_000


@dataclass(frozen=True)
class UsageLine:
    key: str | None  # It is as in `Meter.split`.
    name: str  # This is the person's name or the room's title, if Kith has one.
    usage: Usage


@dataclass(frozen=True)
class UsageReport:
    today: Usage
    total: Usage
    forecast: Usage  # This is 30 days at the pace of the last seven.
    splits: Mapping[Dimension, Sequence[UsageLine]]


@dataclass(frozen=True)
class BudgetStatus:
    budget: DailyBudget
    used: float  # An owner is shown everyone's use, and a member their own.
    renews_at: datetime
