"""Who can read a Discord channel. A server's roles, channels and members are fetched once for all of its rooms."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import discord
from discord.http import Route

from adapters.channel import CLOSED_ROOM, Audience, Membership, MissingRight, Readers
from adapters.common.shared_lookups import SharedLookups
from adapters.discord import rights
from adapters.discord.api import Missing, NoAccess, call
from adapters.discord.permissions import MANAGE, MANAGE_THREADS, READ_HISTORY, VIEW, ChannelPermissions
from adapters.discord.reading import PRIVATE_THREAD, DiscordPayload, account_of
from adapters.events import Account, Place, Refused, TryLater

MOST_LISTED = 5000  # The members of a larger server are asked about one by one.
_MEMBERS_PAGE, _THREAD_PAGE = 1000, 100
_VOICE_CHANNELS = (2, 13)  # A guest invitation lets someone who is no member of the server into these.
_IS_GUEST = 1 << 4


@dataclass(frozen=True)
class _Room:
    guild: DiscordPayload
    kind: int
    permissions: ChannelPermissions  # A thread has those of its channel.
    kith: DiscordPayload


class DiscordReaders:
    def __init__(self, client: discord.Client, me: str) -> None:
        self._client, self._me = client, me
        self._lookups = SharedLookups()

    def forget(self, guild: str) -> None:
        self._lookups.forget(f"{guild}:")

    async def of(self, place: Place) -> Readers:
        if place.workspace is None:  # Discord does not tell a bot who is in a group chat.
            return Readers()
        with _readable():
            if (room := await self._room(place.workspace, place.chat)) is None:
                return CLOSED_ROOM
            everyone = await self._lookups.get(f"{place.workspace}:members", partial(self._list_members, room.guild))
            if everyone is None:
                return Readers(
                    _audience(room, is_listed=False),
                    count=room.guild["approximate_member_count"],
                    reports_joins=False,
                    shows_history=room.permissions.everyone_has(READ_HISTORY),
                )
            viewers = [(account, room.permissions.of(member)) for account, member in everyone]
            viewers = [(account, allowed) for account, allowed in viewers if allowed & VIEW]
            if room.kind == PRIVATE_THREAD:
                added = await self._thread_members(place.chat)
                viewers = [(one, allowed) for one, allowed in viewers if one.id in added or allowed & MANAGE_THREADS]
            return Readers(
                _audience(room, is_listed=True),
                tuple(account for account, _ in viewers),
                frozenset(account.id for account, allowed in viewers if allowed & MANAGE),
                count=len(viewers),
                shows_history=all(allowed & READ_HISTORY for _, allowed in viewers)
                and (room.permissions.is_default(READ_HISTORY) or not room.permissions.is_default(VIEW)),
            )

    async def membership(self, place: Place, account: Account) -> Membership:
        if place.workspace is None:
            raise Refused("Discord lists members only for a server's channels")
        with _readable():
            room, member = (
                await self._room(place.workspace, place.chat),
                await self._member(place.workspace, account.id),
            )
            if room is None or member is None or not (allowed := room.permissions.of(member)) & VIEW:
                return Membership.ABSENT
            if room.kind == PRIVATE_THREAD and not allowed & MANAGE_THREADS:
                path = "/channels/{channel_id}/thread-members/{user}"
                if (
                    await self._find(place.workspace, Route("GET", path, channel_id=place.chat, user=account.id))
                    is None
                ):
                    return Membership.ABSENT
            return Membership.ADMIN if allowed & MANAGE else Membership.MEMBER

    async def belongs_to_server(self, place: Place, account: Account) -> bool:
        return bool(place.workspace and await self._member(place.workspace, account.id))

    async def missing_rights(self, place: Place) -> list[MissingRight]:
        if place.workspace is None:
            return []
        with _readable():
            if (room := await self._room(place.workspace, place.chat)) is None:
                return [rights.CLOSED]
            missing = rights.missing_in_channel(room.kind, room.permissions.of(room.kith), room.kith)
            if await self.membership(place, account_of(room.kith["user"])) is Membership.ABSENT:
                missing.append(rights.NOT_IN_THREAD)
            application = await self._find("application", Route("GET", "/applications/@me"))
            return missing + rights.missing_in_application(application)

    async def _room(self, guild: str, chat: str) -> _Room | None:
        """Returns None if the channel is gone or Kith may not view it."""
        server, channels, kith = await asyncio.gather(
            self._find(guild, Route("GET", "/guilds/{guild_id}", guild_id=guild), with_counts="true"),
            self._find(guild, Route("GET", "/guilds/{guild_id}/channels", guild_id=guild)),
            self._member(guild, self._me),
        )
        if not (server and channels and kith):
            return None
        by_id = {channel["id"]: channel for channel in channels}  # Threads are not in this list.
        channel = by_id.get(chat) or await self._find(guild, Route("GET", "/channels/{channel_id}", channel_id=chat))
        if channel is None:
            return None
        holder = channel if "permission_overwrites" in channel else by_id.get(channel["parent_id"])
        if holder is None or not (permissions := ChannelPermissions(server, holder)).of(kith) & VIEW:
            return None
        return _Room(server, channel["type"], permissions, kith)

    async def _member(self, guild: str, user: str) -> DiscordPayload | None:
        member = await self._find(guild, Route("GET", "/guilds/{guild_id}/members/{user}", guild_id=guild, user=user))
        return member if member and not member.get("flags", 0) & _IS_GUEST else None

    async def _list_members(self, guild: DiscordPayload) -> list[tuple[Account, DiscordPayload]] | None:
        """Returns None if the server is too large, or the bot lacks the Server Members intent."""
        if guild["approximate_member_count"] > MOST_LISTED:
            return None
        route = Route("GET", "/guilds/{guild_id}/members", guild_id=guild["id"])
        members: list[DiscordPayload] = []
        while len(members) <= MOST_LISTED:
            after = members[-1]["user"]["id"] if members else 0
            try:
                page = await call(self._client, route, params={"limit": _MEMBERS_PAGE, "after": after})
            except Refused:
                return None
            members += page
            if len(page) < _MEMBERS_PAGE:
                people = (each for each in members if not (each["user"].get("bot") or each.get("flags", 0) & _IS_GUEST))
                return [(account_of(member["user"], member), member) for member in people]
        return None

    async def _thread_members(self, thread: str) -> set[str]:
        route = Route("GET", "/channels/{channel_id}/thread-members", channel_id=thread)
        members: list[str] = []
        while True:  # Discord gives pages only together with `with_member`.
            paging = {"with_member": "true", "limit": _THREAD_PAGE, "after": members[-1] if members else 0}
            page = await call(self._client, route, params=paging)
            members += [member["user_id"] for member in page]
            if len(page) < _THREAD_PAGE:
                return set(members)

    async def _find(self, guild: str, route: Route, **params: str) -> Any:
        """Returns None if Discord says that the thing does not exist, or is closed to Kith."""

        async def look_up() -> Any:
            try:
                return await call(self._client, route, params=params)
            except (Missing, NoAccess):
                return None

        return await self._lookups.get(f"{guild}:{route.url}", look_up)


def _audience(room: _Room, *, is_listed: bool) -> Audience:
    if room.kind in _VOICE_CHANNELS:
        return Audience.UNKNOWN
    if room.kind != PRIVATE_THREAD and room.permissions.is_default(VIEW):
        # No list is complete here, since visitors can preview such a channel of a discoverable server.
        return Audience.WORKSPACE if room.permissions.everyone_has(VIEW | READ_HISTORY) else Audience.PART_OF_WORKSPACE
    return Audience.MEMBERS if is_listed else Audience.PART_OF_WORKSPACE


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError):
        raise TryLater("Discord's answer about a channel's members could not be read") from None
