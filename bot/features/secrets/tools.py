"""The model's tool for having a sealed value shown. Its result never holds one."""

from dataclasses import dataclass

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool
from bot.core.tools import records_in_parts
from bot.features.secrets.delivery import send_values
from bot.features.secrets.matching import best_matches, current
from bot.features.secrets.service import SecretService


class ShowSecret(ToolInput):
    """Show the person a sealed password, PIN, key or card number. You see such a value only as [secret]."""

    label: str
    part: int = Field(1, ge=1)


@dataclass
class SecretTools:
    service: SecretService

    def all(self) -> list[Tool]:
        return [
            tool(
                "show_secret",
                ShowSecret,
                self._show,
                Permission.READ,
                confirms=True,
                brief="you see it only as [secret]",
            )
        ]

    async def _show(self, call: ToolContext, given: ShowSecret) -> object:
        visible = await self.service.visible_to(call.turn)
        if chosen := best_matches(given.label, newest := current(visible)):
            send_values(call.turn, chosen, visible)
            return ToolResult("The sealed value.", shown_to_person=True)
        call.cite(value.id for value in newest)
        if newest:
            call.note_outside_text()  # Other people and documents word the labels.
        return {"found": False, "sealed_here": records_in_parts([value.text for value in newest], given.part)}
