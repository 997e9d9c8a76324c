"""Has a model read a letter, and checks each line of its answer against the letter."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal

from pydantic import BaseModel

from bot.core import UserContext
from bot.core.services.events.formatting import as_statement
from bot.core.services.events.models import StoredEvent
from bot.features.letters.models import CardLine, Letter, LetterReading, LineKind
from bot.ical.editing import EventEdit
from bot.ical.parsing import read_times
from bot.infra.i18n import Translator, shortened
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import ModelUnavailable, redact
from memory.calendar import DAY, WEEKDAYS, checked_rule, rule_fields, rule_text
from memory.text.normalization import plain

LONGEST_TITLE = 120

_SHORTEST_QUOTE = 2
_MOST_NAMES = 4
_FURTHEST = 5 * 366 * DAY
_LONGEST_EVENT = 366 * DAY


class ProposedLine(BaseModel):
    kind: LineKind = "event"
    quote: str = ""
    title: str = ""
    amount: str = ""
    day: str = ""
    relative: str = ""
    weekday: Literal["", "MO", "TU", "WE", "TH", "FR", "SA", "SU"] = ""
    starts: str = ""
    ends: str = ""
    last_day: str = ""
    repeat: str = ""
    not_on: list[str] = []
    place: str = ""
    goes: list[str] = []
    event: int = 0
    occurrence: str = ""
    cancelled: bool = False


class ProposedCard(BaseModel):
    is_letter: bool = True
    asks_more: bool = False
    written_on: str = ""
    lines: list[ProposedLine] = []


@dataclass
class LetterReader:
    models: Models

    @property
    def is_available(self) -> bool:
        return self.models.can.reason or self.models.can.use_tools

    async def read(
        self, user: UserContext, letter: Letter, events: Sequence[StoredEvent], *, was_asked: bool
    ) -> LetterReading | None:
        """Returns None if no model gave an answer. Call it outside a transaction."""
        answer = None
        if self.is_available:
            with suppress(ModelUnavailable):
                answer = await self.models.ask(
                    prompt(__package__, "letter") + (f"\n\n{prompt(__package__, 'asked')}" if was_asked else ""),
                    _request(user, letter, events),
                    ProposedCard,
                    purpose="letter",
                    person=user.person.id,
                    room=user.scope.room,
                    needs_full_model=True,
                )
        if answer is None:
            return None
        checker = _Checker(letter, events, _written_at(user, letter, answer.written_on), user.person.region)
        proposed, lines = answer.lines if answer.is_letter or was_asked else [], []
        for each in proposed:
            with suppress(ValueError, OverflowError):
                lines.append(checker.checked(each))
        return LetterReading(lines, len(proposed) - len(lines), by_model=True, asks_more=answer.asks_more)


def _request(user: UserContext, letter: Letter, events: Sequence[StoredEvent]) -> str:
    statements = (as_statement(Translator("en"), each.event, user.now, user.now.tzinfo) for each in events)
    request = {
        "received": f"{letter.received_at.astimezone(user.now.tzinfo):%A %Y-%m-%d}",
        "typed": letter.is_typed,
        "comment": shortened(letter.comment, 1000),
        "calendar": [f"{number}. {statement}" for number, statement in enumerate(statements, 1)],
        "letter": letter.text,
    }
    return json.dumps(request, ensure_ascii=False, indent=1)


def _written_at(user: UserContext, letter: Letter, stated: str) -> datetime:
    """No letter is written after it is received."""
    day = letter.received_at.astimezone(user.now.tzinfo).date()
    with suppress(ValueError):
        day = min(day, date.fromisoformat(stated))
    return datetime.combine(day, time.min, user.now.tzinfo)


@dataclass(frozen=True)
class _Checker:
    letter: Letter
    events: Sequence[StoredEvent]
    written_at: datetime
    region: str | None

    def checked(self, given: ProposedLine) -> CardLine:
        """Raises `ValueError` for a line that the letter does not bear out, or whose times do not exist."""
        if len(plain(given.quote)) < _SHORTEST_QUOTE or not self._is_in_letter(given.quote):
            raise ValueError("the quote is not in the letter")
        if not (0 <= given.event <= len(self.events) and self._is_in_letter(given.amount)):
            raise ValueError("the event or the amount is invented")
        stored, day = self.events[given.event - 1] if given.event else None, self._day(given)
        title = shortened(redact(given.title), LONGEST_TITLE)
        if given.amount and plain(given.amount) not in plain(title):
            title = f"{title} ({shortened(given.amount, 40)})"
        if stored is None and (given.cancelled or not (day and plain(given.title))):
            raise ValueError("a new line needs a day and a title")
        edit = EventEdit(cancels=True) if given.cancelled else self._edit(given, day, stored)
        if stored and stored.event.repeats:
            edit = _for_series(edit, given, day)
        if stored and given.amount and not given.cancelled and plain(given.amount) not in plain(stored.event.title):
            edit = edit.model_copy(update={"title": title})
        weekday = WEEKDAYS.index(given.weekday) if given.weekday else None
        return CardLine(
            kind=given.kind,
            title="" if stored else title,
            edit=edit,
            skipped=tuple(map(date.fromisoformat, given.not_on)) if edit.rule else (),
            changes=stored.id if stored else None,
            wrong_weekday=weekday if day and weekday != day.weekday() else None,
        )

    def _is_in_letter(self, words: str) -> bool:
        return plain(words) in plain(self.letter.text)

    def _day(self, given: ProposedLine) -> date | None:
        counted = read_times(given.relative, self.written_at, self.region) if given.relative else None
        day = date.fromisoformat(given.day) if given.day else None
        # In a letter that was written on a Friday, the grammar would take "by Friday" for that very day.
        if counted and counted.day and (day is None or counted.day > self.written_at.date()):
            day = counted.day
        if day and abs(day - self.written_at.date()) > _FURTHEST:
            raise ValueError("the day is too far from the letter")
        return day

    def _edit(self, given: ProposedLine, day: date | None, stored: StoredEvent | None) -> EventEdit:
        """A deadline is a whole day."""
        if given.kind != "event" and not given.repeat:
            return EventEdit(day=day)
        clock, ends = (_clock(each) if given.kind == "event" else None for each in (given.starts, given.ends))
        last, rule = date.fromisoformat(given.last_day) if given.last_day else None, None
        if given.repeat:
            fields = rule_fields(checked_rule(given.repeat, day or self.written_at.date()))
            rule, last = rule_text(fields | ({"UNTIL": f"{last:%Y%m%d}"} if last else {})), None
        place = shortened(given.place, LONGEST_TITLE) if self._is_in_letter(given.place) else ""
        names = [name for each in self.events for name in each.event.goes]
        known = plain(" ".join([self.letter.text, self.letter.comment, *names]))
        goes = [shortened(name, 40) for name in given.goes if plain(name) and plain(name) in known]
        return EventEdit(
            day=day,
            clock=clock,
            length=_length(day or self.written_at.date(), clock, last if day else None, ends),
            rule=rule,
            place=place if place and not (stored and plain(place) in plain(stored.event.place)) else None,
            goes=tuple(goes[:_MOST_NAMES]) if goes and not (stored and stored.event.goes) else None,
        )


def _for_series(edit: EventEdit, given: ProposedLine, day: date | None) -> EventEdit:
    """A line with one day and no repeat is about that day's time alone, since that changes the least."""
    first = date.fromisoformat(given.occurrence) if given.occurrence else None if given.repeat else day
    return edit.model_copy(update={"first_day": first, "rule": None}) if first else edit


def _clock(text: str) -> time | None:
    return datetime.strptime(text.replace("24:00", "00:00"), "%H:%M").time() if text else None


def _length(day: date, clock: time | None, last: date | None, ends: time | None) -> timedelta | None:
    days = (last or day) - day
    if not timedelta() <= days <= _LONGEST_EVENT:
        raise ValueError("the last day does not follow the first")
    if clock is None:
        return days + DAY if days else None
    if ends is None:
        return datetime.combine(day + days, time(23, 59)) - datetime.combine(day, clock) if days else None
    length = datetime.combine(day + days, ends) - datetime.combine(day, clock)
    return (length if days else length % DAY) or None
