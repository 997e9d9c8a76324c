"""Reads an event's times from words, with the grammar that reminders use. Words that are left over mean None."""

import re
from datetime import date, datetime, time, timedelta

from bot.ical.editing import EventEdit, edited
from bot.timeparse import Schedule, move_schedule, read_period, time_words
from bot.timeparse.extraction import extract_time, parse_time_only
from bot.timeparse.periods import YEARS_AWAY, duration, read_range, sides_of_range
from bot.timeparse.resolver import resolve
from memory.calendar import DAY, CalendarEvent, rule_fields, rule_text
from memory.text.terms import is_unspaced
from memory.text.time.normalization import NormalizedText
from memory.text.time.parts import DATE, SHIFT, TIME, Parts, TimeOfDay
from memory.text.time.time_of_day import since_midnight

_ALL_DAY = re.compile(r"(?i),? ?(?:\ball[ -]day\b|全天)")
_LENGTH = re.compile(r"(?i)(.*?),? ?\bfor (.+)")
_FROM_THEN_ON = re.compile(r"(?i)(?:from |从)(.+?)(?: on| onwards?|起|开始)?")
_FIGURE = re.compile(r"\d[:.]\d\d|^\d\d?\b")
_SHIFT = re.compile(r".+ (?:later|earlier)")
_LAST_MINUTE = TimeOfDay(23, 59)
_LONGEST_TIME = 100


def read_times(words: str, now: datetime, region: str | None, usual: datetime | None = None) -> EventEdit | None:
    """Returns an edit with only what the words state. For a move, `usual` is the time that is being moved."""
    words, all_day = _ALL_DAY.subn("", words.strip()[: 2 * _LONGEST_TIME])
    if not words:
        return EventEdit(all_day=True) if all_day and usual else None
    try:
        times = _start_and_end(words, now, region) or _with_length(words, now, region, usual)
        times = times or _one_start(words, now, region, usual)
    except (ValueError, OverflowError):  # The words hold a figure that no calendar has.
        return None
    if times and times.day and times.day.year - now.year > YEARS_AWAY:
        return None
    if times and all_day:
        return None if times.clock else times.model_copy(update={"all_day": True})
    return times


def read_days(words: str, now: datetime, region: str | None) -> EventEdit | None:
    """Returns an edit that only says which occurrences are meant: "Monday", "next week" or "from April"."""
    onward = None if read_range(words, now, region) else _FROM_THEN_ON.fullmatch(words.strip())
    if (period := read_period(onward[1] if onward else words, now, region=region)) is None:
        return None
    last = date.max if onward else (period[1] - timedelta(seconds=1)).date()
    return EventEdit(first_day=period[0].date(), last_day=last)


def split_times(text: str, now: datetime, region: str | None) -> tuple[EventEdit, str] | None:
    """Returns the times at the start or the end of a text, or at both, and the title that is left."""
    phrases = [re.search(re.escape(phrase), text) for phrase in time_words(text, now).split(" … ") if phrase]
    inside = {at for phrase in phrases if phrase for at in range(phrase.start() + 1, phrase.end())}
    cuts = [at for at in range(1, len(text)) if at not in inside and (text[at] == " " or is_unspaced(text[at - 1]))]

    def best(readings: list[tuple[str, str]]) -> tuple[EventEdit, str, str] | None:
        """The most words that can be read win. But a last word that adds nothing, such as "Good", is the title's."""
        found = [(times, words, rest) for words, rest in readings if (times := read_times(words, now, region))]
        return next(each for each in found if each[0] == found[-1][0]) if found else None

    before = best([(text[:at], text[at:]) for at in cuts if at <= _LONGEST_TIME])
    said, rest = (before[1], before[2]) if before else ("", text)
    skipped = len(text) - len(rest)
    ends = [at for at in reversed(cuts) if at > skipped and len(text) - at <= _LONGEST_TIME]
    after = best([(f"{said} {text[at:]}", text[skipped:at]) for at in ends])
    # "Friday dinner at 7" completes its time, whereas "Friday 15:00 prepare for Monday" is complete.
    is_complete = before and before[0].clock and (before[0].day or before[0].rule)
    found = before if is_complete or not after or (before and after[0] == before[0]) else after
    if found is None or not (title := found[2].strip(" ,:：，-–")):
        return None
    times = found[0]
    # A figure or a word that was not read may be the time or the day that is missing.
    if (_FIGURE.search(title) and not (times.clock or times.all_day)) or not (
        times.day or (found is before and not title[0].isdigit())
    ):
        return None
    leaning = extract_time(NormalizedText(text).plain, now, region).parts.leaning if times.clock else None
    return (leaning and read_times(f"{found[1]} in the {leaning}", now, region)) or times, title


