"""What can come of a request to set or to change a reminder. `formatting.py` words each outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.core import Person, Room
from bot.core.identity.models import Contact
from bot.core.services.reaching.models import Unreachable
from bot.core.services.shared.followers import OwnerAsked
from bot.core.services.shared.models import Denial
from bot.features.reminders.care.models import CarerRefused, DoseSettled, NeedsDoseChoice
from bot.features.reminders.limits import MemberLimit
from bot.features.reminders.models import Reminder, ReminderDraft
from bot.timeparse import MoveEffect, Readings, Unclear
from memory import Fact


@dataclass(frozen=True)
class ReminderStored:
    reminder: Reminder
    people: Sequence[Person] = ()  # These are the people whom the request named.
    possible_rooms: Sequence[Room] = ()  # It was set in private for "us", which may mean any of these rooms.
    lacks_model: bool = False  # It is a task, and Kith has no model that could carry it out.
    carers: Sequence[Person] = ()

    @property
    def others(self) -> list[Person]:
        return [person for person in self.people if person.id != self.reminder.person]


@dataclass(frozen=True)
class AlreadySet:
    reminder: Reminder
    carers: Sequence[Person] = ()  # These are given if the request named any.


@dataclass(frozen=True)
class NeedsZone:
    draft: ReminderDraft


@dataclass(frozen=True)
class NeedsTime:
    draft: ReminderDraft
    unclear: Unclear


@dataclass(frozen=True)
class NeedsText:
    draft: ReminderDraft


@dataclass(frozen=True)
class NeedsPersonChoice:
    draft: ReminderDraft
    name: str
    contacts: Sequence[Contact]  # The name fits each of them.


@dataclass(frozen=True)
class NeedsEventChoice:
    draft: ReminderDraft
    events: Sequence[Fact]


RefusalReason = (
    Literal["unknown_person", "room_closed", "admins_only", "too_frequent_for_room", "too_often", "too_many"]
    | MemberLimit
    | Unreachable
    | CarerRefused
)


@dataclass(frozen=True)
class ReminderRefused:
    draft: ReminderDraft
    reason: RefusalReason


CreateOutcome = (
    ReminderStored
    | AlreadySet
    | NeedsZone
    | NeedsTime
    | NeedsText
    | NeedsPersonChoice
    | NeedsEventChoice
    | ReminderRefused
)

ChangeEffect = (
    Literal["cancelled", "finished", "finished_this_time", "left_rota", "moved_once", "renamed", "skipped", "snoozed"]
    | MoveEffect
)


@dataclass(frozen=True)
class ReminderChanged:
    reminder: Reminder
    effect: ChangeEffect
    carers: Sequence[Person] = ()  # They are given after a move, which may change when they are told.


@dataclass(frozen=True)
class NeedsNewTime:
    reminder: Reminder
    problem: Unclear | Readings


@dataclass(frozen=True)
class ChangedSinceAsked:
    reminder: Reminder


@dataclass(frozen=True)
class ChangeRefused:
    reason: Literal["gone", "not_yours", "maker_has_left"] | MemberLimit


UpdateOutcome = (
    ReminderChanged
    | DoseSettled
    | NeedsDoseChoice
    | NeedsNewTime
    | ChangedSinceAsked
    | ChangeRefused
    | Denial
    | OwnerAsked
)
