"""The weekly reflection, in which the relationship grows and a change of character is proposed."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from pydantic import BaseModel

from bot.core import Choice, Dismiss, Question, Turn, say
from bot.core.events import SpaceIdle
from bot.core.services.prompts import PromptService
from bot.features.persona.formatting import trait_line
from bot.features.persona.models import LONGEST, AcceptTrait, trait_of
from bot.features.persona.service import PersonaService
from bot.infra.i18n import paragraphs, shortened
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import ModelUnavailable
from memory.memory import Memory
from memory.pages import PERSONA, Page

_EPISODES = 5
_EVERY = timedelta(days=7)


class Reflection(BaseModel):
    relationship: str = ""
    speech: str = ""
    temperament: str = ""
    reason: str = ""


@dataclass
class PersonaReflector:
    service: PersonaService
    memory: Memory
    models: Models
    prompts: PromptService

    async def reflect(self, idle: SpaceIdle) -> None:
        turn, models, memory = idle.turn, self.models, self.memory
        if not models.can.reason:
            return
        episodes = await memory.episodes.latest(turn.scope, turn.conversation, limit=_EPISODES)
        if len(episodes) < _EPISODES or not await memory.pages.is_time_for(turn.scope, "persona", _EVERY):
            return
        talk = "\n".join(f"- [{episode.ended_at:%Y-%m-%d}] {episode.summary}" for episode in episodes)
        instructions, found = await self.prompts.in_character(turn, prompt(__package__, "reflect")), None
        with suppress(ModelUnavailable):
            found = await models.ask(instructions, talk, Reflection, purpose="persona", person=turn.person.id)
        if found is None:
            return
        held = await memory.pages.get(turn.scope, PERSONA) or Page(path=PERSONA)
        earlier = [id for line in held.lines if trait_of(line.text)[0] == "relationship" for id in line.derived_from]
        derived_from = list(dict.fromkeys([*earlier, *(episode.id for episode in episodes)]))
        if found.relationship:
            relationship = shortened(found.relationship, LONGEST)
            await self.service.set_trait(turn.scope, "relationship", relationship, derived_from)
        if not turn.person.is_silent:
            await self._propose(turn, found, derived_from)

    async def _propose(self, turn: Turn, found: Reflection, derived_from: list[str]) -> None:
        """One change at most. A model may also repeat what holds already."""
        character = await self.service.character(turn)
        for trait, value in (("speech", found.speech), ("temperament", found.temperament)):
            if value and value != getattr(character, trait):
                change = AcceptTrait(trait=trait, value=shortened(value, LONGEST), derived_from=derived_from)
                proposal = turn.t("persona.proposal", trait=trait_line(turn, trait, change.value))
                accept = Choice(turn.t("persona.accept"), change)
                stay = Choice(turn.t("persona.stay"), Dismiss())
                return say(
                    turn,
                    Question(paragraphs(found.reason, proposal), derived_from, choices=[accept, stay], searchable=True),
                )
