"""Lets the rooms of one workspace, which are asked about together, share their calls to the platform."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar, cast

from adapters.common.recent import Recent

Answer = TypeVar("Answer")

_SHARED_SECONDS = 5


class SharedLookups:
    """Shares a call while it runs, and its answer for a few seconds. A failure is never kept."""

    def __init__(self) -> None:
        self._running: dict[str, asyncio.Task[Any]] = {}
        self._finished = Recent[asyncio.Task[Any]](seconds=_SHARED_SECONDS, size=1000)

    async def get(self, key: str, look_up: Callable[[], Coroutine[Any, Any, Answer]]) -> Answer:
        task = self._finished.get(key) or self._running.get(key)
        if task is None:
            task = self._running[key] = asyncio.create_task(look_up())
            task.add_done_callback(partial(self._finish, key))
        return cast(Answer, await asyncio.shield(task))  # One caller's cancellation must not fail the others.

    def forget(self, prefix: str = "") -> None:
        """Makes the next caller ask anew for each key with this prefix, even if an earlier call is still running."""
        for tasks in (self._running, self._finished):
            for key in [key for key in tasks if key.startswith(prefix)]:
                tasks.pop(key, None)

    def _finish(self, key: str, task: asyncio.Task[Any]) -> None:
        succeeded = not task.cancelled() and task.exception() is None
        if self._running.get(key) is task:
            del self._running[key]
            if succeeded:
                self._finished.put(key, task)
