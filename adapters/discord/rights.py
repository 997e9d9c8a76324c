"""What Discord must allow Kith, with each switch as Discord's own pages name it."""

from datetime import UTC, datetime

from discord import ApplicationFlags, Permissions

from adapters.channel import MissingRight
from adapters.discord.reading import FORUMS, PRIVATE_THREAD, DiscordPayload

_PORTAL = "of Discord's developer portal"
# The keys are the SDK's names for the privileged intents.
INTENTS = {
    "message_content": MissingRight(
        "Kith hears only private messages, mentions and commands, so /listen does nothing.",
        f"Turn on Message Content Intent on the Bot page {_PORTAL}.",
    ),
    "members": MissingRight(
        "Kith cannot list a channel's members, so a private channel uses only public ones.",
        f"Turn on Server Members Intent on the Bot page {_PORTAL}.",
    ),
}
CLOSED = MissingRight(
    "Kith cannot see the channel.",
    "If it exists and Kith is in its server, allow View Channel for Kith's role under Edit Channel → Permissions.",
)
NOT_IN_THREAD = MissingRight("Kith is not in this private thread.", "Mention Kith in it.")
_TIMED_OUT = MissingRight("Kith is timed out, and cannot write.", "Choose Remove Timeout on it in the list of members.")
_ENDPOINT = MissingRight(
    "Slash commands and buttons go to another address.",
    f"Empty Interactions Endpoint URL on the General Information page {_PORTAL}.",
)


def missing_in_application(application: DiscordPayload) -> list[MissingRight]:
    def has(*flags: int) -> bool:
        return any(application.get("flags", 0) & flag for flag in flags)

    flags = ApplicationFlags  # An unverified bot has the limited form of each intent.
    found = {
        INTENTS["message_content"]: has(flags.gateway_message_content.flag, flags.gateway_message_content_limited.flag),
        INTENTS["members"]: has(flags.gateway_guild_members.flag, flags.gateway_guild_members_limited.flag),
        _ENDPOINT: not application.get("interactions_endpoint_url"),
    }
    return [right for right, is_there in found.items() if not is_there]


def missing_in_channel(kind: int, allowed: int, kith: DiscordPayload) -> list[MissingRight]:
    sending = ("Create Posts", "Kith cannot make the post for its reminders") if kind in FORUMS else None
    in_threads = "Send Messages in Posts" if kind in FORUMS else "Send Messages in Threads"
    needed = {
        Permissions.send_messages.flag: sending or ("Send Messages", "Kith cannot answer or remind there"),
        Permissions.send_messages_in_threads.flag: (in_threads, "Kith cannot answer in a thread or a post"),
        Permissions.read_message_history.flag: ("Read Message History", "Kith misses what is said while it is down"),
        Permissions.attach_files.flag: ("Attach Files", "Kith cannot send a file or a voice note"),
    }
    if kind == PRIVATE_THREAD:
        del needed[Permissions.send_messages.flag]
    missing = [
        MissingRight(f"{effect}.", f"Allow {name} for Kith's role under Edit Channel → Permissions.")
        for flag, (name, effect) in needed.items()
        if not allowed & flag
    ]
    until = kith.get("communication_disabled_until")
    return missing + [_TIMED_OUT] * bool(until and datetime.fromisoformat(until) > datetime.now(UTC))
