"""The results of reading a message about a reminder. Each can be stored with `model_dump(mode="json")`."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from bot.timeparse.schedule import Schedule
from memory.text.time.parts import Parts

UnclearReason = Literal["missing", "past", "impossible", "too_often", "ambiguous"]

_MAX_READINGS = 5


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class Unclear(_FrozenModel):
    """The time is unclear, so Kith asks. `complete_request` adds the answer to the parts that are `known`."""

    reason: UnclearReason
    lacks: Literal["day", "time"] | None = None  # This is set when the other of the two is known.
    known: Parts = Parts()


class Reading(_FrozenModel):
    """One way to understand the move of a repeat.

    "once" moves one occurrence to `at`, and "extra" adds one there. The others change the whole repeat: "from" starts
    it at a later date, and "fewer" leaves it with fewer occurrences.
    """

    kind: Literal["once", "extra", "always", "from", "fewer"]
    schedule: Schedule
    at: datetime | None = None


class Readings(_FrozenModel):
    """A move can be understood in several ways, and one could drop an occurrence, so Kith asks which is meant."""

    options: tuple[Reading, ...]

    @classmethod
    def of(cls, readings: Sequence[Reading]) -> Self:
        """Keeps the first few distinct readings, which are the likeliest, and the last, which is the literal one."""
        *others, last = {reading.schedule: reading for reading in readings}.values()
        return cls(options=(*others[: _MAX_READINGS - 1], last))


class Anchored(_FrozenModel):
    """A time relative to an event whose date only memory knows, such as "an hour before the dentist"."""

    offset: timedelta  # The offset is negative for "before".
    words: str
    yearly: bool = False


class StatedEvent(_FrozenModel):
    """The request itself gives the event that its time counts from: "dentist at 3, remind me an hour before"."""

    offset: timedelta
    words: str
    all_day: bool = False


class ReminderRequest(_FrozenModel):
    what: str  # These are the person's own words without the time. They may be empty.
    when: Schedule | Unclear | Anchored
    event: StatedEvent | None = None
    target: Literal["me", "room", "named"] = "me"
    name: str | None = None  # This names one or several recipients, as the person wrote them.
    nag: timedelta | None = None  # The reminder is repeated this often until it is marked done.
    report: bool = False  # The reminder's maker is told if it is not done.
    report_by: time | None = None
    rotates: bool = False  # The named recipients take turns.
    alternatives: tuple[tuple[str, Schedule], ...] = ()  # Unclear words could mean each such `what` and `when`.


class _BaseChange(_FrozenModel):
    which: str = ""  # These words name the reminder. They are empty for "that" or "it".
    ordinal: int | None = None  # "the first one" is 0 and "the last one" -1, among those just spoken of
    explicit: bool = False  # The text mentions a reminder, so it is not about something else.
    said_at: datetime | None = None  # A change that is applied later counts "tomorrow" from this time.


class Move(_BaseChange):
    words: str  # `move_schedule` reads these words.


class Reschedule(_BaseChange):
    """A move whose outcome the person has chosen."""

    schedule: Schedule
    replaces: Schedule


class Skip(_BaseChange):
    words: str = ""  # `read_period` reads these words. Without any, the next occurrence is skipped.


class Cancel(_BaseChange):
    everything: bool = False


class Snooze(_BaseChange):
    until: Schedule | Unclear | None = None  # This is None if the person named no time.


class Done(_BaseChange):
    pass


class Rename(_BaseChange):
    what: str


class AgendaQuery(_BaseChange):
    words: str = ""  # `read_period` reads these words. Without any, all reminders are listed.


ReminderChange = Move | Reschedule | Skip | Cancel | Snooze | Done | Rename | AgendaQuery
