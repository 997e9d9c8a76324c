"""Describes a stored time or repeat to a person, in English or Chinese."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise, product
from math import inf
from typing import Literal

from babel.dates import format_date, format_timedelta, get_day_names, get_month_names, get_timezone_location
from babel.lists import format_list

from bot.timeparse.schedule import END_OF_DAY, MAX_OCCURRENCES, Schedule
from bot.timeparse.slots import Slot, rules_of, slots_of, times_by_day
from memory.calendar import WEEKDAYS, rule_fields

_UNITS = {
    "MINUTELY": ("minute", "分钟"),
    "HOURLY": ("hour", "小时"),
    "DAILY": ("day", "天"),
    "WEEKLY": ("week", "周"),
    "MONTHLY": ("month", "个月"),
    "YEARLY": ("year", "年"),
}
_Unit = Literal["week", "day", "hour", "minute", "second"]
_SECONDS_IN: dict[_Unit, int] = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_POSITIONS = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", -1: "last"}
_WORKING_DAYS = "MO,TU,WE,TH,FR"
_MAX_TIMES_LISTED = 6


def describe_moment(moment: datetime, language: str) -> str:
    """Returns words such as "Thursday 11 March 2027, 09:00 (London time)", in the moment's own zone."""
    place = describe_zone(moment, language)
    if language.startswith("zh"):
        return f"{format_date(moment, 'y年M月d日 EEEE', 'zh')} {moment:%H:%M}（{place}）"
    return f"{format_date(moment, 'EEEE d MMMM y', 'en')}, {moment:%H:%M} ({place})"


def describe_zone(moment: datetime, language: str) -> str:
    zone = str(moment.tzinfo)
    if "/" not in zone or zone.startswith("Etc/"):
        offset = f"{moment:%z}"
        return "UTC" if offset == "+0000" else f"UTC{offset[:3]}:{offset[3:]}"
    if language.startswith("zh"):
        return "北京时间" if zone == "Asia/Shanghai" else f"{get_timezone_location(zone, 'zh', return_city=True)}时间"
    return f"{zone.rpartition('/')[2].replace('_', ' ')} time"


def describe_length(seconds: float, language: str) -> str:
    """Returns words such as "1 hour" or "90 minutes", in the largest unit that needs no rounding."""
    locale = "zh" if language.startswith("zh") else "en"
    unit = next(unit for unit, length in _SECONDS_IN.items() if round(seconds) % length == 0)
    return format_timedelta(timedelta(seconds=seconds), granularity=unit, threshold=inf, locale=locale)


def describe_repeat(schedule: Schedule, language: str) -> str:
    """Returns words such as "every 2 weeks on Friday at 09:00, until 1 June 2027", or "" for a one-off."""
    if not schedule.repeats:
        return ""
    chinese = language.startswith("zh")
    groups = [schedule.rules] if schedule.repeats_within_a_day else _rules_by_times(schedule)
    text = ("；" if chinese else "; ").join(
        _describe_rules(rules, chinese, bare=schedule.is_a_few_dates) for rules in groups
    )
    if schedule.lead_seconds:
        lead, is_before = describe_length(abs(schedule.lead_seconds), language), schedule.lead_seconds > 0
        if chinese:
            text = f"在日程{'之前' if is_before else '之后'}{lead}，日程是{text}"
        else:
            text = f"{lead} {'before' if is_before else 'after'} the event, which is {text}"
    if schedule.until and not schedule.is_a_few_dates:
        until = _last_time(schedule, schedule.until)
        day = format_date(until, "long", "zh") if chinese else format_date(until, "d MMMM y", "en")
        clock = f" {until:%H:%M}" if _ends_within_its_last_day(schedule, until) else ""
        text += f"，直到{day}{clock}" if chinese else f", until {day}{clock}"
    return text


def _last_time(schedule: Schedule, until: datetime) -> datetime:
    """Returns the end to show: the last day if the person named one, and otherwise the last occurrence."""
    if until.time() == END_OF_DAY:
        return until
    rules_only = schedule.model_copy(update={"added": (), "skipped": (), "lead_seconds": 0})
    end, lookback = until.replace(tzinfo=schedule.first.tzinfo), timedelta(hours=1)
    while not (found := rules_only.upcoming(end - lookback, MAX_OCCURRENCES)) and until - lookback >= schedule.start:
        lookback *= 2
    return schedule.wall_time(found[-1]) if found else until


def _ends_within_its_last_day(schedule: Schedule, until: datetime) -> bool:
    endless = schedule.model_copy(update={"until": None, "added": (), "lead_seconds": 0})
    return any(at.date() == until.date() for at in endless.upcoming(until.replace(tzinfo=schedule.first.tzinfo)))


