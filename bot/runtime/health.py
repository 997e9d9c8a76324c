"""Watches the models and the disk, and reports their trouble to the owners."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from bot.infra.database import DatabaseError
from bot.infra.disk import LEAST_FREE, free_bytes
from bot.infra.models import Models
from bot.infra.models.errors import KeyRefused, NoCredit, Outage
from bot.infra.settings import Settings
from bot.runtime.alerts.models import Trouble
from bot.runtime.alerts.service import AlertService

_ALERT_AFTER = timedelta(minutes=30)
_DISK_SECONDS = 60


@dataclass
class HealthMonitor:
    alerts: AlertService
    models: Models
    settings: Settings

    async def model_answered(self, name: str, outage: Outage | None) -> None:
        """Credit and keys do not come back by themselves, so the owners hear of those at once."""
        if outage is None:
            await self.alerts.clear(Trouble.NO_CREDIT, Trouble.KEY_REFUSED, Trouble.MODEL, subject=name)
        elif isinstance(outage, NoCredit):
            await self.alerts.report(Trouble.NO_CREDIT, subject=name)
        elif isinstance(outage, KeyRefused):
            await self.alerts.report(Trouble.KEY_REFUSED, subject=name)
        else:
            await self.alerts.report(Trouble.MODEL, subject=name, detail=str(outage), after=_ALERT_AFTER)

    async def watch(self) -> None:
        with suppress(DatabaseError):
            await self.clear_unconfigured()
        while True:
            with suppress(OSError):
                await self.check_disk()
            await asyncio.sleep(_DISK_SECONDS)

    async def clear_unconfigured(self) -> None:
        """Nothing would report that a model or a platform works again once the settings no longer name it."""
        in_use = {*self.models.names, *(platform.title() for platform in self.settings.platforms)}
        for alert in await self.alerts.current():
            if alert.trouble is not Trouble.JOB and alert.subject and alert.subject not in in_use:
                await self.alerts.clear(alert.trouble, subject=alert.subject)

    async def check_disk(self) -> None:
        free = await asyncio.to_thread(free_bytes, self.settings.home)
        if free < LEAST_FREE:
            await self.alerts.report(Trouble.DISK, detail=f"{free >> 20} MB are free under {self.settings.home}")
        elif free >= LEAST_FREE * 5 // 4:  # The margin keeps a disk near the limit from raising alert after alert.
            await self.alerts.clear(Trouble.DISK)
