"""/help, and the notice that a small model is answering."""

from dataclasses import dataclass

from bot.core import PersonRepository, Phrases, ToolContext, ToolInput, ToolResult, Turn, say
from bot.core.plugin import ReplyDraft
from bot.features.help.service import HelpService
from bot.infra.i18n import Markup, Translator, bullets, paragraphs
from bot.infra.models import Models, Tier

HELP_PHRASES = Phrases((r"help|what (?:can|do) you do|帮助|你(?:能|会)(?:做|干)什么", ""))


class ShowHelp(ToolInput):
    """Show them all of Kith's commands."""


@dataclass
class HelpHandlers:
    service: HelpService
    models: Models
    people: PersonRepository

    async def command(self, turn: Turn, _: str) -> None:
        say(turn, self._text(turn.t))

    async def tool(self, call: ToolContext, _: ShowHelp) -> ToolResult:
        return call.show(self._text(call.turn.t))

    async def mention_starter_once(self, turn: Turn, reply: ReplyDraft) -> str:
        if self.models.tier is Tier.STARTER and not turn.person.preferences.get("told_of_starter"):
            await self.people.prefer(turn.person, "told_of_starter", True)
            say(turn, turn.t("help.tier_starter"))
        return reply.text

    def _text(self, t: Translator) -> Markup:
        lines = [t("help.line", command=name, does=t(f"commands.{name}")) for name in self.service.names()]
        limits = None if self.models.can.use_tools else t(f"help.tier_{self.models.tier}")
        return paragraphs(t("help.intro"), bullets(lines), limits)
