"""Resolves the stated parts of a time to a schedule, or to the reason why Kith must ask."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

from dateutil.easter import easter
from dateutil.relativedelta import relativedelta

from bot.timeparse.models import Unclear
from bot.timeparse.rrule_builder import build_schedule
from bot.timeparse.schedule import DAY, END_OF_DAY, Schedule
from memory.text.time.parts import AHEAD, DATE, SHIFT, TIME, WITHIN_A_DAY, Parts
from memory.text.time.time_of_day import times_of_day

_YEARS_SEARCHED = 9  # This covers the longest wait for a 29th of February.
_MAX_YEAR = 2200
_NAMES_A_DAY = ("days", "weekdays", "workday", "easter", "days_ahead")


def resolve(parts: Parts, now: datetime) -> Schedule | Unclear:
    now = now.replace(microsecond=0)
    try:
        outcome = _resolve(parts, now)
    except (ValueError, OverflowError):  # The words hold a figure that no calendar or clock has.
        known = parts.without(*DATE, *SHIFT, "interval", "count")
        outcome = Unclear(reason="too_often" if parts.interval == 0 else "impossible", known=known)
    if isinstance(outcome, Unclear) and (ahead := outcome.known.days_ahead) is not None:
        # "Tomorrow" must be the same day if the answer comes after midnight.
        return outcome.model_copy(update={"known": on_day(outcome.known, now.date() + ahead * DAY)})
    return outcome


def on_day(parts: Parts, day: date) -> Parts:
    return parts.without(*DATE).replace(year=day.year, month=day.month, days=(day.day,))


def matching_days(parts: Parts, today: date) -> Iterator[date]:
    """Yields the days that fit the date in `parts`, from today on unless `parts` names an earlier period."""
    first, last = _search_range(parts, today)
    days = (first + index * DAY for index in range((last - first).days + 1))
    return (day for day in days if _fits(parts, day))


def _shift_day(day: date, parts: Parts) -> date:
    return day + relativedelta(months=parts.plus_months or 0, days=parts.plus_days or 0)


def _resolve(parts: Parts, now: datetime) -> Schedule | Unclear:
    if parts.doubtful:
        return Unclear(reason="ambiguous", known=parts.without("doubtful", "until", "excepted"))
    if any(not (0 <= clock.hour <= 24 and 0 <= clock.minute < 60 and 0 <= clock.second < 60) for clock in parts.clocks):
        return Unclear(reason="impossible", lacks="time", known=parts.without("clocks"))
    if parts.vague and not parts.has(*TIME, "plus_seconds"):
        return Unclear(reason="missing", lacks="time" if parts.has(*DATE, "frequency") else None, known=parts)
    return _resolve_repeat(parts, now) if parts.frequency else _resolve_once(parts, now)


def _resolve_once(parts: Parts, now: datetime) -> Schedule | Unclear:
    if parts.window and not parts.clocks:
        parts = parts.replace(clocks=parts.window[:1], window=None)
    if parts.has("until", "excepted"):
        return Unclear(reason="ambiguous", known=parts.without("until", "excepted"))
    if not parts.has(*DATE, *SHIFT, *TIME):
        return Unclear(reason="missing", known=parts)
    if parts.plus_seconds is not None and not parts.relative:
        return _resolve_delay(parts, now)
    if parts.has("plus_days", "plus_months") and not parts.relative:
        day = _shift_day(now.date(), parts)
        if parts.weekdays:  # "in two weeks on Tuesday"
            ahead_by = parts.weekdays[0] - day.weekday()
            day += (ahead_by % 7 if parts.plus_months else ahead_by) * DAY
        if parts.has(*DATE) and not _fits(parts.without(*AHEAD), day):
            return Unclear(reason="ambiguous", lacks="day", known=parts.without(*DATE, *SHIFT))
        parts = on_day(parts.without(*SHIFT), day)
    if parts.has(*DATE) and not parts.has(*_NAMES_A_DAY):
        if not (parts.same_time and parts.has(*AHEAD)):
            return Unclear(reason="missing", lacks="day", known=parts)
        ahead = relativedelta(
            years=parts.years_ahead or 0, months=parts.months_ahead or 0, weeks=parts.weeks_ahead or 0
        )
        parts = on_day(parts, now.date() + ahead)
    return _resolve_on_day(parts, now)


def _resolve_delay(parts: Parts, now: datetime) -> Schedule | Unclear:
    if parts.has("clocks", "days", "weekdays") or parts.days_ahead:
        return Unclear(reason="ambiguous")
    moment = _apply_offset(now, parts)
    if moment.timestamp() <= now.timestamp():
        return Unclear(reason="past")
    return _one_off(moment, parts).model_copy(update={"needs_zone": False})


def _resolve_on_day(parts: Parts, now: datetime) -> Schedule | Unclear:
    zone = ZoneInfo(parts.zone or str(now.tzinfo))
    undated = parts.without(*DATE)
    today = now.date() if parts.has(*DATE) else now.astimezone(zone).date()
    # A weekday beside a full date is checked, not searched for: one of the two is a slip.
    searched = parts.without("weekdays") if parts.month and parts.days else parts
    days = list(islice(matching_days(searched, today), 16))
    if not days or not _fits(parts, days[0]):
        return Unclear(reason="ambiguous" if parts.weekdays else "impossible", lacks="day", known=undated)
    if parts.month and not parts.weekdays:
        days = [day for day in days if day.year == days[0].year]
    ahead = [_apply_offset(moment, parts) for moment in _next_moments(parts, days, now.astimezone(zone))]
    if ahead and ahead[0].timestamp() > now.timestamp():
        return schedule_of_moments(ahead, parts)
    if days[0] == now.date() and not parts.has("clocks", *SHIFT):
        return Unclear(reason="missing", lacks="time", known=parts)
    return Unclear(reason="past", known=undated.without(*SHIFT))


def _next_moments(parts: Parts, days: list[date], now: datetime) -> list[datetime]:
    """Returns the next moment for each time and day that was named."""
    times = times_of_day(parts, now)
    # A bare 8 that has passed is this evening's, unless that has passed too or another day may be meant.
    may_be_tonight = not parts.has(*DATE) or parts.has("days_ahead", "year")
    moments = [
        datetime.combine(day, time(), now.tzinfo) + offset
        for day in days
        for offset in (times_of_day(parts, now, today=True) if may_be_tonight and day == now.date() else times)
    ]
    wanted = len(times) * max(1, len(parts.days) or len(parts.weekdays))
    return [moment for moment in moments if moment.timestamp() > now.timestamp()][:wanted]


def _apply_offset(moment: datetime, parts: Parts) -> datetime:
    """Adds the offset in `parts`. Days and months count on the calendar, and hours as elapsed time."""
    if parts.has("plus_days", "plus_months"):
        moment = datetime.combine(_shift_day(moment.date(), parts), moment.timetz())
    return (moment.astimezone(UTC) + timedelta(seconds=parts.plus_seconds or 0)).astimezone(moment.tzinfo)


def _one_off(moment: datetime, parts: Parts) -> Schedule:
    if moment.year > _MAX_YEAR:
        raise OverflowError
    return Schedule.once(moment).model_copy(update={"zone_named": bool(parts.zone)})


def schedule_of_moments(moments: list[datetime], parts: Parts) -> Schedule:
    """Returns a schedule of just these moments. More than one are stored as yearly rules that end at the last."""
    if len(moments) == 1:
        return _one_off(moments[0], parts)
    rules = tuple(
        f"FREQ=YEARLY;BYMONTH={at.month};BYMONTHDAY={at.day};BYHOUR={at.hour};BYMINUTE={at.minute}" for at in moments
    )
    return _one_off(moments[0], parts).model_copy(update={"rules": rules, "until": moments[-1].replace(tzinfo=None)})


def _resolve_repeat(parts: Parts, now: datetime) -> Schedule | Unclear:
    now = now.astimezone(ZoneInfo(parts.zone or str(now.tzinfo)))
    if not parts.starting and parts.has(*AHEAD, "plus_days", "plus_months") and not parts.relative:
        stated_period = Parts(**{name: getattr(parts, name) for name in (*AHEAD, "plus_days", "plus_months")})
        bounded = parts.frequency in WITHIN_A_DAY or (parts.frequency == "DAILY" and parts.has(*AHEAD[1:]))
        parts = parts.without(*AHEAD, "plus_days", "plus_months").replace(starting=stated_period)
        parts = parts.replace(until=stated_period) if bounded and not parts.until else parts
    begins = boundary_day(parts.starting, now.date()) if parts.starting else None
    outcome = build_schedule(parts, begins, now)
    if isinstance(outcome, Unclear):
        return outcome
    schedule = with_end(outcome.model_copy(update={"zone_named": bool(parts.zone)}), parts, now)
    return schedule if schedule.upcoming(now) else Unclear(reason="past", known=parts.without("until", "starting"))


def with_end(schedule: Schedule, parts: Parts, now: datetime) -> Schedule:
    if parts.until:
        schedule = schedule.model_copy(update={"until": _repeat_end(parts.until, schedule, now)})
    return schedule if parts.count is None else schedule.limited_to(parts.count)


def boundary_day(parts: Parts, today: date, *, last: bool = False) -> date:
    """Returns the first day of the period that `parts` names, or with `last` its last day."""
    days = matching_days(parts, today)
    edge = next(days, None)
    if edge is None:
        raise ValueError("no such day")
    if last and parts.has(*DATE) and not parts.has(*_NAMES_A_DAY):
        for day in days:
            if day - edge > DAY:
                break
            edge = day
    return _shift_day(edge, parts)


def _repeat_end(until: Parts, schedule: Schedule, now: datetime) -> datetime:
    if until.plus_seconds:
        begins = max(now.replace(tzinfo=None), schedule.start - (schedule.shortest_gap or DAY))
        return begins + timedelta(seconds=until.plus_seconds)
    if not until.has(*DATE, *TIME):  # "for five days" counts from the first
        return datetime.combine(_shift_day(schedule.start.date(), until), schedule.start.time()) - timedelta(seconds=1)
    day = boundary_day(until, schedule.start.date() if not until.has(*AHEAD) else now.date(), last=True)
    if not until.has(*TIME):
        return datetime.combine(day, END_OF_DAY)
    end = datetime.combine(day, time()) + times_of_day(until, now, today=day == now.date())[0]
    return end + DAY if end < schedule.start and not until.has(*DATE) else end


def _search_range(parts: Parts, today: date) -> tuple[date, date]:
    if parts.days_ahead is not None:
        day = today + parts.days_ahead * DAY
        return day, day
    if parts.weeks_ahead is not None:
        monday = today + timedelta(weeks=parts.weeks_ahead, days=-today.weekday())
        return monday, monday + 6 * DAY
    if parts.months_ahead is not None:
        first = today + relativedelta(months=parts.months_ahead, day=1)
        return first, first + relativedelta(day=31)
    if parts.has("year", "years_ahead"):
        year = parts.year or today.year + (parts.years_ahead or 0)
        return date(year, 1, 1), date(year, 12, 31)
    return today + parts.not_today * DAY, today + relativedelta(years=_YEARS_SEARCHED)


def _fits(parts: Parts, day: date) -> bool:
    if parts.month not in (None, day.month) or (parts.weekdays and day.weekday() not in parts.weekdays):
        return False
    length = monthrange(day.year, day.month)[1]
    if parts.days and day.day not in parts.days and day.day - length - 1 not in parts.days:
        return False
    if parts.nth and (day.day + 6) // 7 not in parts.nth and (day.day - length - 1) // 7 not in parts.nth:
        return False
    if parts.workday:
        working = [number for number in range(1, length + 1) if day.replace(day=number).weekday() < 5]
        return day.day in working[parts.workday - (parts.workday > 0) :][:1]
    return not parts.easter or day == easter(day.year)
