"""Shows a person what would be erased, and erases it once they agree."""

from dataclasses import dataclass

from bot.core import Choice, Dismiss, Payload, PersonalDataService, Turn, fact_line, listing, quote_line
from bot.features.memory.models import Erase, EraseEverything
from bot.infra.i18n import paragraphs
from memory import Erasure
from memory.memory import Memory

_LISTED = 15
_BATCH = 1000


@dataclass
class ForgettingService:
    memory: Memory
    personal_data: PersonalDataService

    async def offer(self, turn: Turn, words: str) -> bool:
        """False if nothing matches. Nothing here is logged, since it repeats the very thing that is to go."""
        turn = turn.in_private_chat()
        preview = await self.memory.eraser.preview(turn.scope, words)
        if not preview:
            return False
        counts = await self.personal_data.count_derived(turn.person, preview.erasure)
        lines = [
            *(fact_line(turn, fact) for fact in preview.facts),
            *(turn.t("documents.going", title=title) for title in preview.documents),
            *(turn.t("memory.derived", count=count, kind=turn.t(f"records.{name}")) for name, count in counts.items()),
            *(quote_line(turn, entry) for entry in preview.entries if entry.role not in ("tool", "model")),
        ]
        text = paragraphs(turn.t("memory.confirm_forget"), listing(turn, lines, _LISTED))
        turn.ask(text, *_choices(turn, Erase(**preview.erasure.model_dump())), yes_or_no=True)
        return True

    async def offer_everything(self, turn: Turn) -> None:
        count = len(await self.memory.facts.list(turn.scope))
        turn.ask(turn.t("memory.confirm_forget_everything", count=count), *_choices(turn, EraseEverything()))

    async def erase(self, turn: Turn, whole: Erasure) -> None:
        """In batches, since words may be in more messages than one transaction holds. Each is safe to repeat."""
        private = turn.in_private_chat()
        await self.personal_data.erase(private, Erasure(**whole.model_dump() | {"entries": whole.entries[:_BATCH]}))
        for start in range(_BATCH, len(whole.entries), _BATCH):
            await self.personal_data.erase(private, Erasure(entries=whole.entries[start : start + _BATCH]))
        turn.say(turn.t("memory.forgotten"))

    async def erase_everything(self, turn: Turn, _: EraseEverything) -> None:
        await self.personal_data.erase_person(turn.person)
        turn.say(turn.t("memory.all_forgotten"))


def _choices(turn: Turn, erase: Payload) -> tuple[Choice, Choice]:
    return Choice(turn.t("memory.forget"), erase), Choice(turn.t("turn.cancel"), Dismiss())
