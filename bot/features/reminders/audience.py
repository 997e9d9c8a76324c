"""Finds the reminders that a person sees, and whom a new one is for. It asks the platform, so use no transaction."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import PersonRepository, Room, Turn, UserContext
from bot.core.services.people.directory import names_in
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import ReachService, rooms_named
from bot.core.services.reading.service import ReadingService
from bot.core.turn_factory import TurnFactory
from bot.features.reminders.anchors import AnchorService
from bot.features.reminders.care.carers import CarerService
from bot.features.reminders.models import Reminder, ReminderDraft
from bot.features.reminders.repository import ReminderRepository
from bot.timeparse import Anchored
from memory.text.normalization import plain
from memory.text.terms import figures


@dataclass
class ReminderAudience:
    reminders: ReminderRepository
    reach: ReachService
    membership: MembershipService
    visibility: VisibilityService
    people: PersonRepository
    reading: ReadingService
    anchors: AnchorService
    turns: TurnFactory
    carers: CarerService

    async def all_visible(self, user: UserContext) -> list[Reminder]:
        """Returns all reminders that the person may see, even those that others set for themselves in a shared room."""
        return await self._visible(user, await self.visibility.rooms(user))

    async def concerning(self, user: UserContext, rooms: Sequence[Room] | None = None) -> list[Reminder]:
        """Returns the reminders that the person made, gets or cares for, or that are for all in one of their rooms."""
        if rooms is None:
            rooms = await (self.visibility.rooms(user) if user.room else self.membership.rooms_here(user))
        found = await self._visible(user, rooms)
        if user.room:
            return found
        ids = {user.person.id, *await self.people.former_ids(user.person)}
        return [item for item in found if item.target == "room" or any(map(item.involves, ids))]

    async def _visible(self, user: UserContext, rooms: Sequence[Room]) -> list[Reminder]:
        """A carer sees a private reminder only while both they and its person are in their room."""
        found = await self.reminders.visible_to(user, rooms)
        if not any(item.carers and not item.room for item in found):
            return found
        ids = {user.person.id, *await self.people.former_ids(user.person)}
        return [
            item
            for item in found
            if item.room or ids & {item.person, *item.subjects} or await self.carers.is_carer(user, item)
        ]

    async def read_talk_for(self, turn: Turn, anchored: Anchored) -> None:
        """The event may have been mentioned a moment ago, or in the request itself, which is then read too."""
        await self.reading.catch_up(turn)
        if figures(turn.text) or not (await self.anchors.events(turn, anchored)).only:
            await self.reading.catch_up(self.turns.user(turn.person, turn.room))

    async def addressed(self, turn: Turn, draft: ReminderDraft) -> ReminderDraft:
        """In private, adds to a draft the people or the room that its names mean. A name may fit several, or nobody."""
        if isinstance(draft.request.when, Anchored):
            await self.read_talk_for(turn, draft.request.when)
        draft = draft.model_copy(
            update={"recipients": {}, "carers": await self.carers.candidates(turn, [*draft.carers])}
        )
        requests = [request for request in (draft.request, *draft.others) if request.target == "named"]
        names = [name for request in requests for name in names_in(request.name or "")]
        rooms = await self.membership.rooms_here(turn) if names else []
        await self.reach.learn_names(turn, names, rooms)
        if turn.room or draft.kind == "task":
            return draft
        for name in names:
            if (
                len(names) == 1
                and not await self.reach.directory.find(turn, name, rooms)
                and len(matches := rooms_named(name, rooms)) == 1
            ):
                return draft.model_copy(
                    update={"room": matches[0].id, "request": draft.request.model_copy(update={"target": "room"})}
                )
            draft.recipients[name] = [contact.stored for contact in await self.reach.possible(turn, name)]
        return draft

    async def is_a_name(self, turn: Turn, words: str) -> bool:
        """Returns whether each name in the words is one of the person's rooms, or someone who has been in one.

        In a room, the members of every room that it may use count.
        """
        rooms = await self.visibility.rooms(turn) if turn.room else await self.reach.rooms.some(turn.person.rooms)
        for name in names_in(words) if rooms else ():
            is_a_room = not turn.room and any(plain(room.title) == plain(name) for room in rooms)
            if not (is_a_room or await self.reach.directory.find(turn, name, rooms)):
                return False
        return bool(rooms)
