"""Changes a person's preferences so that the change can be undone."""

from dataclasses import dataclass

from bot.core.identity.models import NOTIFICATIONS, Person
from bot.core.identity.repository import PersonRepository
from bot.core.ports import SharedThing
from bot.core.services.people.notifications import NotificationPreferences
from bot.core.services.shared.models import Fields, private_thing
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import Turn
from bot.core.turn_factory import TurnFactory


@dataclass
class NotificationSettings:
    """Quiet hours and the digest are stored together. `read` and `write` are for a `FieldReverter`."""

    people: PersonRepository
    shared: SharedThingService
    turns: TurnFactory

    async def change(self, turn: Turn, kind: str, preferences: NotificationPreferences, now: str = "") -> Person:
        thing, fields = private_thing(kind), preferences.model_dump(mode="json")
        await self.shared.record_fields(turn, thing, await self.read(turn, thing), fields, now)
        return await self.write(turn, thing, fields)

    async def read(self, turn: Turn, _: SharedThing) -> Fields:
        return NotificationPreferences.of(await self.turns.refreshed(turn)).model_dump(mode="json")

    async def write(self, turn: Turn, _: SharedThing, fields: Fields) -> Person:
        return await self.people.prefer(turn.person, NOTIFICATIONS, dict(fields))
