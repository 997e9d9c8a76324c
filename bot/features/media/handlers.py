"""/voice, and the button under a photographed appointment."""

from dataclasses import dataclass, replace

from bot.core import PersonRepository, Turn, say
from bot.core.ports import Reminders
from bot.features.media.models import RemindFromPicture
from bot.infra.extras import has_extra
from bot.infra.i18n import paragraphs

_MODES = {
    "on": "on",
    "always": "on",
    "开": "on",
    "off": "off",
    "never": "off",
    "关": "off",
    "auto": "auto",
    "自动": "auto",
}


@dataclass
class MediaHandlers:
    people: PersonRepository
    reminders: Reminders

    async def remind(self, turn: Turn, offer: RemindFromPicture) -> None:
        for reply in await self.reminders.create(
            turn, offer.request, offer.derived_from, offer.said_at, offer.said_time
        ):
            say(turn, reply)

    async def voice(self, turn: Turn, word: str) -> None:
        if mode := _MODES.get(word.lower()):
            turn = replace(turn, person=await self.people.prefer(turn.person, "voice", mode))
        state = turn.t(f"media.voice_{turn.person.preferences.get('voice', 'auto')}")
        say(
            turn,
            paragraphs(
                state,
                None if mode else turn.t("media.voice_how"),
                None if has_extra("voice") else turn.t("media.not_installed"),
            ),
        )
