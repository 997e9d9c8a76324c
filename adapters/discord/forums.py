"""A forum takes no messages, only posts. What Kith says to the whole of one goes into a post of its own."""

from contextlib import suppress

import discord
from discord.http import Route

from adapters.common.recent import Recent
from adapters.common.shared_lookups import SharedLookups
from adapters.discord.api import call
from adapters.discord.reading import DiscordPayload
from adapters.events import Place, Refused

_NEEDS_A_TAG = 1 << 4
_ARCHIVE_PAGES = 10  # A post that is older than these is left, and a new one is made.


class ForumPosts:
    def __init__(self, client: discord.Client, me: DiscordPayload) -> None:
        self._client, self._me = client, me
        self._posts = Recent[str](seconds=86_400)
        self._lookups = SharedLookups()  # Two messages at once must not each make a post.

    async def own_post(self, forum: Place) -> str:
        async def find_or_make() -> str:
            return await self._find(forum) or await self._make(forum)

        return self._posts.get(forum.chat) or self._posts.put(
            forum.chat, await self._lookups.get(forum.chat, find_or_make)
        )

    def forget(self, forum: Place) -> bool:
        """Returns whether a post was known. A moderator may have deleted or locked it since."""
        self._lookups.forget(forum.chat)
        return self._posts.pop(forum.chat) is not None

    async def _find(self, forum: Place) -> str | None:
        active = await call(self._client, Route("GET", "/guilds/{guild_id}/threads/active", guild_id=forum.workspace))
        if post := self._own(forum, active["threads"]):
            return post
        archive = Route("GET", "/channels/{channel_id}/threads/archived/public", channel_id=forum.chat)
        before: dict[str, str] = {}
        with suppress(Refused):  # The archive needs Read Message History.
            for _ in range(_ARCHIVE_PAGES):
                page = await call(self._client, archive, params={"limit": 100} | before)
                if (post := self._own(forum, page["threads"])) or not page["has_more"]:
                    return post
                before = {"before": page["threads"][-1]["thread_metadata"]["archive_timestamp"]}
        return None

    def _own(self, forum: Place, threads: list[DiscordPayload]) -> str | None:
        for thread in threads:
            is_own = (thread["parent_id"], thread["owner_id"]) == (forum.chat, self._me["id"])
            if is_own and not thread["thread_metadata"]["locked"]:
                return str(thread["id"])
        return None

    async def _make(self, forum: Place) -> str:
        channel = await call(self._client, Route("GET", "/channels/{channel_id}", channel_id=forum.chat))
        tags = [tag["id"] for tag in channel.get("available_tags", ()) if not tag["moderated"]]
        post = {
            "name": self._me["username"],
            "message": {"content": "🔔"},  # A post must open with a message, and the forum's language is not known.
            "applied_tags": tags[:1] if channel.get("flags", 0) & _NEEDS_A_TAG else [],
        }
        route = Route("POST", "/channels/{channel_id}/threads", channel_id=forum.chat)
        return str((await call(self._client, route, json=post))["id"])
