"""Offers reminders to the feature that follows changes of facts."""

from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from bot.core import Turn, UserContext
from bot.core.services.shared.followers import Follower, FollowerKey, FollowerReach, ThingRevision
from bot.core.services.shared.models import Denial, ProposedChange
from bot.core.services.shared.service import SharedThingService
from bot.features.reminders import notifications, things
from bot.features.reminders.models import Anchor, Reminder
from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.update import ReminderUpdateService
from bot.timeparse import Cancel, Move, ReminderChange, Rename, Schedule


@dataclass
class ReminderFollowers:
    reminders: ReminderRepository
    updates: ReminderUpdateService
    shared: SharedThingService

    async def within(self, _: UserContext, reach: FollowerReach) -> list[Follower]:
        found = await self.reminders.within(reach.people, reach.rooms, reach.fact)
        return [_follower(reminder) for reminder in found if reminder.due_at]

    async def get(self, _: UserContext, key: FollowerKey) -> Follower | None:
        reminder = await self.reminders.get(key.owner, key.id)
        return _follower(reminder) if reminder and reminder.due_at else None

    async def revise(
        self, turn: Turn, follower: Follower, revision: ThingRevision, proposal: ProposedChange | None
    ) -> Denial | None:
        before = await self.reminders.get(follower.key.owner, follower.key.id)
        assert before
        change: ReminderChange = Rename(what=revision.text) if revision.text else Move(words="")
        change, after = (Cancel(), None) if revision.ends else (change, _revised(turn, before, revision))
        if before.room:
            thing = things.reminder_thing(before)
            # In a moderated room, only admins may change what is sent to everyone.
            thing = thing.model_copy(update={"maker": None}) if after and before.target == "room" else thing
            if denial := await self.shared.check(turn, thing, proposal):
                return denial
            await self.shared.record(turn, things.alteration(turn, change, before, after, is_routine=proposal is None))
        elif after and proposal:  # What Kith does unasked is undone together with the change that it follows.
            await self.shared.record(turn, things.alteration(turn, change, before, after))
        if after is None:
            await self.updates.cancel(turn, before)
            return None
        await self.reminders.save_with_timer(after)
        for carer in await self.updates.carers.in_reach(after):
            if carer.id not in (turn.person.id, after.person, *follower.receivers):  # Those hear of it with its reason.
                notifications.announce_change(turn, carer, after, change)
        return None


def _follower(reminder: Reminder) -> Follower:
    return replace(things.as_follower(reminder), schedule=reminder.schedule if reminder.anchor else None)


def _revised(turn: Turn, before: Reminder, revision: ThingRevision) -> Reminder:
    reminder = before.model_copy(deep=True)
    reminder.derived_from = list(dict.fromkeys([*before.derived_from, *revision.derived_from]))
    if revision.text:
        reminder.text, reminder.reworded_at = revision.text, turn.now
        reminder.reworded_by = before.reworded_by if turn.person.id == before.person else turn.person.id
    once = Schedule.once(revision.at.astimezone(ZoneInfo(before.schedule.zone))) if revision.at else None
    if schedule := revision.schedule or once:
        reminder.reschedule(schedule, turn.now)
        anchor = before.anchor
        reminder.anchor = Anchor(fact=revision.anchor, seconds=anchor.seconds) if anchor else None
    return reminder
