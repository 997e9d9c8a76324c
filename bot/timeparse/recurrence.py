"""Checks iCalendar recurrence rules, and runs them from any point without replaying their past.

A round is one turn of a rule: a week for "every Monday and Friday", and two days for "every other day".
"""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import islice, product

from dateutil.rrule import rrulestr

from memory.calendar import WEEKDAYS, rule_fields, rule_text

PERIODS = {
    "MINUTELY": timedelta(minutes=1),
    "HOURLY": timedelta(hours=1),
    "DAILY": timedelta(days=1),
    "WEEKLY": timedelta(weeks=1),
}
_ALLOWED = {
    "FREQ": r"MINUTELY|HOURLY|DAILY|WEEKLY|MONTHLY|YEARLY",
    "INTERVAL": r"[1-9]\d{0,3}",
    "BYDAY": rf"([+-]?[1-5])?({'|'.join(WEEKDAYS)})",
    "BYMONTHDAY": r"-?([1-9]|[12]\d|3[01])",
    "BYMONTH": r"[1-9]|1[0-2]",
    "BYSETPOS": r"-?[1-5]",
    "BYHOUR": r"[01]?\d|2[0-3]",
    "BYMINUTE": r"[0-5]?\d",
    "WKST": "|".join(WEEKDAYS),
}
# With these, a frequent rule can be one that never fires, and finding that out takes minutes.
_MONTHLY_OR_YEARLY_ONLY = {"BYMONTHDAY", "BYSETPOS"}


def check(rule: str) -> str:
    parts = rule_fields(rule)
    if "FREQ" not in parts:
        raise ValueError("a repeat rule needs FREQ")
    for name, values in parts.items():
        unsupported = name not in _ALLOWED or (name in _MONTHLY_OR_YEARLY_ONLY and parts["FREQ"] in PERIODS)
        if unsupported or not all(re.fullmatch(_ALLOWED[name], value) for value in values.split(",")):
            raise ValueError(f"{name}={values} is not supported in a repeat rule")
    return rule_text(parts)


def step(rule: str) -> timedelta | None:
    """Returns the length of one round, or None for a monthly or yearly rule, whose rounds differ in length."""
    parts = rule_fields(rule)
    period = PERIODS.get(parts["FREQ"])
    return period and period * int(parts.get("INTERVAL", 1))


def first_day_of_round(day: date, frequency: str) -> date:
    monday = day - timedelta(days=day.weekday())
    return {"WEEKLY": monday, "MONTHLY": day.replace(day=1), "YEARLY": day.replace(month=1, day=1)}.get(frequency, day)


def wall_times(rule: str, start: datetime, since: datetime) -> Iterator[datetime]:
    """Yields the rule's naive local times from `since` on."""
    if (length := step(rule)) and since > start:
        start += (since - start) // length * length
    return (moment for moment in rrulestr(rule, dtstart=start) if moment >= since)


def is_within_a_day(rule: str) -> bool:
    return rule_fields(rule)["FREQ"] in ("MINUTELY", "HOURLY")


def one_for_each_time(rule: str, start: datetime) -> Iterator[tuple[str, datetime]]:
    """Yields, for each of the rule's times of day, the rule without times and its first occurrence at that time."""
    parts = rule_fields(rule)
    hours, minutes = parts.pop("BYHOUR", str(start.hour)), parts.pop("BYMINUTE", str(start.minute))
    for hour, minute in product(hours.split(","), minutes.split(",")):
        timed = rule_text(parts | {"BYHOUR": hour, "BYMINUTE": minute})
        yield from ((rule_text(parts), first) for first in islice(wall_times(timed, start, start), 1))
