"""Tracks whether Kith is connected to each platform, for `/readyz` and for the owners."""

import asyncio
import time
from dataclasses import dataclass
from datetime import timedelta

from adapters.channel import ConnectedChannel
from bot.infra.jobs.exclusive import ExclusiveJobs
from bot.runtime.alerts.models import Trouble
from bot.runtime.alerts.service import AlertService

_CHECK_SECONDS = 5
_CONNECTING_SECONDS = 30
_ALERT_AFTER = timedelta(minutes=5)


@dataclass
class Connection:
    platform: str
    channel: ConnectedChannel | None = None  # This is None until the platform's SDK has been imported.
    problem: str = ""  # This says why the last attempt to connect failed.
    is_hopeless: bool = False  # The settings are wrong, so trying again cannot help.

    def note_failure(self, problem: str) -> None:
        self.problem = problem


@dataclass
class ConnectionMonitor:
    alerts: AlertService
    exclusive: ExclusiveJobs

    def __post_init__(self) -> None:
        self.connections: list[Connection] = []  # These are the platforms that this process listens to.
        self._lost_at: dict[str, float] = {}

    def unheard(self) -> list[str]:
        return [each.platform for each in self.connections if not self._is_heard(each)]

    async def watch(self) -> None:
        while True:
            await self.check()
            await asyncio.sleep(_CHECK_SECONDS)

    async def check(self) -> None:
        for connection in self.connections:
            name, now = connection.platform.title(), time.monotonic()
            if self._is_heard(connection):
                connection.problem = ""
                self._lost_at.pop(name, None)
                await self.alerts.clear(Trouble.PLATFORM, subject=name)
            elif connection.is_hopeless:
                await self.alerts.report(Trouble.PLATFORM, subject=name, detail=connection.problem)
            elif now - self._lost_at.setdefault(name, now) >= _CONNECTING_SECONDS:
                detail = connection.problem or "it does not answer"
                await self.alerts.report(Trouble.PLATFORM, subject=name, detail=detail, after=_ALERT_AFTER)

    def _is_heard(self, connection: Connection) -> bool:
        is_heard_here = connection.channel is not None and connection.channel.is_listening
        return is_heard_here or self.exclusive.succeeds_elsewhere(connection.platform)
