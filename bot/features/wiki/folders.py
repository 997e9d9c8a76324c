"""The Git folders under Kith's home, and the edits that people make in them."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.core import (
    FactAnnouncer,
    Person,
    PersonRepository,
    RoomRepository,
    Scheduler,
    SkillDescriptions,
    Turn,
    TurnFactory,
    UserContext,
)
from bot.features.wiki.models import LearnEdit, SyncFolders
from bot.infra.database import DatabaseError, Transactions
from bot.infra.decoding import decode
from bot.infra.jobs import JobAttempt, Queue, pools
from bot.infra.owned import new_id
from bot.infra.settings import Settings
from memory import LogMessage, NotFound, SecretRefused
from memory.consolidation.wiki import PROSE
from memory.memory import Memory
from memory.pages import Page, PageLine
from memory.pages.editing import Written, merged, statement
from memory.scope import Scope, person_of, room_of

_SWEEP_SECONDS = 20
_MOST_STATEMENTS = 100

log = logging.getLogger(__name__)


@dataclass
class FolderService:
    settings: Settings
    memory: Memory
    people: PersonRepository
    rooms: RoomRepository
    turns: TurnFactory
    skills: SkillDescriptions
    announcer: FactAnnouncer
    scheduler: Scheduler
    queue: Queue
    transactions: Transactions

    def __post_init__(self) -> None:
        self.mirror = self.memory.pages.mirror(self.settings.home / "pages", self._take_edit)

    async def sync_soon(self, space: str | None) -> None:
        """Bring one folder up to date, or else all of them. It may be called in a transaction."""
        if space is not None or await asyncio.to_thread(self.mirror.root.exists):
            timer, job = f"mirror:{space}" if space else "mirror", SyncFolders(space=space)
            await self.queue.schedule(timer, job.stored_as, job.dump(), self.queue.clock.now(), pool=pools.BACKGROUND)

    async def sync(self, attempt: JobAttempt) -> None:
        space = SyncFolders.model_validate(attempt.job.payload).space
        await (self.mirror.sync(space) if space else self.mirror.sync_changed())

    async def follow_edits(self) -> None:
        """Each worker looks after its own disk, so an erasure reaches every copy."""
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

    async def _take_edit(self, space: str, path: str, base: str, content: bytes) -> None:
        if user := await self._editor(space):
            text = await asyncio.to_thread(decode, content)
            await self.transactions.transaction(partial(self._store_edit, user, path, base, text, "Edit in the folder"))

    async def save_if_unchanged(self, user: UserContext, path: str, base: str, text: str) -> bool:
        """An edit on the web page. False if the page no longer says `base`."""

        async def save() -> bool:
            page = await self.memory.pages.get(user.scope, path) or Page(path=path)
            if page.text.strip() != base.strip():
                return False
            await self._store_edit(user, path, page.text, text, "Edit on the web page")
            await self.sync_soon(user.scope.space)
            return True

        return await self.transactions.transaction(save)

    async def _store_edit(self, user: UserContext, path: str, base: str, text: str, reason: str) -> None:
        memory, scope = self.memory, user.scope
        page = await memory.pages.get(scope, path) or Page(path=path)
        written: list[Written] = []

        def note(line: Written) -> PageLine:
            written.append(line)
            return PageLine(text=line.text, own=True, key=str(len(written) - 1))

        lines = await asyncio.to_thread(merged, page.lines, base, text, note)
        common = {"conversation": "pages", "speaker": user.person.name, "zone": user.zone, "cleared": user.cleared}
        said = [LogMessage(message_id=new_id(), text=one.text, role="command", **common) for one in written]
        entries = await memory.log.observe(scope, *said)
        lines = [
            PageLine(text=line.text, own=True, derived_from=(entries[int(line.key)].id,) if line.text else ())
            if line.key.isdigit()
            else line
            for line in lines
        ]
        page = page.holding(lines)
        about = self.skills.description_of(page.text) if page.kind == "skill" else page.about
        await memory.pages.commit(scope, [page.model_copy(update={"about": about})], reason)
        stated = [(one, entry) for one, entry in zip(written, entries, strict=True) if statement(one.text)]
        for one, entry in stated[:_MOST_STATEMENTS] if page.kind in ("wiki", "memory", "note") else ():
            # A sentence of prose may join several facts, so it is not the new wording of any one of them.
            old = next(iter(one.replaces.derived_from), None) if one.replaces and one.replaces.key != PROSE else None
            await self.scheduler.enqueue(user.address, f"edits:{scope.space}", LearnEdit(entry=entry.id, replaces=old))

    async def learn_edit(self, turn: Turn, edit: LearnEdit) -> None:
        """An edited line is reconciled like anything else that the person says."""
        memory, announce = self.memory, self.announcer.on_change(turn, asked=False)
        for entry in await memory.log.get(turn.scope, [edit.entry]):
            with suppress(SecretRefused):
                try:
                    await memory.edit(turn.scope, edit.replaces or "", statement(entry.text), entry, announce)
                except NotFound:
                    await memory.remember(turn.scope, statement(entry.text), entry, announce)

    async def _editor(self, space: str) -> UserContext | None:
        """A file does not say who saved it. In a room's folder it is taken to be an owner, since they have the disk."""
        if id := person_of(space):
            person = await self.people.get(id)
            return self.turns.user(person) if person and Scope(person.id).space == space else None
        room = await self.rooms.get(room_of(space) or "")
        members: list[Person] = await self.people.everyone(room.id) if room else []
        person = max(members, key=lambda member: member.is_owner(self.settings.owners), default=None)
        return self.turns.user(person, room) if room and person else None
