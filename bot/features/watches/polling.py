"""One look at a link or a folder."""

import asyncio
import logging
import os
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from pymongo.errors import PyMongoError

from bot.core.container import Core
from bot.core.erasure import erase
from bot.core.plugin import Arguments
from bot.core.turn import Turn
from bot.features.documents.formats import SUFFIXES, Unreadable
from bot.features.documents.outlines import file_soon
from bot.features.documents.parsing import refusal, worded_cause
from bot.features.documents.service import Saving
from bot.features.watches.changes import take_change
from bot.features.watches.models import WATCHES, Watch, kept_in
from bot.infra.http import FetchFailed, HttpResponse, fetch
from bot.infra.i18n import Markup, bullets, paragraphs
from bot.infra.records import Records
from memory import Erasure, NotFound

_TOLD_AFTER = 3
_MOST_FILES = 5000
_RELIST_SECONDS = 30

log = logging.getLogger(__name__)


def validators(page: HttpResponse) -> dict[str, str]:
    asked = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
    return {header: page.headers[given] for given, header in asked.items() if given in page.headers}


def _stamps(folder: Path) -> dict[str, str]:
    """Hidden files and links are left out, since a link may lead anywhere."""
    if not folder.is_dir():
        raise FetchFailed("the folder is not there")
    found: dict[str, str] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))):
            with suppress(OSError):
                if file.suffix.lower() in SUFFIXES and file.is_file() and not file.is_symlink():
                    found[str(file)] = f"{file.stat().st_mtime_ns}/{file.stat().st_size}"
            if len(found) >= _MOST_FILES:
                return found
    return found


class Looking:
    def __init__(self, core: Core, saving: Saving) -> None:
        self._core = core
        self._saving = saving
        self._documents = core.memory.documents
        self._watches = Records(core.store, WATCHES, Watch)

    async def look(self, turn: Turn, payload: Arguments) -> None:
        if (watch := await self._watches.get(turn.person.id, payload["id"])) is None:
            return None
        try:
            changed = await (self._folder if watch.kind == "folder" else self._link)(turn, watch)
            watch.quiet, watch.failures = 0 if changed else watch.quiet + 1, 0
        except (FetchFailed, Unreadable) as error:
            watch.failures += 1
            if watch.failures == _TOLD_AFTER:
                cause = worded_cause(turn, error.cause) if isinstance(error, Unreadable) else str(error)
                turn.say(turn.t("watching.failing", title=watch.title, cause=cause))
        except NotFound:
            return await self._watches.delete(watch)

        async def again() -> None:
            if await self._watches.get(watch.person, watch.id):
                await self._watches.save(watch)
                await turn.later(watch.timer, "watch", {"id": watch.id}, turn.now + watch.wait)

        return await turn.finish(again)

    async def follow_folders(self) -> None:
        """A change on disk brings a folder's next look forward. Without this it would still come."""
        while True:
            try:
                await self._follow()
            except (OSError, PyMongoError) as error:
                log.warning("Indexed folders cannot be followed just now: %s", type(error).__name__)
            await asyncio.sleep(_RELIST_SECONDS)

    async def _follow(self) -> None:
        if watches := await self._watches.find({"kind": "folder"}):
            from watchfiles import awatch

            paths = {watch.target for watch in watches}
            async for changes in awatch(*paths, rust_timeout=_RELIST_SECONDS * 1000, yield_on_timeout=True):
                for watch in watches:
                    if any(Path(path).is_relative_to(watch.target) for _, path in changes):
                        await self._core.queue.bring_forward(watch.timer)
                if {watch.target for watch in await self._watches.find({"kind": "folder"})} != paths:
                    return

    async def _link(self, turn: Turn, watch: Watch) -> bool:
        saved = await self._documents.get(turn.scope, watch.document)
        page = await fetch(watch.target, self._core.settings, watch.validators)
        if page.status == HTTPStatus.NOT_MODIFIED:
            return False
        changed = await take_change(turn, saved, await self._saving.parser.page(turn, page))
        watch.validators = validators(page)
        return changed

    async def _folder(self, turn: Turn, watch: Watch) -> bool:
        if not turn.is_owner:
            raise NotFound("Only an owner may have a folder read.")
        before, now = dict(watch.stamps), await asyncio.to_thread(_stamps, Path(watch.target))
        held = {saved.origin: saved.id for saved in await self._documents.list(turn.scope, 0)}
        changed = [path for path, stamp in now.items() if before.get(path) != stamp]
        refused = [cause for path in changed if (cause := await self._file(turn, watch, Path(path), held.get(path)))]
        if gone := [held[path] for path in before if path not in now and path in held]:
            await erase(turn.privately(), Erasure(documents=tuple(gone)))
        if refused or not (before or watch.quiet):
            indexed = turn.t("watching.indexed", count=len(changed) - len(refused), title=watch.title)
            turn.say(paragraphs(indexed, bullets(refused[:10])))
        watch.stamps = list(now.items())
        return bool(changed or gone)

    async def _file(self, turn: Turn, watch: Watch, file: Path, document: str | None) -> Markup | None:
        """Why it was refused, if it was."""
        try:
            if (await asyncio.to_thread(file.stat)).st_size > self._core.settings.max_attachment_bytes:
                raise Unreadable("too_large")
            parsed = await self._saving.parser.file(turn, file.name, await asyncio.to_thread(file.read_bytes))
        except (OSError, Unreadable) as error:
            cause = error.cause if isinstance(error, Unreadable) else "not_fetched"
            if cause == "empty" and document:  # what was deleted from a file must not stay indexed
                await erase(turn.privately(), Erasure(documents=(document,)))
            return refusal(turn, file.name, cause)
        saved = await self._documents.get(turn.scope, document) if document else None
        heeded = saved and await self._watches.find({**kept_in(turn.scope), "document": saved.id}, limit=1)
        if saved and heeded:
            await take_change(turn, saved, parsed)
        else:
            source = next(iter(await self._core.memory.log.get(turn.scope, watch.rests_on)), None)
            saving = self._documents.save(turn.scope, file.name, parsed.parts, origin=str(file), source=source)
            await file_soon(turn, await saving)
        return None
