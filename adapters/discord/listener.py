"""Store each Discord chat's events in order. The gateway has no acknowledgements, so cursors and history stand in."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime
from functools import partial
from weakref import WeakValueDictionary

import discord
from discord.http import Route
from discord.utils import time_snowflake

from adapters.channel import Inbox, MenuEntry
from adapters.common.catch_up import CatchUp, Cursor, RetryingCall
from adapters.common.http import best_effort, task_group
from adapters.common.inbound import skipping_unreadable
from adapters.common.outage import RetryingInbox, store_or_apologise
from adapters.discord import gateway
from adapters.discord.api import call
from adapters.discord.directory import DiscordDirectory, channels_of
from adapters.discord.history import messages_after
from adapters.discord.reader_changes import READER_EVENTS, DiscordReaderChanges
from adapters.discord.readers import DiscordReaders
from adapters.discord.reading import (
    COMMAND,
    FORUMS,
    PLATFORM,
    DiscordPayload,
    read_interaction,
    read_message,
    read_reaction,
)
from adapters.discord.rendering import PRIVATELY, command_body
from adapters.events import Command, Deletion, Incoming, Press, TryLater

_CHANNEL_EVENTS = ("CHANNEL_CREATE", "CHANNEL_UPDATE", "THREAD_CREATE", "THREAD_UPDATE")
_REACTION_EVENTS = tuple(f"MESSAGE_REACTION_{act}" for act in ("ADD", "REMOVE", "REMOVE_ALL", "REMOVE_EMOJI"))
_MESSAGE_EVENTS = ("MESSAGE_CREATE", "MESSAGE_UPDATE", "MESSAGE_DELETE", "MESSAGE_DELETE_BULK", *_REACTION_EVENTS)
_EVENTS = ("READY", "GUILD_CREATE", "INTERACTION_CREATE", *_CHANNEL_EVENTS, *_MESSAGE_EVENTS, *READER_EVENTS)
_BACKLOG = 10_000  # Past this many waiting events the connection starts again, and history fills the gap.
_ANSWERERS = 8
_STORED_AT_ONCE = 32
_DEFERRED_UPDATE = {"type": 6}


class DiscordListener:
    def __init__(
        self,
        client: discord.Client,
        me: str,
        inbox: Inbox,
        new_chats: dict[str, Cursor],
        readers: DiscordReaders,
        directory: DiscordDirectory,
    ) -> None:
        """`new_chats` outlives this listener. It holds each chat that has sent an event, until its cursor is saved."""
        self._client, self._me, self._inbox, self._new_chats = client, me, RetryingInbox(inbox), new_chats
        self._directory = directory
        self._readers, self._reader_changes = readers, DiscordReaderChanges()
        self._events = asyncio.Queue[tuple[str, DiscordPayload]](_BACKLOG)
        self._interactions = asyncio.Queue[DiscordPayload](_BACKLOG)
        self._storing_slots = asyncio.Semaphore(_STORED_AT_ONCE)
        self._channel_locks = WeakValueDictionary[str, asyncio.Lock]()
        self._application = asyncio.get_running_loop().create_future()
        self._joined_at: dict[str | None, int] = {}

    async def run(self, token: str, shards: int, menu: Sequence[MenuEntry], connected: set[int]) -> None:
        async with task_group() as tasks:
            self._catch_up = CatchUp(PLATFORM, self._inbox, self._missed, tasks)
            # With the database away, this fails before it uses up one of the day's sessions.
            await self._catch_up.load()
            await gateway.find_gateway(self._client, shards)
            for shard in range(shards):
                tasks.create_task(gateway.keep_connected(token, shard, shards, _EVENTS, self._deliver, connected))
            tasks.create_task(self._take_events(tasks))
            tasks.create_task(self._publish(menu))
            # Interactions have three seconds, so they never wait behind history.
            for _ in range(_ANSWERERS):
                tasks.create_task(self._answer_interactions())
            await self._catch_up.fill_gaps()

    def _deliver(self, name: str, data: DiscordPayload) -> None:
        if name in ("MESSAGE_CREATE", "INTERACTION_CREATE") and _channel(data) not in self._catch_up.cursors:
            self._new_chats.setdefault(_channel(data), Cursor(int(data["id"]) - 1, _guild(data)))
        if self._events.full() or self._interactions.full():
            raise TryLater("Discord's events came faster than they could be stored")
        if name == "INTERACTION_CREATE":
            self._interactions.put_nowait(data)
        else:
            self._events.put_nowait((name, data))

    async def _take_events(self, tasks: asyncio.TaskGroup) -> None:
        """Chats are stored concurrently but get their first cursors in order, so that none is skipped."""
        while True:
            name, data = await self._events.get()
            if name == "READY":
                await self._begin_session(data)
            elif name == "GUILD_CREATE":
                await self._begin_guild(data)
            elif name not in _MESSAGE_EVENTS:
                await self._note_change(name, data)
            else:
                await self._add_chat(_channel(data))
                await self._storing_slots.acquire()
                tasks.create_task(self._store(name, data)).add_done_callback(lambda _: self._storing_slots.release())

    async def _note_change(self, name: str, data: DiscordPayload) -> None:
        """A change of readers is stored before any later message, which it may concern."""
        if name in _CHANNEL_EVENTS:
            self._directory.learn_channel(data)
        change = None
        with skipping_unreadable("Discord"):
            change = self._reader_changes.read(name, data) if name in READER_EVENTS else None
        if change and change.place.workspace:
            self._readers.forget(change.place.workspace)
        if change and (change.whole_workspace or not self._directory.is_public_thread(change.place.chat)):
            await self._inbox.store(change)

    async def _store(self, name: str, data: DiscordPayload) -> None:
        channel, message = _channel(data), int(data["id"]) if name == "MESSAGE_CREATE" else None
        async with (
            self._channel_locks.setdefault(channel, asyncio.Lock()),
            self._catch_up.storing_live_event(channel, message),
        ):
            for event in await self._read(name, data, _guild(data)):
                await self._inbox.store(event)

    async def _begin_session(self, ready: DiscordPayload) -> None:
        """Marks a gap in this shard's chats, since Discord will not resend what the last session missed."""
        await self._catch_up.load()
        for channel in list(self._new_chats):
            await self._add_chat(channel)
        shard, shards = ready.get("shard") or (0, 1)
        announced = {str(guild["id"]) for guild in ready.get("guilds", ())}  # Each gets a GUILD_CREATE of its own.
        for guild, channels in self._catch_up.chats_by_workspace.items():
            if guild not in announced and gateway.shard_of(guild, shards) == shard:
                self._catch_up.mark_gap(channels)
        if not self._application.done():
            self._application.set_result(ready.get("application", {}).get("id", self._me))

    async def _begin_guild(self, data: DiscordPayload) -> None:
        guild, cursors = str(data["id"]), self._catch_up.cursors
        self._directory.learn_guild(data)
        if joined := data.get("joined_at"):
            self._joined_at[guild] = time_snowflake(datetime.fromisoformat(joined))
        newest = {
            str(channel["id"]): int(channel["last_message_id"])
            for channel in channels_of(data)
            if channel.get("last_message_id") and channel.get("type") not in FORUMS
        }
        if (start := self._start_position(guild)) is not None:
            for channel in (channel for channel, message in newest.items() if message > start):
                await self._catch_up.add_chat(channel, Cursor(start, guild))
        unchanged = {
            channel for channel in newest.keys() & cursors.keys() if newest[channel] <= cursors[channel].message
        }
        self._catch_up.mark_gap(self._catch_up.chats_by_workspace[guild] - unchanged)

    async def _add_chat(self, channel: str) -> None:
        """Gives a new chat a cursor from before its first event, since Kith may have missed earlier messages there."""
        if first := self._new_chats.get(channel):
            await self._catch_up.begin_at(first.message)
            after = min(first.message, self._start_position(first.workspace) or first.message)
            await self._catch_up.add_chat(channel, Cursor(after, first.workspace))
            self._new_chats.pop(channel, None)

    def _start_position(self, guild: str | None) -> int | None:
        """Returns the position from which to read the history of a chat that has no cursor."""
        if self._catch_up.since is None or guild is None:
            return self._catch_up.since
        positions = (self._catch_up.cursors[channel].message for channel in self._catch_up.chats_by_workspace[guild])
        return max(self._catch_up.since, self._joined_at.get(guild, 0), *positions)

    async def _missed(
        self, channel: str, cursor: Cursor, retrying: RetryingCall
    ) -> AsyncIterator[tuple[int, Incoming | None]]:
        async for message in messages_after(self._client, channel, cursor.message, retrying):
            yield int(message["id"]), next(iter(await self._read("MESSAGE_CREATE", message, cursor.workspace)), None)

    async def _read(self, name: str, data: DiscordPayload, guild: str | None) -> list[Incoming]:
        place = await self._directory.place(_channel(data), guild)
        if name.startswith("MESSAGE_DELETE"):
            numbers, now = data.get("ids") or [data["id"]], datetime.now(UTC)
            return [Deletion(id=f"deletion:{each}", place=place, at=now, message_id=str(each)) for each in numbers]
        with skipping_unreadable("Discord"):
            if name in _REACTION_EVENTS:
                return [reaction] if (reaction := read_reaction(name, data, place, self._me)) else []
            my_role = self._directory.my_role(guild)
            if event := read_message(data, place, self._me, my_role, edited=name == "MESSAGE_UPDATE"):
                return [event]
        return []

    async def _answer_interactions(self) -> None:
        while True:
            interaction = await self._interactions.get()
            if "type" in (channel := interaction.get("channel") or {}):
                self._directory.learn_channel(channel)
            place = await self._directory.place(_channel(interaction), _guild(interaction))
            event = None
            with skipping_unreadable("Discord"):
                event = read_interaction(interaction, place)
            if not isinstance(event, Command | Press):
                continue
            apology = await store_or_apologise(self._inbox, event, partial(self._add_chat, _channel(interaction)))
            async with best_effort("answer a Discord interaction"):
                await self._acknowledge(interaction, apology)

    async def _acknowledge(self, interaction: DiscordPayload, apology: str | None) -> None:
        """Tells Discord that the interaction arrived. The real answer comes later, through the outbox."""
        token, is_command = interaction["token"], interaction["type"] == COMMAND
        route = Route(
            "POST",
            "/interactions/{webhook_id}/{webhook_token}/callback",
            webhook_id=interaction["id"],
            webhook_token=token,
        )
        # A command is not deferred, since a quick answer by its token would take that place and be deleted below.
        message = {"type": 4, "data": {"content": apology or "…", "flags": PRIVATELY}}
        await call(self._client, route, json=message if apology or is_command else _DEFERRED_UPDATE)
        if is_command and not apology:
            path = "/webhooks/{webhook_id}/{webhook_token}/messages/@original"
            await call(
                self._client, Route("DELETE", path, webhook_id=interaction["application_id"], webhook_token=token)
            )

    async def _publish(self, menu: Sequence[MenuEntry]) -> None:
        route = Route("PUT", "/applications/{application_id}/commands", application_id=await self._application)
        async with best_effort("publish Discord's commands", 60):
            await call(self._client, route, json=[command_body(entry) for entry in menu])


def _guild(data: DiscordPayload) -> str | None:
    return str(data["guild_id"]) if data.get("guild_id") else None


def _channel(data: DiscordPayload) -> str:
    return str(data.get("channel_id") or data["channel"]["id"])
