"""Takes in many events from another calendar, without reading all of a place's events for each one."""

from dataclasses import dataclass, replace

from bot.core.identity.models import Room
from bot.core.services.events.models import EventOrigin, EventOutcome
from bot.core.services.events.service import EventService
from bot.core.services.facts import FactAnnouncer
from bot.core.turn import Turn
from memory import Change
from memory.calendar import CalendarEvent


class _JournalOnly(FactAnnouncer):
    """The other features would compare each new event with all of the person's reminders and events."""

    async def tell_features(self, turn: Turn, change: Change) -> None:
        await turn.work.flush()


@dataclass
class BulkEventService(EventService):
    async def add_distinct(
        self, turn: Turn, room: Room | None, event: CalendarEvent, origin: EventOrigin
    ) -> EventOutcome:
        """The caller has read the place's events, and knows that this one is new and within `MOST_EVENTS`.

        The addition is journalled, but no `FactChanged` is published.
        """
        quiet = replace(self, announcer=_JournalOnly(**vars(self.announcer)))
        return await quiet._write(turn, None, event, room, origin, None)
