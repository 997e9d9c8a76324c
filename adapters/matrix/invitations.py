"""Accepts invitations beside the stream of events, since a join waits on other servers, which may be slow or away."""

import asyncio
import json
import logging

import nio

from adapters.common.http import best_effort
from adapters.events import DeliveryError, Refused
from adapters.matrix.api import MatrixPayload, endpoint, object_at, request

_RETRY_SECONDS = (1, 5, 30, 120, 600, *[3600] * 24)
_JOINS_AT_ONCE = 10
_NOTHING: MatrixPayload = {"types": []}
_ONLY_INVITATIONS = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {"state": _NOTHING, "ephemeral": _NOTHING, "account_data": _NOTHING, "timeline": {"limit": 1}},
}

log = logging.getLogger(__name__)


class MatrixInvitations:
    """Kith joins every room. Whom it answers there is decided later, for each message."""

    def __init__(self, client: nio.AsyncClient, tasks: asyncio.TaskGroup) -> None:
        self._client, self._tasks = client, tasks
        self._joining: dict[str, asyncio.Task[None]] = {}
        self._slots = asyncio.Semaphore(_JOINS_AT_ONCE)

    async def accept(self, room: str, *, wait_seconds: float = 0) -> None:
        if earlier := self._joining.get(room):
            earlier.cancel()
        joining = self._joining[room] = self._tasks.create_task(self._join(room))
        if wait_seconds:
            await asyncio.wait([joining], timeout=wait_seconds)

    async def accept_earlier(self) -> None:
        """The stream tells of an invitation only once, so those that are still open at a start are asked for."""
        async with best_effort("list the open invitations on Matrix", 120):
            sync = await request(self._client, "GET", endpoint("sync", filter=json.dumps(_ONLY_INVITATIONS)))
            for room in object_at(sync, "rooms", "invite").keys() - self._joining.keys():
                await self.accept(room)

    async def _join(self, room: str) -> None:
        for pause in (*_RETRY_SECONDS, None):
            try:
                async with self._slots:
                    await request(self._client, "POST", endpoint("join", room), {})
                break
            except DeliveryError as error:
                if pause is None or isinstance(error, Refused):
                    log.warning("Could not join the Matrix room %r (%s). Invite Kith again.", room, error)
                    break
                seconds = max(pause, error.seconds or 0)
                log.warning("Could not join the Matrix room %r (%s). Trying again in %g s.", room, error, seconds)
            await asyncio.sleep(seconds)
        del self._joining[room]
