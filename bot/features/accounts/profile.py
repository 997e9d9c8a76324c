"""A person's name and language, which go with them into every room."""

from dataclasses import dataclass

from bot.core import PersonRepository, Turn
from bot.infra.i18n import LANGUAGES, shortened


@dataclass
class ProfileService:
    people: PersonRepository

    async def set_language(self, turn: Turn, language: str) -> None:
        """With a language that Kith does not have, it follows what the person writes."""
        if language in LANGUAGES:
            await self.people.update(turn.person, language=language)
        await self.people.prefer(turn.person, "language", language if language in LANGUAGES else None)
        turn.say(turn.t("accounts.language_fixed" if language in LANGUAGES else "accounts.language_follows"))

    async def set_name(self, turn: Turn, name: str) -> None:
        if name:
            await self.people.update(turn.person, name=shortened(name, 60))
        turn.say(turn.t("accounts.name_is", name=turn.person.name))
