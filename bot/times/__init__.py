"""Times as people say them, in English and Chinese. Pure functions: no I/O, no model."""

from bot.times.changes import read_agenda_question, read_change
from bot.times.describing import describe_moment, describe_repeat
from bot.times.moving import moved, period
from bot.times.readings import Anchored, Cancel, Change, Done, Listing, Move, Rename, Request, Skip, Snooze, Unclear
from bot.times.requests import complete, read_request, read_task, read_when
from bot.times.schedule import Schedule
from bot.times.several import read_requests
from bot.times.stated import StatedTime, checked
from bot.times.zones import find_zone

__all__ = [
    "Anchored",
    "Cancel",
    "Change",
    "Done",
    "Listing",
    "Move",
    "Rename",
    "Request",
    "Schedule",
    "Skip",
    "Snooze",
    "StatedTime",
    "Unclear",
    "checked",
    "complete",
    "describe_moment",
    "describe_repeat",
    "find_zone",
    "moved",
    "period",
    "read_agenda_question",
    "read_change",
    "read_request",
    "read_requests",
    "read_task",
    "read_when",
]
