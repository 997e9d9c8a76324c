"""A channel's messages from a cursor on."""

import logging
from collections.abc import AsyncIterator
from functools import partial

import discord
from discord.http import Route

from adapters.common.catch_up import MAX_MISSED_PER_CHAT, RetryingCall
from adapters.discord.api import call
from adapters.discord.reading import DiscordPayload

log = logging.getLogger(__name__)

_PAGE = 100


async def messages_after(
    client: discord.Client, channel: str, after: int, retrying: RetryingCall
) -> AsyncIterator[DiscordPayload]:
    """Yields the messages oldest first. Discord sends the page that follows `after` with its newest message first."""
    route = Route("GET", "/channels/{channel_id}/messages", channel_id=channel)
    for _ in range(MAX_MISSED_PER_CHAT // _PAGE):
        found = await retrying(partial(call, client, route, params={"after": after, "limit": _PAGE}))
        page = {int(message["id"]): message for message in found or () if int(message["id"]) > after}
        for number in sorted(page):
            yield page[number]
        if len(page) < _PAGE:
            return
        after = max(page)
    log.warning("Too much was said in Discord channel %s while Kith was away; the newest is skipped", channel)
