"""A daily or rarer repeat, taken apart into its days and times so that one can change while the others stay."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import product
from typing import NamedTuple

from bot.timeparse import recurrence
from bot.timeparse.schedule import Schedule

_DAY = timedelta(days=1)
_FIELD_ORDER = ("FREQ", "INTERVAL", "BYMONTH", "BYDAY", "BYMONTHDAY", "BYSETPOS", "WKST")
_SHORTEST_MONTH = 28


class Slot(NamedTuple):
    day: str  # a rule with one day in each round, and no time
    time: timedelta  # since midnight

    def shifted(self, by: timedelta) -> "Slot | None":
        """None if that passes midnight and no rule names the other day, as with the day after the first Monday."""
        days, time = divmod(self.time + by, _DAY)
        rule = recurrence.fields(self.day)
        weekday, month_day = rule.get("BYDAY"), rule.get("BYMONTHDAY")
        if not days or not (weekday or month_day):
            return Slot(self.day, time)
        if weekday in recurrence.WEEKDAYS and not month_day and "BYSETPOS" not in rule:
            rule["BYDAY"] = recurrence.WEEKDAYS[(recurrence.WEEKDAYS.index(weekday) + days) % 7]
        elif month_day and month_day.isdecimal() and not weekday and 0 < int(month_day) + days <= _SHORTEST_MONTH:
            rule["BYMONTHDAY"] = str(int(month_day) + days)
        elif (month_day, days) in (("1", -1), ("-1", 1)) and not weekday and "BYMONTH" not in rule:
            rule["BYMONTHDAY"] = str(days)
        else:
            return None
        return Slot(recurrence.serialize(rule), time)


def slots_of(schedule: Schedule) -> list[Slot]:
    """With the day and time that an imported rule leaves to its start."""
    start, slots = schedule.start, list[Slot]()
    for rule in map(recurrence.fields, schedule.rules):
        hours, minutes = rule.pop("BYHOUR", str(start.hour)), rule.pop("BYMINUTE", str(start.minute))
        if not rule.keys() & {"BYDAY", "BYMONTHDAY"}:
            implied = {
                "WEEKLY": {"BYDAY": recurrence.WEEKDAYS[start.weekday()]},
                "MONTHLY": {"BYMONTHDAY": str(start.day)},
                "YEARLY": {"BYMONTH": str(start.month), "BYMONTHDAY": str(start.day)},
            }
            rule = implied.get(rule["FREQ"], {}) | rule
        for day, hour, minute in product(single_days(rule), hours.split(","), minutes.split(",")):
            slots.append(Slot(day, timedelta(hours=int(hour), minutes=int(minute))))
    return list(dict.fromkeys(slots))


def single_days(rule: dict[str, str]) -> list[str]:
    """A rule for each of its days. Those from which BYSETPOS picks one belong together."""
    rule = {name: rule[name] for name in _FIELD_ORDER if name in rule}
    listed = rule.keys() & {"BYDAY", "BYMONTHDAY"}
    if len(listed) != 1 or "BYSETPOS" in rule:
        return [recurrence.serialize(rule)]
    [name] = listed
    return [recurrence.serialize(rule | {name: day}) for day in rule[name].split(",")]


def times_by_day(slots: Iterable[Slot]) -> dict[str, tuple[timedelta, ...]]:
    times: dict[str, set[timedelta]] = {}
    for slot in slots:
        times.setdefault(slot.day, set()).add(slot.time)
    return {day: tuple(sorted(its)) for day, its in times.items()}


def rules_of(slots: Iterable[Slot]) -> tuple[str, ...]:
    """Weekdays with the same times share a rule, and so do hours, except where BYSETPOS would pick among them."""
    weekdays: dict[tuple[str, tuple[timedelta, ...]], list[str]] = {}
    for day, times in times_by_day(slots).items():
        rule = recurrence.fields(day)
        can_share = "BYDAY" in rule and "BYSETPOS" not in rule
        shared = recurrence.serialize(rule | {"BYDAY": ""}) if can_share else day
        weekdays.setdefault((shared, times), []).extend([rule["BYDAY"]] if can_share else [])
    rules = []
    for (shared, times), days in weekdays.items():
        days.sort(key=lambda day: (day[:-2], recurrence.WEEKDAYS.index(day[-2:])))
        rule = recurrence.fields(shared) | ({"BYDAY": ",".join(days)} if days else {})
        hours: dict[tuple[int, int], list[str]] = {}
        for hour, minute in (divmod(time.seconds // 60, 60) for time in times):
            hours.setdefault((minute, hour * ("BYSETPOS" in rule)), []).append(str(hour))
        for (minute, _), its in hours.items():
            rules.append(recurrence.serialize(rule | {"BYHOUR": ",".join(its), "BYMINUTE": str(minute)}))
    return tuple(rules)
