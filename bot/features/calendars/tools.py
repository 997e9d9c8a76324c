"""The model's tools for followed calendars and free time. What /calendar says is never shown to the model."""

from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Literal

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool_on_request
from bot.core.services.reaching.formatting import why_unreachable
from bot.core.services.reaching.models import Unreachable
from bot.core.services.reaching.service import ReachService
from bot.core.tools import records_in_parts
from bot.features.calendars import formatting, link_formatting
from bot.features.calendars.free_time import FreeTimeService
from bot.features.calendars.handlers import CalendarHandlers
from bot.features.calendars.link_handlers import CalendarLinkHandlers
from bot.features.calendars.links import CalendarLinkService
from bot.features.calendars.service import CalendarService


class ShowCalendars(ToolInput):
    """Show the person which of their calendars Kith follows, and how to add one."""


class ChangeCalendars(ToolInput):
    """Let a room know when this person is busy (never with what), end that, or stop following a calendar."""

    action: Literal["share", "unshare", "stop"]
    name: str = Field("", description="The room's name, or the calendar's to stop it. Empty if they named none")


class WriteToCalendar(ToolInput):
    """Keep a room's events, or this person's own, in sync with their CalDAV calendar (phone, iCloud), or stop that."""

    action: Literal["start", "stop"]
    room: str = Field("", description="The room's name. Empty for the place where they asked")


class FindFreeTime(ToolInput):
    """Find when this person and others are all awake and free, by their time zones and shared calendars."""

    others: list[str] = Field(description='Names as they said them, or "everyone". Empty for this person alone')
    first_day: date
    last_day: date
    part: int = Field(1, ge=1)


@dataclass
class CalendarTools:
    service: CalendarService
    free_time: FreeTimeService
    linking: CalendarLinkService
    handlers: CalendarHandlers
    link_handlers: CalendarLinkHandlers
    reach: ReachService

    def all(self) -> list[Tool]:
        return [
            tool_on_request("show_calendars", ShowCalendars, self._show, Permission.READ, confirms=True),
            tool_on_request("share_or_stop_calendar", ChangeCalendars, self._change, Permission.ACT, confirms=True),
            tool_on_request("write_to_calendar", WriteToCalendar, self._write, Permission.ACT, confirms=True),
            tool_on_request("find_free_time", FindFreeTime, self._find_free_time, Permission.READ),
        ]

    async def _show(self, call: ToolContext, _: ShowCalendars) -> ToolResult:
        turn = call.turn.in_private_chat().unlogged
        return call.show_in(turn, await self.handlers.overview(turn))

    async def _change(self, call: ToolContext, given: ChangeCalendars) -> ToolResult:
        turn = call.turn.in_private_chat().unlogged

        async def stop() -> ToolResult:
            return call.show_in(turn, formatting.stopped(turn, await self.service.stop(turn, given.name)))

        if given.action == "stop":
            return await call.commit(stop)
        change = await self.free_time.plan_sharing(turn, given.name, agreed=given.action == "share")

        async def change_sharing() -> ToolResult:
            await self.free_time.change_sharing(turn, change)
            return call.show_in(turn, formatting.sharing_changed(turn, change))

        return await call.commit(change_sharing)

    async def _write(self, call: ToolContext, given: WriteToCalendar) -> ToolResult:
        turn = call.turn.in_private_chat().unlogged
        if given.action == "start":
            options = await self.linking.options(turn, given.room)
            return call.show_in(turn, link_formatting.which_calendar(turn, options))
        links = await self.linking.to_end(turn, given.room)

        async def end() -> ToolResult:
            return call.show_in(turn, await self.link_handlers.end(turn, links))

        return await call.commit(end)

    async def _find_free_time(self, call: ToolContext, given: FindFreeTime) -> dict[str, object]:
        turn, zone = call.turn, call.turn.now.tzinfo
        start, end = datetime.combine(given.first_day, time.min, zone), datetime.combine(given.last_day, time.max, zone)
        if end <= max(start, turn.now):
            raise ToolFailed(Fault.LOGIC, "last_day is in the past, or before first_day")
        try:
            contacts = await self.reach.resolve(turn, ", ".join(given.others)) if given.others else []
        except Unreachable as refusal:
            raise ToolFailed(Fault.UNAVAILABLE, why_unreachable(call.turn, refusal)) from None
        found = await self.free_time.find(turn, contacts, start, end)
        spans = [
            {"day": f"{since:%F %A}", "from": f"{since:%R}", "to": f"{until:%R}"} for since, until in found.spans or ()
        ]
        return {
            "counted": found.counted,
            "without_a_shared_calendar": found.not_counted,
            "time_zones": found.zones,
            "times_are_in": turn.zone,
            "searched_only_until": found.cut_at and found.cut_at.isoformat(timespec="minutes"),
            "free": records_in_parts(spans, given.part) if found.is_informative else "unknown",
        }
