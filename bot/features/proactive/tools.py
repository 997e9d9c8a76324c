"""The model's tool for what /quiet does."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool_on_request
from bot.core.tools import ClockTime
from bot.features.proactive import formatting
from bot.features.proactive.quiet import QuietService


class SetQuiet(ToolInput):
    """Set when Kith may speak first to this person. Give only what should change. Their own reminders always arrive."""

    suggestions: Literal["on", "off"] | None = Field(None, description="Off stops suggestions, follow-ups and digest")
    quiet_from: ClockTime | None = Field(None, description="HH:MM")
    quiet_until: ClockTime | None = None


@dataclass
class QuietTools:
    service: QuietService

    def all(self) -> list[Tool]:
        name = "set_quiet_hours_or_suggestions"
        return [tool_on_request(name, SetQuiet, self._set, Permission.CHANGE, confirms=True)]

    async def _set(self, call: ToolContext, given: SetQuiet) -> ToolResult:
        if not given.model_fields_set:
            raise ToolFailed(Fault.LOGIC, "give suggestions, quiet_from or quiet_until")
        turn, silent = call.turn.in_private_chat(), given.suggestions == "off" if given.suggestions else None

        async def change() -> ToolResult:
            preferences = await self.service.change(turn, silent=silent, start=given.quiet_from, end=given.quiet_until)
            return call.show_in(turn, formatting.quiet_changed(turn, preferences))

        return await call.commit(change)
