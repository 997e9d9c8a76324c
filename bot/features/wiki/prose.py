"""Puts a wiki page into prose when someone reads it. Until then it holds its claims, which need no model."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from bot.core import UserContext
from bot.core.services.reading.service import ReadingService
from bot.features.wiki.folders import FolderService
from bot.features.wiki.headings import wiki_wording
from bot.features.wiki.service import WikiService
from bot.features.wiki.writer import ModelPageWriter
from bot.infra.models import Models
from memory import ModelUnavailable
from memory.memory import Memory

_PATIENCE = 15  # After this many seconds the reader gets the plain claims.


@dataclass
class ProseService:
    """Provides the `WikiProse` port. Its methods may call a model, so call them outside a transaction."""

    wiki: WikiService
    folders: FolderService
    memory: Memory
    models: Models
    reading: ReadingService

    async def write(self, user: UserContext, name: str) -> None:
        """Writes what the page of this name lacks, if it is a wiki page."""
        await self.reading.catch_up(user)
        page = await self.wiki.find(user, name) if self.models.can.reason else None
        if page and page.kind == "wiki":
            await self._write(user, page.path, 1)

    async def write_all(self, user: UserContext) -> None:
        if self.models.can.reason:
            await self._write(user, None, user.settings.dream_calls)

    async def _write(self, user: UserContext, path: str | None, most_pages: int) -> None:
        publisher, words = self.memory.dreams.wiki, await wiki_wording(self.memory, user)
        writer = ModelPageWriter(self.models, user.person.id, user.scope.room)
        await publisher.prepare_for_prose(user.scope, path, user.zone, words)
        pages = await publisher.waiting_for_prose(user.scope, most_pages, path)
        with suppress(ModelUnavailable, TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                for page in pages:
                    await publisher.write_prose(user.scope, page, writer, words)
        if pages:
            await self.folders.sync_soon(user.scope.space)
