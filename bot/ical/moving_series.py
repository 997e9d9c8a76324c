"""Gives a series new times, and takes its end and its exceptions along."""

from collections.abc import Callable
from datetime import date, datetime, timedelta

from bot.ical.expansion import on_days
from memory.calendar import DAY, WEEKDAYS, CalendarEvent, as_datetime, day_of, rule_fields, rule_text

_SAME_WEEK = 3 * DAY
_LONGEST_COUNTED = 3660 * DAY


def moved_rule(rule: str, day: date | None, *, has_new_time: bool) -> str | None:
    """Returns the rule for another time of day, or another `day`. It is None if that cannot be told from one day."""
    fields = rule_fields(rule)
    if has_new_time:
        fields = {name: value for name, value in fields.items() if name not in ("BYHOUR", "BYMINUTE", "BYSECOND")}
    if day is None:
        return rule_text(fields)
    picks = {name: value for name, value in fields.items() if name.startswith("BY")}
    if picks.keys() - {"BYDAY" if fields["FREQ"] == "WEEKLY" else "BYMONTHDAY"} or "," in "".join(picks.values()):
        return None
    moved = {"BYDAY": WEEKDAYS[day.weekday()], "BYMONTHDAY": str(day.day)}
    return rule_text(fields | {name: moved[name] for name in picks})


def moved_end(bare: CalendarEvent, since: date, shift: timedelta) -> date | None:
    """Returns the last day of a series without exceptions once it has moved by some days, so that no time is lost."""
    rules = [rule_fields(rule) for rule in bare.rules]
    if not rules or not all({"UNTIL", "COUNT"} & rule.keys() for rule in rules):
        return None
    untils = [datetime.fromisoformat(rule["UNTIL"]) for rule in rules if "UNTIL" in rule]
    days = [(until.astimezone(bare.begins_at.tzinfo) if until.tzinfo else until).date() for until in untils]
    last_time = max(each.day for each in on_days(bare, since, max(since, day_of(bare.start)) + _LONGEST_COUNTED))
    last = max([last_time, *days])
    return last + shift if last == last_time and abs(shift) < 7 * DAY else last


def with_exceptions_of(
    old: CalendarEvent, new: CalendarEvent, since: date, move: Callable[[date], date | None]
) -> CalendarEvent:
    """A break or a swap is for a day or a week, so it goes to the moved series' nearest time.

    `move` gives the new time of one that the old series had beside its rule. Times before `since` are left out.
    """
    bare = old.replace(skipped=(), changed=(), added=())

    def new_time(local: date) -> date | None:
        day = day_of(local)
        if local in old.added:
            return move(local) if day >= since else None
        week = day - _SAME_WEEK, day + _SAME_WEEK
        # A time that the old series had on another day is another lesson, and not this one moved.
        others = {each.day for each in on_days(bare, *week)} - {day}
        found = [each for each in on_days(new, *week) if each.day not in others] if day >= since else []
        return min(found, key=lambda each: abs(each.day - day)).event.start if found else None

    added, changed = [*filter(None, map(new_time, old.added))], list[CalendarEvent]()
    skipped = [*filter(None, map(new_time, old.skipped))]
    for each in (each for each in old.changed if each.replaces and each.replaces not in old.skipped):
        id = new_time(each.replaces or each.start)
        if day_of(each.start) < since:  # It has been brought forward.
            skipped += filter(None, [id])
        elif id or each.start != each.replaces:
            added += [] if id else [as_own_time(new, each.start)]
            changed.append(following(each, old, new, id or added[-1]))
    return new.replace(added=tuple(dict.fromkeys(added)), skipped=tuple(dict.fromkeys(skipped)), changed=tuple(changed))


def following(occurrence: CalendarEvent, old: CalendarEvent, new: CalendarEvent, id: date | None) -> CalendarEvent:
    """Returns a changed occurrence that keeps only what was special about it, and otherwise follows its series."""
    usual, renamed = as_usual(old, occurrence), occurrence.replace(replaces=id)
    groups = [("start", "end"), ("takes", "needs_taking"), ("title",), ("place",), ("goes",), ("notes",)]
    special = [group for group in groups if any(getattr(occurrence, name) != getattr(usual, name) for name in group)]
    kept = {name: getattr(occurrence, name) for group in special for name in group}
    return as_usual(new, renamed).replace(**kept, and_later=occurrence.and_later)


def as_usual(series: CalendarEvent, occurrence: CalendarEvent) -> CalendarEvent:
    """Returns what the occurrence would be if it had not been changed."""
    usual = series.starting(occurrence.replaces or series.start)
    return usual.replace(rules=(), added=(), skipped=(), changed=(), replaces=occurrence.replaces)


def as_own_time(series: CalendarEvent, local: date) -> date:
    """A series' own times are all dates, or all times of day."""
    if series.all_day:
        return day_of(local)
    return local if isinstance(local, datetime) else datetime.combine(local, as_datetime(series.start).time())
