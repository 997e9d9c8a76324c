"""What a moderated room's members may have Kith repeat, counted across all their reminders."""

from dataclasses import dataclass
from typing import Literal

from bot.core import PersonRepository, Room, Turn, UserContext
from bot.core.identity.models import Contact
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.service import ReachService
from bot.features.reminders.models import Reminder
from bot.features.reminders.repository import ReminderRepository

MOST_OF_A_MEMBER = 3  # This limits their reminders in one room, and also their repeats for others in private.

MemberLimit = Literal["too_many_in_room", "too_frequent_for_others", "too_many_for_others"]


@dataclass
class MemberLimits:
    reminders: ReminderRepository
    membership: MembershipService
    reach: ReachService
    people: PersonRepository
    rooms: RoomRepository

    async def is_only_a_member(self, user: UserContext, room: Room | None) -> bool:
        """Whether the room is moderated, and the person is not one of its admins."""
        return room is not None and room.is_moderated and not await self.membership.administers(user, room)

    async def exceeded_by(self, turn: Turn, new: Reminder, old: Reminder | None = None) -> MemberLimit | None:
        """Returns the limit that the person's own reminder would break. What it was as `old` is not judged again."""
        if new.person != turn.person.id or turn.approved_by or not new.due_at:
            return None
        old = old if old and old.due_at else None
        if new.room and not old and await self.is_only_a_member(turn, await self.rooms.get(new.room)):
            in_room = [one for one in await self._other_active(new) if one.room == new.room]
            return "too_many_in_room" if len(in_room) >= MOST_OF_A_MEMBER else None
        is_more_frequent = new.is_frequent and not (old and old.is_frequent)
        starts_repeating = new.schedule.repeats and not (old and old.schedule.repeats)
        if not ((is_more_frequent or starts_repeating) and await self._is_for_a_stranger(turn, new)):
            return None
        if is_more_frequent:
            return "too_frequent_for_others"
        repeats = [one for one in await self._other_active(new) if one.schedule.repeats]
        count = sum([await self._is_for_a_stranger(turn, one) for one in repeats])
        return "too_many_for_others" if count >= MOST_OF_A_MEMBER else None

    async def _other_active(self, reminder: Reminder) -> list[Reminder]:
        return [one for one in await self.reminders.of_person(reminder.person) if one.due_at and one.id != reminder.id]

    async def _is_for_a_stranger(self, turn: Turn, reminder: Reminder) -> bool:
        if (room := await self.rooms.get(reminder.shared_room) if reminder.shared_room else None) is None:
            return False
        ids = {reminder.recipient, *reminder.rota} - {reminder.person}
        people = await self.people.some([id for id in ids if id])
        return any([await self.reach.is_a_stranger(turn.person, Contact(one, room)) for one in people])
