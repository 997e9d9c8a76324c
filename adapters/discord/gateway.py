"""Hold Discord's gateway connections, and pass on each event as Discord wrote it."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product

import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from adapters.channel import Misconfigured
from adapters.common.http import best_effort
from adapters.discord.api import WRONG_TOKEN, call, signed_in
from adapters.discord.reading import DiscordPayload
from adapters.discord.rights import INTENTS
from adapters.events import TryLater

log = logging.getLogger(__name__)

IDENTIFY_SECONDS = 5  # Discord lets only one shard sign in during this time.
_SESSIONS_FOR_A_SHARD = 6  # Three may be refused for their intents, and the SDK starts more by itself.
_HOPELESS = {4004: WRONG_TOKEN, 4011: "This Discord bot is in too many servers for one connection. Raise its shards."}


async def find_gateway(client: discord.Client, shards: int) -> None:
    """Asks Discord for the gateway's address and for how many sessions are left today. The SDK asks for neither."""
    found: DiscordPayload = {}
    for path in ("/gateway/bot", "/gateway"):
        async with best_effort("ask for Discord's gateway"):
            found = await call(client, Route("GET", path))
            DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(found["url"])
            break
    else:
        raise TryLater("Discord did not say where its gateway is")
    # Discord resets the token of a bot that starts more than its day's sessions, as a loop of restarts would.
    if (sessions := found.get("session_start_limit")) and sessions["remaining"] < shards * _SESSIONS_FOR_A_SHARD:
        raise TryLater("Discord allows no more connections today", sessions["reset_after"] / 1000)


def shard_of(guild: str | None, shards: int) -> int:
    return (int(guild or 0) >> 22) % shards


async def keep_connected(
    token: str,
    shard: int,
    shards: int,
    events: Iterable[str],
    deliver: Callable[[str, DiscordPayload], None],
    connected: set[int],
) -> None:
    """Keeps one shard connected. It is in `connected` while it has a session, which the SDK resumes by itself."""

    def receive(name: str, data: DiscordPayload) -> None:
        connected.add(shard)
        if name == "READY" and shard == 0:
            _warn_of_missing(intents)
        if name != "RESUMED":
            deliver(name, data)

    async def on_disconnect() -> None:
        connected.discard(shard)

    await asyncio.sleep(shard * IDENTIFY_SECONDS)
    sharding = {"shard_id": shard, "shard_count": shards} if shards > 1 else {}
    for granted in product((True, False), repeat=len(INTENTS)):  # Discord does not say which one it refuses.
        privileged = dict(zip(INTENTS, granted, strict=True))
        intents = discord.Intents(guilds=True, messages=True, reactions=True, **privileged)
        client, _ = await signed_in(token, intents=intents, **sharding)
        # The SDK's own parsers would cache every server and start a task for each event, which loses their order.
        client._connection.parsers = {name: partial(receive, name) for name in (*events, "RESUMED")}
        client.event(on_disconnect)
        try:
            await client.connect()
            break
        except discord.PrivilegedIntentsRequired:
            continue
        except discord.ConnectionClosed as closed:
            if closed.code in _HOPELESS:
                raise Misconfigured(_HOPELESS[closed.code]) from None
            break
        finally:
            connected.discard(shard)
            await client.close()
    raise TryLater("Discord closed the gateway connection")


def _warn_of_missing(intents: discord.Intents) -> None:
    for intent, right in INTENTS.items():
        if not getattr(intents, intent):
            log.warning("On Discord, %s %s", right.effect, right.fix)
