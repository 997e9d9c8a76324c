"""A time as a model reports it, for wording and languages that the rules do not know. Code does the arithmetic."""

from datetime import date, datetime, time
from typing import Literal

from pydantic import BaseModel, Field

from bot.timeparse.models import Unclear
from bot.timeparse.resolver import on_day, resolve
from bot.timeparse.schedule import Schedule
from bot.timeparse.zones import find_zone
from memory.text.time.normalization import DAY_NAMES
from memory.text.time.parts import Parts, TimeOfDay

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

_MAX_TIMES = 48


class StatedTime(BaseModel):
    """Fill in only what the person said. Leave the rest empty, and do no date arithmetic."""

    in_minutes: int | None = Field(None, description="For a delay from now: 'in two hours' is 120")
    in_days: int | None = Field(None, description="0 for today, 1 for tomorrow, 14 for 'in two weeks'")
    year: int | None = None
    month: int | None = Field(None, description="1 to 12")
    day: int | None = Field(None, description="Day of the month; -1 for the last")
    weekdays: list[Weekday] = []
    next_week: bool = Field(False, description="The weekday is in the next calendar week")
    nth: int | None = Field(None, description="Which such weekday of the month: 1 for the first, -1 for the last")
    times: list[str] = Field([], description="24-hour HH:MM. Morning 09:00, noon 12:00, afternoon 15:00, evening 20:00")
    zone: str | None = Field(None, description="Only if the person named a zone or a city's time")
    repeat: Literal["minutely", "hourly", "daily", "weekly", "monthly", "yearly"] | None = None
    every: int | None = Field(None, description="2 for 'every other'")
    until: str | None = Field(None, description="Last day of a repeat, YYYY-MM-DD")
    count: int | None = Field(None, description="How many times in all")
    unsure: bool = Field(False, description="Part of the time was said but does not fit these fields")


def resolve_stated_time(stated: StatedTime, now: datetime) -> Schedule | Unclear:
    if len(stated.times) > _MAX_TIMES:
        return Unclear(reason="ambiguous")
    try:
        times = [time.fromisoformat(text.zfill(5)) for text in stated.times]
        until = on_day(Parts(), date.fromisoformat(stated.until)) if stated.until and stated.repeat else None
    except ValueError:
        return Unclear(reason="impossible")
    zone = find_zone(stated.zone) if stated.zone else None
    parts = Parts(
        plus_seconds=stated.in_minutes * 60 if stated.in_minutes else None,
        days_ahead=None if stated.day else stated.in_days,
        year=stated.year or None,
        month=stated.month or None,
        days=(stated.day,) if stated.day else (),
        weekdays=tuple(dict.fromkeys(map(DAY_NAMES.index, stated.weekdays))),
        weeks_ahead=1 if stated.next_week and not stated.day else None,
        nth=(stated.nth,) if stated.nth else (),
        clocks=tuple(TimeOfDay(at.hour, at.minute) for at in times),
        zone=None if zone == str(now.tzinfo) else zone,
        interval=stated.every or None,
        until=until,
        count=stated.count or None,
        doubtful=stated.unsure or bool(stated.zone and not zone),
    )
    return resolve(parts.replace(frequency=stated.repeat and stated.repeat.upper()), now)
