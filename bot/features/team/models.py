"""Commitments and decisions as their facts hold them, and the payloads of their buttons and jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta, tzinfo
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from bot.core import Payload, Room, Turn
from bot.infra.owned import Owned
from bot.timeparse import Schedule, StoredSchedule
from memory import Entry, Fact, Replacement
from memory.calendar import WEEKDAYS

CommitmentState = Literal["proposed", "open", "done", "dropped"]
CommitmentAction = Literal["accept", "refuse", "done", "drop", "delay"]
CommitmentEdit = Literal[CommitmentAction, "give", "move"]


class CommitmentRefused(Exception):
    def __init__(self, reason: Literal["which_room", "one_owner", "not_in_room"], **details: str) -> None:
        self.reason = reason
        self.details = details


class OwnerUnclear(Exception):
    """A name fits several members. Each option has a member's distinct name, and the change if they are meant."""

    def __init__(self, options: Sequence[tuple[str, "SaveCommitment"]], derived_from: Sequence[str]) -> None:
        self.options = options
        self.derived_from = derived_from


class Details(BaseModel):
    """The content of `Fact.details` for one kind of fact."""

    model_config = ConfigDict(frozen=True)

    def stored(self) -> dict[str, str]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def with_changes(self, **fields: object) -> Self:
        return self.model_copy(update=fields)

    @classmethod
    def of(cls, fact: Fact) -> Self | None:
        """Returns None if an erasure has taken the fact's details away."""
        try:
            return cls.model_validate(fact.details)
        except ValidationError:
            return None


class Commitment(Details):
    task: str
    state: CommitmentState
    owner: str = ""  # This is a person's id, or empty for someone who has not yet spoken in the room.
    owner_name: str
    due: str = ""  # This is an ISO date, or a time with its offset.
    project: str = ""
    earlier_owner: str = ""  # This person gets the task back if a handover is refused.
    earlier_owner_name: str = ""
    ask_from: str = ""  # From this time on, the owner may be asked for their yes.

    @property
    def is_pending(self) -> bool:
        return self.state in ("proposed", "open")

    @property
    def has_time(self) -> bool:
        return "T" in self.due

    def due_at(self, zone: tzinfo | None) -> datetime | None:
        """Returns when it is due. A date without a time counts from its start in that zone."""
        if not self.due:
            return None
        at = datetime.fromisoformat(self.due)
        return at.astimezone(zone) if self.has_time else at.replace(tzinfo=zone)

    def deadline(self, zone: tzinfo | None) -> datetime | None:
        at = self.due_at(zone)
        return at + timedelta(days=not self.has_time) if at else None

    def is_late(self, now: datetime) -> bool:
        deadline = self.deadline(now.tzinfo)
        return self.is_pending and deadline is not None and deadline <= now

    @field_validator("due", "ask_from")
    @classmethod
    def _is_a_time(cls, text: str) -> str:
        """Checks the format, since an imported file may hold anything."""
        if text and (datetime.fromisoformat(text).tzinfo is None) == ("T" in text):
            raise ValueError("a time needs its offset")
        return text


class Decision(Details):
    """A topic has at most one decision, and one disagreement for each person."""

    topic: str
    text: str
    state: Literal["decided", "disagreement"]
    why: str = ""
    project: str = ""


D = TypeVar("D", bound=Details, covariant=True)


@dataclass(frozen=True)
class Tracked(Generic[D]):
    fact: Fact
    details: D
    room: Room | None  # A person's own item has no room.
    offers: Sequence[Replacement] = field(default=(), compare=False)  # These rooms have not heard of this version.
    owner_zone: tzinfo | None = field(default=None, compare=False)  # A commitment is late by its owner's clock.

    def owner_time(self, now: datetime) -> datetime:
        return now.astimezone(self.owner_zone or now.tzinfo)

    @property
    def is_claim(self) -> bool:
        """Whether a member said it, in a moderated room, and no admin has approved it."""
        return self.room is not None and self.room.is_moderated and self.room.id in self.fact.claimed_in


@dataclass(frozen=True)
class ChangeSource:
    """Who says that something has changed, and in which messages."""

    turn: Turn  # The turn acts for the person who said it.
    source: Entry | None  # A button has no source.
    context: Sequence[Entry] = ()  # The source answers these messages.
    derived_from: Sequence[str] = ()  # The new words come from these sources, where no message holds them.

    @property
    def speakers(self) -> set[str]:
        return {self.turn.person.id, *(entry.person for entry in self.context)}


