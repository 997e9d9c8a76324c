"""Asks the platforms who can read each room, and notes on the room what they say."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeVar

from adapters.channel import Audience, Channel, ListsReaders, Membership, Readers, SharesLookups
from adapters.common.recent import Recent
from adapters.events import Account, ReadersChanged, Refused
from bot.core.identity.members.repository import MemberRepository
from bot.core.identity.models import Room
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.services.people.platform_cache import PlatformCache, PlatformOutage
from bot.infra.jobs.inbox import JobInbox
from bot.infra.jobs.outbox import Channels
from bot.infra.owned import fingerprint, new_id
from memory.clock import Clock

T = TypeVar("T")

# Answers are kept for longer where there are many rooms, since asking about them all must fit the rate limits.
_SHORTEST_LIFETIME, _LIFETIME_PER_ROOM, _LONGEST_LIFETIME = 60, 1.5, 300
_MOST_KNOWN = 200
_FEW_PEOPLE = 50
_HEARD = ("reader_count", "shows_history", "latest_join")


@dataclass(frozen=True)
class Roster:
    """A platform's answer about one room."""

    room: Room  # It is the room as it was stored after the answer.
    readers: Readers
    is_from_platform: bool = True  # If False, Kith may not list the readers, and knows only who has spoken.

    @property
    def hides_history_from_anyone(self) -> bool:
        """Whether earlier talk is hidden from newcomers, and Kith cannot know who is one."""
        return not (self.readers.shows_history or self.readers.reports_joins)

    @cached_property
    def member_keys(self) -> frozenset[str]:
        return frozenset(account.key for account in (*(self.readers.members or ()), *self.readers.guests))


