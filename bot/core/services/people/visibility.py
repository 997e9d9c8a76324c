"""The one rule of visibility: a place may use what a room holds when all who can read the place can read that room."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from adapters.channel import Audience, Readers
from adapters.events import Account
from bot.core.context import UserContext
from bot.core.identity.members.repository import MemberRepository
from bot.core.identity.models import Person, Room
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.services.people.membership import (
    CheckedRooms,
    MembershipService,
    accounts_for,
    check_rooms,
    on_platforms_of,
)
from bot.core.services.people.readers import ReaderService
from bot.core.turn import Turn
from bot.infra.jobs.holds import HoldRepository
from memory import Scope

LinkedAccounts = Mapping[str, Sequence[Account]]


@dataclass(frozen=True)
class Visibility:
    """What one place may use."""

    scope: Scope
    rooms: list[Room]  # The place's own room is first.

    @property
    def titles(self) -> dict[str, str]:
        """The titles of the other rooms, by their ids."""
        return {room.id: room.title for room in self.rooms if room.id != self.scope.room}

    @property
    def has_moderated_room(self) -> bool:
        return any(room.is_moderated for room in self.rooms)


@dataclass
class VisibilityService:
    readers: ReaderService
    membership: MembershipService
    room_repository: RoomRepository
    people: PersonRepository
    members: MemberRepository
    holds: HoldRepository

    async def of(self, user: UserContext) -> Visibility:
        """Settles the rooms that this place may use. Those whose platform does not answer are left out.

        A turn's replies then say so, and those in a room are marked as drawn from the other rooms.
        """
        checked = await self._usable_from(user.person, user.room, await self.room_repository.all())
        self.membership.note_unanswered(user, checked)
        others = [await self.readers.refreshed(room) for room in checked.confirmed]
        if others:
            (await self.holds.current()).check_rooms([room.id for room in others])
        since = {**user.scope.since, **await self._since(user, [room for room in others if room.hidden_before])}
        scope = replace(user.scope, readable=tuple(room.id for room in others), since=since)
        if isinstance(user, Turn):
            user.work.hides_history |= bool(since)
            user.work.drawn_from.setdefault(scope.room or "", set()).update(scope.drawn_from)
        return Visibility(scope, [*filter(None, [user.room]), *others])

    async def rooms(self, user: UserContext) -> list[Room]:
        return (await self.of(user)).rooms

    async def scope(self, user: UserContext) -> Scope:
        return (await self.of(user)).scope

    async def scope_of_one(self, user: UserContext, room: Room) -> Scope:
        """Returns the scope for showing one of the person's rooms, alone, in that room or in their private chat."""
        room = await self.readers.refreshed(room)
        since = room.hidden_before
        if not (user.room or room.shares_history or (room.shows_history and since is None)):
            since = (await self.members.latest_joins([room.id], user.person.accounts)).get(room.id)
            if since is None and (await self.readers.roster(room)).hides_history_from_anyone:
                since = user.now  # They have not spoken there yet, so they may have just come.
        return Scope(user.person.id, room.id, since={room.id: since} if since else {})

    async def may_use(self, place: Room, source: Room) -> bool:
        """Whether everyone who can read one room can read another. Raises `PlatformOutage`."""
        return place.id == source.id or await self._may_use(place, await self.people.linked_accounts(), source)

    async def may_have_read(self, person: Person, place: Room | None, sources: Sequence[str]) -> bool:
        """Whether work for a person in a place may have read any of these rooms. If that is unknown, it may."""
        checked = await self._usable_from(person, place, await self.room_repository.some(sources))
        return bool(checked.confirmed or checked.unanswered)

    async def _usable_from(self, person: Person, place: Room | None, rooms: Sequence[Room]) -> CheckedRooms:
        others = [room for room in rooms if room.admitted is not False and not (place and room.id == place.id)]
        if place is None:
            return await check_rooms(on_platforms_of(person, others), partial(self._can_read, person))
        linked = await self.people.linked_accounts() if others else {}

        async def is_usable(room: Room) -> bool:
            """The person is asked about too, in case the platform's list of readers lags behind."""
            return await self._may_use(place, linked, room) and await self._any_can_read(person.accounts, room)

        return await check_rooms(others, is_usable)

    async def _can_read(self, person: Person, room: Room) -> bool:
        return await self.membership.may_be_in(room, person) and await self._any_can_read(person.accounts, room)

    async def _any_can_read(self, accounts: Sequence[Account], room: Room) -> bool:
        if (await self.readers.roster(room)).hides_history_from_anyone and not room.shares_history:
            return False
        for account in accounts_for(room, accounts):
            if await self.readers.can_read(room, account):
                return True
        return False

    async def _may_use(self, place: Room, linked: LinkedAccounts, source: Room) -> bool:
        here = (await self.readers.roster(place)).readers
        is_same_workspace = _workspace(place) == _workspace(source)
        if here.audience is Audience.UNKNOWN or not (is_same_workspace or here.audience is Audience.MEMBERS):
            return False
        there = await self.readers.roster(source)
        if is_same_workspace and there.readers.audience is Audience.WORKSPACE:
            to_check = here.guests
        elif (named := _all_readers(here)) and there.is_from_platform:
            to_check = named
        else:
            return False
        for account in to_check:
            accounts = linked.get(account.key, [account])
            if account.key not in there.member_keys and not await self._any_can_read(accounts, source):
                return False
        return True

    async def _since(self, user: UserContext, hiding: Sequence[Room]) -> dict[str, datetime]:
        """Returns, for rooms that hide their history from newcomers, from when all who read here can read each."""
        if not hiding:
            return {}
        accounts: Sequence[Account] | None = user.person.accounts
        if user.room:
            named, linked = (
                _all_readers((await self.readers.roster(user.room)).readers),
                await self.people.linked_accounts(),
            )
            accounts = [each for account in named for each in linked.get(account.key, [account])] if named else None
        return await self.members.latest_joins([room.id for room in hiding], accounts)


def _workspace(room: Room) -> tuple[str, str | None]:
    return room.place.platform, room.place.workspace


def _all_readers(readers: Readers) -> tuple[Account, ...]:
    """Returns nobody unless the platform has named every reader."""
    return (*readers.members, *readers.guests) if readers.audience is Audience.MEMBERS and readers.members else ()
