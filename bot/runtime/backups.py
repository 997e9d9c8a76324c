"""Runs the daily backup, and tells the owners when it fails."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from bot.core import AlertService, Trouble
from bot.infra.backup.daily import DailyBackups
from bot.infra.database import DatabaseError

_AFTER_START_SECONDS, _LOOK_SECONDS, _RETRY_SECONDS = 5, 600, 3600


@dataclass
class BackupScheduler:
    backups: DailyBackups
    alerts: AlertService

    async def keep_backing_up(self) -> None:
        """Until cancelled."""
        await asyncio.sleep(_AFTER_START_SECONDS)
        while self.backups.is_on:  # noqa: ASYNC110
            await asyncio.sleep(_RETRY_SECONDS if await self.back_up_if_due() else _LOOK_SECONDS)

    async def back_up_if_due(self) -> str | None:
        """Returns the cause, if it failed."""
        failure = await self.backups.make_if_due()
        with suppress(DatabaseError):
            await (self.alerts.report(Trouble.BACKUP, detail=failure) if failure else self.alerts.clear(Trouble.BACKUP))
        return failure
