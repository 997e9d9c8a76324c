"""Splits a daily or rarer repeat into slots, each one day and one time, so that one can change while others stay."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import product
from typing import NamedTuple

from bot.timeparse.schedule import DAY, Schedule
from memory.calendar import WEEKDAYS, rule_fields, rule_text

_FIELD_ORDER = ("FREQ", "INTERVAL", "BYMONTH", "BYDAY", "BYMONTHDAY", "BYSETPOS", "WKST")
_SHORTEST_MONTH = 28


class Slot(NamedTuple):
    day: str  # This is a recurrence rule with one day in each round, and no time.
    time: timedelta  # The time is counted from midnight.

    def shifted(self, by: timedelta) -> "Slot | None":
        """Returns the moved slot, or None if no rule can name its new day, such as the day after the first Monday."""
        days, time = divmod(self.time + by, DAY)
        rule = rule_fields(self.day)
        weekday, month_day = rule.get("BYDAY"), rule.get("BYMONTHDAY")
        if not days or not (weekday or month_day):
            return Slot(self.day, time)
        if weekday in WEEKDAYS and not month_day and "BYSETPOS" not in rule:
            rule["BYDAY"] = WEEKDAYS[(WEEKDAYS.index(weekday) + days) % 7]
        elif month_day and month_day.isdecimal() and not weekday and 0 < int(month_day) + days <= _SHORTEST_MONTH:
            rule["BYMONTHDAY"] = str(int(month_day) + days)
        elif (month_day, days) in (("1", -1), ("-1", 1)) and not weekday and "BYMONTH" not in rule:
            rule["BYMONTHDAY"] = str(days)
        else:
            return None
        return Slot(rule_text(rule), time)


def slots_of(schedule: Schedule) -> list[Slot]:
    """Returns the schedule's slots. An imported rule that names no day or time takes them from the start."""
    start, slots = schedule.start, list[Slot]()
    for rule in map(rule_fields, schedule.rules):
        hours, minutes = rule.pop("BYHOUR", str(start.hour)), rule.pop("BYMINUTE", str(start.minute))
        if not rule.keys() & {"BYDAY", "BYMONTHDAY"}:
            implied = {
                "WEEKLY": {"BYDAY": WEEKDAYS[start.weekday()]},
                "MONTHLY": {"BYMONTHDAY": str(start.day)},
                "YEARLY": {"BYMONTH": str(start.month), "BYMONTHDAY": str(start.day)},
            }
            rule = implied.get(rule["FREQ"], {}) | rule
        for day, hour, minute in product(single_days(rule), hours.split(","), minutes.split(",")):
            slots.append(Slot(day, timedelta(hours=int(hour), minutes=int(minute))))
    return list(dict.fromkeys(slots))


def single_days(rule: dict[str, str]) -> list[str]:
    """Splits a rule into one for each of its days. Days from which BYSETPOS picks one stay together."""
    rule = {name: rule[name] for name in _FIELD_ORDER if name in rule}
    listed = rule.keys() & {"BYDAY", "BYMONTHDAY"}
    if len(listed) != 1 or "BYSETPOS" in rule:
        return [rule_text(rule)]
    [name] = listed
    return [rule_text(rule | {name: day}) for day in rule[name].split(",")]


def times_by_day(slots: Iterable[Slot]) -> dict[str, tuple[timedelta, ...]]:
    times: dict[str, set[timedelta]] = {}
    for slot in slots:
        times.setdefault(slot.day, set()).add(slot.time)
    return {day: tuple(sorted(day_times)) for day, day_times in times.items()}


def rules_of(slots: Iterable[Slot]) -> tuple[str, ...]:
    """Joins slots into rules. Weekdays with the same times share a rule, as do hours, unless it has BYSETPOS."""
    weekdays: dict[tuple[str, tuple[timedelta, ...]], list[str]] = {}
    for day, times in times_by_day(slots).items():
        rule = rule_fields(day)
        can_share = "BYDAY" in rule and "BYSETPOS" not in rule
        shared = rule_text(rule | {"BYDAY": ""}) if can_share else day
        weekdays.setdefault((shared, times), []).extend([rule["BYDAY"]] if can_share else [])
    rules = []
    for (shared, times), days in weekdays.items():
        days.sort(key=lambda day: (day[:-2], WEEKDAYS.index(day[-2:])))
        rule = rule_fields(shared) | ({"BYDAY": ",".join(days)} if days else {})
        hours: dict[tuple[int, int], list[str]] = {}
        for hour, minute in (divmod(time.seconds // 60, 60) for time in times):
            hours.setdefault((minute, hour * ("BYSETPOS" in rule)), []).append(str(hour))
        for (minute, _), shared_hours in hours.items():
            rules.append(rule_text(rule | {"BYHOUR": ",".join(shared_hours), "BYMINUTE": str(minute)}))
    return tuple(rules)
