"""The model's tool for events."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, log_message, tool
from bot.core.services.events.models import EventOrigin
from bot.core.services.reading.service import ReadingService
from bot.features.events import formatting
from bot.features.events.handlers import EventHandlers
from bot.features.events.models import EventRequest, EventWords
from bot.features.events.requests import EventRequests, RequestOutcome, UnreadTime

_BRIEF = "calendar; times in English. on: which days of a repeat. takes: driver, or ? if a child needs one"
_HOW = 'Write times in English, as "18 March 15:00-16:00", "every Monday 16:30", "12 to 14 April" or "from 5 April"'


class ChangeEvent(ToolInput):
    """Add an event to the calendar, or change or cancel one."""

    action: Literal["add", "change", "cancel"]
    title: str = Field(min_length=1)
    when: str = ""
    on: str = ""
    goes: str | None = None
    takes: str | None = None
    place: str | None = None
    rename: str | None = None
    room: str = ""


@dataclass
class EventTools:
    requests: EventRequests
    handlers: EventHandlers
    reading: ReadingService

    def all(self) -> list[Tool]:
        change = Permission.CHANGE
        return [tool("change_event", ChangeEvent, self._change, change, seconds=300, confirms=True, brief=_BRIEF)]

    async def _change(self, call: ToolContext, given: ChangeEvent) -> ToolResult:
        turn, is_new = call.turn, given.action == "add"
        # Some models send every argument, so an empty one changes nothing.
        parts = {name: getattr(given, name) or None for name in ("place", "goes", "takes")}
        words = EventWords(when=given.when, title=given.title if is_new else given.rename or None, **parts)
        request, stored = EventRequest(cancels=given.action == "cancel", on=given.on, words=words), None
        if is_new:
            room = await self.handlers.calendar_named(turn, given.room)
        else:
            if request.cancels:  # The time of a cancellation can only say which occurrence is meant.
                request = EventRequest(cancels=True, on=given.on or given.when)
            elif words == EventWords():
                raise ToolFailed(Fault.LOGIC, "give what is to change")
            found = await self.requests.find(turn, given.title, request.on)
            if not found.only:  # Unread talk may have told of it.
                await self.reading.catch_up(turn)
                found = await self.requests.find(turn, given.title, request.on)
            if not found.candidates:
                raise ToolFailed(Fault.UNAVAILABLE, "no coming event has that title; read_agenda lists them")
            if (stored := found.only) is None:
                return call.show(formatting.which_event(turn, given.title, found.candidates, request))
            room = stored.room
        if room and not turn.room:
            call.require_approval_unless_said(*filter(None, [words.title, words.place]))

        async def change() -> ToolResult:
            entry = await log_message(turn)
            origin = EventOrigin(entry, [] if entry else call.derived_from, untrusted=turn.work.read_outside_text)
            result: RequestOutcome = await (
                self.requests.change(turn, stored, request, origin)
                if stored
                else self.requests.add(turn, room, words, origin)
            )
            if isinstance(result, UnreadTime):
                raise ToolFailed(Fault.LOGIC, f'"{result.words}" is missing, past or unclear. {_HOW}')
            return call.show(await self.handlers.conclude(turn, result))

        return await call.commit(change)
