"""The model's tool for setting a time zone."""

from dataclasses import dataclass

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, UserContext, tool
from bot.core.services.people.timezones import TimezoneService
from bot.timeparse import find_zone


class SetTimeZone(ToolInput):
    """Set the speaker's time zone, when they say where they now live or stay. Kith confirms it."""

    zone: str = Field(description="As in Europe/Lisbon")


@dataclass
class AccountTools:
    timezones: TimezoneService

    def available(self, user: UserContext) -> list[Tool]:
        return [tool("set_time_zone", SetTimeZone, self._set_zone, Permission.CHANGE, confirms=True)]

    async def _set_zone(self, call: ToolContext, given: SetTimeZone) -> ToolResult:
        zone = find_zone(given.zone)
        if zone is None:
            raise ToolFailed(Fault.LOGIC, "there is no such zone")

        async def change() -> ToolResult:
            await self.timezones.change(call.turn, zone)
            return ToolResult(f"their time zone is {zone}", shown_to_person=True)

        return await call.commit(change)
