"""A stored reminder, and the payloads of its buttons, questions and jobs."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_serializer, model_validator

from adapters.events import Account, Place
from bot.core import Payload
from bot.core.context import Address
from bot.core.identity.models import Recipient
from bot.features.reminders.care.deadlines import Waits, deadline_of, times_of_day, waits_after_move, waits_until
from bot.infra.owned import DerivedFrom, Owned
from bot.timeparse import (
    Anchored,
    Cancel,
    Done,
    Move,
    ReminderChange,
    ReminderRequest,
    Rename,
    Reschedule,
    Schedule,
    Skip,
    Snooze,
    StoredSchedule,
    Unclear,
)

_SHORTEST_DAY = timedelta(hours=23)

DoseOutcome = Literal["done", "skipped"]


class Settle(Done):
    """Says what became of one time of a routine. With no outcome, it takes back what was said."""

    outcome: DoseOutcome | None = "done"
    due_at: datetime | None = None
    words: str = ""  # Without `due_at`, these may name the time, as "last night's" does.


class BringBack(Move):
    """Undoes a cancellation."""

    words: str = ""


_CHANGES: dict[str, type[ReminderChange]] = {
    kind.__name__.lower(): kind for kind in (Move, Reschedule, Skip, Cancel, Snooze, Done, Rename, Settle)
}


class ReminderDraft(BaseModel):
    """A request on its way to being a reminder. It is stored with each question that it waits on."""

    model_config = ConfigDict(serialize_by_alias=True)

    request: ReminderRequest
    others: list[ReminderRequest] = []  # They came in the same message, and are taken after this one.
    kind: Literal["reminder", "task"] = "reminder"
    derived_from: DerivedFrom = []
    # These words are read again once the zone is known. They are the whole request, or else only its time.
    said: str = ""
    said_time: str = ""
    said_at: datetime
    # In private, names are resolved before the transaction begins, since that asks the platform.
    recipients: dict[str, list[Recipient]] = {}  # The keys are the names as they were said.
    room: str | None = None  # The reminder is for everyone in this room.
    # For each name of someone who is to be told if it is not done, this has all whom it may mean.
    carers: dict[str, list[Recipient]] = {}

    def with_carers(self, names: Sequence[str], by: time | None) -> Self:
        request = self.request.model_copy(update={"report_by": by})
        return self.model_copy(update={"request": request, "carers": {name: [] for name in names}}) if names else self

    def with_time(self, when: Schedule | Unclear | Anchored) -> Self:
        return self.model_copy(update={"request": self.request.model_copy(update={"when": when})})

    @property
    def next_draft(self) -> Self | None:
        if not self.others:
            return None
        request = self.others[0].model_copy(update={"what": self.others[0].what or self.request.what})
        return self.model_copy(update={"request": request, "others": self.others[1:], "said": ""})


class Anchor(BaseModel):
    fact: str | None  # It is None if the event came in the reminder's own message, and had not been learned by then.
    seconds: float  # They count from the fact's event, and are negative before it.


class ReminderPayload(Payload):
    maker: str
    id: str


R = TypeVar("R", bound=ReminderPayload)


def _stored_as(stored: str, name: str) -> Any:
    return Field(validation_alias=AliasChoices(stored, name), serialization_alias=stored)


class Reminder(Owned):
    """A stored reminder or scheduled task. `person` is its maker, who may have set it for someone else."""

    text: str
    schedule: StoredSchedule
    to: Place | Account
    room: str | None = None
    kind: Literal["reminder", "task"] = "reminder"
    target: Literal["me", "room", "named"] = "me"
    recipient: Annotated[str | None, _stored_as("named", "recipient")] = None  # It is set if the target is "named".
    # If it was set in private for someone else, this is the room that the two share.
    shared_room: Annotated[str | None, _stored_as("via", "shared_room")] = None
    rota: list[str] = []  # These people take turns, the next first. `recipient` had the last turn.
    carers: list[Recipient] = []  # They are told if it is not done. Each shares their room with whom it is for.
    refused_carers: list[str] = []  # Whom it is for has taken these people off, and only they can add them again.
    report_by: time | None = None
    report_after: dict[str, float] = {}  # Once it has been moved, these `Waits` take the place of `report_by`.
    claimed_by: str | None = None  # This person has taken on a room's reminder, until it is done.
    nag_seconds: float | None = None
    anchor: Anchor | None = None
    untrusted: bool = False  # A model wrote it with outside text in view.
    reworded_by: str | None = None  # Its text is now this person's, and not its maker's.
    inherited: bool = False  # It was handed over, so its maker did not write it.
    zone_assumed: bool = False
    next_at: datetime | None = None
    snoozed_until: datetime | None = None
    fired_snooze: datetime | None = None  # It is kept in case the clock turns out to have been ahead.
    passed_before_move: list[datetime] = []  # These times were already over on the day of its last move.
    nag_at: datetime | None = None
    nags: int = 0
    sent_at: datetime | None = None  # Marking the reminder done clears this.
    touched_at: datetime
    made_at: datetime | None = None
    reworded_at: datetime | None = None

    @model_validator(mode="before")
    @classmethod
    def _maker_as_carer(cls, stored: Any) -> Any:
        """In format 2, `report` meant that the maker is told."""
        if isinstance(stored, dict) and stored.get("report") and (room := stored.get("room") or stored.get("via")):
            return {"carers": [{"person": stored.get("person"), "room": room}], **stored}
        return stored

    @field_serializer("report_by")
    def _as_text(self, clock: time | None) -> str | None:
        return clock.isoformat() if clock else None

    @property
    def is_task(self) -> bool:
        return self.kind == "task"

    @property
    def subjects(self) -> list[str]:
        """The people whom it is for. A reminder for everyone in a room has none."""
        people = [] if self.target == "room" else [self.recipient or self.person, *self.rota]
        return list(dict.fromkeys(people))

    @property
    def keeps_record(self) -> bool:
        """Whether each of its times is recorded as a `Dose`."""
        return not self.is_task and bool(self.carers or (self.schedule.repeats and self.subjects))

    def involves(self, person: str) -> bool:
        return person in (self.person, *self.subjects, *(carer.person for carer in self.carers))

    @property
    def is_frequent(self) -> bool:
        """Whether it may come more than once a day."""
        return bool(self.nag_seconds) or (self.schedule.shortest_gap or timedelta.max) < _SHORTEST_DAY

    @property
    def address(self) -> Address:
        return Address(person=self.person, to=self.to, room=self.room)

    def is_outside_text_for(self, person: str) -> bool:
        """Returns whether the text may quote a document or a page, or was set for `person` by someone else."""
        is_shared_privately = self.shared_room is not None or (self.room is None and bool(self.carers))
        return self.untrusted or (is_shared_privately and {self.person, self.reworded_by} - {None} != {person})

    @property
    def due_at(self) -> datetime | None:
        return min(filter(None, (self.next_at, self.snoozed_until, self.nag_at)), default=None)

    @property
    def sources(self) -> list[str]:
        """The ids that a message which quotes its text derives from. A fact that only gives its time is left out."""
        return [self.id, *(id for id in self.derived_from if not (self.anchor and id == self.anchor.fact))]

    def payload(self, kind: type[R], /, **fields: Any) -> R:
        return kind(maker=self.person, id=self.id, **fields)

    def upcoming(self, limit: int) -> list[datetime]:
        scheduled = [self.next_at, *self.schedule.upcoming(self.next_at, limit)] if self.next_at else []
        return sorted({*scheduled, *filter(None, [self.snoozed_until])})[:limit]

    @property
    def waits(self) -> Waits:
        return waits_until(self.schedule, self.report_by) if self.report_by else self.report_after

    def deadline(self, due_at: datetime) -> datetime:
        """Returns when the carers are told that it is not done."""
        return deadline_of(self.schedule, self.waits, due_at)

    def set_schedule(self, schedule: Schedule) -> None:
        """Each deadline keeps its distance from its dose."""
        if (waits := self.waits) and times_of_day(schedule) != times_of_day(self.schedule):
            self.report_by, self.report_after = None, dict(waits_after_move(waits, schedule))
        self.schedule = schedule

    def reschedule(self, schedule: Schedule, now: datetime) -> None:
        self.set_schedule(schedule)
        self.next_at = next(iter(schedule.upcoming(now)), None)
        self.snoozed_until = self.nag_at = None


class ReminderDue(Payload):
    stored_as = "remind"

    id: str


class SharedReminderDue(ReminderDue):
    """A due reminder whose recipient must still be in a room, which only the platform can confirm."""

    stored_as = "remind.shared"


class ReportDue(ReminderDue):
    stored_as = "remind.report"

    has_waited: bool = False  # It has been put off once, so its lateness is no sign of downtime.


class SentEarly(Payload):
    stored_as = "remind.sent_early"


class ClaimButton(ReminderPayload):
    stored_as = "reminder.claim"


class GiveToRoomButton(ReminderPayload):
    stored_as = "reminder.give"
    room: str


class ZoneAnswer(Payload, ReminderDraft):
    stored_as = "reminder.zone"


class WhenAnswer(Payload, ReminderDraft):
    stored_as = "reminder.when"


class TimeChoice(Payload, ReminderDraft):
    stored_as = "reminder.time"


class PeopleChoice(Payload, ReminderDraft):
    stored_as = "reminder.people"


class EventChoice(Payload, ReminderDraft):
    """Picks the event that a reminder is timed by."""

    stored_as = "reminder.event"
    fact: str


class WhatAnswer(Payload, ReminderDraft):
    stored_as = "reminder.what"


class ZoneNeverCame(Payload):
    """Ends the wait for a zone, in the place where Kith asked for it."""

    stored_as = "reminder.no_zone"

    waiting: ReminderDraft | None = None  # The question has it too, but may lapse while Kith is down.
    derived_from: DerivedFrom = []


class DoneButton(ReminderPayload):
    stored_as = "reminder.done"

    due_at: datetime | None = None  # This names the dose, if the reminder keeps a record.


class SnoozeButton(ReminderPayload):
    stored_as = "reminder.snooze"


class CancelButton(ReminderPayload):
    """Only questions that an earlier release asked have this button, and they may still be open."""

    stored_as = "reminder.cancel"


class RefuseButton(ReminderPayload):
    stored_as = "reminder.refuse"


class RescheduleButton(ReminderPayload):
    stored_as = "reminder.reschedule"


class NewTimeAnswer(ReminderPayload):
    stored_as = "reminder.new_time"


class WhichButton(ReminderPayload):
    """Picks the reminder that a change was meant for."""

    stored_as = "reminder.change"

    kind: str
    change: dict[str, Any]

    @classmethod
    def of(cls, reminder: Reminder, change: ReminderChange) -> Self:
        return reminder.payload(cls, kind=type(change).__name__.lower(), change=change.model_dump(mode="json"))

    @property
    def requested_change(self) -> ReminderChange:
        return _CHANGES[self.kind].model_validate(self.change)


class CancelAllButton(Payload):
    stored_as = "reminder.cancel_all"

    ids: list[str] | None = None  # These are the reminders that the question counted.