@dataclass
class ReaderService:
    """Its methods raise `PlatformOutage`. They may be called in a transaction, which then waits up to three seconds."""

    channels: Channels
    cache: PlatformCache
    rooms: RoomRepository
    people: PersonRepository
    members: MemberRepository
    inbox: JobInbox
    clock: Clock
    _asked_about: dict[str, Room] = field(default_factory=dict)  # Each room is as it was when it was last asked about.
    _passed_on: Recent[bool] = field(default_factory=Recent)  # The keys are revisions.
    _just_spoke: Recent[bool] = field(default_factory=lambda: Recent(seconds=_LONGEST_LIFETIME))

    async def roster(self, room: Room) -> Roster:
        return await self._ask(room, (room.id, room.readers_revision), partial(self._fetch, room))

    async def refreshed(self, room: Room) -> Room:
        """Returns the room with what the platform says of it now, or as it is if the platform does not answer."""
        with suppress(PlatformOutage):
            heard = (await self.roster(room)).room
            if any(getattr(heard, name) != getattr(room, name) for name in _HEARD):
                return await self.rooms.get(room.id) or room
        return room

    async def with_speaker(self, room: Room, speaker: Account, *, is_new: bool) -> Room:
        """Like `refreshed`. A speaker whom the kept answer does not have shows that a join has been missed."""
        self._just_spoke.put(f"{room.id} {speaker.key}", True)
        with suppress(PlatformOutage):
            roster = await self.roster(room)
            is_missing = is_new if roster.readers.members is None else speaker.key not in roster.member_keys
            if roster.hides_history_from_anyone:  # Their first word is the first sign that they are there.
                await self.members.add(room.id, [speaker], self.clock.now())
                room = await self.with_latest_join(room)
            room = await self.clear(room) if is_missing else room
            return await self.refreshed(room)
        return room

    async def clear(self, room: Room) -> Room:
        """Makes every process ask the platform again."""
        return await self.rooms.update(room, readers_revision=new_id())

    async def membership(self, room: Room, account: Account) -> Membership:
        """Where the platform will not say, it goes by what Kith has seen, as far as that is sure to be current."""
        if (reported := await self._reported(room, account)) is not None:
            return reported
        if f"{room.id} {account.key}" in self._just_spoke and not await self.members.has_left(room.id, account):
            return Membership.MEMBER
        is_sure = (await self.roster(room)).readers.reports_leaves
        return Membership.MEMBER if is_sure and await self._was_last_seen_in(room, account) else Membership.ABSENT

    async def may_still_be_in(self, room: Room, account: Account) -> bool:
        """Whether the platform will not say if this former speaker is in the room, and nothing says that they left."""
        return await self._reported(room, account) is None and await self._was_last_seen_in(room, account)

    async def _was_last_seen_in(self, room: Room, account: Account) -> bool:
        person = await self.people.by_account(account.key)
        return person is not None and room.id in person.rooms and not await self.members.has_left(room.id, account)

    async def _reported(self, room: Room, account: Account) -> Membership | None:
        roster = await self.roster(room)
        members, admins = roster.readers.members, roster.readers.admins
        if members is not None and account.key not in roster.member_keys:
            return Membership.ABSENT
        if admins is not None and account.id in admins:
            return Membership.ADMIN
        if members is not None and admins is not None:
            return Membership.MEMBER
        # No event says when a member of a room that Kith may not list has left, so such an answer is not kept.
        key, lifetime = (room.id, room.readers_revision, account.key), None if roster.is_from_platform else 0
        try:
            return await self._ask(room, key, partial(self._channel(room).membership, room.place, account), lifetime)
        except Refused:
            return None

    async def is_member(self, room: Room, account: Account) -> bool:
        roster = await self.roster(room)
        if roster.readers.members is not None:
            return account.key in roster.member_keys
        return await self.membership(room, account) is not Membership.ABSENT

    async def can_read(self, room: Room, account: Account) -> bool:
        roster = await self.roster(room)
        if account.key in roster.member_keys:
            return True
        is_public = roster.readers.audience is Audience.WORKSPACE
        return (is_public and await self.belongs_to_workspace(room, account)) or await self.is_member(room, account)

    async def belongs_to_workspace(self, room: Room, account: Account) -> bool:
        channel, key = self._channel(room), (room.place.workspace, room.workspace_revision, account.key, "workspace")
        with suppress(Refused):
            if isinstance(channel, ListsReaders):
                return await self._ask(room, key, partial(channel.belongs_to_workspace, room.place, account))
        return False

    async def with_latest_join(self, room: Room) -> Room:
        latest = (await self.members.latest_joins([room.id])).get(room.id)
        return room if latest == room.latest_join else await self.rooms.update(room, latest_join=latest)

    def _channel(self, room: Room) -> Channel:
        if (channel := self.channels.get(room.place.platform)) is None:
            raise PlatformOutage(room.place.platform)
        return channel

    async def _ask(self, room: Room, key: Hashable, call: Callable[[], Awaitable[T]], lifetime: int | None = None) -> T:
        self._pass_on_change(room)
        usual = min(max(_SHORTEST_LIFETIME, _LIFETIME_PER_ROOM * len(self._asked_about)), _LONGEST_LIFETIME)
        return await self.cache.ask(self._channel(room).platform, key, call, usual if lifetime is None else lifetime)

    def _pass_on_change(self, room: Room) -> None:
        """Keeps an answer that the adapter got just before a change from being stored under the new revision.

        A change to a workspace gives all its rooms one revision, so they still share their new lookups.
        """
        channel, before = self._channel(room), self._asked_about.get(room.id, room)
        self._asked_about[room.id] = room
        for earlier, revision, whole_workspace in (
            (before.workspace_revision, room.workspace_revision, True),
            (before.readers_revision, room.readers_revision, False),
        ):
            if revision and revision != earlier and revision not in self._passed_on:
                self._passed_on.put(revision, True)
                if isinstance(channel, SharesLookups):
                    channel.forget_lookups(room.place, whole_workspace=whole_workspace)

    async def _fetch(self, room: Room) -> Roster:
        channel, platform, readers = self._channel(room), room.place.platform, None
        known = await self.people.known_accounts(platform, room.id, _MOST_KNOWN)
        if isinstance(channel, ListsReaders):
            # In a small group, a member who is silent in this room is often known from another.
            anyone = await self.people.known_accounts(platform, None, _FEW_PEOPLE + 1)
            candidates = {account.key: account for account in known + (anyone if len(anyone) <= _FEW_PEOPLE else [])}
            with suppress(Refused):
                readers = await channel.readers(room.place, list(candidates.values()))
        stored = await self.rooms.get(room.id) or room
        if readers is None:
            return Roster(await self._note(stored, Readers(count=len(known))), Readers(), is_from_platform=False)
        return Roster(await self._note(stored, readers), readers)

    async def _note(self, room: Room, readers: Readers) -> Room:
        if (room.reader_count, room.shows_history) != (readers.count, readers.shows_history):
            room = await self.rooms.update(room, reader_count=readers.count, shows_history=readers.shows_history)
        if not readers.members:
            return room
        is_tracked = room.listening or room.latest_join or not room.shows_history
        digest = fingerprint(*sorted(account.key for account in readers.members)) if is_tracked else None
        if digest == room.members_digest:
            return room
        if digest:
            room = await self._note_missed_joins(room, readers.members)
        return await self.rooms.update(room, members_digest=digest)

    async def _note_missed_joins(self, room: Room, members: Sequence[Account]) -> Room:
        """Platforms do not repeat the events of a time when Kith was stopped, so the list of members must tell."""
        new, now = await self.members.keep_only(room.id, members), self.clock.now()
        if room.members_digest is None:  # Kith has not watched this room's members before.
            await self.members.add(room.id, new, None, told=True)
        elif new:
            await self.members.add(room.id, new, None if room.shows_history else now)
            await self.inbox.store(ReadersChanged(id=new_id(), place=room.place, at=now, joined=tuple(new)))
        return await self.with_latest_join(room)
