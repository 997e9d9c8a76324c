"""Checks a watched link or folder for changes."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from bot.core import EventBus, Turn, say
from bot.core.events import DocumentRead
from bot.core.formatting import document_refusal, why_unreadable
from bot.core.ports import DocumentIngest, UnreadableDocument
from bot.core.services.data_changes.models import ForgetSome
from bot.core.services.data_changes.service import DataChangeService
from bot.features.watches import formatting
from bot.features.watches.changes import ChangeReporter
from bot.features.watches.models import CheckWatch, Watch
from bot.features.watches.repository import WatchRepository
from bot.infra.database import DatabaseError
from bot.infra.http import FetchFailed, HttpResponse, fetch
from bot.infra.i18n import Markup
from memory import Erasure, NotFound
from memory.memory import Memory

_FAILURES_BEFORE_NOTICE = 3
MOST_FILES = 5000
_RELIST_SECONDS = 30

log = logging.getLogger(__name__)


def validators(page: HttpResponse) -> dict[str, str]:
    conditions = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
    return {header: page.headers[given] for given, header in conditions.items() if given in page.headers}


def file_stamps(folder: Path, can_read: Callable[[Path], bool]) -> dict[str, str]:
    """Returns each readable file's time and size. Hidden files are left out, and links, which may lead anywhere."""
    if not folder.is_dir():
        raise FetchFailed("the folder is not there")
    found: dict[str, str] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))):
            with suppress(OSError):
                if can_read(file) and file.is_file() and not file.is_symlink():
                    found[str(file)] = f"{file.stat().st_mtime_ns}/{file.stat().st_size}"
            if len(found) > MOST_FILES:
                raise FetchFailed(f"it has more than {MOST_FILES:,} files, which is the limit")
    return found


@dataclass
class WatchPoller:
    watches: WatchRepository
    documents: DocumentIngest
    changes: ChangeReporter
    memory: Memory
    events: EventBus
    data_changes: DataChangeService

    async def check(self, turn: Turn, job: CheckWatch) -> None:
        if (watch := await self.watches.get(turn.person.id, job.id)) is None:
            return None
        try:
            changed = await (self._check_folder if watch.kind == "folder" else self._check_link)(turn, watch)
            watch.quiet, watch.failures = 0 if changed else watch.quiet + 1, 0
        except (FetchFailed, UnreadableDocument) as error:
            watch.failures += 1
            if watch.failures == _FAILURES_BEFORE_NOTICE:
                say(turn, turn.t("watches.failing", title=watch.title, cause=why_unreadable(turn, error)))
        except NotFound:
            return await self.watches.delete(watch)

        async def reschedule() -> None:
            if await self.watches.get(watch.person, watch.id):
                await self.watches.save(watch)
                await self.watches.schedule_check(turn.address, watch, turn.now + watch.wait)

        return await turn.work.commit_and_finish(reschedule)

    async def follow_folders(self) -> None:
        """Watches the folders for ever. A change on disk brings a folder's next check forward."""
        while True:
            try:
                await self._follow()
            except (OSError, DatabaseError) as error:
                log.warning("Indexed folders cannot be followed just now: %s", type(error).__name__)
            await asyncio.sleep(_RELIST_SECONDS)

    async def _follow(self) -> None:
        if watches := await self.watches.folders():
            from watchfiles import awatch

            paths = {watch.target for watch in watches}
            async for changes in awatch(*paths, rust_timeout=_RELIST_SECONDS * 1000, yield_on_timeout=True):
                for watch in watches:
                    if any(Path(path).is_relative_to(watch.target) for _, path in changes):
                        await self.watches.check_now(watch)
                if {watch.target for watch in await self.watches.folders()} != paths:
                    return

    async def _check_link(self, turn: Turn, watch: Watch) -> bool:
        saved = await self.memory.documents.get(turn.scope, watch.document)
        page = await fetch(watch.target, turn.settings, watch.validators)
        if page.status == HTTPStatus.NOT_MODIFIED:
            return False
        changed = await self.changes.apply(turn, saved, await self.documents.parse_page(turn, page))
        watch.validators = validators(page)
        return changed

    async def _check_folder(self, turn: Turn, watch: Watch) -> bool:
        if not turn.is_owner:
            raise NotFound("Only an owner may have a folder read.")
        before = dict(watch.stamps)
        stamps = await asyncio.to_thread(file_stamps, Path(watch.target), self.documents.can_read)
        ids = {saved.origin: saved.id for saved in await self.memory.documents.list(turn.scope)}
        changed = [path for path, stamp in stamps.items() if before.get(path) != stamp]
        refusals = [why for path in changed if (why := await self._index_file(turn, watch, Path(path), ids.get(path)))]
        if gone := [ids[path] for path in before if path not in stamps and path in ids]:
            await self._erase(turn, gone)
        if refusals or not (before or watch.quiet):
            say(turn, formatting.folder_indexed(turn, watch, len(changed) - len(refusals), refusals))
        watch.stamps = list(stamps.items())
        return bool(changed or gone)

    async def _erase(self, turn: Turn, documents: list[str]) -> None:
        change = ForgetSome(person=turn.person.id, erasure=Erasure(documents=tuple(documents)))
        await turn.work.commit(lambda: self.data_changes.submit_for(turn, change))

    async def _index_file(self, turn: Turn, watch: Watch, file: Path, document: str | None) -> Markup | None:
        """Returns why the file was refused, if it was."""
        try:
            parsed = await self.documents.parse_file(turn, file)
        except UnreadableDocument as error:
            if error.reason == "empty" and document:  # What was deleted from a file must not stay indexed.
                await self._erase(turn, [document])
            return document_refusal(turn, file.name, error)
        saved = await self.memory.documents.get(turn.scope, document) if document else None
        watched = saved and await self.watches.of_document(turn.scope, saved.id)
        if saved and watched:
            await self.changes.apply(turn, saved, parsed)
        else:
            source = next(iter(await self.memory.log.get(turn.scope, watch.derived_from)), None)
            documents = self.memory.documents
            saved = await documents.save(turn.scope, file.name, parsed.parts, origin=str(file), source=source)
            await self.events.publish(DocumentRead(turn, saved, parsed.parts))
            await self.documents.index_soon(turn, saved)
        return None
