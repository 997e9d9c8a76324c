"""Slack gives up on an event after a few minutes, so what was said in a longer outage is read from history."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from decimal import Decimal
from functools import partial
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient

from adapters.channel import Inbox
from adapters.common.catch_up import MAX_MISSED_PER_CHAT, CatchUp, Cursor, RetryingCall
from adapters.common.inbound import skipping_unreadable
from adapters.events import Incoming, InDoubt, Refused, TryLater
from adapters.slack.api import SlackPayload, call, next_cursor
from adapters.slack.directory import PLATFORM
from adapters.slack.reading import SlackReader

log = logging.getLogger(__name__)

_PAGE = 200
_MICROSECONDS = 10**6
_RETRY_SECONDS = 5
_CHANGES = ("message_changed", "message_deleted", "message_replied")
_JOINED = ("channel_join", "group_join")


class SlackHistory:
    def __init__(
        self,
        client: AsyncWebClient,
        reader: SlackReader,
        me: str,
        team: str | None,
        inbox: Inbox,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._client, self._reader, self._me, self._team, self._tasks = client, reader, me, team, tasks
        self._catch_up = CatchUp(PLATFORM, inbox, self._missed, tasks)
        self._may_have_new_chats = asyncio.Event()

    async def start(self, pause: float) -> None:
        await self._catch_up.load()
        self._beginning = Cursor(await self._catch_up.begin_at(int(time.time()) * _MICROSECONDS), self._team)
        self._tasks.create_task(self._catch_up.fill_gaps(pause))
        self._tasks.create_task(self._add_new_chats())

    def mark_gap(self) -> None:
        self._catch_up.mark_gap(self._catch_up.cursors)
        self._may_have_new_chats.set()

    @asynccontextmanager
    async def storing_live_event(self, event: SlackPayload) -> AsyncIterator[None]:
        await self._catch_up.add_chat(event["channel"], self._beginning)
        is_new = "ts" in event and event.get("subtype") not in _CHANGES
        async with self._catch_up.storing_live_event(event["channel"], _position(event["ts"]) if is_new else None):
            yield

    async def _add_new_chats(self) -> None:
        kinds = "im,mpim,private_channel,public_channel"
        while await self._may_have_new_chats.wait():
            self._may_have_new_chats.clear()
            cursor = None
            while True:
                try:
                    page = await call(
                        self._client.users_conversations, types=kinds, exclude_archived=True, limit=_PAGE, cursor=cursor
                    )
                except (TryLater, InDoubt) as failure:
                    await asyncio.sleep(failure.seconds or _RETRY_SECONDS)
                    continue
                except Refused as refusal:
                    log.info("Could not list Kith's chats on Slack: %s", refusal)
                    break
                for chat in page.get("channels", ()):
                    await self._catch_up.add_chat(chat["id"], self._beginning)
                if not (cursor := next_cursor(page)):
                    break

    async def _missed(
        self, channel: str, cursor: Cursor, retrying: RetryingCall
    ) -> AsyncIterator[tuple[int, Incoming | None]]:
        # A thread is read later than its channel, and its newest reply must not carry the cursor past the channel's.
        begun = int(time.time() * _MICROSECONDS)
        messages, after = await self._latest(channel, cursor.message, retrying)
        for thread_start in [message for message in messages if _position(message.get("latest_reply", "0")) > after]:
            messages += await self._replies(channel, thread_start["ts"], after, retrying)
        by_position = {_position(message["ts"]): message for message in messages}
        for position in sorted(position for position in by_position if position > after):
            event = None
            with skipping_unreadable("Slack"):
                event = await self._reader.read_event(by_position[position] | {"channel": channel}, self._team)
            yield min(position, begun), event

    async def _latest(self, channel: str, after: int, retrying: RetryingCall) -> tuple[list[SlackPayload], int]:
        """Returns the messages back to `after` or to Kith's invitation, and the later of those two positions.

        The last page goes further back, and so shows which older messages have new replies.
        """
        messages: list[SlackPayload] = []
        async for page in _pages(self._client.conversations_history, retrying, channel=channel):
            messages += page
            joins = (each for each in page if each.get("subtype") in _JOINED and each.get("user") == self._me)
            after = max([after, *(_position(join["ts"]) for join in joins)])
            if any(_position(message["ts"]) <= after for message in page):
                break
        return messages, after

    async def _replies(self, channel: str, thread: str, after: int, retrying: RetryingCall) -> list[SlackPayload]:
        oldest = f"{Decimal(after) / _MICROSECONDS:.6f}"
        pages = _pages(self._client.conversations_replies, retrying, channel=channel, ts=thread, oldest=oldest)
        try:
            return [message async for page in pages for message in page]
        except Refused:  # The thread has been deleted, which must not stop the reading of the channel.
            return []


async def _pages(
    method: Callable[..., Awaitable[Any]], retrying: RetryingCall, **arguments: str
) -> AsyncIterator[list[SlackPayload]]:
    cursor = None
    for _ in range(MAX_MISSED_PER_CHAT // _PAGE):
        page = await retrying(partial(call, method, limit=_PAGE, cursor=cursor, **arguments))
        yield page.get("messages", [])
        if not (cursor := next_cursor(page)):
            return
    log.warning("Too much was said in Slack channel %s while Kith was away; some is skipped", arguments["channel"])


def _position(ts: str) -> int:
    return int(Decimal(ts) * _MICROSECONDS)