def new_event(title: str, edit: EventEdit, now: datetime) -> CalendarEvent:
    """Raises `EditRefused`. With no day, it is at the next such time."""
    has_passed = edit.clock is not None and edit.clock <= now.time()
    blank = CalendarEvent(title=title, start=now.date() + has_passed * DAY, zone=edit.zone or str(now.tzinfo))
    return edited(blank, edit, now.date()) or blank


def _start_and_end(words: str, now: datetime, region: str | None) -> EventEdit | None:
    if days := read_range(words, now, region):
        return EventEdit(day=days[0], all_day=True, length=days[1] - days[0] + DAY)
    for first, last in sides_of_range(words, now, region):
        has_two_days = first.clocks and last.has(*DATE) and last.has(*TIME) and not first.frequency
        start = resolve(first, now) if has_two_days else None
        end = resolve(last, start.first) if isinstance(start, Schedule) else None
        if isinstance(start, Schedule) and isinstance(end, Schedule):
            return EventEdit(day=start.start.date(), clock=start.start.time(), length=end.start - start.start)
        times = _times_of(first, now) if first.clocks and last.stated_fields().keys() == {"clocks"} else None
        if times and times.clock:
            return times.model_copy(update={"length": _length(times.clock, last.clocks[0])})
    return None


def _with_length(words: str, now: datetime, region: str | None, usual: datetime | None) -> EventEdit | None:
    """Reads "tomorrow at 9 for 2 hours". In "every day for 2 weeks", the length is the repeat's."""
    said = _LENGTH.fullmatch(words)
    length = parse_time_only(said[2], now, region) if said else None
    if not (said and length and length.stated_fields().keys() <= {"plus_days", "plus_seconds"}):
        return None
    start = _one_start(said[1], now, region, usual) if said[1] else EventEdit() if usual else None
    if start is None or (start.rule and length.plus_days):
        return None
    return start.model_copy(update={"length": now + duration(length) - now})


def _one_start(words: str, now: datetime, region: str | None, usual: datetime | None) -> EventEdit | None:
    if usual and _SHIFT.fullmatch(words):
        moved = move_schedule(Schedule.once(usual), words, now, region=region)
        if not isinstance(moved, Schedule):
            return None
        day, clock = moved.start.date(), moved.start.time()
        return EventEdit(day=day if day != usual.date() else None, clock=clock if clock != usual.time() else None)
    parts = parse_time_only(words, now, region)
    if parts is None or parts.doubtful:
        return None
    if parts.window and not parts.clocks:
        times = _times_of(parts.replace(clocks=parts.window[:1], window=None), now)
        length = _length(times.clock, parts.window[1]) if times and times.clock else None
        return times and times.model_copy(update={"length": length})
    if usual is None or parts.frequency:
        return _times_of(parts, now)
    # With no time of day, the last minute keeps today from being past.
    at = usual if _has_clock(parts) else usual.replace(hour=23, minute=59)
    return _as_edit(parts, move_schedule(Schedule.once(at), words, now, region=region), now)


def _times_of(parts: Parts, now: datetime) -> EventEdit | None:
    return _as_edit(parts, resolve(parts if _has_clock(parts) else parts.replace(clocks=(_LAST_MINUTE,)), now), now)


def _as_edit(parts: Parts, schedule: object, now: datetime) -> EventEdit | None:
    if not isinstance(schedule, Schedule) or len(schedule.rules) > 1 or schedule.is_a_few_dates:
        return None
    start = next(iter(schedule.upcoming(now)), schedule.first) if schedule.repeats else schedule.first
    return EventEdit(
        day=start.date() if parts.has(*DATE, *SHIFT, "frequency") else None,
        clock=start.time() if _has_clock(parts) else None,
        zone=schedule.zone if schedule.zone_named else None,
        rule=_rule(schedule),
    )


def _has_clock(parts: Parts) -> bool:
    return parts.has(*TIME, "plus_seconds")


def _length(start: time, end: TimeOfDay) -> timedelta:
    """The end is the next time that the clock shows it."""
    since_start = since_midnight(end) - timedelta(hours=start.hour, minutes=start.minute)
    return since_start % (DAY if end.is_24_hour else DAY / 2)


def _rule(schedule: Schedule) -> str | None:
    """In iCalendar the start gives the time of day, unless there are several."""
    if not schedule.rules:
        return None
    fields = rule_fields(schedule.rules[0])
    if "," not in fields.get("BYHOUR", "") + fields.get("BYMINUTE", ""):
        fields = {name: value for name, value in fields.items() if name not in ("BYHOUR", "BYMINUTE")}
    return rule_text(fields | ({"UNTIL": f"{schedule.until:%Y%m%d}"} if schedule.until else {}))
