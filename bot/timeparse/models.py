"""What a message can turn out to mean. Each of these survives `model_dump(mode="json")`."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from bot.timeparse.schedule import Schedule
from memory.text.time.parts import Parts

UnclearReason = Literal["missing", "past", "impossible", "too_often", "ambiguous"]

_MOST_READINGS = 5


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class Unclear(_FrozenModel):
    """Ask the person. `complete` joins their answer to what was understood."""

    reason: UnclearReason
    lacks: Literal["day", "time"] | None = None  # where the other half is known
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
    """Ask the person which they mean, since the words could drop an occurrence."""

    options: tuple[Reading, ...]

    @classmethod
    def of(cls, readings: Sequence[Reading]) -> Self:
        """The likeliest are given first. The last, which takes the words literally, is always offered."""
        *others, last = {each.schedule: each for each in readings}.values()
        return cls(options=(*others[: _MOST_READINGS - 1], last))


class Anchored(_FrozenModel):
    """Relative to something that only memory can date: "an hour before the dentist"."""

    offset: timedelta  # negative for "before"
    words: str
    yearly: bool = False


class ReminderRequest(_FrozenModel):
    what: str  # the person's own words without the time; may be empty
    when: Schedule | Unclear | Anchored
    target: Literal["me", "room", "named"] = "me"
    name: str | None = None  # of one or several named targets, as they were said
    nag: timedelta | None = None  # repeat this often until it is marked done
    report: bool = False  # its maker is told if it is not done
    report_by: time | None = None
    rotates: bool = False  # its named targets take turns
    alternatives: tuple[tuple[str, Schedule], ...] = ()  # each `what` and `when` that unclear words could mean


class _BaseChange(_FrozenModel):
    which: str = ""  # the words that name the reminder; empty for "that" or "it"
    ordinal: int | None = None  # "the first one" is 0 and "the last one" -1, among those just spoken of
    explicit: bool = False  # the text speaks of a reminder; otherwise it may be about something else
    said_at: datetime | None = None  # where it is carried out later, since "tomorrow" counts from then


class Move(_BaseChange):
    words: str  # for `moved`


class Reschedule(_BaseChange):
    """A move whose outcome the person has chosen."""

    schedule: Schedule
    replaces: Schedule


class Skip(_BaseChange):
    words: str = ""  # for `period`; empty means the next occurrence


class Cancel(_BaseChange):
    everything: bool = False


class Snooze(_BaseChange):
    until: Schedule | Unclear | None = None  # None where no time was said


class Done(_BaseChange):
    pass


class Rename(_BaseChange):
    what: str


class AgendaQuery(_BaseChange):
    words: str = ""  # for `period`; empty means all


ReminderChange = Move | Reschedule | Skip | Cancel | Snooze | Done | Rename | AgendaQuery
