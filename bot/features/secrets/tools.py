"""The model's tool for having a sealed value shown. Its result never holds one."""

from dataclasses import dataclass

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool
from bot.features.secrets.formatting import give_back
from bot.features.secrets.matching import current, nearest_to
from bot.features.secrets.service import SecretService

_LISTED = 40


class ShowSecret(ToolInput):
    """Show the person a sealed password, PIN, key or card number. You see such a value only as [secret]."""

    label: str


@dataclass
class SecretTools:
    service: SecretService

    def all(self) -> list[Tool]:
        return [tool("show_secret", ShowSecret, self._show, Permission.READ, confirms=True)]

    async def _show(self, call: ToolContext, given: ShowSecret) -> ToolResult | str:
        visible = await self.service.visible_to(call.turn)
        if chosen := nearest_to(given.label, newest := current(visible)):
            give_back(call.turn, chosen, visible)
            return ToolResult("the sealed value.", shown_to_person=True)
        if not newest:
            return "Nothing is sealed here."
        call.cite(each.id for each in newest[:_LISTED])
        call.note_outside_text()  # other people and documents word the labels
        more = f"\n[and {len(newest) - _LISTED} more]" if len(newest) > _LISTED else ""
        return (
            "None has that label. These are sealed here:\n" + "\n".join(each.text for each in newest[:_LISTED]) + more
        )
