"""Commits pages, and shows or restores their earlier versions."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.event_bus import EventBus
from bot.core.events import PagesCommitted
from bot.core.speaking import say
from bot.core.turn import Turn
from bot.infra.i18n import bullets, paragraphs
from memory import NotFound, Scope
from memory.memory import Memory
from memory.pages import Page

_SHOWN_VERSIONS = 15


@dataclass
class PageService:
    memory: Memory
    events: EventBus

    async def write(self, scope: Scope, pages: Sequence[Page], reason: str) -> None:
        await self.memory.pages.commit(scope, pages, reason)
        await self.events.publish(PagesCommitted(scope.space))

    async def show_history(self, turn: Turn, path: str | None) -> None:
        history = await self.memory.pages.history(turn.scope, path, _SHOWN_VERSIONS + 1)
        lines = [
            turn.t("wiki.version", title=one.title, version=one.version, day=turn.day(one.at), reason=one.reason)
            for one in history[:_SHOWN_VERSIONS]
        ]
        older = turn.t("wiki.older_versions") if len(history) > _SHOWN_VERSIONS else None
        say(turn, paragraphs(bullets(lines) or turn.t("wiki.no_history"), older))

    async def revert(self, turn: Turn, path: str, version: int | None) -> None:
        try:
            revision = await self.memory.pages.revert(turn.scope, path, version)
        except NotFound:
            return say(turn, turn.t("wiki.no_version"))
        await self.events.publish(PagesCommitted(turn.scope.space))
        return say(turn, turn.t("wiki.reverted", title=revision.title, version=revision.version))
