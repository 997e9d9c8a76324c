"""Jobs that are done for a person: now, or at a set time."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bot.core.context import Address
from bot.core.payloads import Payload
from bot.infra.jobs import Queue, pools

ADDRESS_KEY = "for"  # A job's stored payload has its `Address` under this key.


@dataclass
class Scheduler:
    """Every method joins the transaction that is open, if there is one."""

    queue: Queue

    async def schedule(
        self,
        address: Address,
        timer: str,
        payload: Payload,
        at: datetime,
        *,
        pool: str = pools.BACKGROUND,
        never_later: bool = False,
    ) -> None:
        """Set the timer of this name, or move it."""
        stored = _stored(address, payload)
        await self.queue.schedule(
            timer, payload.stored_as, stored, at, pool=pool, person=address.person, never_later=never_later
        )

    async def cancel(self, timer: str) -> None:
        await self.queue.cancel(timer)

    async def bring_forward(self, timer: str) -> None:
        await self.queue.bring_forward(timer)

    async def enqueue(
        self, address: Address, lane: str, payload: Payload, *, pool: str = pools.BACKGROUND, key: str | None = None
    ) -> None:
        """Add a job to the end of a lane, unless one with this key has been there."""
        stored = _stored(address, payload)
        await self.queue.push(lane, payload.stored_as, stored, pool=pool, key=key, person=address.person)


def _stored(address: Address, payload: Payload) -> dict[str, Any]:
    return payload.dump() | {ADDRESS_KEY: address.model_dump(exclude_defaults=True)}
