"""A person's own /timezone, /language and /name."""

from dataclasses import dataclass

from bot.core import Phrases, Turn, say, say_not_found
from bot.core.formatting import zone_set
from bot.core.services.people.timezones import TimezoneService
from bot.features.accounts import formatting
from bot.features.accounts.profile import ProfileService
from bot.infra.i18n import shortened
from bot.timeparse import find_zone

TIMEZONE_PHRASES = Phrases(
    (r"(?:(?:set|change) )?my time ?zone (?:is|to)(?: now)? (.{2,60})", r"\1"),
    (r"把?我的时区(?:是|改成|改为|设为|设置为)(.{2,30})", r"\1"),
)


@dataclass
class ProfileHandlers:
    profiles: ProfileService
    timezones: TimezoneService

    async def timezone(self, turn: Turn, words: str) -> None:
        if not words:
            key = "accounts.zone_is" if turn.knows_zone else "accounts.zone_unknown"
            say(turn, turn.t(key, now=turn.moment(turn.now)))
        elif zone := find_zone(words):
            say(turn, zone_set(turn, zone))
            await self.timezones.change(turn, zone)
        else:
            say_not_found(turn, turn.t("accounts.no_such_zone", words=shortened(words, 60)))

    async def language(self, turn: Turn, words: str) -> None:
        language = {"english": "en", "chinese": "zh", "中文": "zh"}.get(words.lower(), words.lower())
        say(turn, formatting.language_set(turn, await self.profiles.set_language(turn, language)))

    async def name(self, turn: Turn, name: str) -> None:
        person = await self.profiles.set_name(turn, name) if name else turn.person
        say(turn, turn.t("accounts.name_is", name=person.name))
