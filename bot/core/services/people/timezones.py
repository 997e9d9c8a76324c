"""Changes a person's time zone, and tells the features that depend on it."""

from dataclasses import dataclass, replace

from bot.core.event_bus import EventBus
from bot.core.events import TimezoneChanged
from bot.core.identity.repository import PersonRepository
from bot.core.turn import Turn


@dataclass
class TimezoneService:
    people: PersonRepository
    events: EventBus

    async def change(self, turn: Turn, zone: str | None) -> Turn:
        """Returns the turn in the new zone. Call it in a transaction, after saying `zone_set`: features add to that."""
        earlier, turn = turn.person.zone, replace(turn, person=await self.people.update(turn.person, zone=zone))
        await self.events.publish(TimezoneChanged(turn, earlier))
        return turn
