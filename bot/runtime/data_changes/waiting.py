"""Waits for an erasure or a link to end. The web page, MCP and the command line cannot be postponed as jobs are."""

import asyncio
import time
from dataclasses import dataclass

from bot.infra.jobs.holds import Held, HoldRepository
from bot.infra.jobs.worker import Worker

_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 5


@dataclass
class DataChangeWaiter:
    holds: HoldRepository
    worker: Worker

    async def wait(self, person: str) -> None:
        """Waits until the person's data and rooms can be read. Raises `Held` after some seconds."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while any(hold.covers(person, None) for hold in (await self.holds.current()).all):
            if time.monotonic() > deadline:
                raise Held
            await asyncio.sleep(_POLL_SECONDS)

    async def finish(self, person: str | None = None) -> None:
        """Carries out the changes to one person's data, or else all, unless another process is doing so."""
        while holds := [hold for hold in (await self.holds.current()).all if person is None or person in hold.people]:
            await self.worker.run_lane(holds[0].lane)
            await asyncio.sleep(_POLL_SECONDS)
