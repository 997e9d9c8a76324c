"""/help, and the notice that a small model is answering."""

from dataclasses import dataclass

from bot.core import PersonRepository, Phrases, Turn, say
from bot.core.plugin import ReplyDraft
from bot.features.help.service import HelpService
from bot.infra.i18n import bullets, paragraphs
from bot.infra.models import Models, Tier

HELP_PHRASES = Phrases((r"help|what (?:can|do) you do|帮助|你(?:能|会)(?:做|干)什么", ""))


@dataclass
class HelpHandlers:
    service: HelpService
    models: Models
    people: PersonRepository

    async def help(self, turn: Turn, _: str) -> None:
        t, names = turn.t, [entry.name for entry in self.service.menu()]
        lines = [t("help.line", command=t.slash + name, does=t(f"commands.{name}")) for name in names]
        limits = None if self.models.can.use_tools else t(f"help.tier_{self.models.tier}")
        say(turn, paragraphs(t("help.intro"), bullets(lines), limits))

    async def mention_starter_once(self, turn: Turn, reply: ReplyDraft) -> str:
        if self.models.tier is Tier.STARTER and not turn.person.preferences.get("told_of_starter"):
            await self.people.prefer(turn.person, "told_of_starter", True)
            say(turn, turn.t("help.tier_starter"))
        return reply.text
