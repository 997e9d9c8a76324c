"""A person's name, language and time zone, which go with them into every room."""

from dataclasses import dataclass, replace

from bot.core import Person, PersonRepository, Turn
from bot.core.events import TimezoneChanged
from bot.core.ports import SharedThing
from bot.core.services.people.namesakes import Namesakes
from bot.core.services.people.timezones import TimezoneService
from bot.core.services.shared.models import Fields, private_thing
from bot.core.services.shared.service import SharedThingService
from bot.infra.i18n import LANGUAGES, shortened


@dataclass
class ProfileService:
    people: PersonRepository
    namesakes: Namesakes
    timezones: TimezoneService
    shared: SharedThingService

    async def set_language(self, turn: Turn, language: str) -> Person:
        """Fixes the person's language. With one that Kith does not have, it follows what the person writes."""
        person = await self.people.update(turn.person, language=language) if language in LANGUAGES else turn.person
        person = await self.people.prefer(person, "language", language if language in LANGUAGES else None)
        await self._record(turn, "language", turn.person, person, person.preferences["language"] or "")
        return person

    async def set_name(self, turn: Turn, name: str) -> Person:
        person = await self.namesakes.told_apart(await self.people.update(turn.person, name=shortened(name, 60)))
        await self._record(turn, "name", turn.person, person, person.name)
        return person

    async def record_zone(self, changed: TimezoneChanged) -> None:
        person = changed.turn.person
        earlier = person.model_copy(update={"zone": changed.earlier})
        await self._record(changed.turn, "time_zone", earlier, person, person.zone or "")

    async def read(self, turn: Turn, _: SharedThing) -> Fields:
        return _fields(await self.people.get(turn.person.id) or turn.person)

    async def write(self, turn: Turn, thing: SharedThing, fields: Fields) -> None:
        turn = replace(turn, person=await self.people.get(turn.person.id) or turn.person)
        if thing.kind == "time_zone":
            await self.timezones.change(turn, fields["zone"])
        elif thing.kind == "name":
            await self.set_name(turn, fields["name"])
        else:
            person = await self.people.update(turn.person, language=fields["language"])
            await self.people.prefer(person, "language", fields["chosen_language"])

    async def _record(self, turn: Turn, kind: str, before: Person, after: Person, now: str) -> None:
        await self.shared.record_fields(turn, private_thing(kind), _fields(before), _fields(after), now)


def _fields(person: Person) -> Fields:
    chosen = person.preferences.get("language")
    return {"name": person.name, "zone": person.zone, "language": person.language, "chosen_language": chosen}
