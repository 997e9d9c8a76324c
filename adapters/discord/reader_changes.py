"""Turn Discord's events about members, roles and channels into `ReadersChanged`."""

from collections.abc import Iterable
from datetime import UTC, datetime
from uuid import uuid4

from adapters.common.recent import Recent
from adapters.discord.reading import PLATFORM, PRIVATE_THREAD, DiscordPayload, account_of
from adapters.events import Account, Place, ReadersChanged

_OF_A_SERVER = ("GUILD_UPDATE", "GUILD_DELETE", "GUILD_ROLE_UPDATE", "GUILD_ROLE_DELETE")
_OF_A_MEMBER = ("GUILD_MEMBER_ADD", "GUILD_MEMBER_REMOVE", "GUILD_MEMBER_UPDATE")
_OF_A_CHANNEL = ("CHANNEL_UPDATE", "CHANNEL_DELETE")
_OF_A_THREAD = ("THREAD_MEMBERS_UPDATE", "THREAD_DELETE")
READER_EVENTS = (*_OF_A_SERVER, *_OF_A_MEMBER, *_OF_A_CHANNEL, *_OF_A_THREAD)


class DiscordReaderChanges:
    def __init__(self) -> None:
        self._roles = Recent[frozenset[str]](seconds=86_400)

    def read(self, name: str, data: DiscordPayload) -> ReadersChanged | None:
        guild = data["id"] if name in ("GUILD_UPDATE", "GUILD_DELETE") else data.get("guild_id")
        if guild is None or data.get("unavailable"):  # An unavailable server has an outage, and nobody has left it.
            return None
        if name == "THREAD_DELETE":
            return _change(guild, data["id"]) if data["type"] == PRIVATE_THREAD else None
        if name == "THREAD_MEMBERS_UPDATE":
            added = _people(each["member"] for each in data.get("added_members", ()) if each.get("member"))
            removed = tuple(Account(platform=PLATFORM, id=id) for id in data.get("removed_member_ids", ()))
            return _change(guild, data["id"], joined=added, left=removed)
        if name in _OF_A_MEMBER and not self._changes_access(name, guild, data):
            return None
        people = _people([data]) if name in _OF_A_MEMBER else ()
        # A change to a channel also reaches its private threads, so it counts for the whole server.
        return _change(
            guild, "", people if name == "GUILD_MEMBER_ADD" else (), people if name == "GUILD_MEMBER_REMOVE" else ()
        )

    def _changes_access(self, name: str, guild: str, member: DiscordPayload) -> bool:
        """Discord also sends an update for a new nickname or picture."""
        key, roles = f"{guild}:{member['user']['id']}", frozenset(member.get("roles", ()))
        before, self._roles[key] = self._roles.get(key), roles
        return name != "GUILD_MEMBER_UPDATE" or before != roles


def _people(members: Iterable[DiscordPayload]) -> tuple[Account, ...]:
    return tuple(account_of(member["user"], member) for member in members if not member["user"].get("bot"))


def _change(guild: str, chat: str, joined: tuple[Account, ...] = (), left: tuple[Account, ...] = ()) -> ReadersChanged:
    return ReadersChanged(
        id=f"readers:{uuid4()}",  # These events have no id of their own, and Discord does not repeat them.
        place=Place(platform=PLATFORM, chat=chat, private=False, workspace=guild),
        at=datetime.now(UTC),
        joined=joined,
        left=left,
        whole_workspace=not chat,
    )
