"""Handles /voice, and the button under a photographed appointment."""

from dataclasses import dataclass

from bot.core import Turn, say
from bot.core.ports import Reminders
from bot.features.media import formatting
from bot.features.media.models import RemindFromPicture
from bot.features.media.service import VoiceSettingService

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
    setting: VoiceSettingService
    reminders: Reminders

    async def remind(self, turn: Turn, offer: RemindFromPicture) -> None:
        replies = await self.reminders.create(turn, offer.request, offer.derived_from, offer.said_at, offer.said_time)
        for reply in replies:
            say(turn, reply)

    async def voice(self, turn: Turn, word: str) -> None:
        if mode := _MODES.get(word.lower()):
            await self.setting.change(turn, mode)
            say(turn, formatting.voice_setting(turn, mode))
        else:
            say(turn, formatting.voice_setting(turn, turn.person.preferences.get("voice", "auto"), with_help=True))
