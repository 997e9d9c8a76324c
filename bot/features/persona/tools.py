"""The model's tools for changing its own persona."""

from dataclasses import dataclass
from typing import Literal

from bot.core import Permission, Reply, Tool, ToolContext, ToolInput, ToolResult, tool_on_request
from bot.features.persona.formatting import trait_set
from bot.features.persona.service import PersonaService


class ChangePersona(ToolInput):
    """Change your own name, background, habits of speech or temperament here, when the person asks you to."""

    trait: Literal["name", "background", "speech", "temperament"]
    value: str


class ResetPersona(ToolInput):
    """Go back to your usual name and manner here."""


@dataclass
class PersonaTools:
    service: PersonaService

    def all(self) -> list[Tool]:
        return [
            tool_on_request("change_persona", ChangePersona, self._change, Permission.CHANGE),
            tool_on_request("reset_persona", ResetPersona, self._reset, Permission.CHANGE),
        ]

    async def _change(self, call: ToolContext, given: ChangePersona) -> ToolResult:
        async def change() -> ToolResult:
            stored = await self.service.set_trait(call.turn, given.trait, given.value, call.turn.derived_from)
            return call.show(Reply(trait_set(call.turn, given.trait, stored), searchable=True))

        return await call.commit(change)

    async def _reset(self, call: ToolContext, _: ResetPersona) -> ToolResult:
        async def change() -> ToolResult:
            await self.service.reset(call.turn)
            return call.show(Reply(call.turn.t("persona.reset"), undoable=True))

        return await call.commit(change)
