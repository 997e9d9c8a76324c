"""A question to several people, their answers, and the payloads of its buttons and timers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from adapters.events import Account, Place
from bot.core import Payload, Person, Room, UserContext
from bot.core.identity.models import Recipient
from bot.core.ports import SharedThing
from bot.core.services.shared.models import PRIVATE
from bot.infra.owned import DerivedFrom, Owned
from bot.timeparse import Schedule, StoredSchedule

MOST_OPTIONS = 10
LONGEST_OPTION = 60
LONGEST_QUESTION = 200
LONGEST_ANSWER = 2000
SHORTEST_MEETING, LONGEST_MEETING = 5, 720  # These are minutes.
USUAL_LENGTH, LONGEST_LENGTH = timedelta(days=1), timedelta(days=30)
STANDUP_LENGTH = timedelta(hours=3)  # Each person has this long to answer, from when they are asked.

PollState = Literal["open", "closed", "cancelled"]


class PollRefused(Exception):
    """The reason names an entry under [polls] in wording.toml, and `details` fill it in."""

    def __init__(self, reason: str, **details: object) -> None:
        self.reason = reason
        self.details = details


class Invitation(Recipient):
    ask_at: datetime
    step: Literal["waiting", "asked", "nudged", "missed"] = "waiting"


class TimeSlots(BaseModel):
    starts: list[AwareDatetime]
    minutes: int
    zones: list[str]  # These are the zones of those who are to meet. The asker's is first.
    all_day: bool = False
    lacks_calendars: bool = False  # Kith chose the times without some of their calendars.


class Poll(Owned):
    """`person` has asked. A "vote" and a "time" are answered by buttons, and a "standup" and an "ask" in words."""

    kind: Literal["vote", "time", "standup", "ask"]
    question: str
    options: list[str] = []
    slots: TimeSlots | None = None
    room: str | None  # This room sees the result. With None, the asker does.
    to: Place | Account  # The tally and the result are posted here.
    invitations: list[Invitation] = []  # With none, anyone in the room may answer.
    is_secret: bool = False
    deadline: datetime
    ends_early: bool = True  # Nobody chose its deadline, so it may end once everyone has answered.
    state: PollState = "open"
    is_posted: bool = False
    answered_at: datetime | None = None  # Each answer writes this, so that it cannot commit beside the closing.

    @property
    def takes_words(self) -> bool:
        return self.kind in ("standup", "ask")

    @property
    def has_begun(self) -> bool:
        return any(each.step != "waiting" for each in self.invitations)

    @property
    def option_count(self) -> int:
        return len(self.slots.starts if self.slots else self.options)

    @property
    def has_buttons_at_home(self) -> bool:
        """On Matrix a press is a message that the whole room reads, so a secret vote is cast in private."""
        return not (self.is_secret and self.room and self.to.platform == "matrix")

    @property
    def asks_in_private(self) -> bool:
        return self.takes_words or self.room is None or not self.has_buttons_at_home

    @property
    def sources(self) -> list[str]:
        return [self.id, *self.derived_from]

    @property
    def thing(self) -> SharedThing:
        kind, room = "standup" if self.kind == "standup" else "poll", self.room or PRIVATE
        return SharedThing(
            kind=kind, id=self.id, room=room, maker=self.person, title=self.question, derived_from=self.derived_from
        )


class PollAnswer(Owned):
    """With neither choices nor text, the person has declined."""

    poll: str
    choices: list[int] = []
    text: str = ""
    is_blocked: bool = False
    at: datetime

    @property
    def sources(self) -> list[str]:
        return [self.id, *self.derived_from]

    @property
    def said_in(self) -> list[str]:
        """The ids of the messages that hold its words."""
        return [id for id in self.derived_from if id != self.poll]


@dataclass(frozen=True)
class Tally:
    poll: Poll
    asker: Person
    room: Room | None
    invited: Sequence[tuple[Person, Invitation]]
    answers: Sequence[tuple[Person, PollAnswer]]

    def answer_of(self, person: Person) -> PollAnswer | None:
        return next((answer for each, answer in self.answers if each.id == person.id), None)

    def invitation_of(self, person: Person) -> Invitation | None:
        return next((invitation for each, invitation in self.invited if each.id == person.id), None)

    def is_outside_text_for(self, user: UserContext) -> bool:
        """Whether a model must take the poll's words as data. In a trusted room they are a member's own."""
        return user.room.is_moderated if user.room else user.person.id != self.asker.id

    def voters_for(self, option: int) -> list[Person]:
        return [person for person, answer in self.answers if option in answer.choices]

    @property
    def awaited(self) -> list[tuple[Person, Invitation]]:
        return [(person, each) for person, each in self.invited if each.step != "missed" and not self.answer_of(person)]

    @property
    def is_complete(self) -> bool:
        if self.poll.invitations or self.poll.takes_words:
            return not self.awaited
        return self.room is not None and 0 < self.room.reader_count <= len(self.answers)

    @property
    def leaders(self) -> list[int]:
        counts = [len(self.voters_for(option)) for option in range(self.poll.option_count)]
        return [option for option, count in enumerate(counts) if count and count == max(counts)]

    @property
    def winner(self) -> int | None:
        """Times that suit equally many are equally good, so the earliest of them wins."""
        return self.leaders[0] if len(self.leaders) == 1 or (self.leaders and self.poll.slots) else None


class Standup(Owned):
    """A room's repeating stand-up. Each time becomes a `Poll`."""

    room: str
    question: str
    schedule: StoredSchedule
    next_at: datetime  # This is the next time in the schedule's own zone that has not been started.

    @property
    def thing(self) -> SharedThing:
        """It writes to every member, so in a moderated room it is for admins."""
        words = {"title": self.question, "derived_from": self.derived_from}
        return SharedThing(kind="standup", id="standup", room=self.room, maker=self.person, shapes_kith=True, **words)


@dataclass(frozen=True)
class StandupDraft:
    room: Room
    schedule: Schedule
    question: str
    members: Sequence[Person]


class AboutPoll(Payload):
    poll: str


class AdvancePoll(AboutPoll):
    stored_as = "poll.advance"


class CastVote(AboutPoll):
    stored_as = "poll.vote"
    option: int


class ClosePoll(AboutPoll):
    stored_as = "poll.close"
    cancels: bool = False


class RecordPollResult(AboutPoll):
    """Makes the result of a poll that was asked in private a decision of the room that the voters share."""

    stored_as = "poll.record"


class StartPollAnswer(AboutPoll):
    stored_as = "poll.start_answer"


class SetBlocked(AboutPoll):
    stored_as = "poll.blocked"
    is_blocked: bool


class DeclinePoll(AboutPoll):
    stored_as = "poll.decline"


class WrittenPollAnswer(AboutPoll):
    stored_as = "poll.written"
    asked_at: datetime | None = None  # It is set if the person has pressed no button, and so may mean something else.
    is_blocked: bool = False


class SubmitPollAnswer(AboutPoll):
    """Confirms that some words are the answer, or says to which stand-up."""

    stored_as = "poll.submit"
    text: str
    is_blocked: bool = False
    derived_from: DerivedFrom


class StartStandup(Payload):
    stored_as = "standup.start"


class LeaveStandups(Payload):
    stored_as = "standup.leave"
    room: str
