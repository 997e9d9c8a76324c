"""/help and /usage, and the menu that platforms show."""

from adapters.channel import MenuEntry
from bot.core.container import Core
from bot.core.phrases import shortcut_for
from bot.core.plugin import ChatCommand, Feature
from bot.core.turn import Turn
from bot.infra.i18n import LANGUAGES, Markup, Translator, bullets, catalogue, paragraphs
from bot.infra.models import Tier
from bot.infra.models.usage import Usage


def menu(core: Core) -> list[MenuEntry]:
    """In the order of the wording file."""
    names = [name for name in catalogue("commands") if name in core.features.commands]
    return [
        MenuEntry(name, {language: Translator(language)(f"commands.{name}") for language in LANGUAGES})
        for name in names
    ]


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
        rate = f"{month.tasks_finished / month.tasks:.0%}"
        averages = {
            "turns": f"{month.task_turns / month.tasks:.1f}",
            "seconds": f"{month.task_seconds / month.tasks:.1f}",
        }
        lines.append(t("agent.usage_tasks", finished=month.tasks_finished, tasks=month.tasks, rate=rate, **averages))
    return bullets(lines)


async def _help(turn: Turn, _: str) -> None:
    t, tier = turn.t, turn.core.models.tier
    lines = [t("help.line", command=t.slash + each.name, does=t(f"commands.{each.name}")) for each in menu(turn.core)]
    turn.say(paragraphs(t("help.intro"), bullets(lines), None if tier is Tier.FULL else t(f"help.tier_{tier}")))


async def _usage(turn: Turn, _: str) -> None:
    meter, limit = turn.core.models.meter, turn.core.settings.person_daily_tokens
    report = usage_report(turn.t, await meter.total(1, turn.person.id), await meter.total(30, turn.person.id))
    turn.say(paragraphs(report, turn.t("agent.usage_budget", limit=f"{limit:,}") if limit else None))


async def _own_up_to_starter(turn: Turn, reply: str) -> str:
    if turn.core.models.tier is not Tier.STARTER or turn.person.preferences.get("told_of_starter"):
        return reply
    await turn.core.people.prefer(turn.person, "told_of_starter", True)
    turn.say(turn.t("help.tier_starter"))
    return reply


HELP = Feature(
    commands={"help": ChatCommand(_help, personal=False), "usage": ChatCommand(_usage)},
    review=_own_up_to_starter,
    shortcut=shortcut_for("help", without_tools=[(r"help|what (?:can|do) you do|帮助|你(?:能|会)(?:做|干)什么", "")]),
)
