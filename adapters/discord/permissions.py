"""What a member may do in a channel, worked out from roles and overwrites in the order that Discord documents."""

from collections.abc import Iterable

from discord import Permissions

from adapters.discord.reading import DiscordPayload

VIEW = Permissions.view_channel.flag
READ_HISTORY = Permissions.read_message_history.flag
MANAGE_THREADS = Permissions.manage_threads.flag
MANAGE = Permissions.manage_channels.flag | Permissions.manage_guild.flag
_ADMINISTRATOR = Permissions.administrator.flag
_ALL = Permissions.all().value


class ChannelPermissions:
    """The SDK can do this too, but only with an object for each member, which is too slow for a whole server."""

    def __init__(self, guild: DiscordPayload, channel: DiscordPayload) -> None:
        self._everyone, self._owner = guild["id"], guild["owner_id"]  # The role @everyone has the server's id.
        self._roles = {role["id"]: int(role["permissions"]) for role in guild["roles"]}
        self._overwrites = {
            each["id"]: (int(each["allow"]), int(each["deny"])) for each in channel["permission_overwrites"]
        }
        self._by_roles: dict[tuple[str, ...], int] = {}

    def of(self, member: DiscordPayload) -> int:
        user, allowed = member["user"]["id"], self._of_roles(tuple(member["roles"]))
        if user == self._owner or allowed == _ALL:
            return _ALL
        return self._overwritten(allowed, [user]) if user in self._overwrites else allowed

    def is_default(self, permission: int) -> bool:
        """Whether someone with no role has the permission."""
        return self._of_roles(()) & permission == permission

    def everyone_has(self, permission: int) -> bool:
        """Whether the permission is the default, and no overwrite takes it from a role or a member."""
        return self.is_default(permission) and not any(deny & permission for _, deny in self._overwrites.values())

    def _of_roles(self, roles: tuple[str, ...]) -> int:
        if roles not in self._by_roles:
            allowed = 0
            for role in (self._everyone, *roles):
                allowed |= self._roles.get(role, 0)
            overwritten = self._overwritten(self._overwritten(allowed, [self._everyone]), roles)
            self._by_roles[roles] = _ALL if allowed & _ADMINISTRATOR else overwritten
        return self._by_roles[roles]

    def _overwritten(self, allowed: int, ids: Iterable[str]) -> int:
        """Applies several overwrites as one, in which an allowance beats a denial."""
        allow = deny = 0
        for more_allowed, more_denied in (self._overwrites[id] for id in ids if id in self._overwrites):
            allow, deny = allow | more_allowed, deny | more_denied
        return allowed & ~deny | allow