def _rules_by_times(schedule: Schedule) -> list[tuple[str, ...]]:
    """Groups the rules so that days are named together only if they have the same times and frequency."""
    groups: dict[object, list[Slot]] = {}
    for day, times in times_by_day(slots_of(schedule)).items():
        rule = rule_fields(day)
        groups.setdefault((rule["FREQ"], rule.get("INTERVAL"), times), []).extend(Slot(day, time) for time in times)
    return [rules_of(slots) for slots in groups.values()]


def _describe_rules(texts: Sequence[str], chinese: bool, *, bare: bool) -> str:
    """Describes rules that share a frequency. A `bare` description leaves out "every"."""
    locale, rules = "zh" if chinese else "en", [rule_fields(rule) for rule in texts]
    days = list(dict.fromkeys(day for rule in rules if (day := (_chinese_days if chinese else _english_days)(rule))))
    minutes = sorted(
        {
            60 * int(hour) + int(minute)
            for rule in rules
            for hour, minute in product(rule.get("BYHOUR", "").split(","), rule.get("BYMINUTE", "0").split(","))
            if hour
        }
    )
    times = [f"{minute // 60:02}:{minute % 60:02}" for minute in minutes]
    at = format_list(times, locale=locale)
    if len(times) > _MAX_TIMES_LISTED and len({later - earlier for earlier, later in pairwise(minutes)}) == 1:
        at = f"{times[0]}、{times[1]}……{times[-1]}" if chinese else f"{times[0]}, {times[1]} … {times[-1]}"
    interval, (unit, chinese_unit) = int(rules[0].get("INTERVAL", "1")), _UNITS[rules[0]["FREQ"]]
    on = format_list(days, locale=locale)
    if chinese:
        every = "" if bare else f"每{interval if interval > 1 else ''}{chinese_unit}"
        return f"{every}{'的' * bool(every and on)}{on} {at}".replace("每周的周", "每周").strip()
    every = "" if bare else f"every {interval} {unit}s" if interval > 1 else f"every {unit}"
    text = f"{every}{f' on {on}' * bool(on)}{f' at {at}' * bool(at)}".strip()
    return text.replace("every week on weekdays", "every weekday").replace("every week on ", "every ")


def _weekdays(rule: dict[str, str]) -> list[tuple[int, int]]:
    """Returns each weekday of the rule with its position in the month, which is 0 if it has none."""
    return [(WEEKDAYS.index(day[-2:]), int(day[:-2] or rule.get("BYSETPOS", "0"))) for day in rule["BYDAY"].split(",")]


def _english_days(rule: dict[str, str]) -> str:
    months = [get_month_names(locale="en")[int(month)] for month in rule.get("BYMONTH", "").split(",") if month]
    if rule.get("BYDAY") == _WORKING_DAYS:
        days = [f"the {_position(int(rule['BYSETPOS']))} working day" if "BYSETPOS" in rule else "weekdays"]
    elif "BYDAY" in rule:
        names = get_day_names(locale="en")
        days = [f"the {_position(nth)} {names[day]}" if nth else names[day] for day, nth in _weekdays(rule)]
    else:
        days = [f"the {_position(day)} day" if day < 0 else f"the {_ordinal(day)}" for day in _month_days(rule)]
    return " of ".join(format_list(names, locale="en") for names in (days, months) if names)


def _chinese_days(rule: dict[str, str]) -> str:
    def place(number: int) -> str:
        return "" if not number else "最后一个" if number == -1 else f"{'倒数' * (number < 0)}第{abs(number)}个"

    month = f"{rule['BYMONTH']}月" if "BYMONTH" in rule else ""
    if rule.get("BYDAY") == _WORKING_DAYS:
        return f"{month}{place(int(rule['BYSETPOS']))}工作日" if "BYSETPOS" in rule else f"{month}周一至周五"
    if "BYDAY" in rule:
        names = get_day_names("abbreviated", locale="zh")
        return month + "、".join(f"{place(nth)}{names[day]}" for day, nth in _weekdays(rule))
    return month + "、".join(
        f"{day}日" if day > 0 else f"{place(day)}日子".replace("个日子", "天") for day in _month_days(rule)
    )


def _month_days(rule: dict[str, str]) -> list[int]:
    days = [int(day) for day in rule.get("BYMONTHDAY", "").split(",") if day]
    return days[-1:] if "BYSETPOS" in rule else days


def _position(number: int) -> str:
    return _POSITIONS.get(number) or f"{_ordinal(-number)} last"


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
