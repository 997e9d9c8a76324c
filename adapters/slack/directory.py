"""What Slack's events leave out: names, time zones, private chats and threads. Looked up quickly, or done without."""

from slack_sdk.web.async_client import AsyncWebClient

from adapters.common.http import optional
from adapters.common.recent import Recent
from adapters.events import Account
from adapters.slack.api import sorted_errors

PLATFORM = "slack"
_PATIENCE = 1  # seconds; an event must be acknowledged within three


class SlackDirectory:
    def __init__(self, client: AsyncWebClient) -> None:
        self._client = client
        self._accounts = Recent[Account](seconds=600)
        self._titles = Recent[str]()
        self._private_chats = Recent[str](seconds=86_400)
        self._openings = Recent[str](seconds=600)

    async def account(self, user: str, team: str | None) -> Account:
        if known := self._accounts.get(user):
            return known
        account = Account(platform=PLATFORM, id=user, workspace=team)
        async with optional("look up a Slack user", _PATIENCE):
            found = (await self._client.users_info(user=user, include_locale=True))["user"]
            account = Account(
                platform=PLATFORM,
                id=user,
                name=found.get("profile", {}).get("display_name") or found.get("real_name") or found.get("name", ""),
                handle=found.get("name"),
                workspace=found.get("team_id", team),  # a guest from another company keeps their own
                language=found.get("locale"),
                timezone=found.get("tz"),
            )
            self._accounts.put(user, account)
        return account

    async def title(self, channel: str) -> str:
        title = self._titles.get(channel)
        if title is None:
            title = ""
            async with optional("look up a Slack channel", _PATIENCE):
                title = (await self._client.conversations_info(channel=channel))["channel"].get("name", "")
            self._titles.put(channel, title)
        return title

    async def opening(self, channel: str, thread: str) -> str:
        """The text of the message that a thread hangs from."""
        text = self._openings.get(f"{channel}:{thread}")
        if text is None:
            async with optional("look up a Slack thread", _PATIENCE):
                page = await self._client.conversations_history(channel=channel, latest=thread, inclusive=True, limit=1)
                found = [
                    each for each in page["messages"] if each["ts"] == thread and each.get("subtype") != "tombstone"
                ]
                text = self._openings.put(f"{channel}:{thread}", found[0].get("text", "") if found else "")
        return text or ""

    def forget_opening(self, channel: str, thread: str) -> None:
        self._openings.pop(f"{channel}:{thread}")

    async def private_chat(self, user: str) -> str | None:
        async with optional("open a private chat on Slack", 2 * _PATIENCE):
            if self._private_chats.get(user) is None:
                with sorted_errors():
                    self._private_chats.put(user, (await self._client.conversations_open(users=user))["channel"]["id"])
        return self._private_chats.get(user)
