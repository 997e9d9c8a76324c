"""Fetch from a platform's history what was said while Kith was not listening.

Each chat has a cursor, and all that was said there up to it is stored. A chat gets its cursor before anything from it
is stored. While a chat has a gap, only reading its history moves the cursor.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from adapters.channel import Inbox
from adapters.events import DeliveryError, Incoming, InDoubt, Refused, TryLater

log = logging.getLogger(__name__)

MAX_MISSED_PER_CHAT = 10_000
_RETRY_SECONDS = (0.2, 1, 5, 20)
_SINCE, _OPENED = "since", "opened:"


class Cursor(NamedTuple):
    message: int  # Positions rise with time, and can be compared across chats.
    workspace: str | None

    def __str__(self) -> str:
        return f"{self.message}:{self.workspace or ''}"

    @classmethod
    def read(cls, position: str) -> "Cursor":
        message, _, workspace = position.partition(":")
        return cls(int(message), workspace or None)


RetryingCall = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]
# A history yields the events after a chat's cursor, oldest first, each with its position. It makes every request
# through the `RetryingCall`.
History = Callable[[str, Cursor, RetryingCall], AsyncIterator[tuple[int, Incoming | None]]]


@dataclass
class _Gap:
    needs_reading: bool = True
    newest_live: int = 0  # This is the position of the newest live message that was stored after the gap.
    reading: asyncio.Task[None] | None = None
    is_delayed: asyncio.Future[None] = field(default_factory=asyncio.Future)


async def record_opened_chat(inbox: Inbox, platform: str, chat: str) -> None:
    """Records that Kith opened a private chat, so that a listener in any process later reads its history."""
    await inbox.save_cursor(platform, _OPENED + chat, "")


class CatchUp:
    def __init__(self, platform: str, inbox: Inbox, history: History, tasks: asyncio.TaskGroup) -> None:
        self.cursors: dict[str, Cursor] = {}
        self.chats_by_workspace = defaultdict[str | None, set[str]](set)
        self.since: int | None = None  # Anything before this position was said before Kith first listened.
        self._platform, self._inbox, self._history, self._tasks = platform, inbox, history, tasks
        self._beginning = asyncio.Lock()
        self._gaps: dict[str, _Gap] = {}
        self._waiting = asyncio.Queue[str]()

    async def load(self) -> None:
        saved = await self._inbox.cursors(self._platform)
        since = saved.pop(_SINCE, None)
        for chat, position in saved.items():
            if position and chat not in self.cursors:
                self._set_first_cursor(chat, Cursor.read(position))
        if since:
            self.since = int(since)
        elif self.cursors:
            await self.begin_at(max(cursor.message for cursor in self.cursors.values()))
        for chat in (name.removeprefix(_OPENED) for name in saved if name.startswith(_OPENED)):
            if self.since is not None:
                await self.add_chat(chat, Cursor(self.since, None))

    async def begin_at(self, position: int) -> int:
        """Sets `since` to this position unless it is already set, and returns `since`."""
        async with self._beginning:
            if self.since is None:
                await self._inbox.save_cursor(self._platform, _SINCE, str(position))
                self.since = position
            return self.since

    async def add_chat(self, chat: str, cursor: Cursor) -> None:
        """Gives a chat its first cursor and queues its history for reading. A chat that has a cursor keeps it."""
        if chat not in self.cursors:
            await self._inbox.save_cursor(self._platform, chat, str(cursor))
        if chat not in self.cursors:
            self._set_first_cursor(chat, cursor)
            self.mark_gap([chat])

    def mark_gap(self, chats: Iterable[str]) -> None:
        """Queues the history of these chats for reading. Call it before storing any event from after the gap."""
        for chat in sorted(chats, key=lambda chat: -self.cursors[chat].message):
            if chat in self._gaps:
                self._gaps[chat].needs_reading = True
            else:
                self._gaps[chat] = _Gap()
                self._waiting.put_nowait(chat)

    @asynccontextmanager
    async def storing_live_event(self, chat: str, message: int | None) -> AsyncIterator[None]:
        """Wraps the storing of a live event.

        It first waits for the chat's missed messages, unless the platform is slow.
        """
        if gap := self._gaps.get(chat):
            reading = self._reading(chat, gap)
            await asyncio.wait([reading, gap.is_delayed], return_when=asyncio.FIRST_COMPLETED)
            if reading.done():
                reading.result()
        try:
            yield
        except BaseException:
            self.mark_gap({chat} & self.cursors.keys())
            raise
        if message and (gap := self._gaps.get(chat)):
            gap.newest_live = max(gap.newest_live, message)
        elif message:
            await self._advance(chat, message)

    async def fill_gaps(self, pause: float = 0) -> None:
        """Reads the queued histories, most recently active chat first.

        The pause leaves some rate limit for live events.
        """
        while True:
            chat = await self._waiting.get()
            if gap := self._gaps.get(chat):
                await asyncio.wait([self._reading(chat, gap)])
                await asyncio.sleep(pause)

    def _reading(self, chat: str, gap: _Gap) -> asyncio.Task[None]:
        gap.reading = gap.reading or self._tasks.create_task(self._read(chat, gap))
        return gap.reading

    async def _read(self, chat: str, gap: _Gap) -> None:
        try:
            while gap.needs_reading:
                gap.needs_reading = False
                with suppress(Refused):  # The chat is gone, or Kith may not read its history.
                    async for position, event in self._history(chat, self.cursors[chat], partial(_with_retries, gap)):
                        if event:
                            await self._inbox.store(event)
                        await self._advance(chat, position)
        except DeliveryError as failure:
            log.warning("Cannot read yet what was said on %s while Kith was away: %s", self._platform.title(), failure)
            gap.needs_reading, gap.reading = True, None
            self._waiting.put_nowait(chat)
        else:
            del self._gaps[chat]
            await self._advance(chat, gap.newest_live)

    async def _advance(self, chat: str, message: int) -> None:
        if message > self.cursors[chat].message:
            self.cursors[chat] = cursor = self.cursors[chat]._replace(message=message)
            await self._inbox.save_cursor(self._platform, chat, str(cursor))

    def _set_first_cursor(self, chat: str, cursor: Cursor) -> None:
        self.cursors[chat] = cursor
        self.chats_by_workspace[cursor.workspace].add(chat)


async def _with_retries(gap: _Gap, request: Callable[[], Awaitable[Any]]) -> Any:
    for attempt, seconds in enumerate(_RETRY_SECONDS):
        try:
            return await request()
        except (TryLater, InDoubt) as failure:
            # The first failure is retried before live events go ahead, since they would be stored out of order.
            if (attempt or failure.seconds) and not gap.is_delayed.done():
                gap.is_delayed.set_result(None)
            await asyncio.sleep(failure.seconds or seconds)
    return await request()
