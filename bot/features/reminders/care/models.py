"""The record of one time of a routine, and what can come of a wish to settle it or to change who is told."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from typing import Literal, Self

from pydantic import BaseModel

from bot.core import Person
from bot.core.services.reaching.models import Unreachable
from bot.features.reminders.models import DoseOutcome, Reminder, ReminderPayload, Settle, WhichButton
from bot.infra.owned import Owned, fingerprint

RECORD_KEPT = timedelta(days=90)
MOST_CARERS = 10
# `Person.preferences` has this key once they have had or cared for a routine. Other people's turns then need no query.
IN_A_ROUTINE = "in_a_routine"

DoseStatus = Literal["done", "skipped", "open", "missed", "not_sent", "unknown"]


class Dose(Owned):
    """One time of a routine. `person` is whom it was for. It holds no words, and is seen only through its reminder."""

    reminder: str
    due_at: datetime
    deadline: datetime  # It counts as missed from then on.
    was_sent: bool = False
    outcome: DoseOutcome | None = None
    said_by: str | None = None
    said_at: datetime | None = None
    awaits_alert: bool = False
    told: list[str] = []  # These carers have heard that it was not done, and so will hear if it is done after all.
    wrote_at: datetime | None = None  # Its person then wrote something that Kith could not read, and was asked.
    is_in_doubt: bool = False  # A backup was restored, which may have lost an answer.

    @classmethod
    def of(cls, reminder: Reminder, person: str, due_at: datetime) -> Self:
        return cls(
            id=dose_id(reminder.id, due_at),
            person=person,
            reminder=reminder.id,
            due_at=due_at,
            deadline=reminder.deadline(due_at),
            derived_from=[reminder.id],
        )

    def status(self, now: datetime) -> DoseStatus:
        if self.outcome:
            return self.outcome
        if self.is_in_doubt:
            return "unknown"
        return "open" if now < self.deadline else "missed" if self.was_sent else "not_sent"


def dose_id(reminder: str, due_at: datetime) -> str:
    return fingerprint(reminder, due_at.astimezone(UTC).isoformat(timespec="seconds"))


@dataclass(frozen=True)
class RoutineDose:
    """A dose with its routine. One that is still to come may not be stored yet."""

    reminder: Reminder
    dose: Dose

    def change(self, outcome: DoseOutcome | None) -> Settle:
        return Settle(outcome=outcome, due_at=self.dose.due_at)

    def button(self, outcome: DoseOutcome | None) -> WhichButton:
        return WhichButton.of(self.reminder, self.change(outcome))


@dataclass(frozen=True)
class DoseSettled(RoutineDose):
    was_already: bool = False


@dataclass(frozen=True)
class NeedsDoseChoice:
    """With no options, no dose fits what was said."""

    options: Sequence[RoutineDose]
    outcome: DoseOutcome | None
    said_at: datetime
    names: dict[str, str] = field(default_factory=dict)  # These name the other people whom the options are for, by id.


@dataclass(frozen=True)
class RecordedDose:
    due_at: datetime
    status: DoseStatus
    person: Person | None
    said_by: Person | None
    said_at: datetime | None


@dataclass(frozen=True)
class CareRecord:
    """What became of a routine's doses in a period, the oldest first."""

    reminder: Reminder
    people: Sequence[Person]  # The routine is for them.
    carers: Sequence[Person]
    doses: Sequence[RecordedDose]
    left_out: int = 0  # This many earlier doses of the period are not listed.


class CarerChange(BaseModel):
    """The names are as they were said."""

    add: list[str] = []
    remove: list[str] = []
    removes_all: bool = False
    by: str = ""  # This is the new time of the alert, as HH:MM.

    @property
    def report_by(self) -> time | None:
        return time.fromisoformat(self.by) if self.by else None


class CarersButton(ReminderPayload, CarerChange):
    stored_as = "reminder.carers"


@dataclass(frozen=True)
class CarersChanged:
    reminder: Reminder
    carers: Sequence[Person]


@dataclass(frozen=True)
class CarerRefused:
    reason: Literal[
        "unknown",
        "unclear",
        "no_shared_room",
        "is_for_them",
        "refused",
        "too_many",
        "not_a_carer",
        "task",
        "not_allowed",
    ]
    name: str = ""


CarerProblem = CarerRefused | Unreachable
