"""Switches a room between trusted and moderated, reads its journal, and locks its things."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import PersonRepository, Room, Turn, UserContext
from bot.core.identity.repository import RoomRepository
from bot.core.ports import SharedThing
from bot.core.registry import PluginRegistry
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import rooms_named
from bot.core.services.shared.models import Fields
from bot.core.services.shared.repository import JournalRepository, LockRepository
from bot.core.services.shared.service import SharedThingService
from bot.features.moderation.claims import ClaimMarker
from bot.features.moderation.models import ENTRIES_A_PAGE, AuditPage
from memory.text.lookup import LookupResult, look_up, look_up_whole


@dataclass
class ModerationService:
    """Methods that are for admins raise `NotAllowed` for anyone else."""

    shared: SharedThingService
    journal: JournalRepository
    locks: LockRepository
    membership: MembershipService
    visibility: VisibilityService
    people: PersonRepository
    rooms: RoomRepository
    plugins: PluginRegistry
    claims: ClaimMarker

    async def set_moderated(self, turn: Turn, room: Room, *, moderated: bool) -> Room:
        await self.shared.require_admin(turn, room, even_if_trusted=True)
        thing = SharedThing(kind="moderation", id="moderation", room=room.id, maker=None, title="")
        fields, now = {"moderated": moderated}, turn.t("moderation.on" if moderated else "moderation.off")
        await self.shared.record_fields(turn, thing, {"moderated": room.moderated}, fields, now)
        return await self.write_moderation(turn.in_room(room), thing, fields)

    async def read_moderation(self, _: Turn, thing: SharedThing) -> Fields:
        return {"moderated": room.moderated} if (room := await self.rooms.get(thing.room)) else {}

    async def write_moderation(self, turn: Turn, _: SharedThing, fields: Fields) -> Room:
        assert turn.room
        room = await self.rooms.update(turn.room, **fields)
        await self.claims.plan(turn, room)
        return room

    async def read_lock(self, _: Turn, thing: SharedThing) -> Fields:
        return {"locked": thing.key in await self.locks.keys(thing.room)}

    async def write_lock(self, _: Turn, thing: SharedThing, fields: Fields) -> None:
        await self.locks.switch(thing, locked=fields["locked"])

    async def rooms_meant(self, user: UserContext, name: str) -> list[Room]:
        """Returns this room, or in private those of the person's rooms that the name may mean."""
        rooms = await self.membership.rooms_here(user)
        return rooms_named(name, rooms) if name and not user.room else rooms

    async def audit(self, reader: UserContext, room: Room, page: int) -> AuditPage:
        """`reader` is in the place where the page will be shown: the room itself, or a member's private chat."""
        await self.shared.require_admin(reader, room)
        since = (await self.visibility.scope_of_one(reader, room)).since.get(room.id)
        entries, total = await self.journal.page(room.id, since, (page - 1) * ENTRIES_A_PAGE, ENTRIES_A_PAGE)
        ids = {id for entry in entries for id in (entry.person, entry.approved_by) if id}
        names = {id: person.name for id in ids if (person := await self.people.get(id))}
        return AuditPage(room, page, entries, total, names, hides_older=since is not None)

    async def find(self, turn: Turn, room: Room, words: str, *, locked: bool) -> LookupResult[SharedThing]:
        """Returns the things that the words may mean. To unlock one, only those that are `locked` count."""
        await self.shared.require_admin(turn, room, even_if_trusted=True)
        things = await self.locked_things(turn, room, words) if locked else await self._things(turn, room, words)

        def names(thing: SharedThing) -> list[str]:
            kind = turn.t(f"things.{thing.kind}")
            return [thing.title or kind, kind.removeprefix("the ") * (not thing.title), f"{kind} {thing.title}"]

        whole = look_up_whole(words, things, names)
        return whole if whole.exact else look_up(words, things, names)

    async def locked_things(self, user: UserContext, room: Room, words: str = "") -> list[SharedThing]:
        keys = await self.locks.keys(room.id)
        return [thing for thing in await self._things(user, room, words) if thing.key in keys] if keys else []

    async def set_lock(self, turn: Turn, room: Room, thing: SharedThing, *, locked: bool) -> None:
        await self.shared.require_admin(turn, room, even_if_trusted=True)
        await self.shared.set_lock(turn, thing, locked=locked)

    async def _things(self, user: UserContext, room: Room, words: str) -> Sequence[SharedThing]:
        sources = [plugin.shared_things for plugin in self.plugins.plugins if plugin.shared_things]
        return [thing for source in sources for thing in await source.find(user, room, words)]
