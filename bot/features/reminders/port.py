"""The `Reminders` port, through which other features read and set reminders."""

from dataclasses import dataclass, replace
from datetime import datetime

from bot.core import Reply, Room, Turn, UserContext
from bot.core.services.shared.service import SharedThingService
from bot.features.reminders import formatting, things
from bot.features.reminders.limits import MemberLimits
from bot.features.reminders.models import Reminder, ReminderDraft
from bot.features.reminders.outcomes import AlreadySet, ReminderStored
from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.service import ReminderService
from bot.timeparse import Cancel, ReminderRequest, Schedule


@dataclass
class RemindersPort:
    service: ReminderService
    reminders: ReminderRepository
    limits: MemberLimits
    shared: SharedThingService

    async def create(
        self, turn: Turn, request: ReminderRequest, derived_from: list[str], said_at: datetime, said_time: str = ""
    ) -> list[Reply]:
        draft = ReminderDraft(request=request, derived_from=derived_from, said_at=said_at, said_time=said_time)
        return [formatting.created(turn, outcome) for outcome in await self.service.create(turn, draft)]

    async def create_for_place(
        self, turn: Turn, room: Room | None, text: str, at: datetime, derived_from: list[str]
    ) -> tuple[datetime | None, list[Reply]]:
        is_for_room = room is not None and not await self.limits.is_only_a_member(turn, room)
        request = ReminderRequest(what=text, when=Schedule.once(at), target="room" if is_for_room else "me")
        draft = ReminderDraft(request=request, derived_from=derived_from, said_at=turn.now, room=room and room.id)
        # An unknown zone is assumed, and put right when the person gives theirs.
        unasked = replace(turn, person=turn.person.model_copy(update={"zone_asked": True}))
        *earlier, outcome = await self.service.create(unasked, draft)
        if isinstance(outcome, ReminderStored | AlreadySet):
            return outcome.reminder.due_at, [formatting.created(turn, each) for each in earlier]
        return None, [formatting.created(turn, each) for each in (*earlier, outcome)]

    async def cancel_for_event(self, turn: Turn, room: Room | None, event: str, title: str) -> bool:
        has_cancelled = False
        for reminder in await self.reminders.visible_to(turn, [room] if room and not turn.room else []):
            # One that has an anchor follows its event by itself.
            is_of_event = event in reminder.derived_from and title in reminder.text and not reminder.anchor
            if is_of_event and reminder.due_at and not await self.shared.denial(turn, things.reminder_thing(reminder)):
                await self.reminders.delete(reminder)
                await self.shared.record(turn, things.alteration(turn, Cancel(), reminder, None, is_routine=True))
                has_cancelled = True
        return has_cancelled

    async def visible_to(self, user: UserContext) -> list[Reminder]:
        return await self.reminders.visible_to(user)
