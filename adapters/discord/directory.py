"""What Discord's messages leave out: the kind and name of their channel, and Kith's own role."""

import discord
from discord.http import Route

from adapters.common.http import best_effort
from adapters.common.recent import Recent
from adapters.discord.api import call
from adapters.discord.reading import FORUMS, PUBLIC_THREADS, DiscordPayload, place_of
from adapters.events import Place


class DiscordDirectory:
    def __init__(self, client: discord.Client, me: str) -> None:
        self._client, self._me = client, me
        self._channels = Recent[DiscordPayload](seconds=86_400, size=50_000)
        self._my_roles: dict[str | None, str] = {}

    def learn_guild(self, guild: DiscordPayload) -> None:
        for role in guild.get("roles", ()):
            if (role.get("tags") or {}).get("bot_id") == self._me:
                self._my_roles[str(guild["id"])] = str(role["id"])
        for channel in channels_of(guild):
            self.learn_channel(channel)

    def learn_channel(self, channel: DiscordPayload) -> DiscordPayload:
        kept = {name: channel.get(name) for name in ("id", "type", "name", "parent_id")}
        return self._channels.put(str(channel["id"]), kept)

    def is_public_thread(self, channel: str) -> bool:
        return self._channels.get(channel, {}).get("type") in PUBLIC_THREADS

    def my_role(self, guild: str | None) -> str | None:
        return self._my_roles.get(guild)

    async def is_forum(self, place: Place) -> bool:
        return (await self._channel(place.chat, place.workspace)).get("type") in FORUMS

    async def place(self, channel: str, guild: str | None) -> Place:
        return place_of(await self._channel(channel, guild), guild)

    async def _channel(self, channel: str, guild: str | None) -> DiscordPayload:
        known = self._channels.get(channel)
        if known is None and guild:
            async with best_effort("look up a Discord channel", 2):
                known = self.learn_channel(
                    await call(self._client, Route("GET", "/channels/{channel_id}", channel_id=channel))
                )
        return known or {"id": channel}


def channels_of(guild: DiscordPayload) -> list[DiscordPayload]:
    return [*guild.get("channels", ()), *guild.get("threads", ())]
