"""What Slack's events leave out: names, time zones, private chats and threads. Looked up quickly, or done without."""

from slack_sdk.web.async_client import AsyncWebClient

from adapters.common.http import best_effort
from adapters.common.recent import Recent
from adapters.events import Account
from adapters.slack.api import SlackPayload, translate_errors

PLATFORM = "slack"
SLACKBOT = "USLACKBOT"
_LOOKUP_SECONDS = 1  # Slack needs each event acknowledged within three seconds.


class SlackDirectory:
    def __init__(self, client: AsyncWebClient) -> None:
        self._client = client
        self._accounts = Recent[Account](seconds=600)
        self._bots = Recent[bool]()
        self._titles = Recent[str]()
        self._private_chats = Recent[str](seconds=86_400)
        self._thread_starts = Recent[SlackPayload](seconds=600, size=1000)

    async def account(self, user: str, team: str | None) -> Account:
        if known := self._accounts.get(user):
            return known
        account = Account(platform=PLATFORM, id=user, workspace=team)
        async with best_effort("look up a Slack user", _LOOKUP_SECONDS):
            found = (await self._client.users_info(user=user, include_locale=True))["user"]
            account = self._accounts.put(user, account_of(found, team))
            if found.get("is_bot"):
                self._bots.put(user, True)
        return account

    def is_bot(self, user: str) -> bool:
        """Whether `account` has found the user to be a bot."""
        return user in self._bots

    async def title(self, channel: str) -> str:
        title = self._titles.get(channel)
        if title is None:
            title = ""
            async with best_effort("look up a Slack channel", _LOOKUP_SECONDS):
                title = (await self._client.conversations_info(channel=channel))["channel"].get("name", "")
            self._titles.put(channel, title)
        return title

    async def thread_start(self, channel: str, thread: str) -> SlackPayload:
        """Returns the message that starts a thread. It is empty if that is deleted or cannot be fetched."""
        start = self._thread_starts.get(f"{channel}:{thread}")
        if start is None:
            async with best_effort("look up a Slack thread", _LOOKUP_SECONDS):
                page = await self._client.conversations_history(channel=channel, latest=thread, inclusive=True, limit=1)
                found = [
                    each for each in page["messages"] if each["ts"] == thread and each.get("subtype") != "tombstone"
                ]
                start = self._thread_starts.put(f"{channel}:{thread}", found[0] if found else {})
        return start or {}

    def forget_thread_start(self, channel: str, thread: str) -> None:
        self._thread_starts.pop(f"{channel}:{thread}")

    async def private_chat(self, user: str) -> str | None:
        async with best_effort("open a private chat on Slack", 2 * _LOOKUP_SECONDS):
            if self._private_chats.get(user) is None:
                with translate_errors():
                    self._private_chats.put(user, (await self._client.conversations_open(users=user))["channel"]["id"])
        return self._private_chats.get(user)


def account_of(user: SlackPayload, team: str | None) -> Account:
    return Account(
        platform=PLATFORM,
        id=user["id"],
        name=user.get("profile", {}).get("display_name") or user.get("real_name") or user.get("name", ""),
        handle=user.get("name"),
        workspace=user.get("team_id", team),  # A guest from another company has their own team.
        language=user.get("locale"),
        timezone=user.get("tz"),
    )
