"""Changes a person's time zone, and tells the features that depend on it."""

from dataclasses import dataclass

from bot.core.event_bus import EventBus
from bot.core.events import TimezoneChanged
from bot.core.identity.repository import PersonRepository
from bot.core.turn import Turn


@dataclass
class TimezoneService:
    people: PersonRepository
    events: EventBus

    async def change(self, turn: Turn, zone: str) -> None:
        """Call it in a transaction."""
        await self.people.update(turn.person, zone=zone)
        turn.note_change()
        turn.say(turn.t("accounts.zone_set", zone=zone, now=turn.moment(turn.now)))
        await self.events.publish(TimezoneChanged(turn))
