"""Starts, finds and stops watches."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from adapters.events import Command
from bot.core import Turn
from bot.core.ports import DocumentIngest
from bot.features.watches.models import Watch, WatchRefused
from bot.features.watches.polling import MOST_FILES, file_stamps, validators
from bot.features.watches.repository import WatchRepository
from bot.infra.database import Transactions
from bot.infra.http import FetchFailed, HttpResponse
from memory import Scope
from memory.documents import Saved
from memory.text.lookup import LookupResult, look_up

_MOST_WATCHES = 100


@dataclass
class WatchService:
    """The methods that start a watch raise `WatchRefused`."""

    watches: WatchRepository
    documents: DocumentIngest
    transactions: Transactions

    async def watch_document(self, turn: Turn, saved: Saved, page: HttpResponse | None = None) -> Watch:
        """Starts a watch. A `page` that has just been fetched lets the first check be a conditional request."""
        source = await self.documents.log_source(turn, saved.origin or saved.title)
        watch = Watch(
            person=turn.person.id,
            kind="link" if "://" in saved.origin else "upload",
            target=saved.origin or saved.title,
            title=saved.title,
            room=turn.scope.room,
            document=saved.id,
            validators=validators(page) if page else {},
            derived_from=[saved.id, source.id],
        )
        return await self._add(turn, watch)

    async def watch_folder(self, turn: Turn, path: str) -> Watch:
        if not (turn.is_owner and isinstance(turn.event, Command)):
            raise WatchRefused("owners_only")
        folder = await asyncio.to_thread(lambda: Path(path.replace("\0", "")).expanduser().resolve())
        home = await asyncio.to_thread(turn.settings.home.resolve)
        if not await asyncio.to_thread(folder.is_dir):
            raise WatchRefused("no_folder")
        if folder.is_relative_to(home) or home.is_relative_to(folder):  # Kith's home holds everyone's pages.
            raise WatchRefused("own_home")
        try:
            await asyncio.to_thread(file_stamps, folder, self.documents.can_read)
        except FetchFailed:
            raise WatchRefused("too_many_files", MOST_FILES) from None
        source = await self.documents.log_source(turn, str(folder))
        watch = Watch(
            person=turn.person.id,
            kind="folder",
            target=str(folder),
            title=folder.name,
            room=turn.scope.room,
            derived_from=[source.id],
        )
        return await self._add(turn, watch)

    async def look_up(self, scope: Scope, name: str) -> LookupResult[Watch]:
        """Finds watches by name. With no name, every watch in the scope matches."""
        watches = await self.watches.in_scope(scope)
        if not name:
            return LookupResult(watches)
        return look_up(name, watches, lambda watch: [watch.title, watch.target, watch.label])

    async def stop(self, scope: Scope, id: str) -> Watch | None:
        """Returns the watch that was stopped, or None if the scope no longer has it."""
        watch = next((one for one in await self.watches.in_scope(scope) if one.id == id), None)
        if watch:
            await self.watches.delete(watch)
        return watch

    async def _add(self, turn: Turn, watch: Watch) -> Watch:
        """Stores nothing if the same target is being watched already."""

        async def add() -> None:
            others = await self.watches.in_scope(turn.scope)
            if any(other.target == watch.target for other in others):
                return
            if len(others) >= _MOST_WATCHES:
                raise WatchRefused("full", _MOST_WATCHES)
            await self.watches.save(watch)
            if watch.kind != "upload":
                first_check = turn.now if watch.kind == "folder" else turn.now + watch.wait
                await self.watches.schedule_check(turn.address, watch, first_check)

        await self.transactions.transaction(add)
        return watch
