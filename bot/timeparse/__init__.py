"""Reads times as people say them, in English and Chinese. Its functions are pure, and none calls a model."""

from bot.timeparse.changes import read_agenda_question, read_change
from bot.timeparse.checking import contradicting_move, contradicting_time, time_words, unread_words, without_times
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
from bot.timeparse.periods import read_period
from bot.timeparse.requests import complete_request, read_request, read_task, read_when
from bot.timeparse.reschedule import move_schedule
from bot.timeparse.schedule import Schedule, StoredSchedule
from bot.timeparse.stated_time import StatedTime, resolve_stated_time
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
    "StoredSchedule",
    "Unclear",
    "complete_request",
    "contradicting_move",
    "contradicting_time",
    "describe_moment",
    "describe_repeat",
    "describe_zone",
    "effect_of_move",
    "find_zone",
    "move_schedule",
    "passed_today",
    "read_agenda_question",
    "read_change",
    "read_clock",
    "read_clock_range",
    "read_period",
    "read_request",
    "read_requests",
    "read_task",
    "read_when",
    "resolve_stated_time",
    "time_words",
    "unread_words",
    "without_times",
]
