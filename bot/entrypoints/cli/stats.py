"""kith stats"""

from rich.console import Console
from rich.table import Table

from bot.infra.database import open_store
from bot.infra.models.usage import Meter, Usage
from bot.infra.settings import Settings
from memory.clock import SystemClock


async def stats(settings: Settings, days: int) -> None:
    async with open_store(settings) as store:
        meter = Meter(store, SystemClock(), settings)
        daily, total = await meter.daily(days), await meter.total(days)
    table = Table("Day (UTC)", "Calls", "Tokens", "Cost, $", "Tasks", "Success", "Turns/task", "s/task", box=None)
    for usage in daily:
        table.add_row(usage.day, *_cells(usage))
    table.add_row("Total", *_cells(total), style="bold")
    Console().print(table)


def _cells(usage: Usage) -> list[str]:
    spent, tasks = [f"{usage.calls:,}", f"{usage.tokens:,}", f"{usage.cost:.2f}", str(usage.tasks)], usage.tasks
    if not tasks:
        return [*spent, "-", "-", "-"]
    return [
        *spent,
        f"{usage.tasks_finished / tasks:.0%}",
        f"{usage.task_turns / tasks:.1f}",
        f"{usage.task_seconds / tasks:.1f}",
    ]
