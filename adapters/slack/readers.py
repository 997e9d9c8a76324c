"""Who can read a Slack channel. The workspace's people and Kith's channels are fetched once for all rooms."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from slack_sdk.web.async_client import AsyncWebClient

from adapters.channel import CLOSED_ROOM, Audience, Membership, Readers
from adapters.common.recent import Recent
from adapters.common.shared_lookups import SharedLookups
from adapters.events import Account, Place, Refused, TryLater
from adapters.slack.api import NotVisible, SlackPayload, call, next_cursor
from adapters.slack.directory import SLACKBOT, account_of

MOST_LISTED = 5000  # Kith reads this many of a workspace's users or a channel's members.
_MOST_SEARCHED = 200_000
_MOST_LOOKED_UP = 50  # Kith asks about this many of a channel's members whom the workspace's list lacks.
_PAGE = 999


@dataclass(frozen=True)
class SlackUser:
    account: Account
    is_person: bool  # Bots and deactivated accounts read nothing.
    is_external: bool
    is_guest: bool  # They can read only the channels that they were added to.
    is_admin: bool

    @classmethod
    def read(cls, user: SlackPayload, team: str | None) -> Self:
        teams = {user.get("team_id"), *user.get("enterprise_user", {}).get("teams", ())}
        is_external = team not in teams or bool(user.get("is_stranger"))
        return cls(
            account_of(user, team),
            is_person=not (user.get("deleted") or user.get("is_bot") or user["id"] == SLACKBOT),
            is_external=is_external,
            is_guest=is_external or bool(user.get("is_restricted") or user.get("is_ultra_restricted")),
            # An admin of another company's workspace is only a member of a channel that is shared with it.
            is_admin=not is_external and bool(user.get("is_admin") or user.get("is_owner")),
        )

    @property
    def standing(self) -> tuple[bool, ...]:
        return self.is_person, self.is_guest, self.is_admin

    def runs(self, channel: SlackPayload) -> bool:
        return self.is_admin or channel.get("creator") == self.account.id


@dataclass(frozen=True)
class _Workspace:
    users: dict[str, SlackUser]
    is_complete: bool
    full_members: int


class SlackReaders:
    def __init__(self, client: AsyncWebClient, me: str, team: str | None) -> None:
        self._client, self._me, self._team = client, me, team
        self._lookups = SharedLookups()
        self._too_large = Recent[_Workspace]()
        self._standings = Recent[tuple[tuple[bool, ...], str]](seconds=7 * 86_400)

    def forget(self, *, users: bool) -> None:
        """Slack allows few lists of users a minute, so they are kept when only a channel has changed."""
        self._lookups.forget("" if users else "channels")

    def has_new_standing(self, user: SlackPayload, event: str) -> bool:
        """Whether an event about a user may change what they can read. Most only tell of a new status or picture."""
        standing = SlackUser.read(user, self._team).standing
        known, changed_by = self._standings.get(user["id"], (None, ""))
        if known != standing:
            self._standings.put(user["id"], (standing, event))
        return known != standing or changed_by == event  # Slack repeats an event that could not be stored.

    async def of(self, room: Place) -> Readers:
        if (channel := await self._channel(room.chat)) is None:
            return CLOSED_ROOM
        workspace, audience = await self._lookups.get("users", self._list_users), _audience(channel)
        try:
            ids = await _listed(self._client.conversations_members, "members", MOST_LISTED, channel=room.chat)
        except TryLater as limit:
            if not (limit.seconds and audience is Audience.WORKSPACE and workspace.is_complete):
                raise
            return await self._without_members(channel, workspace)
        is_public = not _is_private(channel)
        missing = [id for id in ids if id not in workspace.users]
        if len(missing) > _MOST_LOOKED_UP or len(ids) > MOST_LISTED:  # Any of them could be a guest.
            return Readers(count=max(len(ids), workspace.full_members * is_public))
        users = [workspace.users[id] for id in ids if id in workspace.users]
        users += await asyncio.gather(*map(self._user, missing))
        people = [user for user in users if user.is_person]
        guests = tuple(user.account for user in people if user.is_guest)
        return Readers(
            audience,
            tuple(user.account for user in people),
            _admins(channel, people),
            guests,
            count=workspace.full_members + len(guests) if is_public else len(people),
        )

    async def membership(self, room: Place, account: Account) -> Membership:
        channel, user = await self._channel(room.chat), await self._user(account.id)
        if channel is None or not user.is_person:
            return Membership.ABSENT
        if user.is_external:  # Slack lists the channels only of the workspace's own people.
            ids = await _listed(self._client.conversations_members, "members", _MOST_SEARCHED, channel=room.chat)
            if account.id not in ids and len(ids) > _MOST_SEARCHED:
                raise Refused("the Slack channel has too many members to search")
            is_member = account.id in ids
        else:
            is_member = room.chat in await self._channels_of(account.id)
        return Membership.ABSENT if not is_member else Membership.ADMIN if user.runs(channel) else Membership.MEMBER

    async def belongs_to_workspace(self, account: Account) -> bool:
        user = await self._user(account.id)
        return user.is_person and not user.is_guest

    async def describe(self, chat: str) -> SlackPayload | None:
        """Returns None if the channel is gone, or hidden from Kith."""
        try:
            return dict((await call(self._client.conversations_info, channel=chat))["channel"])
        except NotVisible:
            return None

    async def _without_members(self, channel: SlackPayload, workspace: _Workspace) -> Readers:
        """Slack lists the members of about 100 channels a minute. A public channel's readers are known without that."""
        guests = [user.account for user in workspace.users.values() if user.is_person and user.is_guest]
        present = tuple([guest for guest in guests if channel["id"] in await self._channels_of(guest.id)])
        return Readers(Audience.WORKSPACE, guests=present, count=workspace.full_members + len(present))

    async def _channel(self, chat: str) -> SlackPayload | None:
        """People can also use /kith in a public channel that Kith has not joined."""
        return (await self._channels_of(self._me)).get(chat) or await self.describe(chat)

    async def _channels_of(self, user: str) -> dict[str, SlackPayload]:
        async def look_up() -> dict[str, SlackPayload]:
            kinds = "mpim,private_channel,public_channel"
            found = await _listed(self._client.users_conversations, "channels", _MOST_SEARCHED, user=user, types=kinds)
            return {channel["id"]: channel for channel in found}

        return await self._lookups.get(f"channels:{user}", look_up)

    async def _user(self, id: str) -> SlackUser:
        async def look_up() -> SlackUser:
            try:
                found = (await call(self._client.users_info, user=id, include_locale=True))["user"]
            except NotVisible:  # Someone whom Slack does not show to Kith counts as an outsider.
                found = {"id": id, "is_stranger": True}
            return SlackUser.read(found, self._team)

        return await self._lookups.get(f"user:{id}", look_up)

    async def _list_users(self) -> _Workspace:
        if too_large := self._too_large.get("workspace"):
            return too_large
        listed = await _listed(self._client.users_list, "members", MOST_LISTED, include_locale=True)
        users = {user["id"]: SlackUser.read(user, self._team) for user in listed}
        full_members = sum(user.is_person and not user.is_guest for user in users.values())
        if len(listed) > MOST_LISTED:
            return self._too_large.put("workspace", _Workspace({}, False, full_members))
        for id, user in users.items():
            self._standings.setdefault(id, (user.standing, ""))
        return _Workspace(users, True, full_members)


def _is_private(channel: SlackPayload) -> bool:
    return bool(channel.get("is_private", True) or channel.get("is_mpim"))


def _audience(channel: SlackPayload) -> Audience:
    if channel.get("is_mpim"):
        return Audience.MEMBERS
    # Each company chooses for itself whether a Slack Connect channel is public on its side.
    if channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"):
        return Audience.UNKNOWN
    if _is_private(channel):
        return Audience.MEMBERS
    return Audience.UNKNOWN if channel.get("is_shared") or channel.get("is_org_shared") else Audience.WORKSPACE


def _admins(channel: SlackPayload, people: Iterable[SlackUser]) -> frozenset[str]:
    return frozenset(user.account.id for user in people if user.runs(channel))


async def _listed(method: Callable[..., Awaitable[Any]], field: str, most: int, **arguments: Any) -> list[Any]:
    """Reads a list page by page. If it returns more than `most` items, the list may go on."""
    ask, cursor = partial(call, method, limit=_PAGE, **arguments), None
    items: list[Any] = []
    while len(items) <= most:
        page = await ask(cursor=cursor)
        items += page[field]
        if not (cursor := next_cursor(page)):
            break
    return items
