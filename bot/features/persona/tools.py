"""The model's tool for changing its own persona."""

from dataclasses import dataclass
from typing import Literal

from bot.core import Permission, Reply, Tool, ToolContext, ToolInput, ToolResult, say, tool
from bot.features.persona.service import PersonaService


class ChangePersona(ToolInput):
    """Change your own name, background, habits of speech or temperament here, when the person asks you to."""

    trait: Literal["name", "background", "speech", "temperament"]
    value: str


@dataclass
class PersonaTools:
    service: PersonaService

    def all(self) -> list[Tool]:
        return [tool("change_persona", ChangePersona, self._change, Permission.CHANGE)]

    async def _change(self, call: ToolContext, given: ChangePersona) -> ToolResult:
        async def change() -> ToolResult:
            turn = call.turn
            say(
                turn,
                Reply(
                    text := await self.service.set_trait(turn, turn.scope, given.trait, given.value, turn.derived_from),
                    [],
                    searchable=True,
                ),
            )
            return ToolResult(text, shown_to_person=True)

        return await call.commit(change)
