"""Whether Kith speaks its answers to a person."""

from dataclasses import dataclass

from bot.core import PersonRepository, Turn
from bot.core.ports import SharedThing
from bot.core.services.shared.models import Fields, private_thing
from bot.core.services.shared.service import SharedThingService


@dataclass
class VoiceSettingService:
    people: PersonRepository
    shared: SharedThingService

    async def change(self, turn: Turn, mode: str) -> None:
        thing, fields = private_thing("voice_replies"), {"mode": mode}
        await self.shared.record_fields(turn, thing, await self.read(turn, thing), fields)
        await self.write(turn, thing, fields)

    async def read(self, turn: Turn, _: SharedThing) -> Fields:
        return {"mode": (await self.people.get(turn.person.id) or turn.person).preferences.get("voice", "auto")}

    async def write(self, turn: Turn, _: SharedThing, fields: Fields) -> None:
        await self.people.prefer(turn.person, "voice", fields["mode"])
