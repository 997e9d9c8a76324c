"""The Git folders under Kith's home, and the edits that people make in them."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from pathlib import Path

from pymongo.errors import PyMongoError

from bot.core.container import Core
from bot.core.context import Asker
from bot.core.identity.repository import Person
from bot.core.plugin import Arguments, Feature
from bot.core.turn import Turn, errand
from bot.features.memory.learning import announcer
from bot.features.skills.format import description_of
from bot.infra.decoding import decode
from bot.infra.jobs import JobAttempt, JobHandler, pools
from bot.infra.records import new_id
from memory import Message, NotFound, SecretRefused
from memory.pages import Page, PageLine
from memory.pages.editing import Written, merged, statement
from memory.pages.mirror import Mirror
from memory.scope import Scope, person_of, room_of

_SWEEP_SECONDS = 20
_MOST_STATEMENTS = 100

log = logging.getLogger(__name__)


async def mirror_soon(turn: Turn) -> None:
    """May be called in a transaction."""
    await turn.core.queue.schedule(
        f"mirror:{turn.scope.space}", "mirror", {"space": turn.scope.space}, turn.now, pool=pools.BACKGROUND
    )


async def write(turn: Turn, pages: list[Page], reason: str) -> bool:
    """Commit pages in the turn's space. False if nothing changed."""
    revisions = await turn.core.memory.pages.commit(turn.scope, pages, reason)
    await mirror_soon(turn)
    return bool(revisions)


class Folders:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.mirror = Mirror(core.store, core.settings.home / "pages", self._take_edit)

    def feature(self) -> Feature:
        return Feature(
            jobs={"mirror": JobHandler(self._sync), "page.learn": errand(self._core, self._learn, atomic=False)},
            on_erase=self._sweep_soon,
            on_erase_person=self._sweep_soon,
            on_merge=self._sweep_soon,
            service=self._serve,
        )

    async def _sweep_soon(self, *_: object) -> None:
        if await asyncio.to_thread(self.mirror.root.exists):
            await self._core.queue.schedule("mirror", "mirror", {}, self._core.clock.now(), pool=pools.BACKGROUND)

    async def _sync(self, run: JobAttempt) -> None:
        space = run.job.payload.get("space")
        await (self.mirror.sync(space) if space else self.mirror.sync_changed())

    async def _serve(self) -> None:
        """Each worker looks after its own disk, so an erasure reaches every copy."""
        while True:
            try:
                if await asyncio.to_thread(self.mirror.root.exists):
                    await self._follow()
            except (OSError, PyMongoError) as error:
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
        if asker := await self._editor(space):
            text = await asyncio.to_thread(decode, content)
            await self._core.store.transaction(partial(self._store_edit, asker, path, base, text))

    async def _store_edit(self, asker: Asker, path: str, base: str, text: str) -> None:
        memory, scope = self._core.memory, asker.scope
        page = await memory.pages.get(scope, path) or Page(path=path)
        written: list[Written] = []

        def note(line: Written) -> PageLine:
            written.append(line)
            return PageLine(text=line.text, own=True, key=str(len(written) - 1))

        lines = await asyncio.to_thread(merged, page.lines, base, text, note)
        common = {"conversation": "pages", "speaker": asker.person.name, "zone": asker.zone}
        said = [Message(message_id=new_id(), text=one.text, role="command", **common) for one in written]
        entries = await memory.log.observe(scope, *said)
        lines = [
            PageLine(text=line.text, own=True, rests_on=(entries[int(line.key)].id,) if line.text else ())
            if line.key.isdigit()
            else line
            for line in lines
        ]
        page = page.holding(lines)
        about = description_of(page.text) if page.kind == "skill" else page.about
        await memory.pages.commit(scope, [page.model_copy(update={"about": about})], "Edit in the folder")
        stated = [(one, entry) for one, entry in zip(written, entries, strict=True) if statement(one.text)]
        for one, entry in stated[:_MOST_STATEMENTS] if page.kind in ("wiki", "memory", "note") else ():
            old = next(iter(one.replaces.rests_on), None) if one.replaces else None
            payload = {"for": asker.address.model_dump(), "entry": entry.id, "replaces": old}
            await self._core.queue.push(
                f"edits:{scope.space}", "page.learn", payload, pool=pools.BACKGROUND, person=scope.person
            )

    async def _learn(self, turn: Turn, payload: Arguments) -> None:
        """An edited line is reconciled like anything else that the person says."""
        memory, announce = self._core.memory, announcer(turn, asked=False)
        for entry in await memory.log.get(turn.scope, [payload["entry"]]):
            with suppress(SecretRefused):
                try:
                    await memory.edit(turn.scope, payload["replaces"] or "", statement(entry.text), entry, announce)
                except NotFound:
                    await memory.remember(turn.scope, statement(entry.text), entry, announce)

    async def _editor(self, space: str) -> Asker | None:
        """A file does not say who saved it. In a room's folder it is taken to be an owner, since they have the disk."""
        core = self._core
        if id := person_of(space):
            person = await core.people.get(id)
            return Asker(core, person) if person and Scope(person.id).space == space else None
        room = await core.rooms.get(room_of(space) or "")
        members: list[Person] = await core.people.everyone(room.id) if room else []
        person = max(members, key=core.people.is_owner, default=None)
        return Asker(core, person, room.place, room) if room and person else None
