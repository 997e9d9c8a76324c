"""Keeps the events that a platform sends only once from being lost while Kith's database is unreachable."""

import asyncio
from collections.abc import Awaitable, Callable

from tenacity import retry, stop_after_delay, wait_exponential

from adapters.channel import Inbox
from adapters.events import Command, Incoming, Press

_ANSWER_SECONDS = 2.2  # Discord and Slack wait three seconds for a command or a press
_retry_for_an_hour = retry(stop=stop_after_delay(3600), wait=wait_exponential(0.1, max=5), reraise=True)
_SEND_AGAIN = {
    "en": "I can't reach my database just now. If no answer follows, please send that again in a few minutes.",
    "zh": "我现在连不上数据库。如果没有收到回复，请过几分钟再发一次。",
}


class RetryingInbox:
    """An inbox that retries for an hour, so that the connection stays open and new events wait in memory."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    @_retry_for_an_hour
    async def store(self, event: Incoming) -> None:
        await self._inbox.store(event)

    async def cursors(self, platform: str) -> dict[str, str]:
        return await self._inbox.cursors(platform)

    @_retry_for_an_hour
    async def save_cursor(self, platform: str, name: str, position: str) -> None:
        await self._inbox.save_cursor(platform, name, position)


async def store_or_apologise(
    inbox: Inbox, event: Command | Press, prepare: Callable[[], Awaitable[None]] | None = None
) -> str | None:
    """Runs `prepare` and stores the event.

    Returns an apology if that fails, or takes longer than the platform waits.
    """
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            if prepare:
                await prepare()
            await inbox.store(event)
    except Exception:  # Adapters do not know which errors an inbox raises.
        return _SEND_AGAIN.get((event.sender.language or "")[:2], _SEND_AGAIN["en"])
    return None
