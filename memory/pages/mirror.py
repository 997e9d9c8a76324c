"""Keeps the repositories under one folder in step with MongoDB, after handing over what people changed in them."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from filelock import AsyncFileLock

from memory.pages.git import Repository, State
from memory.pages.types import Revision
from memory.scope import within
from memory.storage.schema import REVISIONS, SPACES
from memory.storage.store import Store

OnEdit = Callable[[str, str, str, bytes], Awaitable[bool | None]]
"""This callback gets the space, the path, the text that the person started from, and the file as they saved it.

It returns False to refuse the edit, and the file is then left as it is.
"""

_BATCH = 200


class Mirror:
    def __init__(self, store: Store, root: Path, on_edit: OnEdit) -> None:
        self.root = root
        self._store = store
        self._on_edit = on_edit
        self._lock = asyncio.Lock()

    def folder(self, space: str) -> Path:
        return Repository.of(self.root, space).folder

    async def sync(self, space: str) -> None:
        """Hand over a space's edited files, and then bring its folder up to date. Do not call it in a transaction."""
        await asyncio.to_thread(self.root.mkdir, mode=0o700, parents=True, exist_ok=True)
        async with self._lock, AsyncFileLock(self.root / ".lock"):  # other processes may share this disk
            await self._sync(space, Repository.of(self.root, space))

    async def sync_changed(self, touched: frozenset[str] = frozenset()) -> None:
        """Sync every repository that is behind the database, and those whose folders are in `touched`."""

        def states() -> dict[str, State]:
            return {folder.name: state for folder in self.root.glob("*-*") if (state := Repository(folder).state())}

        if by_folder := await asyncio.to_thread(states):
            rows = self._store[SPACES].find(
                within(*(state.space for state in by_folder.values())), {"space": 1, "pages": 1}
            )
            marks = {row["space"]: row.get("pages") async for row in rows}
            for name, state in by_folder.items():
                if name in touched or state.writing or state.mark != marks.get(state.space):
                    await self.sync(state.space)

    async def _sync(self, space: str, repository: Repository) -> None:
        state, revisions = await asyncio.to_thread(repository.state), self._store[REVISIONS]
        edits = await asyncio.to_thread(repository.edits, state) if state else None
        accepted = [edit[0] for edit in edits or () if await self._on_edit(space, *edit) is not False]
        marks = await self._store[SPACES].find_one({"space": space}) or {}
        if not await revisions.find_one({"space": space}, {"_id": 1}):
            return await asyncio.to_thread(repository.remove)
        history_matches = state and await revisions.find_one({"space": space, "order": state.order, "id": state.last})
        if state is None or edits is None or not history_matches or state.epoch != marks.get("pages_epoch"):
            await asyncio.to_thread(repository.clear, state)
            state = State(space=space, epoch=marks.get("pages_epoch"))
        elif (
            state.mark == marks.get("pages")
            and not accepted
            and await asyncio.to_thread(repository.has_all_files, state)
        ):
            return None
        batch = list[Revision]()
        async for row in revisions.find({"space": space, "order": {"$gt": state.order}}, sort=[("order", 1)]):
            if len(batch) >= _BATCH and row["commit"] != batch[-1].commit:
                await asyncio.to_thread(repository.write, state, batch, accepted)
                batch = []
            batch.append(Revision.model_validate(row))
        state.mark = marks.get("pages")
        return await asyncio.to_thread(repository.write, state, batch, accepted)
