"""Commits pages, and tells the features that keep copies of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.event_bus import EventBus
from bot.core.events import PagesCommitted
from memory import NotFound, Scope
from memory.memory import Memory
from memory.pages import Page, Revision


@dataclass
class PageService:
    memory: Memory
    events: EventBus

    async def write(self, scope: Scope, pages: Sequence[Page], reason: str) -> None:
        await self.memory.pages.commit(scope, pages, reason)
        await self.events.publish(PagesCommitted(scope.space))

    async def revert(self, scope: Scope, path: str, version: int | None) -> Revision | None:
        """Returns None if there is no such earlier version."""
        try:
            revision = await self.memory.pages.revert(scope, path, version)
        except NotFound:
            return None
        await self.events.publish(PagesCommitted(scope.space))
        return revision
