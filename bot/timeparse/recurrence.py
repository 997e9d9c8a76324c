"""iCalendar recurrence rules: check them, and run them from any point without replaying their past."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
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


def serialize(named: dict[str, str]) -> str:
    return ";".join(f"{name}={value}" for name, value in named.items())


def check(rule: str) -> str:
    named = fields(rule)
    if "FREQ" not in named:
        raise ValueError("a repeat rule needs FREQ")
    for name, values in named.items():
        unsupported = name not in _ALLOWED or (name in _MONTHLY_OR_YEARLY_ONLY and named["FREQ"] in PERIODS)
        if unsupported or not all(re.fullmatch(_ALLOWED[name], value) for value in values.split(",")):
            raise ValueError(f"{name}={values} is not supported in a repeat rule")
    return serialize(named)


def step(rule: str) -> timedelta | None:
    """The length of one round of the rule, where all rounds are as long."""
    named = fields(rule)
    period = PERIODS.get(named["FREQ"])
    return period and period * int(named.get("INTERVAL", 1))


def wall_times(rule: str, start: datetime, since: datetime) -> Iterator[datetime]:
    """The rule's naive local times from `since` on."""
    if (length := step(rule)) and since > start:
        start += (since - start) // length * length
    return (moment for moment in rrulestr(rule, dtstart=start) if moment >= since)


def is_within_a_day(rule: str) -> bool:
    return fields(rule)["FREQ"] in ("MINUTELY", "HOURLY")


def one_for_each_time(rule: str, start: datetime) -> Iterator[tuple[str, datetime]]:
    """The rule without its times of day, and its first occurrence at each of them."""
    named = fields(rule)
    hours, minutes = named.pop("BYHOUR", str(start.hour)), named.pop("BYMINUTE", str(start.minute))
    for hour, minute in product(hours.split(","), minutes.split(",")):
        timed = serialize(named | {"BYHOUR": hour, "BYMINUTE": minute})
        yield from ((serialize(named), first) for first in islice(wall_times(timed, start, start), 1))
