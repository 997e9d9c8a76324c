"""A person's name and language, which go with them into every room."""

from dataclasses import dataclass, replace

from bot.core import PersonRepository, Turn, say
from bot.infra.i18n import LANGUAGES, shortened


@dataclass
class ProfileService:
    people: PersonRepository

    async def set_language(self, turn: Turn, language: str) -> None:
        """With a language that Kith does not have, it follows what the person writes."""
        if language in LANGUAGES:
            turn = replace(turn, person=await self.people.update(turn.person, language=language))
        await self.people.prefer(turn.person, "language", language if language in LANGUAGES else None)
        say(turn, turn.t("accounts.language_fixed" if language in LANGUAGES else "accounts.language_follows"))

    async def set_name(self, turn: Turn, name: str) -> None:
        if name:
            turn = replace(turn, person=await self.people.update(turn.person, name=shortened(name, 60)))
        say(turn, turn.t("accounts.name_is", name=turn.person.name))
