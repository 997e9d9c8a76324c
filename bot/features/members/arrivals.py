"""What Kith tells newcomers and leavers. Each person gets a job, so that none holds up the room."""

from dataclasses import dataclass, replace

from bot.core import PersonRepository, Room, Scheduler, Turn, say
from bot.core.context import Address
from bot.core.events import MembersChanged
from bot.core.identity.members.repository import MemberRepository
from bot.core.identity.repository import RoomRepository
from bot.core.replies import Delivery
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.private_access import PrivateAccess
from bot.core.speaking import outgoing_text
from bot.features.members.models import GreetNewcomer, ReviewAccess
from bot.infra.i18n import paragraphs


@dataclass
class Arrivals:
    people: PersonRepository
    rooms: RoomRepository
    members: MemberRepository
    membership: MembershipService
    access: PrivateAccess
    scheduler: Scheduler

    async def plan(self, change: MembersChanged) -> None:
        for account in (*change.left, *change.joined):
            person = await self.people.by_account(account.key)
            if person and not person.removed and (person.left or account in change.left):
                await self.scheduler.enqueue(
                    Address(person=person.id, to=account), f"access:{person.id}", ReviewAccess()
                )
        room = change.room
        for account in change.joined if room and (room.listening or room.hidden_before) else ():
            assert room
            is_heard = room.admitted is not False and not room.bans([account])
            if is_heard and not (person := await self.people.admit(account)).removed:
                job = GreetNewcomer(tells_admins=change.began_to_hide and account == change.joined[0])
                address = Address(person=person.id, to=room.place, room=room.id)
                await self.people.add_rooms(person, [room.id])
                await self.scheduler.enqueue(address, f"greet:{person.id}:{room.id}", job)

    async def greet(self, turn: Turn, job: GreetNewcomer) -> None:
        """A small room hears what the newcomer is told. In a moderated one it is private, if Kith can write first."""
        room, turn = turn.room, turn.unlogged
        assert room
        listens = room.listening and not turn.person.not_overheard and await self._first_time_told(turn, room)
        names = {"name": turn.person.name, "room": room.title}
        listening = turn.t("members.listening", **names) if listens else None
        if not room.is_moderated:
            hides = room.hidden_before and (listens or job.tells_admins)
            if text := paragraphs(listening, turn.t("members.history_hidden", **names) if hides else None):
                say(turn, text)
            return
        if listening:
            private = turn.in_private_chat()
            say(
                replace(private, redirected_from=None),
                listening,
                Delivery(if_undelivered=outgoing_text(turn, listening)),
            )
        for admin in await self.membership.admins(room) if job.tells_admins else ():
            theirs = turn.privately_to(await self.people.stored(admin))
            say(theirs, theirs.t("members.history_hidden", **names))

    async def review(self, turn: Turn, _: ReviewAccess) -> None:
        """Tells someone who has used Kith in private when that has ended. They are told again whenever they write."""
        person = await self.access.review(turn.person)
        if person.left and not turn.person.left and person.chats:
            say(turn.unlogged, turn.t("turn.left"))

    async def _first_time_told(self, turn: Turn, room: Room) -> bool:
        """Someone who joins a workspace comes into many rooms at once, and one notice does for them all."""
        rooms = await self.rooms.in_workspace(room.place) if room.place.workspace else [room]
        was_told = await self.members.was_told([each.id for each in rooms], turn.account)
        await self.members.mark_told(room.id, turn.account)
        return not was_told
