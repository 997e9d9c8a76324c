"""Takes in many events from another calendar, without reading all of a place's events for each one."""

from dataclasses import dataclass

from bot.core.identity.models import Room
from bot.core.services.events.models import EventOrigin, EventOutcome
from bot.core.services.events.service import EventService
from bot.core.turn import Turn
from memory.calendar import CalendarEvent


@dataclass
class BulkEventService(EventService):
    async def add_distinct(
        self, turn: Turn, room: Room | None, event: CalendarEvent, origin: EventOrigin
    ) -> EventOutcome:
        """The caller has read the place's events, and knows that this one is new and within `MOST_EVENTS`."""
        return await self._write(turn, None, event, room, origin, None)
