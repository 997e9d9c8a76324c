"""Shows a person what would be erased, and erases it once they agree."""

from collections import Counter
from dataclasses import dataclass

from bot.core import Choice, DataChangeService, Dismiss, Turn, UserContext, fact_line, listing, quote_line
from bot.features.memory.models import Erase, EraseEverything
from bot.infra.i18n import Markup, paragraphs, shortened, wording
from bot.infra.jobs.sent import SENT_MESSAGES, SentRepository
from memory import Erasure, Preview
from memory.memory import Memory

EVERYTHING = ("everything", "all", "me", "everything about me", "全部", "一切", "所有", "我的一切", "关于我的一切")
_LISTED = 15


@dataclass
class ForgettingService:
    memory: Memory
    data_changes: DataChangeService
    sent: SentRepository

    async def offer(self, turn: Turn, words: str) -> bool:
        """False if nothing matches. Nothing here is logged, since it repeats the very thing that is to go."""
        turn = turn.in_private_chat().unlogged
        preview = await self.memory.eraser.preview(turn.scope, words)
        if not preview:
            return False
        deletable = deletable_messages(preview)
        text = paragraphs(
            turn.t("memory.confirm_forget"),
            *filter(
                None,
                (
                    listing(turn, [fact_line(turn, fact) for fact in preview.facts], _LISTED),
                    listing(turn, other_records(turn, preview), 2 * _LISTED),
                    listing(turn, [quote_line(turn, entry) for entry in preview.entries], _LISTED),
                ),
            ),
            turn.t("memory.deletable", count=deletable) if deletable else None,
        )
        quoted = [each.id for some in (preview.facts, preview.entries) for each in some[:_LISTED]]
        choices = _choices(turn, Erase(**preview.erasure.model_dump()), can_delete=bool(deletable))
        turn.ask(text, *choices, yes_or_no=True, quotes=[*quoted, *preview.erasure.records[:_LISTED]])
        return True

    async def offer_everything(self, turn: Turn) -> None:
        count = len(await self.memory.facts.list(turn.scope))
        choices = _choices(turn, EraseEverything(), can_delete=bool(await self.sent.some(turn.person.id, 1)))
        turn.ask(turn.t("memory.confirm_forget_everything", count=count), *choices)

    async def erase(self, turn: Turn, chosen: Erase) -> None:
        await self._forget(turn, Erasure(**chosen.model_dump()), "memory.forgotten", chosen.delete_messages)

    async def erase_everything(self, turn: Turn, chosen: EraseEverything) -> None:
        await self._forget(turn, None, "memory.all_forgotten", chosen.delete_messages)

    async def _forget(self, turn: Turn, erasure: Erasure | None, done: str, delete_messages: bool) -> None:
        deleting = turn.t("memory.deleting") if delete_messages else None
        turn.say(paragraphs(turn.t(done), deleting, turn.t("memory.out_of_reach")))
        await self.data_changes.forget(turn, erasure, delete_messages=delete_messages)


def other_records(user: UserContext, preview: Preview) -> list[Markup]:
    """What goes besides facts and messages. A kind without a name under [records] only mirrors another."""
    named = [one for one in preview.dependents if one.kind in wording()["records"]]
    counts = Counter(one.kind for one in named if not one.requested)
    return [
        *(user.t("documents.going", title=title) for title in preview.documents),
        *(
            user.t("memory.going", kind=user.t(f"records.{one.kind}"), text=shortened(one.text, 120))
            for one in named
            if one.requested
        ),
        *(user.t("memory.derived", kind=user.t(f"records.{kind}"), count=count) for kind, count in counts.items()),
    ]


def deletable_messages(preview: Preview) -> int:
    return sum(one.kind == SENT_MESSAGES.name for one in preview.dependents)


def _choices(turn: Turn, erase: Erase | EraseEverything, *, can_delete: bool) -> list[Choice]:
    choices = [Choice(turn.t("memory.forget"), erase), Choice(turn.t("turn.cancel"), Dismiss())]
    deleting = Choice(turn.t("memory.forget_and_delete"), erase.model_copy(update={"delete_messages": True}))
    return [*choices, deleting] if can_delete else choices
