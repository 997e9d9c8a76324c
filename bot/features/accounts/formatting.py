"""A person's use of models, in words."""

from bot.infra.i18n import Markup, Translator, bullets
from bot.infra.models.usage import Usage


def usage_report(t: Translator, today: Usage, month: Usage) -> Markup:
    lines = [
        t(
            "agent.usage",
            period=t(f"agent.usage_{period}"),
            calls=used.calls,
            tokens=f"{used.tokens:,}",
            cost=f"{used.cost:.2f}",
        )
        for period, used in (("today", today), ("month", month))
    ]
    if month.tasks:
        figures = {
            "rate": f"{month.tasks_finished / month.tasks:.0%}",
            "turns": f"{month.task_turns / month.tasks:.1f}",
            "seconds": f"{month.task_seconds / month.tasks:.1f}",
        }
        lines.append(t("agent.usage_tasks", finished=month.tasks_finished, tasks=month.tasks, **figures))
    return bullets(lines)
