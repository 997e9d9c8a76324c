"""Runs the daily backup, and tells the owners when it fails."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from bot.infra.backup.daily import DailyBackups
from bot.runtime.alerts.models import Trouble
from bot.runtime.alerts.service import AlertService

_AFTER_START_SECONDS, _CHECK_SECONDS, _RETRY_SECONDS = 5, 600, 3600


@dataclass
class BackupScheduler:
    backups: DailyBackups
    alerts: AlertService

    async def keep_backing_up(self) -> None:
        """Runs until it is cancelled."""
        await asyncio.sleep(_AFTER_START_SECONDS)
        while self.backups.is_on:
            await (self._wait_to_retry() if await self.back_up_if_due() else asyncio.sleep(_CHECK_SECONDS))

    async def _wait_to_retry(self) -> None:
        """A whole backup is expensive, so only the ledger of erasures is copied until the next try."""
        for _ in range(_RETRY_SECONDS // _CHECK_SECONDS):
            await asyncio.sleep(_CHECK_SECONDS)
            with suppress(OSError):
                await self.backups.copy_ledger()

    async def back_up_if_due(self) -> str | None:
        """Returns the cause if the backup failed."""
        failure = await self.backups.make_if_due()
        await (self.alerts.report(Trouble.BACKUP, detail=failure) if failure else self.alerts.clear(Trouble.BACKUP))
        return failure
