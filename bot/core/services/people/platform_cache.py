"""Keeps a platform's answers for a short while, so that a warm turn asks it nothing."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from cachetools import LRUCache

from adapters.events import InDoubt, TryLater
from bot.infra.database import detached
from bot.infra.i18n import Language, Markup, Translator
from bot.infra.jobs import Postpone

T = TypeVar("T")

PATIENCE_SECONDS = 3
_LONGEST_CALL_SECONDS = 30
_FAILURE_KEPT_SECONDS = 5
_CALLS_AT_ONCE = 10  # More would meet the platforms' rate limits.
_MOST_ANSWERS = 50_000


class PlatformOutage(Postpone):
    """A platform has not said who is in a room. That never means that someone has left it."""

    def __init__(self, platform: str) -> None:
        super().__init__()
        self.platform = platform

    def worded(self, language: Language) -> Markup:
        return Translator(language)("turn.platform_outage", service=self.platform.title())


@dataclass(frozen=True)
class _Call:
    started: float
    task: asyncio.Task[Any]

    def is_fresh(self, lifetime: float) -> bool:
        if not self.task.done():
            return True
        has_failed = self.task.cancelled() or self.task.exception() is not None
        return time.monotonic() - self.started < (_FAILURE_KEPT_SECONDS if has_failed else lifetime)


class PlatformCache:
    def __init__(self) -> None:
        self._calls = LRUCache[Hashable, _Call](_MOST_ANSWERS)
        self._slots: dict[str, asyncio.Semaphore] = {}

    async def ask(self, platform: str, key: Hashable, call: Callable[[], Awaitable[T]], lifetime: float) -> T:
        """Returns a kept answer, or else asks. A call that takes too long goes on, so that a later turn has it.

        The call runs outside any open transaction. Raises `PlatformOutage`.
        """
        kept = self._calls.get(key)
        if kept is None or not kept.is_fresh(lifetime):
            kept = self._calls[key] = _Call(time.monotonic(), detached(self._run(platform, call)))
            kept.task.add_done_callback(lambda task: task.cancelled() or task.exception())  # Nobody may be waiting.
        if not kept.task.done():
            await asyncio.wait([kept.task], timeout=PATIENCE_SECONDS)
        if not kept.task.done() or isinstance(kept.task.exception(), TryLater | InDoubt | TimeoutError):
            raise PlatformOutage(platform)
        answer: T = kept.task.result()
        return answer

    async def close(self) -> None:
        running = [call.task for call in self._calls.values() if not call.task.done()]
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)

    async def _run(self, platform: str, call: Callable[[], Awaitable[T]]) -> T:
        async with self._slots.setdefault(platform, asyncio.Semaphore(_CALLS_AT_ONCE)):
            async with asyncio.timeout(_LONGEST_CALL_SECONDS):
                return await call()