@dataclass(frozen=True)
class DecisionHistory:
    current: Tracked[Decision]
    earlier: Sequence[Tracked[Decision]]  # The oldest is first.
    link: str | None = None  # It leads to the message in which the current version was decided.

    @property
    def replaced(self) -> Decision | None:
        return next((item.details for item in reversed(self.earlier) if item.details.state == "decided"), None)


class CommitmentFilter(BaseModel):
    """Which pending commitments a report lists. An empty field leaves nothing out."""

    late: bool = False
    owner: str = ""  # This is a person's id. It is empty for an owner whom Kith knows only by name.
    owner_name: str = ""
    project: str = ""  # These words name a room, a project, or something that tasks mention.


class UnknownName(Exception):
    """The words name no person, room or project that this place can see."""

    def __init__(self, words: str) -> None:
        self.words = words


class ScheduledReport(Owned, CommitmentFilter):
    """A place's order for a report. It goes by the time zone of `person`, who asked for it."""

    room: str | None
    kind: Literal["week", "commitments"] = "week"
    schedule: StoredSchedule

    @property
    def filter(self) -> CommitmentFilter:
        return CommitmentFilter(late=self.late, owner=self.owner, owner_name=self.owner_name, project=self.project)

    @model_validator(mode="before")
    @classmethod
    def _weekday_as_schedule(cls, stored: Any) -> Any:
        """In format 2, a weekly summary had only a weekday and a time."""
        if isinstance(stored, dict) and "weekday" in stored:
            return {"schedule": every_week(stored["weekday"], time.fromisoformat(stored["at"])), **stored}
        return stored


def every_week(weekday: int, at: time) -> Schedule:
    """Monday is 0. A report's schedule is always read in its person's zone, so this one's zone is only a default."""
    rule = f"FREQ=WEEKLY;BYDAY={WEEKDAYS[weekday]};BYHOUR={at.hour};BYMINUTE={at.minute}"
    return Schedule(start=datetime(2024, 1, 1 + weekday, at.hour, at.minute), zone="UTC", rules=(rule,))


@dataclass(frozen=True)
class Transcript:
    """A text that may be the transcript or the minutes of a meeting."""

    text: str
    sender: str  # This is the name of whoever gave it to Kith, if that is known.
    sent_at: datetime  # Relative dates count from here if the meeting has no date of its own.
    derived_from: Sequence[str]
    title: str = ""  # Only a saved document has one.
    comment: str = ""  # The sender wrote these words with it.
    is_typed: bool = False  # It came as an ordinary message, which may also hold the sender's own words.


class MeetingAction(BaseModel, frozen=True):
    task: str
    owner: str  # This is a name as it was given, or empty if nobody took the action on.
    due: str = ""  # This is a value for `Commitment.due`.
    unclear_due: str = ""  # These words say by when, but give no day.


class MeetingNotes(BaseModel):
    actions: list[MeetingAction]
    decisions: list[Decision] = []


class RecordMeeting(Payload):
    stored_as = "team.record_meeting"
    room: str | None
    notes: MeetingNotes
    sources: list[str]  # These are the ids of the message or the document that the notes come from.


class AcceptCommitments(Payload):
    stored_as = "team.accept_all"
    facts: list[str]


class CheckCommitments(Payload):
    stored_as = "team.check"


class SendReport(Payload):
    stored_as = "team.weekly"
    report: str = ""  # This is the report's id, or empty for the room's weekly summary.


class ReportRequest(Payload):
    """What someone wants of a report. As a button, it is the answer to which person they meant."""

    stored_as = "team.report"
    filter: CommitmentFilter
    schedule: StoredSchedule | None = None  # With this, the report is sent at those times and not now.
    stops: bool = False


class CommitmentButton(Payload):
    stored_as = "team.commitment"
    fact: str
    action: CommitmentAction


class ChangeCommitment(Payload):
    """The answer to which commitment a command meant."""

    stored_as = "team.change"
    fact: str
    verb: str  # A `CommitmentEdit`, or in stored buttons any word that /todo takes for one.
    target: str = ""  # This is the new owner's name, or the new value of `Commitment.due`.


class WithdrawDecision(Payload):
    stored_as = "team.withdraw"
    fact: str


class SaveCommitment(Payload):
    """A change that waits for approval, for the choice of its owner, or to be passed on to the commitment's room."""

    stored_as = "team.save_commitment"
    room: str
    version: str | None  # The change replaces this version. It is None for a new commitment.
    commitment: Commitment


class SaveDecision(Payload):
    """Is to a decision what `SaveCommitment` is to a commitment."""

    stored_as = "team.save_decision"
    room: str
    decision: Decision
