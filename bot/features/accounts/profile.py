"""A person's name and language, which go with them into every room."""

from dataclasses import dataclass

from bot.core import Person, PersonRepository
from bot.core.services.people.namesakes import Namesakes
from bot.infra.i18n import LANGUAGES, shortened


@dataclass
class ProfileService:
    people: PersonRepository
    namesakes: Namesakes

    async def set_language(self, person: Person, language: str) -> Person:
        """Fixes the person's language. With one that Kith does not have, it follows what the person writes."""
        if language in LANGUAGES:
            person = await self.people.update(person, language=language)
        return await self.people.prefer(person, "language", language if language in LANGUAGES else None)

    async def set_name(self, person: Person, name: str) -> Person:
        return await self.namesakes.told_apart(await self.people.update(person, name=shortened(name, 60)))
