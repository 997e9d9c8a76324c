"""What is found in a file, whichever program wrote it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from dateutil.parser import isoparse
from pydantic import ValidationError

from bot.ical.revisions import EventRevision
from bot.timeparse import Schedule
from bot.timeparse.schedule import SECOND
from memory.calendar import CalendarEvent

JsonRecord = dict[str, Any]

_IN_MILLISECONDS = 1e11  # A larger Unix time is in milliseconds, since in seconds it would be after 5138.
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f]")
_YEARS = range(1900, 2200)


class UnknownFormat(Exception):
    """Nothing in the file can be imported. `reason` names an entry under [transfer] in wording.toml."""

    def __init__(self, reason: str, **values: object) -> None:
        self.reason, self.values = reason, values


@dataclass(frozen=True)
class Speaker:
    id: str
    name: str


@dataclass(frozen=True)
class ImportedMessage:
    """A message with no speaker is the person's own."""

    conversation: str
    id: str
    text: str
    at: datetime | None
    speaker: Speaker | None = None
    relayed: bool = False  # It was forwarded or written by a program, so it is never the person's own.
    chat: str = ""  # This is its chat's name, where a file holds several.


@dataclass(frozen=True)
class ImportedNote:
    """A fact that another program has worked out. `about` says whose it is, if the file does."""

    text: str
    at: datetime | None
    about: Speaker | None = None


@dataclass(frozen=True)
class ImportedTime:
    """A to-do, an event or one changed occurrence, as it is logged and reminded of."""

    id: str
    text: str
    schedule: Schedule
    description: str = ""
    alarms: tuple[timedelta, ...] = ()  # Each alarm goes off this long before the start.
    replaces: date | None = None  # This is the time in its series of a changed occurrence.
    moves: tuple[tuple[datetime, datetime | None], ...] = ()  # Other files have moved or cancelled these times.

    @property
    def schedule_with_moves(self) -> Schedule:
        schedule = self.schedule
        for usual, _ in self.moves:
            schedule = schedule.skipping(usual, usual + SECOND)
        for _, moved in self.moves:
            schedule = schedule.adding(moved) if moved else schedule
        return schedule


@dataclass(frozen=True)
class ImportedOccurrence:
    """A change to one time of a series."""

    replaces: date  # A time of day has its zone.
    event: CalendarEvent | None  # One that was cancelled or declined has none.
    revision: EventRevision
    entry: str = ""  # This is the id under which it is logged.


@dataclass(frozen=True)
class ImportedEvent:
    uid: str
    position: str
    title: str
    event: CalendarEvent | None  # A to-do has none, and neither has an event that was cancelled or declined.
    times: tuple[ImportedTime, ...]
    revision: EventRevision | None  # It is None if the file has only single times of a series.
    occurrences: tuple[ImportedOccurrence, ...]
    is_invitation: bool


@dataclass(frozen=True)
class ExportedRecord:
    """A record of Kith's own."""

    record: JsonRecord
    position: str


@dataclass(frozen=True)
class ImportFault:
    position: str
    cause: str


ImportItem = ImportedMessage | ImportedNote | ImportedEvent | ExportedRecord | ImportFault

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def guarded(position: str, read: Callable[..., Iterable[ImportItem]], *arguments: object) -> Iterator[ImportItem]:
    """Yields what `read` finds in one record, and then a fault if the rest is malformed."""
    try:
        yield from read(*arguments)
    except MALFORMED as error:
        yield ImportFault(position, cause_of(error))


def cause_of(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {_own_words(first['msg'])}"[:200]
    if isinstance(error, KeyError):
        return f"it lacks {error}"[:200]
    return str(error)[:200] if isinstance(error, ValueError) else "it has the wrong shape"


def _own_words(message: str) -> str:
    return message.removeprefix("Value error, ") if message.startswith("Value error") else message.lower()


def moment(value: object, zone: tzinfo = UTC) -> datetime | None:
    """Parses Unix time or ISO 8601. `zone` is for a time that names none."""
    if not value:
        return None
    try:
        if isinstance(value, str) and not value.strip().replace(".", "", 1).isdecimal():
            at = isoparse(value.strip())
        else:
            number = float(str(value))
            at = datetime.fromtimestamp(number / 1000 if number > _IN_MILLISECONDS else number, UTC)
        if at.year in _YEARS:
            return at if at.tzinfo else at.replace(tzinfo=zone)
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError(f"{str(value)[:40]!r} is not a date in ISO 8601 or Unix time")


def text_of(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("its text is not a string")
    return without_controls(value).encode(errors="replace").decode().strip()


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)
