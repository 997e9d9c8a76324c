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
        if not (models.can.reason and await self.service.page_service.may_learn(turn, Page(path=PERSONA))):
            return
        episodes = await memory.episodes.latest(turn.scope, turn.conversation, limit=_EPISODES)
        # Where Kith only listens, it has no manner to reflect on.
        if len(episodes) < _EPISODES or not any(
            entry.addressed for entry in await memory.log.recent(turn.scope, turn.conversation)
        ):
            return
        if not await memory.pages.is_time_for(turn.scope, "persona", _EVERY):
            return
        talk = "\n".join(f"- [{episode.ended_at:%Y-%m-%d}] {episode.summary}" for episode in episodes)
        instructions, reflection = await self.prompts.in_character(turn, prompt(__package__, "reflect")), None
        with suppress(ModelUnavailable):
            reflection = await models.ask(
                instructions, talk, Reflection, purpose="persona", person=turn.person.id, room=turn.scope.room
            )
        if reflection is None:
            return
        page = await memory.pages.get(turn.scope, PERSONA) or Page(path=PERSONA)
        earlier = [id for line in page.lines if trait_of(line.text)[0] == "relationship" for id in line.derived_from]
        derived_from = list(dict.fromkeys([*earlier, *(episode.id for episode in episodes)]))
        if reflection.relationship:
            relationship = shortened(reflection.relationship, LONGEST)
            await self.service.learn_trait(turn.scope, "relationship", relationship, derived_from)
        if not turn.person.is_silent:
            await self._propose(turn, reflection, derived_from)

    async def _propose(self, turn: Turn, reflection: Reflection, derived_from: list[str]) -> None:
        """Proposes at most one change, and none that only repeats the present trait."""
        character = await self.service.character(turn)
        for trait, value in (("speech", reflection.speech), ("temperament", reflection.temperament)):
            if value and value != getattr(character, trait):
                change = AcceptTrait(trait=trait, value=shortened(value, LONGEST), derived_from=derived_from)
                proposal = turn.t("persona.proposal", trait=trait_line(turn, trait, change.value))
                accept = Choice(turn.t("persona.accept"), change)
                stay = Choice(turn.t("persona.stay"), Dismiss())
                text = paragraphs(reflection.reason, proposal)
                return say(turn, Question(text, derived_from, choices=[accept, stay], searchable=True))
