"""Reads the words that name a dose or a stretch of the record. Both mostly lie in the past."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from bot.timeparse import read_period
from bot.timeparse.extraction import parse_time_only
from memory.text.time.parts import Daypart, Parts
from memory.text.time.time_of_day import since_midnight

_DAY = timedelta(days=1)
_LAST_DAYS = re.compile(r"(?:the )?(?:last|past) (\d{1,3}) days|(?:最近|过去) ?(\d{1,3}) ?天", re.IGNORECASE)
# A morning's dose may be due at any of these hours. The parts overlap, as people's use of them does.
_HOURS: dict[Daypart, range] = {
    "morning": range(3, 12),
    "noon": range(11, 15),
    "afternoon": range(12, 18),
    "evening": range(17, 24),
    "night": range(17, 24),
}


@dataclass(frozen=True)
class NamedTime:
    """Words such as "yesterday evening" or "8:00". `start` and `end` are in their speaker's zone."""

    start: datetime
    end: datetime
    parts: Parts

    @property
    def has_time_of_day(self) -> bool:
        return bool(self.parts.clocks or self.parts.dayparts)

    def includes(self, moment: datetime) -> bool:
        local, daypart = moment.astimezone(self.start.tzinfo), next(iter(self.parts.dayparts), None)
        if not self.start <= local < self.end:
            return False
        for clock in self.parts.clocks:
            is_either_half = not (clock.is_24_hour or daypart)
            hours = (
                {clock.hour, clock.hour + 12} if is_either_half else {since_midnight(clock, daypart).seconds // 3600}
            )
            if local.hour in hours and local.minute == clock.minute:
                return True
        return not self.parts.clocks and (daypart is None or local.hour in _HOURS[daypart])


def read_past_period(words: str, now: datetime, region: str | None) -> tuple[datetime, datetime] | None:
    """Like `read_period`, but "Monday" and "5 March" are the last ones, and not the next."""
    if counted := _LAST_DAYS.fullmatch(words.strip()):
        tomorrow = datetime.combine(now.date() + _DAY, time.min, now.tzinfo)
        return tomorrow - int(counted[1] or counted[2]) * _DAY, tomorrow
    if (parts := _parts(words, now, region)) is None:
        return None
    stated = parts.stated_fields().keys() - {"clocks", "dayparts"}
    days_back = 0
    if stated and stated <= {"weekdays", "days", "month"}:
        days_back = 330 if "month" in stated else 27 if "days" in stated else 6
    return read_period(words, now - days_back * _DAY, region=region)


def read_dose_time(words: str, now: datetime, region: str | None, *, ahead: bool = False) -> NamedTime | None:
    """A time of day with no day is within the last day, or with `ahead` it is today's."""
    words = re.sub("(?i)last night", "yesterday evening", words)  # The grammar keeps only the day of "last night".
    if (parts := _parts(words, now, region)) is None:
        return None
    if span := read_period(words, now, region=region) if ahead else read_past_period(words, now, region):
        return NamedTime(*span, parts)
    if not (parts.clocks or parts.dayparts):
        return None
    start = datetime.combine(now.date(), time.min, now.tzinfo) if ahead else now - timedelta(hours=23)
    return NamedTime(start, start + _DAY, parts)


def split_off_time(words: str, now: datetime, region: str | None) -> tuple[str, str]:
    """Splits "Oma this week" into the words that name a routine and the longest ending that is a time."""
    for cut in (found.start() for found in re.finditer(r"[^\s\u4e00-\u9fff]+|\S", words[:200])):
        ending = words[cut:]
        if not ending.isdecimal() and (_LAST_DAYS.fullmatch(ending) or read_dose_time(ending, now, region)):
            return words[:cut].strip(), ending
    return words.strip(), ""


def _parts(words: str, now: datetime, region: str | None) -> Parts | None:
    return parse_time_only(re.sub(r"['’]s\b", "", words), now, region)
