"""The Git folders under Kith's home, and the edits that people make in them."""

import asyncio
import logging
from dataclasses import dataclass
from pathlib import Path

from bot.core import Person, PersonRepository, Scheduler, Turn, UserContext
from bot.core.identity.repository import RoomRepository
from bot.core.services.pages import PageService
from bot.core.turn_factory import TurnFactory
from bot.features.wiki.editing import EditService
from bot.features.wiki.models import ReportEdit, SyncFolders
from bot.infra.database import DatabaseError, Transactions
from bot.infra.decoding import decode
from bot.infra.jobs import JobAttempt, Queue, pools
from bot.infra.owned import fingerprint
from bot.infra.settings import Settings
from memory.memory import Memory
from memory.pages import Page
from memory.pages.editing import merged, merged_parts
from memory.pages.merging import Clash
from memory.pages.types import is_too_long
from memory.scope import Scope, person_of, room_of

_SWEEP_SECONDS = 20

log = logging.getLogger(__name__)


@dataclass
class FolderService:
    settings: Settings
    memory: Memory
    people: PersonRepository
    rooms: RoomRepository
    turns: TurnFactory
    edits: EditService
    page_service: PageService
    scheduler: Scheduler
    queue: Queue
    transactions: Transactions

    def __post_init__(self) -> None:
        self.mirror = self.memory.pages.mirror(self.settings.home / "pages", self._take_edit)

    async def sync_soon(self, space: str | None) -> None:
        """Queues an update of one folder, or with no space of all. It may be called in a transaction."""
        if space is not None or await asyncio.to_thread(self.mirror.root.exists):
            timer, job = f"mirror:{space}" if space else "mirror", SyncFolders(space=space)
            await self.queue.schedule(timer, job.stored_as, job.dump(), self.queue.clock.now(), pool=pools.BACKGROUND)

    async def sync(self, attempt: JobAttempt) -> None:
        space = SyncFolders.model_validate(attempt.job.payload).space
        await (self.mirror.sync(space) if space else self.mirror.sync_changed())

    async def follow_edits(self) -> None:
        """Watches the folders for ever. Each worker looks after its own disk, so an erasure reaches every copy."""
        while True:
            try:
                if await asyncio.to_thread(self.mirror.root.exists):
                    await self._follow()
            except (OSError, DatabaseError) as error:
                log.warning("The folders of pages could not be brought up to date: %s", type(error).__name__)
            await asyncio.sleep(_SWEEP_SECONDS / 4)

    async def _follow(self) -> None:
        from watchfiles import awatch

        root = self.mirror.root
        await self.mirror.sync_changed(frozenset(path.name for path in await asyncio.to_thread(list, root.iterdir())))
        async for changes in awatch(
            root,
            watch_filter=lambda _, path: path.endswith(".md"),
            rust_timeout=_SWEEP_SECONDS * 1000,
            yield_on_timeout=True,
        ):
            await self.mirror.sync_changed(frozenset(name for _, path in changes for name in Path(path).parts))

    async def save_from_web(self, turn: Turn, path: str, base: str, text: str) -> list[str | Clash] | None:
        """Saves an edit. If it clashes with a change since `base`, nothing is saved and the merge is returned."""

        async def save() -> list[str | Clash] | None:
            page = await self._page_or_new(turn, path)
            merged_text, clashes = await asyncio.to_thread(merged, base, text, page.text)
            if clashes:
                return await asyncio.to_thread(merged_parts, base, text, page.text)
            revisions = await self.edits.store(turn, page, merged_text, "Edit on the web page")
            await self.page_service.record(turn, revisions, "change")
            await self.sync_soon(turn.scope.space)
            return None

        return await self.transactions.transaction(save)

    async def _take_edit(self, space: str, path: str, base: str, content: bytes) -> bool:
        """Stores a file's edit. Nobody is there to settle a clash, so both sides are kept and the person is told."""
        if (user := await self._editor(space)) is None:
            return True
        text, lane = await asyncio.to_thread(decode, content), f"tell:{space}"
        if is_too_long(text):
            refusal, key = ReportEdit(path=path, outcome="too_long"), f"{lane}:{fingerprint(path, len(content))}"
            await self.scheduler.enqueue(user.address, lane, refusal, key=key)
            return False

        async def save() -> None:
            page = await self._page_or_new(user, path)
            merged_text, clashes = await asyncio.to_thread(merged, base, text, page.text)
            revisions = await self.edits.store(user, page, merged_text, "Edit in the folder")
            if user.room and user.is_owner:  # Another member only stands in for whoever has the disk.
                turn = self.turns.without_job(user).in_room(user.room)
                await self.page_service.record(turn, revisions, "change")
                await turn.work.flush()
            if clashes:
                await self.scheduler.enqueue(user.address, lane, ReportEdit(path=path, outcome="clash"))

        await self.transactions.transaction(save)
        return True

    async def _page_or_new(self, user: UserContext, path: str) -> Page:
        return next(iter(await self.memory.pages.some(user.scope, [path], deleted=True)), Page(path=path))

    async def _editor(self, space: str) -> UserContext | None:
        """Returns who is taken to have saved a file. In a room's folder that is an owner, since they have the disk."""
        if id := person_of(space):
            person = await self.people.get(id)
            return self.turns.user(person) if person and Scope(person.id).space == space else None
        room = await self.rooms.get(room_of(space) or "")
        members: list[Person] = await self.people.everyone(room.id) if room else []
        person = max(members, key=lambda member: member.is_owner(self.settings.owners), default=None)
        if room is None or person is None:
            return None
        return self.turns.user(person, room.model_copy(update={"shares_history": True}))  # The files hold every page.
