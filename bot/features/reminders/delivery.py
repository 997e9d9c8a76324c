"""A reminder falls due. Its message and its next time are committed together, so it is neither lost nor doubled."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core import Choice, PersonRepository, ScheduledTask, Scheduler, Turn
from bot.features.reminders.models import DoneButton, Reminder, ReminderDue, RescheduleButton, SnoozeButton
from bot.features.reminders.repository import ReminderRepository
from bot.infra.i18n import Markup, paragraphs
from bot.infra.jobs import pools

_LATE = timedelta(minutes=5)
_MOST_NAGS = 24
_MOST_COUNTED = 1000


@dataclass
class ReminderDelivery:
    reminders: ReminderRepository
    people: PersonRepository
    scheduler: Scheduler

    async def deliver(self, turn: Turn, due: ReminderDue) -> None:
        reminder, now = await self.reminders.get(turn.person.id, due.id), turn.clock.now()
        if reminder is None or reminder.due_at is None:
            return None
        if reminder.due_at > now:  # it was moved while this job was being claimed
            return await self.reminders.set_timer(reminder)
        if reminder.is_task:
            task = ScheduledTask(goal=reminder.text, derived_from=reminder.sources)
            await self.scheduler.schedule(turn.address, f"task:{reminder.id}", task, now, pool=pools.TASKS)
        else:
            await self._send(turn, reminder, reminder.due_at)
        advance(reminder, now)
        return await self.reminders.save_with_timer(reminder, fired=True)

    async def _send(self, turn: Turn, reminder: Reminder, due_at: datetime) -> None:
        named = await self.people.get(reminder.named) if reminder.named else None
        if reminder.named and named is None:
            return
        theirs = turn.for_person(named or turn.person)
        t = theirs.t
        kind = "plain" if reminder.room is None else reminder.target
        text = t(f"reminders.due_{kind}", text=reminder.text, name=theirs.person.name, maker=turn.person.name)
        theirs.ask(
            paragraphs(text, _lateness(theirs, reminder, due_at)),
            Choice(t("reminders.done"), reminder.payload(DoneButton)),
            Choice(t("reminders.snooze"), reminder.payload(SnoozeButton)),
            Choice(t("reminders.reschedule"), reminder.payload(RescheduleButton)),
            ping=reminder.target != "room",
            about=reminder.id,
            quotes=reminder.sources,
        )


def advance(reminder: Reminder, now: datetime) -> None:
    """Move past all that is due, so that missed repeats fold into the one just sent."""
    afresh = any(at and at <= now for at in (reminder.next_at, reminder.snoozed_until))
    if reminder.next_at and reminder.next_at <= now:
        reminder.next_at = next(iter(reminder.schedule.upcoming(now)), None)
    if reminder.snoozed_until and reminder.snoozed_until <= now:
        reminder.snoozed_until = None
    reminder.nags = 0 if afresh else reminder.nags + 1
    nagging = reminder.nag_seconds and reminder.nags < _MOST_NAGS
    reminder.nag_at = now + timedelta(seconds=reminder.nag_seconds or 0) if nagging else None
    reminder.sent_at = reminder.touched_at = now


def _lateness(turn: Turn, reminder: Reminder, due_at: datetime) -> Markup | None:
    if turn.now - due_at <= _LATE:
        return None
    since = reminder.schedule.upcoming(due_at, _MOST_COUNTED - 1) if due_at == reminder.next_at else []
    missed = 1 + sum(at <= turn.now for at in since)
    return turn.t("reminders.late" if missed == 1 else "reminders.missed", due=turn.moment(due_at), count=missed)
