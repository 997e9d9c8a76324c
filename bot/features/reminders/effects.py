"""What a change does to a reminder. Pure functions."""

from datetime import datetime, timedelta

from adapters.events import Command, Message
from bot.core import Turn
from bot.features.reminders.models import Reminder
from bot.features.reminders.outcomes import (
    ChangeEffect,
)
from bot.timeparse import (
    Cancel,
    Done,
    Move,
    Readings,
    ReminderChange,
    Rename,
    Reschedule,
    Schedule,
    Skip,
    Snooze,
    Unclear,
    effect_of_move,
    move_schedule,
    passed_today,
    read_period,
)

_SNOOZE = timedelta(minutes=10)


def apply_change(turn: Turn, reminder: Reminder, change: ReminderChange) -> ChangeEffect | Unclear | Readings:
    """Changes the reminder in place, unless it ends or its new time is unclear."""
    if isinstance(change, Cancel) and turn.person.id in reminder.rota and turn.person.id != reminder.person:
        reminder.rota.remove(turn.person.id)
        return "left_rota"
    if isinstance(change, Cancel) or (isinstance(change, Done) and not reminder.schedule.repeats):
        return "cancelled" if isinstance(change, Cancel) else "finished"
    return _apply_in_place(turn, reminder, change)


def _move(reminder: Reminder, new: Schedule, now: datetime) -> ChangeEffect:
    old, reminder.anchor = reminder.schedule, None
    if {*new.added} - {*old.added} and new.rules == old.rules:
        reminder.reschedule(new, now)
        return "moved_once"
    earlier = [at for at in reminder.passed_before_move if old.wall_time(at).date() == old.wall_time(now).date()]
    passed = sorted({*earlier, *passed_today(old, now)})
    if reminder.snoozed_until or reminder.nag_at:  # The last one is still to be done.
        passed = passed[:-1]
    effect = effect_of_move(old, new, passed, now)
    reminder.passed_before_move = passed
    reminder.reschedule(effect.schedule, now)
    return effect


def _apply_in_place(turn: Turn, reminder: Reminder, change: ReminderChange) -> ChangeEffect | Unclear | Readings:
    """Changes the reminder in place, unless its new time is unclear."""
    now, schedule = turn.now, reminder.schedule
    said_at, region = (change.said_at or turn.said_at).astimezone(now.tzinfo), turn.person.region
    if isinstance(change, Move | Reschedule):
        if isinstance(change, Move):
            new = move_schedule(schedule, change.words, said_at, region=region)
        else:
            new = change.schedule
        if not isinstance(new, Schedule):
            return new
        if not new.upcoming(now):
            return Unclear(reason="past")
        if (new.shortest_gap or timedelta.max).total_seconds() < turn.settings.min_repeat_seconds:
            return Unclear(reason="too_often")
        return _move(reminder, new, now)
    if isinstance(change, Rename):
        reminder.text, reminder.derived_from = change.what, [*reminder.derived_from, *turn.derived_from]
        reminder.reworded_by = None if turn.person.id == reminder.person else turn.person.id
        reminder.reworded_at = turn.now
        return "renamed"
    if isinstance(change, Snooze):
        if isinstance(change.until, Unclear):
            return change.until
        pending = reminder.next_at if not schedule.repeats and reminder.next_at else now
        reminder.snoozed_until = change.until.first if change.until else pending + _SNOOZE
        reminder.nag_at = None
        reminder.next_at = reminder.next_at if schedule.repeats else None
        return "snoozed"
    if isinstance(change, Done) and (reminder.sent_at or not isinstance(turn.event, Message | Command)):
        reminder.sent_at = reminder.nag_at = reminder.snoozed_until = None
        return "finished_this_time"
    span = read_period(change.words, said_at, region=region) if isinstance(change, Skip) and change.words else None
    if isinstance(change, Skip) and change.words and span is None:
        return Unclear(reason="ambiguous")
    if span is None and reminder.next_at:
        span = (reminder.next_at, reminder.next_at + timedelta(seconds=1))
    reminder.reschedule(schedule.skipping(*span) if span else schedule, now)
    return "skipped" if isinstance(change, Skip) else "finished_this_time"
