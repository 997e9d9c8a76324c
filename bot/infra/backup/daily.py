"""Starts the daily backup when it is due, and keeps the cause of a failure for `kith doctor`."""

import asyncio
import json
import logging
import time
from contextlib import suppress

from filelock import Timeout
from pydantic import SecretStr

from bot.infra.backup import making
from bot.infra.backup.folder import DAY, BackupFolder
from bot.infra.database import DatabaseError
from bot.infra.errors import SetupError
from bot.infra.files import write_whole
from bot.infra.ledger.erasures import copy_erasures
from bot.infra.ledger.installation import ledger_file, ledger_lock
from bot.infra.settings import Settings
from bot.infra.subprocess import run_in_subprocess
from memory.clock import Clock
from memory.storage.store import Store

_TIMEOUT_SECONDS, _CLEANING_SECONDS = 3 * 3600, 5
_FAILURE_FILE = "backup-failure"
_SUBPROCESS_SETTINGS = (
    "home",
    "cache",
    "mongodb_url",
    "secret_key",
    "backup_folder",
    "backup_passphrase",
    "backup_keep",
)

log = logging.getLogger(__name__)


class DailyBackups:
    def __init__(self, settings: Settings, store: Store, clock: Clock) -> None:
        self._settings = settings
        self._store = store
        self._clock = clock
        self._newest_number = 0
        self._newest_since = time.monotonic()  # This makes a backup due even if the wall clock stands still.

    @property
    def is_on(self) -> bool:
        return self._settings.backs_up_daily

    async def make_if_due(self) -> str | None:
        """Makes a backup if one is due. Returns the cause of a failure, or else None."""
        if not self.is_on:
            return None
        failure = None
        try:
            await self.copy_ledger()
            if await asyncio.to_thread(self._is_due):
                await self._make()
                log.info("The daily backup was made and checked.")
        except OSError as error:
            failure = str(error) or "It was ended, or took too long."
            log.error("The daily backup failed. %s", failure)
        with suppress(OSError):
            if failure != await asyncio.to_thread(self.last_failure):
                file = ledger_file(self._settings.home, _FAILURE_FILE)
                await asyncio.to_thread(write_whole, file, (failure or "").encode(errors="replace"))
        return failure

    async def copy_ledger(self) -> None:
        """Copies the erasures to the backup folder, which lacks any that were made while it was unavailable."""
        try:
            await asyncio.to_thread(copy_erasures, self._settings)
        except OSError as error:
            raise OSError(f"{error.filename or 'The backup folder'} cannot be used: {error.strerror}.") from None

    def last_failure(self) -> str | None:
        """Returns why the last attempt failed, or None if it succeeded."""
        file = ledger_file(self._settings.home, _FAILURE_FILE)
        return (file.read_text(encoding="utf-8") if file.exists() else "") or None

    async def check(self, folder: BackupFolder) -> int | None:
        """Restores the newest backup into a scratch database. Returns its number of documents, or None without one."""
        lock = ledger_lock(self._settings.home, making.LOCK)
        await asyncio.to_thread(lock.acquire)
        try:
            newest = folder.newest()
            return await making.check_restores(self._store, self._settings, newest.path) if newest else None
        except DatabaseError as error:
            raise SetupError(f"MongoDB failed ({type(error).__name__}).") from None
        finally:
            lock.release()

    def _is_due(self) -> bool:
        folder = BackupFolder(self._settings)
        if (number := folder.newest_number()) != self._newest_number:
            self._newest_number, self._newest_since = number, time.monotonic()
        return folder.is_due(self._clock.now()) or time.monotonic() - self._newest_since > DAY.total_seconds()

    async def _make(self) -> None:
        values = {name: value for name, value in self._settings if name in _SUBPROCESS_SETTINGS}
        values |= {name: value.get_secret_value() for name, value in values.items() if isinstance(value, SecretStr)}
        # Secrets go by standard input, since other users can read a command line.
        given = json.dumps(values, default=str)
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await run_in_subprocess(making.__name__, str(self._newest_number), given=given.encode())
        except BaseException:
            await self._clean_up()
            raise

    async def _clean_up(self) -> None:
        """Removes the copies of the data that a killed backup process left, since no erasure would reach them."""
        with suppress(Timeout, OSError, DatabaseError), ledger_lock(self._settings.home, making.LOCK, timeout=0):
            async with asyncio.timeout(_CLEANING_SECONDS):
                await self._store.client.drop_database(making.scratch_database(self._store))
                await asyncio.to_thread(lambda: BackupFolder(self._settings).remove_drafts())
