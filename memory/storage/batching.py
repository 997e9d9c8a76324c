"""Lets calls that are made at about the same time share one trip to the database."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextvars import Context
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Request = TypeVar("Request")
Result = TypeVar("Result")

_QUIET_PASSES = 3  # of the event loop; a task that another has just started needs this many to make its call
_PATIENCE_SECONDS = 0.05


def detached(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Run `work` outside any open transaction, so that it sees only what is committed."""
    return asyncio.create_task(work, context=Context())


class Batcher(Generic[Request, Result]):
    """A lone request is run at once. Those that come while a batch runs make the next, so batches grow with the load.

    `run` returns a result for each request, in order. A batch that is slow does not hold up the next.
    """

    def __init__(self, run: Callable[[Sequence[Request]], Awaitable[Sequence[Result | Exception]]], most: int) -> None:
        self._run = run
        self._most = most
        self._waiting: list[tuple[Request, asyncio.Future[Result]]] = []
        self._running: set[asyncio.Task[None]] = set()
        self._starter: asyncio.Task[None] | None = None

    def submit(self, request: Request) -> asyncio.Future[Result]:
        """Cancelling the future withdraws a request that has not been sent."""
        self._waiting.append((request, future := asyncio.get_running_loop().create_future()))
        self._starter = self._starter or detached(self._start_batches())
        return future

    async def _start_batches(self) -> None:
        try:
            while self._waiting:
                for _ in range(_QUIET_PASSES):
                    await asyncio.sleep(0)
                batch, self._waiting = self._waiting[: self._most], self._waiting[self._most :]
                if batch := [each for each in batch if not each[1].cancelled()]:
                    self._running.add(task := detached(self._answer(batch)))
                    task.add_done_callback(self._running.discard)
                    await asyncio.wait([task], timeout=_PATIENCE_SECONDS)
        finally:
            self._starter = None

    async def _answer(self, batch: Sequence[tuple[Request, asyncio.Future[Result]]]) -> None:
        try:
            results = await self._run([request for request, _ in batch])
        except Exception as error:
            results = [error] * len(batch)
        for (_, future), result in zip(batch, results, strict=True):
            if future.cancelled():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
