"""Starting and stopping a watch."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from adapters.events import Command
from bot.core import Turn, UserContext, say, say_not_found
from bot.core.choosing import Option, which_one
from bot.core.events import FileParsed
from bot.core.ports import DocumentIngest
from bot.features.watches.changes import ChangeReporter
from bot.features.watches.models import StopWatch, Watch, WatchDocument
from bot.features.watches.polling import MOST_FILES, file_stamps, validators
from bot.features.watches.repository import WatchRepository
from bot.infra.database import Transactions
from bot.infra.http import FetchFailed
from bot.infra.i18n import Markup
from memory import NotFound
from memory.documents import Saved
from memory.memory import Memory
from memory.text.lookup import LookupResult, look_up

_MOST_WATCHES = 100


@dataclass
class WatchService:
    watches: WatchRepository
    documents: DocumentIngest
    changes: ChangeReporter
    memory: Memory
    transactions: Transactions

    async def visible_to(self, user: UserContext) -> list[Watch]:
        return await self.watches.in_scope(user.scope)

    async def watch_link(self, turn: Turn, url: str) -> Markup:
        """Raises `FetchFailed` or `UnreadableDocument`."""
        saved, page = await self.documents.save_link(turn, url)
        return await self.watch_document(turn, saved, validators(page))

    async def watch_document(self, turn: Turn, saved: Saved, conditions: dict[str, str] | None = None) -> Markup:
        source = await self.documents.log_source(turn, saved.origin or saved.title)
        watch = Watch(
            person=turn.person.id,
            kind="link" if "://" in saved.origin else "upload",
            target=saved.origin or saved.title,
            title=saved.title,
            room=turn.scope.room,
            document=saved.id,
            validators=conditions or {},
            derived_from=[saved.id, source.id],
        )
        return await self._add(turn, watch)

    async def watch_chosen(self, turn: Turn, chosen: WatchDocument) -> None:
        try:
            await self.watch_document(turn, (await self.memory.documents.versions(turn.scope, chosen.id))[-1])
        except NotFound:
            say(turn, turn.t("documents.no_such"))

    async def watch_folder(self, turn: Turn, words: str) -> None:
        if not (turn.is_owner and isinstance(turn.event, Command)):
            return say(turn.unlogged, turn.t("watches.owners_only"))
        folder = await asyncio.to_thread(lambda: Path(words.replace("\0", "")).expanduser().resolve())
        home = await asyncio.to_thread(turn.settings.home.resolve)
        if not await asyncio.to_thread(folder.is_dir):
            return say(turn.unlogged, turn.t("watches.no_folder"))
        if folder.is_relative_to(home) or home.is_relative_to(folder):  # it holds everyone's pages
            return say(turn.unlogged, turn.t("watches.own_home"))
        try:
            await asyncio.to_thread(file_stamps, folder, self.documents.can_read)
        except FetchFailed:
            return say(turn.unlogged, turn.t("watches.too_many_files", limit=MOST_FILES))
        source = await self.documents.log_source(turn, str(folder))
        watch = Watch(
            person=turn.person.id,
            kind="folder",
            target=str(folder),
            title=folder.name,
            room=turn.scope.room,
            derived_from=[source.id],
        )
        await self._add(turn, watch)
        return None

    async def stop(self, turn: Turn, words: str) -> None:
        watches = await self.visible_to(turn)
        found = (
            look_up(words, watches, lambda one: [one.title, one.target, one.label]) if words else LookupResult(watches)
        )
        if found.only:
            await self.stop_chosen(turn, StopWatch(id=found.only.id))
        elif found.candidates:
            say(
                turn,
                which_one(
                    turn, [Option(one.label, StopWatch(id=one.id), one.derived_from) for one in found.candidates]
                ),
            )
        else:
            say_not_found(turn, turn.t("watches.no_such"))

    async def stop_chosen(self, turn: Turn, chosen: StopWatch) -> None:
        watch = next((one for one in await self.visible_to(turn) if one.id == chosen.id), None)
        if watch is None:
            return say(turn, turn.t("watches.no_such"))
        await self.watches.delete(watch)
        return say(turn.unlogged, turn.t("watches.stopped", title=watch.title))

    async def take_new_version(self, upload: FileParsed) -> bool:
        """An upload with the name of a watched file is that file's next version."""
        turn = upload.turn
        for watch in await self.visible_to(turn):
            if watch.kind == "upload" and watch.target == upload.name:
                saved = await self.memory.documents.get(turn.scope, watch.document)
                if not await self.changes.apply(turn, saved, upload.parsed):
                    say(turn.unlogged, turn.t("watches.same", title=upload.name))
                return True
        return False

    async def _add(self, turn: Turn, watch: Watch) -> Markup:
        async def work() -> Markup:
            others = await self.visible_to(turn)
            if all(other.target != watch.target for other in others):
                if len(others) >= _MOST_WATCHES:
                    return turn.t("watches.full", limit=_MOST_WATCHES)
                await self.watches.save(watch)
                if watch.kind != "upload":
                    first = turn.now if watch.kind == "folder" else turn.now + watch.wait
                    await self.watches.schedule_check(turn.address, watch, first)
            return turn.t(f"watches.started_{watch.kind}", title=watch.title)

        say(turn.unlogged, text := await self.transactions.transaction(work))
        return text
