"""kith stats"""

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from adapters.common.markdown import plain
from bot.core import PersonRepository
from bot.core.identity.repository import RoomRepository
from bot.features.usage import formatting
from bot.features.usage.reports import UsageReporter
from bot.infra.database import open_store
from bot.infra.i18n import Translator, escaped
from bot.infra.models.spending import BudgetGuard
from bot.infra.models.usage import Usage
from bot.infra.settings import Settings
from memory.clock import SystemClock

_t = Translator("en")


async def stats(settings: Settings, days: int) -> None:
    async with open_store(settings) as store:
        guard = BudgetGuard(store, SystemClock(), settings)
        reporter = UsageReporter(guard.meter, PersonRepository(store), RoomRepository(store), SystemClock())
        daily, report = await guard.meter.daily(days), await reporter.of_everyone(days)
        budget, used = await guard.status()
    console, by_day = Console(), _table("Day (UTC)", "Tasks", "Success", "Turns/task", "s/task")
    for usage in daily:
        by_day.add_row(usage.day, *_spent(usage), *_tasks(usage))
    by_day.add_row("Total", *_spent(report.total), *_tasks(report.total), style="bold")
    console.print(by_day)
    for by, lines in report.splits.items():
        table = _table(by.title())
        for line in lines:
            name = plain(escaped(formatting.label(_t, by, line)))
            table.add_row(Text("".join(filter(str.isprintable, name))), *_spent(line.usage))
        if lines:
            console.print("", table)
    print(f"\n{plain(formatting.forecast(_t, report))}")
    print(
        f"{plain(formatting.stated_budget(_t, budget))} Used today: {plain(formatting.amount(_t, used, budget.unit))}."
    )
    if budget.unit == "dollars" and report.today.unpriced_tokens:
        print(_t("usage.assumed_price"))


def _table(first: str, *more: str) -> Table:
    return Table(*(Column(title, overflow="fold") for title in (first, "Calls", "Tokens", "Cost", *more)), box=None)


def _spent(usage: Usage) -> list[str]:
    return [f"{usage.calls:,}", f"{usage.tokens:,}", plain(formatting.cost(_t, usage))]


def _tasks(usage: Usage) -> list[str]:
    if not (tasks := usage.tasks):
        return ["0", "-", "-", "-"]
    means = f"{usage.task_turns / tasks:.1f}", f"{usage.task_seconds / tasks:.1f}"
    return [str(tasks), f"{usage.tasks_finished / tasks:.0%}", *means]
