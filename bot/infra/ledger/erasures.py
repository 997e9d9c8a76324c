"""Records the erasures that a restore applies again. None is pruned, since a backup of any age may be restored."""

import asyncio
import hashlib
import logging
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError
from pymongo import IndexModel

from bot.infra.files import append_lines, read_lines
from bot.infra.ledger.installation import ERASURES, Installation, ledger_file, ledger_lock, open_backup_folder
from bot.infra.settings import Settings
from memory.storage.store import Collection, Store

# The index makes the collection exist, since a sharded transaction cannot create it.
APPLIED_ERASURES = Collection("applied_erasures", None, [IndexModel("at")])

_COPY_SECONDS = 10

ErasureKind = Literal[
    "person",
    "items",
    "room_items",
    "message",
    "unshare",
    "overheard",
    "expiry",
    "secret",
    "shut_out",
    "let_in",
    "bans",
    "web_keys",
]

log = logging.getLogger(__name__)


def digest(person: str, id: str = "") -> str:
    """Hashes `id` with the person's random id, which is in no note, so the notes alone cannot confirm a guess."""
    return hashlib.blake2b(f"{person}:{id}".encode(errors="replace"), digest_size=12).hexdigest()


class ErasureNote(BaseModel):
    """Records one erasure, or one part of it if several notes share an id. Each set holds `digest` values."""

    id: str
    kind: ErasureKind
    people: set[str]
    roots: set[str] = set()  # These records were to be erased.
    dependents: set[str] = set()  # These were erased with the roots, or had words blanked.
    kept: set[str] = set()  # These stayed, although they are linked to a root.
    before: datetime | None = None


class ErasureLedger:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._file = ledger_file(settings.home, ERASURES)
        self._applied = store[APPLIED_ERASURES]

    async def add(self, note: ErasureNote) -> None:
        """Writes a note. A failure is only logged, so the erasure goes on. `DailyBackups` updates the copy later."""
        try:
            await asyncio.to_thread(self._append, [note.model_dump_json(exclude_defaults=True)])
            if self._settings.backs_up_daily or self._settings.backup_folder:
                async with asyncio.timeout(_COPY_SECONDS):
                    await asyncio.to_thread(copy_erasures, self._settings)
        except OSError as error:
            log.error("An erasure could not be noted, so a restore may undo it: %s", str(error) or "timed out")

    async def mark_applied(self, id: str) -> None:
        """Marks an erasure as applied. The mark is in the database, so a backup shows which erasures it lacks."""
        await self._applied.replace_one({"_id": id}, {"at": datetime.now(UTC)}, upsert=True)

    async def adopt(self, files: Iterable[Path]) -> None:
        """Copies the notes of other ledgers into this one, so that they survive if those are deleted."""
        for file in files:
            await asyncio.to_thread(self._append, await asyncio.to_thread(_missing_lines, file, self._file))

    async def unapplied(self) -> tuple[list[ErasureNote], int]:
        """Returns the erasures that the database lacks, oldest first, and the number of unreadable lines."""
        applied = {row["_id"] async for row in self._applied.find()}
        notes, damaged = dict[str, ErasureNote](), 0
        for line in await asyncio.to_thread(read_lines, self._file):
            try:
                part = ErasureNote.model_validate_json(line)
            except ValidationError:
                damaged += 1
                continue
            note = notes.setdefault(part.id, part)
            note.roots, note.dependents = note.roots | part.roots, note.dependents | part.dependents
            note.kept |= part.kept
        # A retried transaction leaves a note for each try, so only a person's last change of access counts.
        access = [note for note in notes.values() if note.kind in ("shut_out", "let_in", "bans")]
        last = {(person, note.kind == "bans"): note.id for note in access for person in note.people}
        overruled = {note.id for note in access} - set(last.values())
        done = applied | overruled
        return [note for note in notes.values() if note.id not in done], damaged

    def _append(self, lines: Sequence[str]) -> None:
        with ledger_lock(self._settings.home, ERASURES):
            append_lines(self._file, lines, durably=True)


def copy_erasures(settings: Settings) -> None:
    """Brings the backup folder's copy of the erasures up to date."""
    copy = Installation.at(settings.home).copy_in(open_backup_folder(settings), ERASURES)
    if (missing := _missing_lines(ledger_file(settings.home, ERASURES), copy)) or not copy.exists():
        append_lines(copy, missing, durably=True)


def _missing_lines(source: Path, target: Path) -> list[str]:
    existing = set(read_lines(target))
    return [line for line in read_lines(source) if line not in existing]
