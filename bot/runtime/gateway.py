"""Builds each platform's channel from the settings, and keeps it connected."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from pydantic import SecretStr
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, retry_if_not_exception_type

from adapters.channel import ConnectedChannel, Inbox, Misconfigured
from adapters.events import DeliveryError
from bot.infra.database import DatabaseError
from bot.infra.settings import Settings

_LONGEST_WAIT = 60

log = logging.getLogger(__name__)


async def channel_for(platform: str, settings: Settings, inbox: Inbox | None = None) -> ConnectedChannel:
    """Only a platform that is in use pays for importing its SDK, and it does so off the event loop."""
    return await asyncio.to_thread(_channel, platform, settings, inbox)


def _channel(platform: str, settings: Settings, inbox: Inbox | None) -> ConnectedChannel:
    def revealed(secret: SecretStr | None) -> str:
        return secret.get_secret_value() if secret else ""

    match platform:
        case "telegram":
            from adapters.telegram import TelegramChannel

            token = revealed(settings.telegram_bot_token)
            return TelegramChannel(token, settings.telegram_api_url, webhook_url=settings.telegram_webhook_url)
        case "discord":
            from adapters.discord import DiscordChannel

            return DiscordChannel(
                revealed(settings.discord_bot_token),
                settings.discord_api_url,
                shards=settings.discord_shards,
                inbox=inbox,
            )
        case "matrix":
            from adapters.matrix import MatrixChannel

            homeserver, token = settings.matrix_homeserver or "", revealed(settings.matrix_access_token)
            return MatrixChannel(homeserver, token, settings.matrix_keys, settings.matrix_bridge_bots)
        case _:
            from adapters.slack import SlackChannel

            tokens = revealed(settings.slack_bot_token), revealed(settings.slack_app_token)
            return SlackChannel(
                *tokens, settings.slack_api_url, signing_secret=revealed(settings.slack_signing_secret) or None
            )


async def keep_trying(
    platform: str, connect: Callable[[], Awaitable[object]], on_failure: Callable[[str], None]
) -> None:
    """Calls `connect` until it returns. Only `Misconfigured` is raised, so that one platform cannot stop the others."""
    backoff, started = 0.5, time.monotonic()

    def seconds_to_wait(state: RetryCallState) -> float:
        nonlocal backoff, started
        error = state.outcome.exception() if state.outcome else None
        was_connected = time.monotonic() - started > _LONGEST_WAIT
        backoff = 0.5 if was_connected else min(backoff * 2, _LONGEST_WAIT)
        cause, delay = (error, error.seconds) if isinstance(error, DeliveryError) else (type(error).__name__, None)
        pause = max(backoff, delay or 0)
        started = time.monotonic() + pause
        if isinstance(error, DatabaseError):
            log.warning("MongoDB failed (%s), so new messages wait. Trying again in %g s.", cause, pause)
        else:
            log.warning("%s is not connected (%s). Trying again in %g s.", platform.title(), cause, pause)
            on_failure(str(cause))
        return pause

    retry = retry_if_exception_type() & retry_if_not_exception_type(Misconfigured)
    async for attempt in AsyncRetrying(retry=retry, wait=seconds_to_wait):
        with attempt:
            await connect()
