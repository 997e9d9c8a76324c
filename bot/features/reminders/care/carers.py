"""Who is told when a routine is not done, and who may see it for that reason."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.core import Person, PersonRepository, Turn, UserContext
from bot.core.identity.models import Contact, Recipient
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.services.reaching.service import ReachService
from bot.features.reminders.care.models import IN_A_ROUTINE, MOST_CARERS, CarerProblem, CarerRefused
from bot.features.reminders.models import Reminder

CarerCandidates = Mapping[str, Sequence[Recipient]]
"""For each name as it was said, everyone whom it may mean, once for each room that they share with the speaker."""


@dataclass
class CarerService:
    """`candidates` asks the platform, so call it outside a transaction."""

    people: PersonRepository
    rooms: RoomRepository
    membership: MembershipService
    reach: ReachService

    async def candidates(self, turn: Turn, names: Sequence[str]) -> dict[str, list[Recipient]]:
        rooms = await self.membership.rooms_here(turn) if names else []
        await self.reach.learn_names(turn, names, rooms)
        return {
            name: [
                Recipient(person=person.id, room=room.id)
                for person in await self.reach.directory.find(turn, name, rooms)
                for room in rooms
                if await self.reach.shared_room(turn, person, [room])
            ]
            for name in names
        }

    async def add(self, turn: Turn, reminder: Reminder, candidates: CarerCandidates) -> CarerProblem | None:
        """Adds the carers to the reminder, which the caller saves unless there is a problem."""
        if reminder.is_task and candidates:
            return CarerRefused("task")
        subjects = {person.id for person in await self.subjects(reminder)}
        for name, options in candidates.items():
            if len(ids := {option.person for option in options}) != 1:
                return CarerRefused("unclear" if ids else "unknown", name)
            if (person := await self.people.get(options[0].person)) is None:
                return CarerRefused("unknown", name)
            if {person.id} == subjects:
                return CarerRefused("is_for_them", person.name)
            if person.id in await self._current_ids(reminder.refused_carers) and turn.person.id not in subjects:
                return CarerRefused("refused", person.name)
            usable = [each for each in options if reminder.room in (None, each.room)]
            shared = [each for each in usable if await self._shares_room(reminder, each)]
            if not shared or (room := await self.rooms.get(shared[0].room)) is None:
                return CarerRefused("no_shared_room", person.name)
            if person.id in await self._current_ids([carer.person for carer in reminder.carers]):
                continue
            if len(reminder.carers) >= MOST_CARERS:
                return CarerRefused("too_many")
            if person.id != turn.person.id and (refusal := await self.reach.refusal(turn, Contact(person, room))):
                return refusal
            reminder.carers = [*reminder.carers, shared[0]]
            reminder.refused_carers = [id for id in reminder.refused_carers if id != person.id]
        return None

    async def remove(self, turn: Turn, reminder: Reminder, ids: set[str]) -> None:
        """Someone whom the routine's own person removes can be added again only by that person."""
        reminder.carers = [each for each in reminder.carers if not await self._current_ids([each.person]) <= ids]
        if any(person.id == turn.person.id for person in await self.subjects(reminder)):
            reminder.refused_carers = sorted({*reminder.refused_carers, *ids})

    async def subjects(self, reminder: Reminder) -> list[Person]:
        return [person for id in reminder.subjects if (person := await self.people.get(id))]

    async def named(self, reminder: Reminder) -> list[Person]:
        """Returns the carers as they are stored, without asking who has left."""
        found = [await self.people.get(carer.person) for carer in reminder.carers]
        return list({person.id: person for person in found if person}.values())

    async def in_reach(self, reminder: Reminder) -> list[Person]:
        """Returns the carers who still share their room with the person. An outage must not hold up an alert."""
        found = {}
        for carer in reminder.carers:
            shares_room = True
            with suppress(PlatformOutage):
                shares_room = await self._shares_room(reminder, carer)
            if shares_room and (person := await self.people.get(carer.person)):
                found[person.id] = person
        return list(found.values())

    async def still_in_their_room(self, reminder: Reminder, ids: Collection[str]) -> list[Person]:
        """Of the carers who are out of reach, returns those who have not left themselves."""
        found = []
        for carer in reminder.carers if ids else ():
            person, room = await self.people.get(carer.person), await self.rooms.get(carer.room)
            with suppress(PlatformOutage):
                if person and room and person.id in ids and not person.removed:
                    found += [person] if await self.membership.includes(room, person) else []
        return found

    async def is_carer(self, user: UserContext, reminder: Reminder) -> bool:
        ids = {user.person.id, *await self.people.former_ids(user.person)} if reminder.carers else set()
        with suppress(PlatformOutage):
            return any([await self._shares_room(reminder, each) for each in reminder.carers if each.person in ids])
        return False

    async def may_see_record(self, user: UserContext, reminder: Reminder) -> bool:
        """Of a reminder that is visible here. Its maker can always list it, but sees the record only while in reach."""
        if user.room or any(person.id == user.person.id for person in await self.subjects(reminder)):
            return True
        if reminder.room and reminder.person != user.person.id:
            return True
        with suppress(PlatformOutage):
            maker = Recipient(person=reminder.person, room=reminder.room or reminder.shared_room or "")
            if reminder.person == user.person.id and await self._shares_room(reminder, maker):
                return True
        return await self.is_carer(user, reminder)

    async def note_involved(self, reminder: Reminder) -> None:
        """Marks the people whose words may settle a dose."""
        for id in {reminder.person, *reminder.subjects, *(carer.person for carer in reminder.carers)}:
            if (person := await self.people.get(id)) and IN_A_ROUTINE not in person.preferences:
                await self.people.prefer(person, IN_A_ROUTINE, True)

    async def _shares_room(self, reminder: Reminder, carer: Recipient) -> bool:
        person, room = await self.people.get(carer.person), await self.rooms.get(carer.room)
        if person is None or person.removed or room is None or room.admitted is False:
            return False
        if not await self.membership.includes(room, person):
            return False
        subjects = await self.subjects(reminder)
        return not reminder.subjects or any([await self.membership.includes(room, each) for each in subjects])

    async def _current_ids(self, ids: Sequence[str]) -> set[str]:
        """A stored id may be of someone who has since been linked into another person."""
        return {person.id for id in ids if (person := await self.people.get(id))}
