"""The weekly reflection, in which the relationship grows and a change of character is proposed."""

from contextlib import suppress
from datetime import timedelta

from pydantic import BaseModel

from bot.core.questions.models import Choice
from bot.core.turn import Turn
from bot.features.persona.models import LONGEST, trait_of
from bot.features.persona.service import character_here, set_trait, worded
from bot.features.proactive.policy import Manners
from bot.infra.i18n import paragraphs, shortened
from bot.infra.models import Tier
from bot.infra.prompts import prompt
from memory import ModelUnavailable
from memory.pages import PERSONA, Page

_EPISODES = 5
_EVERY = timedelta(days=7)


class Reflection(BaseModel):
    relationship: str = ""
    speech: str = ""
    temperament: str = ""
    reason: str = ""


async def reflect(turn: Turn) -> None:
    models, memory = turn.core.models, turn.core.memory
    if models.background_tier is not Tier.FULL:
        return
    episodes = await memory.episodes.latest(turn.scope, turn.conversation, limit=_EPISODES)
    if len(episodes) < _EPISODES or not await memory.pages.is_time_for(turn.scope, "persona", _EVERY):
        return
    talk = "\n".join(f"- [{episode.ended_at:%Y-%m-%d}] {episode.summary}" for episode in episodes)
    instructions, found = await turn.in_character(prompt(__package__, "reflect")), None
    with suppress(ModelUnavailable):
        found = await models.ask(instructions, talk, Reflection, purpose="persona", person=turn.person.id)
    if found is None:
        return
    held = await memory.pages.get(turn.scope, PERSONA) or Page(path=PERSONA)
    earlier = [id for line in held.lines if trait_of(line.text)[0] == "relationship" for id in line.rests_on]
    rests_on = list(dict.fromkeys([*earlier, *(id for episode in episodes for id in episode.entries)]))
    if found.relationship:
        await set_trait(turn, turn.scope, "relationship", found.relationship, rests_on)
    if not Manners.of(turn).silent:
        await _propose(turn, found, rests_on)


async def _propose(turn: Turn, found: Reflection, rests_on: list[str]) -> None:
    """One change at most. A model may also repeat what holds already."""
    character = await character_here(turn)
    for trait, value in (("speech", found.speech), ("temperament", found.temperament)):
        if value and value != getattr(character, trait):
            change = {"trait": trait, "value": value, "rests_on": rests_on}
            proposal = turn.t("persona.proposal", trait=worded(turn, trait, shortened(value, LONGEST)))
            accept = Choice(turn.t("persona.accept"), "persona.accept", change)
            stay = Choice(turn.t("persona.stay"), "dismiss")
            return turn.say(paragraphs(found.reason, proposal), accept, stay, rests_on=rests_on)
