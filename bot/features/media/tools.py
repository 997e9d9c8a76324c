"""The model's tool for the voice setting."""

from dataclasses import dataclass
from typing import Literal

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool_on_request
from bot.features.media import formatting
from bot.features.media.service import VoiceSettingService


class SetVoice(ToolInput):
    """Set whether Kith speaks its answers to this person. With "auto", it answers voice with voice."""

    mode: Literal["on", "off", "auto"]


@dataclass
class MediaTools:
    setting: VoiceSettingService

    def all(self) -> list[Tool]:
        return [tool_on_request("set_voice_replies", SetVoice, self._set, Permission.CHANGE, confirms=True)]

    async def _set(self, call: ToolContext, given: SetVoice) -> ToolResult:
        async def change() -> ToolResult:
            await self.setting.change(call.turn, given.mode)
            return call.show_privately(formatting.voice_setting(call.turn.in_private_chat(), given.mode))

        return await call.commit(change)
