"""Adds and removes the carers of a routine that exists."""

from dataclasses import dataclass
from datetime import time

from bot.core import Turn
from bot.core.services.people.names import people_named
from bot.core.services.shared.models import Denial
from bot.core.services.shared.service import SharedThingService
from bot.features.reminders import things
from bot.features.reminders.care import notifications
from bot.features.reminders.care.carers import CarerCandidates, CarerService
from bot.features.reminders.care.doses import DoseService
from bot.features.reminders.care.models import CarerChange, CarerProblem, CarerRefused, CarersChanged
from bot.features.reminders.models import Reminder
from bot.features.reminders.outcomes import ChangeRefused
from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.update import PermittedChange, ReminderUpdateService
from bot.timeparse import Move

CarersOutcome = CarersChanged | CarerProblem | ChangeRefused | Denial


@dataclass(frozen=True)
class PermittedCarerChange:
    reminder: PermittedChange
    change: CarerChange
    added: CarerCandidates
    removed: CarerCandidates


@dataclass
class CareSharingService:
    """`authorize` asks the platform, so it runs before the transaction of `apply`."""

    reminders: ReminderRepository
    updates: ReminderUpdateService
    carers: CarerService
    doses: DoseService
    shared: SharedThingService

    async def authorize(
        self, turn: Turn, maker: str, id: str, change: CarerChange
    ) -> PermittedCarerChange | ChangeRefused:
        permitted = await self.updates.authorize(turn, maker, id, Move(words=""))
        if isinstance(permitted, ChangeRefused):
            return permitted
        added, removed = [await self.carers.candidates(turn, names) for names in (change.add, change.remove)]
        return PermittedCarerChange(permitted, change, added, removed)

    async def add(self, turn: Turn, reminder: Reminder, added: CarerCandidates, by: time | None) -> CarersOutcome:
        """Adds carers whose names were looked up before the transaction."""
        permitted = await self.updates.authorize(turn, reminder.person, reminder.id, Move(words=""))
        if isinstance(permitted, ChangeRefused):
            return permitted
        change = CarerChange(add=list(added), by=f"{by:%H:%M}" if by else "")
        return await self.apply(turn, PermittedCarerChange(permitted, change, added, {}))

    async def apply(self, turn: Turn, permitted: PermittedCarerChange) -> CarersOutcome:
        if (before := await self.reminders.get(permitted.reminder.maker, permitted.reminder.id)) is None:
            return ChangeRefused("gone")
        reminder, change, were = before.model_copy(deep=True), permitted.change, await self.carers.named(before)
        removed = {person.id for person in were if change.removes_all}
        for name, options in permitted.removed.items():
            ids = {option.person for option in options}
            meant = [person for person in were if person.id in ids] or people_named(name, were)
            if len(meant) != 1:
                return CarerRefused("unclear" if meant else "not_a_carer", name)
            removed.add(meant[0].id)
        subjects = await self.carers.subjects(before)
        # Nobody needs approval to stop being told, or to stop being told about.
        is_own_right = removed <= {turn.person.id} or any(person.id == turn.person.id for person in subjects)
        is_ruled = before.room and (change.add or change.by or not is_own_right)
        if is_ruled and (denial := await self.shared.check(turn, await self.updates.as_thing_for(turn, before))):
            return denial
        await self.carers.remove(turn, reminder, removed)
        if problem := await self.carers.add(turn, reminder, permitted.added):
            return problem
        if change.report_by:
            reminder.report_by, reminder.report_after = change.report_by, {}
        carers = await self.carers.named(reminder)
        if reminder != before:
            await self.reminders.save_with_timer(reminder)
            await self.doses.follow_carers(before, reminder, turn.now)
            await self.carers.note_involved(reminder)
            await self.shared.record(turn, things.adjustment(before, reminder))
            in_reach = {person.id for person in await self.carers.in_reach(before)}
            former = [person for person in were if person.id in in_reach]
            notifications.announce_carers(turn, reminder, subjects, former, carers, by=turn.person)
        return CarersChanged(reminder, carers)
