"""Keeping each platform connected. One process at a time listens to a platform, and another takes over if it stops."""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pydantic import SecretStr
from pymongo.errors import DuplicateKeyError, PyMongoError

from adapters.channel import Channel, Inbox, Misconfigured
from adapters.events import DeliveryError
from bot.infra.settings import Settings
from memory.storage.store import Collection, Store

LEASES = Collection("leases", None)

_LEASE_SECONDS = 8
_RENEW_SECONDS = 1.5
_LONGEST_WAIT = 60

log = logging.getLogger(__name__)


async def channel_for(platform: str, settings: Settings, inbox: Inbox | None = None) -> Channel:
    """Only a platform that is in use pays for importing its SDK, and it does so off the event loop."""
    return await asyncio.to_thread(_channel, platform, settings, inbox)


def _channel(platform: str, settings: Settings, inbox: Inbox | None) -> Channel:
    def told(secret: SecretStr | None) -> str:
        return secret.get_secret_value() if secret else ""

    match platform:
        case "telegram":
            from adapters.telegram import TelegramChannel

            token = told(settings.telegram_bot_token)
            return TelegramChannel(token, settings.telegram_api_url, webhook_url=settings.telegram_webhook_url)
        case "discord":
            from adapters.discord import DiscordChannel

            return DiscordChannel(
                told(settings.discord_bot_token), settings.discord_api_url, shards=settings.discord_shards, inbox=inbox
            )
        case _:
            from adapters.slack import SlackChannel

            tokens = told(settings.slack_bot_token), told(settings.slack_app_token)
            return SlackChannel(
                *tokens, settings.slack_api_url, signing_secret=told(settings.slack_signing_secret) or None
            )


async def persist(platform: str, attempt: Callable[[], Awaitable[object]]) -> None:
    """Until it returns. Only `Misconfigured` gets out."""
    wait = 0.5
    while True:
        started = time.monotonic()
        try:
            await attempt()
            return
        except Misconfigured:
            raise
        except Exception as error:  # whatever a platform or its SDK does, the others go on
            wait = 0.5 if time.monotonic() - started > _LONGEST_WAIT else min(wait * 2, _LONGEST_WAIT)
            cause, asked = (error, error.seconds) if isinstance(error, DeliveryError) else (type(error).__name__, None)
            pause = max(wait, asked or 0)
            log.warning("%s is not connected (%s). Trying again in %g s.", platform.title(), cause, pause)
        await asyncio.sleep(pause)


class Lease:
    """Timed by the database's clock, so the processes' own clocks need not agree."""

    def __init__(self, store: Store, name: str) -> None:
        self._leases = store[LEASES]
        self._name = name
        self._holder = secrets.token_hex(8)

    async def whenever_held(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            while True:
                if await self._take():
                    await self._while_held(work)
                await asyncio.sleep(_RENEW_SECONDS / 3)
        finally:
            with suppress(PyMongoError, TimeoutError):
                await asyncio.wait_for(self._leases.delete_one({"_id": self._name, "holder": self._holder}), 2)

    async def _while_held(self, work: Callable[[], Awaitable[None]]) -> None:
        task = asyncio.ensure_future(work())
        try:
            while (await asyncio.wait([task], timeout=_RENEW_SECONDS))[1]:
                # While the database is away nobody can take over, and nothing can be acknowledged either.
                if await self._take() is False:
                    return
            task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def _take(self) -> bool | None:
        """None where the database cannot say."""
        free = {"$or": [{"$eq": ["$holder", self._holder]}, {"$lt": ["$until", "$$NOW"]}]}
        claim = {"holder": self._holder, "until": {"$add": ["$$NOW", _LEASE_SECONDS * 1000]}}
        update = [{"$set": {name: {"$cond": [free, value, f"${name}"]} for name, value in claim.items()}}]
        try:
            lease = await self._leases.find_one_and_update(
                {"_id": self._name}, update, upsert=True, return_document=True
            )
        except DuplicateKeyError:
            return False
        except PyMongoError:
            return None
        return bool(lease and lease["holder"] == self._holder)


async def listened_to(store: Store) -> list[str]:
    """The platforms that some process holds now."""
    return [lease["_id"] async for lease in store[LEASES].find({"$expr": {"$gt": ["$until", "$$NOW"]}})]
