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

MOST_MISSED = 10_000  # messages of one chat
_RETRY_SECONDS = (0.2, 1, 5, 20)
_SINCE, _OPENED = "since", "opened:"


class Cursor(NamedTuple):
    message: int  # rises with time, across chats too
    workspace: str | None

    def __str__(self) -> str:
        return f"{self.message}:{self.workspace or ''}"

    @classmethod
    def read(cls, position: str) -> "Cursor":
        message, _, workspace = position.partition(":")
        return cls(int(message), workspace or None)


RetryingCall = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]
# What follows a chat's cursor, oldest first, each with its position. Every request goes through `RetryingCall`.
History = Callable[[str, Cursor, RetryingCall], AsyncIterator[tuple[int, Incoming | None]]]


@dataclass
class _Gap:
    unread: bool = True
    heard: int = 0  # the newest message that was stored past the gap
    reading: asyncio.Task[None] | None = None
    held_up: asyncio.Future[None] = field(default_factory=asyncio.Future)


async def note_opened(inbox: Inbox, platform: str, chat: str) -> None:
    """For a process that writes first in a private chat, perhaps while nobody listens. It moves no cursor."""
    await inbox.save_cursor(platform, _OPENED + chat, "")


class CatchUp:
    def __init__(self, platform: str, inbox: Inbox, history: History, tasks: asyncio.TaskGroup) -> None:
        self.cursors: dict[str, Cursor] = {}
        self.chats_by_workspace = defaultdict[str | None, set[str]](set)
        self.since: int | None = None  # what is older was said before this Kith existed
        self._platform, self._inbox, self._history, self._tasks = platform, inbox, history, tasks
        self._beginning = asyncio.Lock()
        self._gaps: dict[str, _Gap] = {}
        self._waiting = asyncio.Queue[str]()

    async def load(self) -> None:
        saved = await self._inbox.cursors(self._platform)
        since = saved.pop(_SINCE, None)
        for chat, position in saved.items():
            if position and chat not in self.cursors:
                self._keep(chat, Cursor.read(position))
        if since:
            self.since = int(since)
        elif self.cursors:
            await self.begin_at(max(cursor.message for cursor in self.cursors.values()))
        for chat in (name.removeprefix(_OPENED) for name in saved if name.startswith(_OPENED)):
            if self.since is not None:
                await self.meet(chat, Cursor(self.since, None))

    async def begin_at(self, position: int) -> int:
        """Returns `since`, which is set only once."""
        async with self._beginning:
            if self.since is None:
                await self._inbox.save_cursor(self._platform, _SINCE, str(position))
                self.since = position
            return self.since

    async def meet(self, chat: str, cursor: Cursor) -> None:
        """Give a chat its first cursor."""
        if chat not in self.cursors:
            await self._inbox.save_cursor(self._platform, chat, str(cursor))
        if chat not in self.cursors:
            self._keep(chat, cursor)
            self.fall_behind([chat])

    def fall_behind(self, chats: Iterable[str]) -> None:
        """Call this before any event from after the gap is heard."""
        for chat in sorted(chats, key=lambda chat: -self.cursors[chat].message):
            if chat in self._gaps:
                self._gaps[chat].unread = True
            else:
                self._gaps[chat] = _Gap()
                self._waiting.put_nowait(chat)

    @asynccontextmanager
    async def hearing(self, chat: str, message: int | None) -> AsyncIterator[None]:
        """Store a live event inside this. It follows what was missed, unless the platform is slow to give that."""
        if gap := self._gaps.get(chat):
            reading = self._reading(chat, gap)
            await asyncio.wait([reading, gap.held_up], return_when=asyncio.FIRST_COMPLETED)
            if reading.done():
                reading.result()
        try:
            yield
        except BaseException:
            self.fall_behind({chat} & self.cursors.keys())
            raise
        if message and (gap := self._gaps.get(chat)):
            gap.heard = max(gap.heard, message)
        elif message:
            await self._advance(chat, message)

    async def work_through_gaps(self, rest: float = 0) -> None:
        """The most active chats go first. A pause between them leaves some of the rate limit for live messages."""
        while True:
            chat = await self._waiting.get()
            if gap := self._gaps.get(chat):
                await asyncio.wait([self._reading(chat, gap)])
                await asyncio.sleep(rest)

    def _reading(self, chat: str, gap: _Gap) -> asyncio.Task[None]:
        gap.reading = gap.reading or self._tasks.create_task(self._read(chat, gap))
        return gap.reading

    async def _read(self, chat: str, gap: _Gap) -> None:
        try:
            while gap.unread:
                gap.unread = False
                with suppress(Refused):  # the chat is gone, or Kith may not read its history
                    async for position, event in self._history(chat, self.cursors[chat], partial(_with_retries, gap)):
                        if event:
                            await self._inbox.store(event)
                        await self._advance(chat, position)
        except DeliveryError as failure:
            log.warning("Cannot read yet what was said on %s while Kith was away: %s", self._platform.title(), failure)
            gap.unread, gap.reading = True, None
            self._waiting.put_nowait(chat)
        else:
            del self._gaps[chat]
            await self._advance(chat, gap.heard)

    async def _advance(self, chat: str, message: int) -> None:
        if message > self.cursors[chat].message:
            self.cursors[chat] = cursor = self.cursors[chat]._replace(message=message)
            await self._inbox.save_cursor(self._platform, chat, str(cursor))

    def _keep(self, chat: str, cursor: Cursor) -> None:
        self.cursors[chat] = cursor
        self.chats_by_workspace[cursor.workspace].add(chat)


async def _with_retries(gap: _Gap, request: Callable[[], Awaitable[Any]]) -> Any:
    for attempt, seconds in enumerate(_RETRY_SECONDS):
        try:
            return await request()
        except (TryLater, InDoubt) as failure:
            if (
                attempt or failure.seconds
            ) and not gap.held_up.done():  # retry, since giving up would store later messages first
                gap.held_up.set_result(None)
            await asyncio.sleep(failure.seconds or seconds)
    return await request()
