"""Times as people say them, in English and Chinese. Pure functions: no I/O, no model."""

from bot.timeparse.changes import read_agenda_question, read_change
from bot.timeparse.checking import rival_move, rival_time, time_words, unread_words, without_times
from bot.timeparse.clock_settings import read_clock, read_clock_range
from bot.timeparse.compound_requests import read_requests
from bot.timeparse.descriptions import describe_moment, describe_repeat, describe_zone
from bot.timeparse.models import (
    AgendaQuery,
    Anchored,
    Cancel,
    Done,
    Move,
    Reading,
    Readings,
    ReminderChange,
    ReminderRequest,
    Rename,
    Reschedule,
    Skip,
    Snooze,
    Unclear,
)
from bot.timeparse.move_effects import MoveEffect, effect_of_move, passed_today
from bot.timeparse.requests import complete, read_request, read_task, read_when
from bot.timeparse.reschedule import moved, period
from bot.timeparse.schedule import Schedule
from bot.timeparse.stated_time import StatedTime, checked
from bot.timeparse.zones import find_zone

__all__ = [
    "AgendaQuery",
    "Anchored",
    "Cancel",
    "Done",
    "Move",
    "MoveEffect",
    "Reading",
    "Readings",
    "ReminderChange",
    "ReminderRequest",
    "Rename",
    "Reschedule",
    "Schedule",
    "Skip",
    "Snooze",
    "StatedTime",
    "Unclear",
    "checked",
    "complete",
    "describe_moment",
    "describe_repeat",
    "describe_zone",
    "effect_of_move",
    "find_zone",
    "moved",
    "passed_today",
    "period",
    "read_agenda_question",
    "read_change",
    "read_clock",
    "read_clock_range",
    "read_request",
    "read_requests",
    "read_task",
    "read_when",
    "rival_move",
    "rival_time",
    "time_words",
    "unread_words",
    "without_times",
]
