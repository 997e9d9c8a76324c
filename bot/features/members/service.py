"""What a room's admins decide about people: who else is an admin, who is shut out, and what newcomers get."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Person, PersonRepository, Room, Turn
from bot.core.identity.repository import RoomRepository
from bot.core.ports import Access, SharedThing
from bot.core.services.data_changes.notes import ErasureNotes
from bot.core.services.people.directory import PeopleDirectory
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.names import people_named
from bot.core.services.shared.models import ChangeAction, Fields, ThingChange
from bot.core.services.shared.reverters import ChangedSince
from bot.core.services.shared.service import SharedThingService
from bot.features.members.models import RoleAction, RoleOutcome
from bot.infra.owned import fingerprint

_SETTING_ACTIONS: dict[tuple[str, bool], RoleAction] = {
    ("admin", True): "name_admin",
    ("admin", False): "drop_admin",
    ("ban", True): "ban",
    ("ban", False): "unban",
}


@dataclass
class MemberService:
    """Its methods raise `NotAllowed` for anyone but the room's admins. Call those that change in a transaction."""

    shared: SharedThingService
    membership: MembershipService
    directory: PeopleDirectory
    people: PersonRepository
    rooms: RoomRepository
    access: Access
    notes: ErasureNotes

    async def find(self, turn: Turn, room: Room, name: str) -> list[Person]:
        """Also finds someone who has left or is shut out, which the directory does not."""
        await self.shared.require_admin(turn, room, even_if_trusted=True)
        present = await self.directory.find(turn, name, [room])
        return present or people_named(name.strip("@ "), await self.people.everyone(room.id))

    async def banned(self, turn: Turn, room: Room) -> list[Person]:
        await self.shared.require_admin(turn, room, even_if_trusted=True)
        return [person for person in await self.people.everyone(room.id) if room.bans(person.accounts)]

    async def set_role(self, turn: Turn, room: Room, person: Person, action: RoleAction) -> RoleOutcome:
        await self.shared.require_admin(turn, room, even_if_trusted=True)
        change = {
            "name_admin": self._name_admin,
            "drop_admin": self._drop_admin,
            "ban": self._ban,
            "unban": self._unban,
        }
        return await change[action](turn, await self.rooms.get(room.id) or room, person)

    async def share_history(self, turn: Turn, room: Room, *, shares: bool) -> Room:
        await self.shared.require_admin(turn, room, even_if_trusted=True)
        thing = SharedThing(kind="history", id="history", room=room.id, maker=None, title="")
        now = turn.t("members.shown" if shares else "members.hidden")
        await self.shared.record_fields(turn, thing, await self.read(turn, thing), {"is_set": shares}, now)
        return await self.rooms.update(room, shares_history=shares)

    async def read(self, _: Turn, thing: SharedThing) -> Fields:
        """Returns whether the room shares its history, or whether the thing's person is its admin, or is banned."""
        room = await self.rooms.get(thing.room)
        if room and thing.kind == "history":
            return {"is_set": room.shares_history}
        if not (room and (person := await self.people.get(thing.maker or ""))):
            return {}
        ids = {person.id, *await self.people.former_ids(person)}
        return {"is_set": room.bans(person.accounts) if thing.kind == "ban" else not ids.isdisjoint(room.admins)}

    async def write(self, turn: Turn, thing: SharedThing, fields: Fields) -> None:
        assert turn.room
        if thing.kind == "history":
            await self.share_history(turn, turn.room, shares=fields["is_set"])
        elif person := await self.people.get(thing.maker or ""):
            await self.set_role(turn, turn.room, person, _SETTING_ACTIONS[thing.kind, fields["is_set"]])
        if await self.read(turn, thing) != fields:  # The person has left, say, or has become an admin.
            raise ChangedSince

    async def _name_admin(self, turn: Turn, room: Room, person: Person) -> RoleOutcome:
        if person.removed or not await self.membership.includes(room, person):
            return RoleOutcome("not_a_member", person)
        if person.id not in room.admins:
            await self.rooms.update(room, admins=[*room.admins, person.id])
            await self._record(turn, room, person, "admin", "add")
        return RoleOutcome("now_admin", person)

    async def _drop_admin(self, turn: Turn, room: Room, person: Person) -> RoleOutcome:
        ids = {person.id, *await self.people.former_ids(person)}
        if ids.isdisjoint(room.admins):
            return RoleOutcome("not_named", person)
        await self.rooms.update(room, admins=[id for id in room.admins if id not in ids])
        await self._record(turn, room, person, "admin", "remove")
        return RoleOutcome("no_longer_admin", person)

    async def _ban(self, turn: Turn, room: Room, person: Person) -> RoleOutcome:
        """An admin's say ends at the rooms that they run, so someone with another way in keeps it."""
        if await self.membership.is_admin(person, room):
            return RoleOutcome("is_admin", person)
        if person.removed:
            return RoleOutcome("shut_out", person)
        all_rooms = await self._rooms_of(person, room)
        rooms = [
            each for each in await self._run_by(turn, all_rooms) if not await self.membership.is_admin(person, each)
        ]
        await self._set_bans(turn, room, rooms, person, banned=True)
        await self.people.add_rooms(person, [room.id])
        if self._decides_access(turn, person, rooms, all_rooms):
            await self.access.set_removed(person, True)
            return RoleOutcome("shut_out", person)
        return RoleOutcome("banned", person)

    async def _unban(self, turn: Turn, room: Room, person: Person) -> RoleOutcome:
        """An admin ends a shut-out only if their own ban would cause one, since it may be the owner's."""
        if not (room.bans(person.accounts) or (turn.is_owner and person.removed)):
            return RoleOutcome("not_banned", person)
        all_rooms = await self._rooms_of(person, room)
        await self._set_bans(turn, room, await self._run_by(turn, await self._banning(person)), person, banned=False)
        if person.removed and not self._decides_access(turn, person, await self._run_by(turn, all_rooms), all_rooms):
            return RoleOutcome("still_shut_out", person)
        await self.access.set_removed(person, False)
        return RoleOutcome("let_back_in", person)

    async def _set_bans(self, turn: Turn, here: Room, rooms: Sequence[Room], person: Person, *, banned: bool) -> None:
        """Also notes all the person's bans outside the database, so that a restore keeps them."""
        for room in rooms:
            await self.rooms.ban(room, person.accounts, banned=banned)
            await self._record(turn, room, person, "ban", "add" if banned else "remove", None if room == here else "")
        await self.notes.write_applied("bans", person, [room.id for room in await self._banning(person)])

    @staticmethod
    def _decides_access(turn: Turn, person: Person, run: Sequence[Room], all_rooms: Sequence[Room]) -> bool:
        return turn.is_owner or (len(run) == len(all_rooms) and not person.invited)

    async def _rooms_of(self, person: Person, room: Room) -> list[Room]:
        theirs = await self.membership.rooms_of(person)
        return list(dict.fromkeys([room, *theirs.confirmed, *theirs.unanswered]))

    async def _banning(self, person: Person) -> list[Room]:
        return [room for room in await self.rooms.all() if room.bans(person.accounts)]

    async def _run_by(self, turn: Turn, rooms: Sequence[Room]) -> list[Room]:
        return [room for room in rooms if await self.membership.administers(turn, room)]

    async def _record(
        self, turn: Turn, room: Room, person: Person, kind: str, action: ChangeAction, reverter: str | None = None
    ) -> None:
        """The person counts as the maker, so that their erasure takes their name out of the journal."""
        thing = SharedThing(kind=kind, id=fingerprint(person.id), room=room.id, maker=person.id, title=person.name)
        before, after = {"is_set": action != "add"}, {"is_set": action == "add"}
        await self.shared.record(turn, ThingChange(thing, action, before, after, is_routine=True, reverter=reverter))
