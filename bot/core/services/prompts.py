"""Collects the plugins' prompt sections."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.context import UserContext
from bot.core.identity.models import Room
from bot.core.prompts import BASE_SCOPE, PromptRequest, PromptSection
from bot.core.registry import PluginRegistry
from memory.memory import Memory


@dataclass
class PromptService:
    registry: PluginRegistry
    memory: Memory

    async def sections(self, user: UserContext, text: str, rooms: Sequence[Room] = ()) -> list[PromptSection]:
        pages = self.memory.pages
        base_pages, own_pages = await pages.for_prompt(BASE_SCOPE), await pages.for_prompt(user.scope)
        request = PromptRequest(user, text, base_pages, own_pages, rooms)
        return [each for plugin in self.registry.plugins if plugin.prompt for each in await plugin.prompt(request)]

    async def in_character(self, user: UserContext, instructions: str) -> str:
        """The instructions with the persona, for any call that speaks or decides for Kith."""
        return "\n\n".join([instructions, *(each.text for each in await self.sections(user, "") if each.stable)])
