"""Tells a routine's carers that a dose is overdue, once Kith has made sure that nobody has said otherwise."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bot.core import Person, PersonRepository, Turn
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reading.service import ReadingService
from bot.core.turn_factory import TurnFactory
from bot.features.reminders.care import notifications
from bot.features.reminders.care.carers import CarerService
from bot.features.reminders.care.choosing import EARLY
from bot.features.reminders.care.doses import DoseService
from bot.features.reminders.care.models import Dose
from bot.features.reminders.care.repository import DoseRepository
from bot.features.reminders.models import Reminder, ReportDue
from bot.features.reminders.repository import ReminderRepository
from bot.infra.jobs import Postpone
from memory import Entry, ModelUnavailable, Scope
from memory.memory import Memory

_SECONDS_FOR_READING = 20
_LATE = timedelta(minutes=1)
_WAIT_FOR_MESSAGES = timedelta(minutes=2)  # After downtime, the platform may still hold an answer.
_WAIT_AFTER_SNOOZE = timedelta(minutes=15)
_MOST_PUT_OFF = timedelta(hours=1)


@dataclass
class CareAlerts:
    reminders: ReminderRepository
    records: DoseRepository
    doses: DoseService
    carers: CarerService
    people: PersonRepository
    reading: ReadingService
    visibility: VisibilityService
    turns: TurnFactory
    memory: Memory

    async def read_talk(self, turn: Turn, reminder: Reminder, since: datetime) -> list[Entry]:
        """Has the talk read that may settle a dose. Returns the lines of its own person that are still unread."""
        ids = {*reminder.subjects, *(carer.person for carer in reminder.carers)}
        left = []
        for person in await self.carers.subjects(reminder):
            scope = Scope(person.id, readable=tuple(person.rooms))
            if not any(line.person in {person.id, *ids} for line in await self.memory.unread.lines(scope, since)):
                continue
            if turn.work.job.attempts == 1:  # Otherwise this may be what failed, and the message must still be sent.
                with suppress(TimeoutError, ModelUnavailable, Postpone):
                    async with asyncio.timeout(_SECONDS_FOR_READING):
                        await self.reading.catch_up(self.turns.user(person))
            left += [line for line in await self.memory.unread.lines(scope, since) if line.person == person.id]
        return left

    async def alert(self, turn: Turn, job: ReportDue) -> None:
        reminder, now = await self.reminders.get(turn.person.id, job.id), turn.now
        if reminder is None:
            return
        overdue, carers, quotes = await self._overdue(reminder, now), list[Person](), dict[str, list[Entry]]()
        wait_until = _wait_until(turn, reminder, overdue, job) if overdue else None
        if overdue and not wait_until:
            unread = await self.read_talk(turn, reminder, overdue[0].due_at - EARLY)
            carers = await self.carers.in_reach(reminder)
            quotes = {carer.id: await self._visible_to(carer, unread) for carer in carers}

        async def finish() -> None:
            if current := await self.reminders.get(turn.person.id, job.id):
                if overdue and not wait_until:
                    await self._send(turn, current, carers, quotes)
                await self.doses.set_alert_timer(current, not_before=wait_until, has_waited=wait_until is not None)

        await turn.work.commit_and_finish(finish)

    async def after_restore(self, turn: Turn, job: ReportDue) -> None:
        """The alert goes all the same, and says that Kith cannot tell."""
        if reminder := await self.reminders.get(turn.person.id, job.id):
            await self.doses.doubt_open_doses(reminder, turn.now)
            await self.doses.set_alert_timer(reminder)

    async def _send(
        self, turn: Turn, reminder: Reminder, carers: Sequence[Person], quotes: Mapping[str, Sequence[Entry]]
    ) -> None:
        overdue = await self._overdue(reminder, turn.now)  # The reading may have settled some.
        still_named = {person.id for person in await self.carers.named(reminder)}
        carers = [carer for carer in carers if carer.id in still_named]
        for dose in overdue:
            dose.awaits_alert, dose.told = False, [carer.id for carer in carers]
        await self.records.save_all(overdue, turn.now)
        if overdue:
            responsible = overdue[-1].person if reminder.subjects else reminder.claimed_by
            person = await self.people.get(responsible) if responsible else None
            for carer in carers:
                notifications.alert(turn, carer, reminder, overdue, person, quotes[carer.id])

    async def _overdue(self, reminder: Reminder, now: datetime) -> list[Dose]:
        return [dose for dose in await self.doses.awaiting_alert(reminder, now) if dose.deadline <= now]

    async def _visible_to(self, carer: Person, lines: Sequence[Entry]) -> list[Entry]:
        """What the person said in private, or in a room without this carer, is not quoted."""
        with suppress(Postpone):
            if ids := [line.id for line in lines if line.room]:
                found = await self.memory.log.get(await self.visibility.scope(self.turns.user(carer)), ids)
                return sorted(found, key=lambda line: line.at)
        return []


def _wait_until(turn: Turn, reminder: Reminder, overdue: Sequence[Dose], job: ReportDue) -> datetime | None:
    """Returns until when the alert waits: for a snooze to end, or for messages that came while Kith was down."""
    snooze, deadline, now = (
        reminder.snoozed_until or reminder.fired_snooze,
        overdue[0].deadline,
        turn.now.astimezone(UTC),
    )
    if snooze and snooze > overdue[-1].due_at and now < snooze + _WAIT_AFTER_SNOOZE <= deadline + _MOST_PUT_OFF:
        return snooze + _WAIT_AFTER_SNOOZE
    may_hold_messages = turn.to.platform in turn.settings.platforms and now - deadline > _LATE
    return now + _WAIT_FOR_MESSAGES if may_hold_messages and not job.has_waited else None
