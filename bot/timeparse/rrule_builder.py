"""Builds the recurrence rules for a repeat that a person described."""

from datetime import UTC, date, datetime, time, timedelta

from bot.timeparse import recurrence
from bot.timeparse.models import Unclear
from bot.timeparse.schedule import DAY, Schedule
from memory.calendar import WEEKDAYS, rule_text
from memory.text.time.parts import TIME, WITHIN_A_DAY, Parts
from memory.text.time.rules import WORKING_DAYS
from memory.text.time.time_of_day import since_midnight, times_of_day

_LEAP_YEAR = 2000


def build_schedule(parts: Parts, begins: date | None, now: datetime) -> Schedule | Unclear:
    """Returns a schedule that starts at its first occurrence. Raises `ValueError` for an impossible repeat."""
    if parts.interval is not None and not 0 < parts.interval < 10_000:
        raise ValueError("no such interval")
    if parts.excepted:
        kept = tuple(day for day in parts.weekdays or range(7) if day not in parts.excepted)
        if not kept:
            raise ValueError("every day is excepted")
        parts = parts.replace(weekdays=kept)
    if parts.frequency in WITHIN_A_DAY:
        return _repeat_within_a_day(parts, begins, now)
    if parts.window and not parts.clocks:
        parts = parts.replace(clocks=parts.window[:1])
    times = times_of_day(parts, now)
    if parts.frequency == "DAILY" and len(times) < (parts.times_a_day or 0):
        return Unclear(reason="missing", lacks="time", known=parts)
    if parts.has("plus_days", "plus_months", "easter"):
        return Unclear(reason="ambiguous")
    return _repeat_on_days(
        parts, [moment + timedelta(seconds=parts.plus_seconds or 0) for moment in times], begins, now
    )


def _repeat_within_a_day(parts: Parts, begins: date | None, now: datetime) -> Schedule | Unclear:
    step = recurrence.PERIODS[str(parts.frequency)] * (parts.interval or 1)
    if parts.has("days", "month") or (parts.dayparts and not parts.clocks):
        return Unclear(reason="ambiguous")
    if parts.window:
        first, last = map(since_midnight, parts.window)
        while last <= first:
            last += timedelta(hours=24 if parts.window[1].is_24_hour else 12)
        times = [first + index * step for index in range((last - first) // step + 1)]
        return _repeat_on_days(parts.replace(frequency="DAILY", interval=None), times, begins, now)
    if parts.has(*TIME) or (begins and begins > now.date()):
        start = datetime.combine(begins or now.date(), time()) + times_of_day(parts, now)[0]
    else:
        delay = timedelta(seconds=parts.plus_seconds) if parts.plus_seconds else step
        start = (now.astimezone(UTC) + delay).astimezone(now.tzinfo).replace(tzinfo=None)
    rule = {"FREQ": str(parts.frequency)} | _interval(parts) | _by_weekday(parts.weekdays)
    needs_zone = parts.has(*TIME, "weekdays", "starting", "until")
    rules = (rule_text(rule),)
    return Schedule(start=start, fold=start.fold, zone=str(now.tzinfo), rules=rules, needs_zone=needs_zone)


def _repeat_on_days(parts: Parts, times: list[timedelta], begins: date | None, now: datetime) -> Schedule | Unclear:
    if begins and not parts.has("days", "weekdays", "workday"):
        implied: dict[str, dict[str, object]] = {
            "WEEKLY": {"weekdays": (begins.weekday(),)},
            "MONTHLY": {"days": (begins.day,)},
            "YEARLY": {"days": (begins.day,), "month": begins.month},
        }
        parts = parts.replace(**implied.get(str(parts.frequency), {}))
    if parts.frequency == "DAILY" and parts.weekdays and not parts.interval:
        parts = parts.replace(frequency="WEEKLY")
    patterns = day_patterns(parts)
    if not patterns:
        return Unclear(reason="missing", lacks="day", known=parts)
    if parts.frequency in ("MONTHLY", "YEARLY") and any(moment.days for moment in times):
        times = [min(max(moment, timedelta()), DAY - timedelta(minutes=1)) for moment in times]
    rules = []
    for pattern in patterns:
        # Hours can share a rule, except where BYSETPOS would then pick among them.
        hours: dict[tuple[int, int, int], list[str]] = {}
        for moment in times:
            hour, minute = divmod(moment.seconds // 60, 60)
            hours.setdefault((moment.days, minute, hour * ("BYSETPOS" in pattern)), []).append(str(hour))
        for (overflow, minute, _), shared_hours in hours.items():
            shifted_days = _by_weekday(tuple((day + overflow) % 7 for day in parts.weekdays)) if overflow else {}
            rules.append(pattern | shifted_days | {"BYHOUR": ",".join(shared_hours), "BYMINUTE": str(minute)})
    # The interval counts from the first occurrence, which is therefore found without it.
    opening = datetime.combine(max(begins or now.date(), now.date()), time())
    without_interval = Schedule(start=opening, zone=str(now.tzinfo), rules=tuple(map(rule_text, rules)))
    since = max(opening, now.replace(tzinfo=None) + timedelta(seconds=1))
    start = min(next(recurrence.wall_times(rule, opening, since)) for rule in without_interval.rules)
    with_interval = tuple(rule_text({"FREQ": rule["FREQ"]} | _interval(parts) | rule) for rule in rules)
    return Schedule(start=start, zone=without_interval.zone, rules=with_interval)


def day_patterns(parts: Parts) -> list[dict[str, str]]:
    """Returns the rule fields that select the repeat's days. The list is empty if the person named no day."""
    base = {"FREQ": str(parts.frequency)} | ({"BYMONTH": str(parts.month)} if parts.month else {})
    if parts.month:
        for day in parts.days:
            date(_LEAP_YEAR, parts.month, abs(day))  # This raises ValueError for the 30th of February.
    if parts.frequency == "DAILY":
        return [] if parts.days else [base | _by_weekday(parts.weekdays)]
    if parts.frequency == "WEEKLY":
        return [base | _by_weekday(parts.weekdays)] if parts.weekdays and not parts.has("days", "nth") else []
    if parts.frequency == "YEARLY" and not parts.month:
        return []
    if parts.workday:
        return [base | _by_weekday(WORKING_DAYS) | {"BYSETPOS": str(parts.workday)}]
    if parts.nth and parts.weekdays:
        return [base | {"BYDAY": ",".join(f"{n}{WEEKDAYS[d]}" for n in parts.nth for d in parts.weekdays)}]
    return [base | _by_day_of_month(day, parts.month) for day in parts.days]


def _by_day_of_month(day: int, month: int | None) -> dict[str, str]:
    """Returns the rule fields for a day of the month. A month that is too short for it uses its last day."""
    if day == 31 or (day, month) == (29, 2):
        return {"BYMONTHDAY": "-1"}
    if day in (29, 30) and month is None:
        return {"BYMONTHDAY": ",".join(map(str, range(28, day + 1))), "BYSETPOS": "-1"}
    return {"BYMONTHDAY": str(day)}


def _by_weekday(weekdays: tuple[int, ...]) -> dict[str, str]:
    return {"BYDAY": ",".join(WEEKDAYS[day] for day in sorted(set(weekdays)))} if weekdays else {}


def _interval(parts: Parts) -> dict[str, str]:
    return {"INTERVAL": str(parts.interval)} if (parts.interval or 1) > 1 else {}
