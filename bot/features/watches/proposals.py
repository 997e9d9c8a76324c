"""Offering to mend a fact that repeats what a watched document used to say. Until then the fact is disputed."""

from bot.core.plugin import Arguments
from bot.core.questions.models import KEPT, Choice
from bot.core.turn import Turn
from bot.features.memory.learning import announcer
from memory import Fact, NotFound
from memory.documents import Saved


async def propose(turn: Turn, fact: Fact, mended: str, saved: Saved) -> None:
    """The turn is for the fact's owner. Call it in a transaction."""
    await turn.core.memory.facts.doubt(turn.scope, fact.id)
    await turn.later(f"doubt:{fact.id}", "watch.lapse", {"fact": fact.id}, turn.now + KEPT)
    update = Choice(turn.t("watching.update"), "watch.update", {"fact": fact.id, "text": mended})
    leave = Choice(turn.t("watching.leave"), "watch.leave", {"fact": fact.id})
    turn.say(turn.t("watching.proposal", old=fact.text, new=mended), update, leave, rests_on=[fact.id, saved.id])


async def update_fact(turn: Turn, arguments: Arguments) -> None:
    try:
        await turn.core.memory.edit(turn.scope, arguments["fact"], arguments["text"], None, announcer(turn))
    except NotFound:
        turn.say(turn.t("watching.not_yours"))


async def leave_fact(turn: Turn, arguments: Arguments) -> None:
    await lapse(turn, arguments)
    turn.say(turn.t("turn.left_alone"))


async def lapse(turn: Turn, payload: Arguments) -> None:
    """The doubt lasts no longer than the buttons that could settle it."""
    await turn.core.memory.facts.doubt(turn.scope, payload["fact"], False)
