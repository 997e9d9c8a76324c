"""Records how far each lane of jobs has got, so that a restore repeats no answer, message or reminder.

A mark is a name, such as a lane's, with the time that it has reached.
"""

import asyncio
import hashlib
import logging
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bot.infra.files import append_lines, read_lines, write_whole
from bot.infra.jobs import Job
from bot.infra.ledger.installation import JOBS_DONE, Installation, ledger_file, ledger_lock, open_backup_folder
from bot.infra.settings import Settings
from memory.clock import Clock

_PAUSE_SECONDS, _RETRY_SECONDS, _LAST_WRITE_SECONDS = 0.1, 60, 5
_MAX_FILE_BYTES, _MAX_MARKS = 8 * 2**20, 100_000
_DROPPED = "dropped"  # This mark has the time of the newest one that was dropped to keep the file small.

log = logging.getLogger(__name__)


class JobLedger:
    """Writes each mark as a line with a hashed name and a time. Of lines with the same name, the last counts."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._unwritten: dict[str, datetime] = {}
        self._newest_heard: dict[str, datetime] = {}
        self._has_unwritten = asyncio.Event()
        self._is_copy_current = False

    def record(self, job: Job) -> None:
        """Marks a finished job: a conversation's lane has reached the job's creation, and a timer's has reached now."""
        self._unwritten[job.lane] = job.created_at if job.kind in ("turn", "send") else self._clock.now()
        if job.kind == "send" and (reminder := job.payload.get("about")):
            self._unwritten[f"about:{reminder}"] = job.created_at
        if job.kind == "turn":
            name, at = f"heard:{job.payload['event']['place']['platform']}", job.payload["event"]["at"]
            self._unwritten[name] = self._newest_heard[name] = max(at, self._newest_heard.get(name, at))
        self._has_unwritten.set()

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """Runs a background writer, which saves recorded marks a moment later, and once more at the end."""
        is_ending = asyncio.Event()
        writer = asyncio.create_task(self._keep_writing(is_ending))
        try:
            yield
        finally:
            is_ending.set()
            self._has_unwritten.set()
            await asyncio.wait([writer], timeout=_LAST_WRITE_SECONDS)
            writer.cancel()

    async def _keep_writing(self, is_ending: asyncio.Event) -> None:
        logged_at = float("-inf")
        while True:
            is_last, marks, self._unwritten = is_ending.is_set(), self._unwritten, {}
            self._has_unwritten.clear()
            try:
                await asyncio.to_thread(self._write, marks)
            except OSError as error:
                if (now := asyncio.get_running_loop().time()) - logged_at > _RETRY_SECONDS:
                    logged_at = now
                    log.warning("Finished jobs could not be noted, so a restore may repeat them: %s", error)
            if is_last:
                return
            await asyncio.sleep(0 if is_ending.is_set() else _PAUSE_SECONDS)
            await self._has_unwritten.wait()

    def _write(self, marks: Mapping[str, datetime]) -> None:
        settings, was_current, self._is_copy_current = self._settings, self._is_copy_current, False
        installation, file = Installation.at(settings.home), ledger_file(settings.home, JOBS_DONE)
        lines = _format_marks({_hash_name(installation.key, name): at for name, at in marks.items()})
        with ledger_lock(settings.home, JOBS_DONE):
            append_lines(file, lines, durably=False)
            if is_large := file.stat().st_size > _MAX_FILE_BYTES:
                write_whole(file, "\n".join(_format_marks(_newest_marks(_read_marks([file])))).encode())
            if settings.backs_up_daily or settings.backup_folder:
                copy = installation.copy_in(open_backup_folder(settings), JOBS_DONE)
                if was_current and not is_large and copy.exists():
                    append_lines(copy, lines, durably=False)
                else:
                    write_whole(copy, file.read_bytes())
        self._is_copy_current = True


@dataclass(frozen=True)
class JobsDone:
    """The marks in the job ledgers that a restore found."""

    marks: Mapping[str, datetime]
    keys: Sequence[str]
    since: datetime | None  # This is the backup's time, or None if the ledgers may not cover all the time since.

    @classmethod
    def read(cls, files: Sequence[Path], keys: Sequence[str], since: datetime | None) -> "JobsDone":
        marks = _read_marks(files)
        return cls(marks, keys, since if since and marks.get(_DROPPED, since) <= since else None)

    def in_lane(self, lane: str) -> datetime | None:
        return self._mark(lane)

    def reminder_sent(self, id: str) -> datetime | None:
        """Returns when the reminder last fell due and the platform accepted its message."""
        return self._mark(f"about:{id}")

    def heard_on(self, platform: str) -> datetime | None:
        """Returns the platform's own time of the newest message that was handled."""
        return self._mark(f"heard:{platform}")

    def _mark(self, name: str) -> datetime | None:
        return max(filter(None, (self.marks.get(_hash_name(key, name)) for key in self.keys)), default=None)


def _hash_name(key: str, name: str) -> str:
    """Hashes a name with a secret key, since a lane's name is a plain hash of its chat and could be guessed."""
    return hashlib.blake2b(f"{key}:{name}".encode(), digest_size=8).hexdigest()


def _format_marks(marks: Mapping[str, datetime]) -> list[str]:
    return [f"{name} {at.astimezone(UTC).isoformat(timespec='milliseconds')}" for name, at in marks.items()]


def _read_marks(files: Iterable[Path]) -> dict[str, datetime]:
    marks = {}
    for line in (line for file in files for line in read_lines(file)):
        name, _, at = line.partition(" ")
        with suppress(ValueError):
            if at.endswith("+00:00"):  # A line with another ending was cut short by a crash.
                marks[name] = datetime.fromisoformat(at)
    return marks


def _newest_marks(marks: Mapping[str, datetime]) -> dict[str, datetime]:
    ordered = sorted(marks.items(), key=lambda mark: mark[1], reverse=True)
    dropped = {_DROPPED: ordered[_MAX_MARKS][1]} if len(ordered) > _MAX_MARKS else {}
    return dropped | dict(ordered[:_MAX_MARKS])
