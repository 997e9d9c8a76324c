"""What Slack must allow Kith, with each switch as Slack's own pages name it."""

from collections.abc import Collection

from adapters.channel import MissingRight
from adapters.slack.api import SlackPayload

# The manifest asks for just these. Each has what Kith cannot do without it.
SCOPES = {
    "app_mentions:read": "hear mentions",
    "channels:history": "hear public channels",
    "groups:history": "hear private channels",
    "im:history": "hear private chats",
    "mpim:history": "hear group messages",
    "channels:read": "tell who reads a public channel",
    "groups:read": "tell who reads a private channel",
    "im:read": "catch up on private chats",
    "mpim:read": "tell who reads a group message",
    "chat:write": "write",
    "commands": "take /kith",
    "im:write": "open a private chat",
    "files:read": "read files",
    "files:write": "send files",
    "reactions:read": "see reactions",
    "reactions:write": "show that an answer is coming",
    "users:read": "tell names, time zones, guests and admins",
}
_NOT_INVITED = MissingRight(
    "Kith is not in the channel, so it hears and posts nothing there.", "Type /invite @Kith in it, if it still exists."
)
_ARCHIVED = MissingRight("The channel is archived.", "Choose Unarchive channel in its Settings tab.")
_MAY_NOT_POST = MissingRight(
    "Only some people may post in the channel.", "Add Kith under Posting permissions in the channel's Settings tab."
)


def missing_scopes(granted: Collection[str]) -> list[MissingRight]:
    if not (missing := [scope for scope in SCOPES if scope not in granted]):
        return []
    return [
        MissingRight(
            f"Kith cannot {', or '.join(SCOPES[scope] for scope in missing)}.",
            f"Add {', '.join(missing)} under OAuth & Permissions → Bot Token Scopes at api.slack.com/apps, "
            "and reinstall the app.",
        )
    ]


def missing_in_channel(channel: SlackPayload | None, me: str) -> list[MissingRight]:
    if channel and channel.get("is_archived"):
        return [_ARCHIVED]
    if channel is None or channel.get("is_member") is False:
        return [_NOT_INVITED]
    posters = channel.get("properties", {}).get("posting_restricted_to", {})
    is_restricted = posters.get("type") and set(posters["type"]) <= {"admin", "owner"}
    return (
        [_MAY_NOT_POST] if channel.get("is_read_only") or (is_restricted and me not in posters.get("user", ())) else []
    )
