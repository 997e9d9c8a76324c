"""Checks iCalendar recurrence rules, and runs them from any point without replaying their past.

A round is one turn of a rule: a week for "every Monday and Friday", and two days for "every other day".
"""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import islice, product

from dateutil.rrule import rrulestr

WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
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


def fields(rule: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in rule.upper().removeprefix("RRULE:").split(";") if part)
    return {name: value for name, _, value in pairs}


def serialize(rule_fields: dict[str, str]) -> str:
    return ";".join(f"{name}={value}" for name, value in rule_fields.items())


def check(rule: str) -> str:
    rule_fields = fields(rule)
    if "FREQ" not in rule_fields:
        raise ValueError("a repeat rule needs FREQ")
    for name, values in rule_fields.items():
        unsupported = name not in _ALLOWED or (name in _MONTHLY_OR_YEARLY_ONLY and rule_fields["FREQ"] in PERIODS)
        if unsupported or not all(re.fullmatch(_ALLOWED[name], value) for value in values.split(",")):
            raise ValueError(f"{name}={values} is not supported in a repeat rule")
    return serialize(rule_fields)


def step(rule: str) -> timedelta | None:
    """Returns the length of one round, or None for a monthly or yearly rule, whose rounds differ in length."""
    rule_fields = fields(rule)
    period = PERIODS.get(rule_fields["FREQ"])
    return period and period * int(rule_fields.get("INTERVAL", 1))


def first_day_of_round(day: date, frequency: str) -> date:
    monday = day - timedelta(days=day.weekday())
    return {"WEEKLY": monday, "MONTHLY": day.replace(day=1), "YEARLY": day.replace(month=1, day=1)}.get(frequency, day)


def wall_times(rule: str, start: datetime, since: datetime) -> Iterator[datetime]:
    """Yields the rule's naive local times from `since` on."""
    if (length := step(rule)) and since > start:
        start += (since - start) // length * length
    return (moment for moment in rrulestr(rule, dtstart=start) if moment >= since)


def is_within_a_day(rule: str) -> bool:
    return fields(rule)["FREQ"] in ("MINUTELY", "HOURLY")


def one_for_each_time(rule: str, start: datetime) -> Iterator[tuple[str, datetime]]:
    """Yields, for each of the rule's times of day, the rule without times and its first occurrence at that time."""
    rule_fields = fields(rule)
    hours, minutes = rule_fields.pop("BYHOUR", str(start.hour)), rule_fields.pop("BYMINUTE", str(start.minute))
    for hour, minute in product(hours.split(","), minutes.split(",")):
        timed = serialize(rule_fields | {"BYHOUR": hour, "BYMINUTE": minute})
        yield from ((serialize(rule_fields), first) for first in islice(wall_times(timed, start, start), 1))
