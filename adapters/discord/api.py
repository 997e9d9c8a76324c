"""Discord's HTTP API, through the SDK's client, which keeps to the rate limits."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import discord
from discord.http import Route

from adapters.channel import Misconfigured
from adapters.common.http import connection_errors, proxy_for, trusting_connector
from adapters.events import BadFormatting, Refused, TryLater

WRONG_TOKEN = "Discord does not accept DISCORD_BOT_TOKEN. Reset it on the Bot page of Discord's developer portal."
_CALL_SECONDS = 45


class Missing(Refused):
    """Discord answered that the channel, message or member does not exist."""


class NoAccess(Refused):
    """Discord answered that Kith is not in the server, or may not view the channel."""


class NoSuchInteraction(Missing):
    """Discord answered that it has no acknowledged interaction with this token."""


_REFUSALS: dict[int, type[Refused]] = {10015: NoSuchInteraction, 50001: NoAccess, 50035: BadFormatting}
_EXPIRED_INTERACTION = 50027


@asynccontextmanager
async def translate_errors() -> AsyncIterator[None]:
    try:
        with connection_errors("Discord"):
            async with asyncio.timeout(_CALL_SECONDS):
                yield
    except discord.LoginFailure:
        raise Misconfigured(WRONG_TOKEN) from None
    except discord.RateLimited as limit:
        raise TryLater("Discord's rate limit was reached", limit.retry_after) from None
    except discord.HTTPException as failure:
        if failure.status == 429:
            raise TryLater(
                "Discord's rate limit was reached", float(failure.response.headers.get("Retry-After", 1))
            ) from None
        if failure.status == 401 and failure.code != _EXPIRED_INTERACTION:
            raise TryLater(WRONG_TOKEN) from None  # a message should wait for a corrected token
        if failure.status >= 500:
            raise TryLater(f"Discord's server failed (HTTP {failure.status})") from None
        reason = f"Discord refused: {failure.text.partition(chr(10))[0][:100]} (code {failure.code or failure.status})"
        is_missing = failure.status == 404 and failure.code  # Without a code it may be a proxy that answers.
        raise _REFUSALS.get(failure.code, Missing if is_missing else Refused)(reason) from None


async def signed_in(token: str, **options: Any) -> tuple[discord.Client, dict[str, Any]]:
    """Signs in, and returns a client that keeps no cache and the bot's own user."""
    network: dict[str, Any] = {"connector": trusting_connector(), "proxy": proxy_for(Route.BASE)}
    client = discord.Client(max_messages=None, max_ratelimit_timeout=30, **network | options)
    await client.__aenter__()
    try:
        async with translate_errors():
            return client, dict(await client.http.static_login(token))
    except BaseException:
        await client.close()
        raise


async def call(client: discord.Client, route: Route, **request: Any) -> Any:
    async with translate_errors():
        return await client.http.request(route, **request)
