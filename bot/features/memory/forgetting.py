"""/forget: show what will go, and erase it once the person agrees."""

from bot.core.container import Core
from bot.core.erasure import erase, erase_person
from bot.core.formatting import fact_line, listing, quote_line
from bot.core.plugin import Action, Arguments, ChatCommand, Feature
from bot.core.questions.models import OFFERS, Choice
from bot.core.turn import Turn
from bot.infra.i18n import paragraphs
from memory import Erasure

_EVERYTHING = ("everything", "all", "me", "everything about me", "全部", "一切", "所有", "我的一切", "关于我的一切")
_LISTED = 15
_BATCH = 1000


class Forgetting:
    def __init__(self, core: Core) -> None:
        self._core = core

    def feature(self) -> Feature:
        return Feature(
            commands={"forget": ChatCommand(self._forget, atomic=False)},
            actions={
                "memory.erase": Action(self._erase, atomic=False),
                "memory.erase_person": Action(self._erase_person, atomic=False),
            },
        )

    async def _forget(self, turn: Turn, words: str) -> None:
        if not words:
            turn.say(turn.t("memory.forget_what"))
        elif words.lower() in _EVERYTHING:
            count = len(await self._core.memory.facts.list(turn.scope))
            turn.say(
                turn.t("memory.confirm_forget_everything", count=count), *_choices(turn, "memory.erase_person", {})
            )
        elif not await offer_to_forget(turn, words):
            turn.not_found(turn.t("memory.nothing_to_forget"))

    async def _erase(self, turn: Turn, arguments: Arguments) -> None:
        """In batches, since words may be in more messages than one transaction holds. Each is safe to repeat."""
        whole = Erasure.model_validate(arguments)
        await erase(turn.privately(), whole.model_copy(update={"entries": whole.entries[:_BATCH]}))
        for start in range(_BATCH, len(whole.entries), _BATCH):
            await erase(turn.privately(), Erasure(entries=whole.entries[start : start + _BATCH]))
        turn.say(turn.t("memory.forgotten"))

    async def _erase_person(self, turn: Turn, _: Arguments) -> None:
        await erase_person(self._core, turn.person)
        turn.say(turn.t("memory.all_forgotten"))


async def offer_to_forget(turn: Turn, words: str) -> bool:
    """Nothing here is logged, since it repeats the very thing that is to go. False if nothing matches."""
    core, turn = turn.core, turn.privately()
    preview = await core.memory.eraser.preview(turn.scope, words)
    if not preview:
        return False
    resting = {"person": turn.person.id, "rests_on": {"$in": [*preview.erasure.facts, *preview.erasure.entries]}}
    derived = [
        turn.t("memory.derived", count=count, kind=turn.t(f"records.{collection.name}"))
        for collection in core.features.owned
        if collection is not OFFERS and (count := await core.store[collection].count_documents(resting))
    ]
    facts = [fact_line(turn, fact) for fact in preview.facts]
    documents = [turn.t("documents.going", title=title) for title in preview.documents]
    quotes = [quote_line(turn, entry) for entry in preview.entries if entry.role not in ("tool", "model")]
    text = paragraphs(turn.t("memory.confirm_forget"), listing(turn, [*facts, *documents, *derived, *quotes], _LISTED))
    await turn.confirm(text, *_choices(turn, "memory.erase", preview.erasure.model_dump()))
    return True


def _choices(turn: Turn, action: str, arguments: Arguments) -> tuple[Choice, Choice]:
    return Choice(turn.t("memory.forget"), action, arguments), Choice(turn.t("turn.cancel"), "dismiss")
