"""Words costs, reports of use and the budget. A price that is not known is never shown as nothing."""

import math
from collections.abc import Sequence

from bot.core import UserContext
from bot.core.formatting import dollars, listing
from bot.features.usage.models import BudgetStatus, UsageLine, UsageReport
from bot.infra.i18n import Markup, Translator, bullets, paragraphs, shortened, wording
from bot.infra.models.budget import DailyBudget
from bot.infra.models.spending import BudgetNotice
from bot.infra.models.usage import Dimension, Unit, Usage

_LISTED = 8
_LISTED_IN_A_NOTICE = 3


def cost(t: Translator, usage: Usage) -> Markup:
    if not usage.unpriced_tokens:
        return dollars(t, usage.cost)
    if not usage.cost:
        return t("usage.unknown_cost")
    return t("usage.mixed_cost", dollars=dollars(t, usage.cost), tokens=f"{usage.unpriced_tokens:,}")


def amount(t: Translator, value: float, unit: Unit) -> Markup:
    return dollars(t, value) if unit == "dollars" else t("usage.tokens", count=f"{value:,.0f}")


def label(t: Translator, by: Dimension, line: UsageLine) -> Markup | str:
    if line.key is None:
        return t("usage.not_recorded")
    if by == "purpose":
        return t(f"purposes.{line.key}") if line.key in wording()["purposes"] else line.key
    return (shortened(line.name, 60) or t(f"usage.former_{by}")) if line.key else t(f"usage.no_{by}")


def forecast(t: Translator, report: UsageReport) -> Markup:
    return t("usage.forecast", **_figures(t, report.forecast))


def own_usage(user: UserContext, report: UsageReport, status: BudgetStatus) -> Markup:
    limit = user.settings.person_daily_tokens
    return paragraphs(
        usage_report(user, user.t("usage.yours"), report),
        None if user.is_owner else budget_status(user, status),
        user.t("usage.person_limit", limit=f"{limit:,}") if limit else None,
    )


def everyones_usage(user: UserContext, report: UsageReport, status: BudgetStatus) -> Markup:
    return paragraphs(usage_report(user, user.t("usage.everyones"), report), budget_status(user, status))


def usage_report(user: UserContext, heading: Markup, report: UsageReport) -> Markup:
    t, month = user.t, report.total
    lines = [
        t("usage.period", period=t(f"usage.{period}"), calls=f"{used.calls:,}", **_figures(t, used))
        for period, used in (("today", report.today), ("month", month))
    ]
    if month.calls:
        lines.append(forecast(t, report))
    if month.tasks:
        figures = {
            "rate": f"{month.tasks_finished / month.tasks:.0%}",
            "turns": f"{month.task_turns / month.tasks:.1f}",
            "seconds": f"{month.task_seconds / month.tasks:.1f}",
        }
        lines.append(t("usage.tasks", finished=month.tasks_finished, tasks=month.tasks, **figures))
    return paragraphs(heading, bullets(lines), *(_split(user, by, some, _LISTED) for by, some in report.splits.items()))


def budget_status(user: UserContext, status: BudgetStatus) -> Markup:
    t, budget = user.t, status.budget
    if budget.amount is None:
        return paragraphs(t("usage.no_budget"), t("usage.how") if user.is_owner else None)
    used, whole = (amount(t, value, budget.unit) for value in (status.used, budget.amount))
    figures = {"used": used, "budget": whole, "until": user.moment(status.renews_at)}
    return paragraphs(
        t("usage.budget" if user.is_owner else "usage.own_share", **figures),
        t("usage.assumed_price") if budget.unit == "dollars" else None,
        t("usage.how") if user.is_owner else None,
    )


def budget_chosen(user: UserContext, status: BudgetStatus) -> Markup:
    t, budget = user.t, status.budget
    if budget.amount is None:
        return t("usage.budget_removed")
    figures = {"day": budget.amount, "month": 30 * budget.amount, "used": status.used}
    return t("usage.budget_set", **{name: amount(t, value, budget.unit) for name, value in figures.items()})


def stated_budget(t: Translator, budget: DailyBudget) -> Markup:
    if budget.amount is None:
        return t("usage.no_budget")
    return t(
        "usage.stated", day=amount(t, budget.amount, budget.unit), month=amount(t, 30 * budget.amount, budget.unit)
    )


def notice(user: UserContext, news: BudgetNotice, name: str, today: UsageReport, until: str) -> Markup:
    t, unit, whole = user.t, news.budget.unit, news.budget.amount or 0
    doubled = f"{math.ceil(2 * whole)}{' tokens' if unit == 'tokens' else ''}"
    return paragraphs(
        t(f"usage.notice_{news.kind}", budget=amount(t, whole, unit), name=shortened(name, 60), until=until),
        *(_split(user, by, lines, _LISTED_IN_A_NOTICE) for by, lines in today.splits.items()),
        t("usage.raise", amount=doubled),
    )


def _split(user: UserContext, by: Dimension, lines: Sequence[UsageLine], limit: int) -> Markup | None:
    t = user.t
    worded = [t("usage.line", name=label(t, by, line), **_figures(t, line.usage)) for line in lines]
    return paragraphs(t(f"usage.by_{by}"), listing(user, worded, limit)) if lines else None


def _figures(t: Translator, usage: Usage) -> dict[str, str]:
    return {"tokens": f"{usage.tokens:,}", "cost": cost(t, usage)}
