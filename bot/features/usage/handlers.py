"""/usage and /budget"""

from dataclasses import dataclass

from bot.core import Phrases, Turn, say
from bot.features.usage import formatting
from bot.features.usage.parsing import parse_budget
from bot.features.usage.reports import UsageReporter
from bot.features.usage.service import BudgetService
from bot.infra.i18n import Markup, paragraphs, shortened

BUDGET_PHRASES = Phrases(
    (r"(?:raise|increase|lower|set|change) (?:your (?:daily )?|the (?:daily |model ){1,2})budget to (.{1,40})", r"\1"),
    (r"把?(?:你的|每日|模型的?){1,3}(?:预算|额度)(?:提高到|增加到|调到|改成|改为|设为|设置为)(.{1,20})", r"\1"),
)


@dataclass
class UsageHandlers:
    reporter: UsageReporter
    budgets: BudgetService

    async def usage(self, turn: Turn, _: str) -> None:
        say(turn, await self.own(turn))
        if turn.is_owner:  # It names other people, so it stays out of the log, where their erasure would miss it.
            say(turn.unlogged, await self.everyones(turn))

    async def own(self, turn: Turn) -> Markup:
        """Words the person's own use, and that of the room where they asked. It is for their private chat."""
        own = formatting.own_usage(turn, await self.reporter.of_person(turn.person.id), await self.budgets.status(turn))
        if (room := turn.origin.room) is None:
            return own
        heading = turn.t("usage.rooms", room=room.title)
        return paragraphs(own, formatting.usage_report(turn, heading, await self.reporter.of_room(room.id)))

    async def everyones(self, turn: Turn) -> Markup:
        return formatting.everyones_usage(turn, await self.reporter.of_everyone(), await self.budgets.status(turn))

    async def budget(self, turn: Turn, words: str) -> None:
        status = await self.budgets.status(turn)
        if not words:
            return say(turn, formatting.budget_status(turn, status))
        try:
            chosen = parse_budget(words, status.budget.unit)
        except ValueError:
            refusal = turn.t("usage.bad_amount", words=shortened(words, 60))
            return say(turn, refusal if turn.is_owner else turn.t("usage.owners_only"))
        return say(turn, formatting.budget_chosen(turn, await self.budgets.choose(turn, chosen)))
