"""The event that a fact tells of: how it is read from a statement, and what a later statement does to it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta

from memory.calendar import DAY, WEEKDAYS, CalendarEvent, as_datetime, day_of, repeating, rule_fields
from memory.facts.reader import Verdict
from memory.facts.views import changed, with_event
from memory.text.normalization import plain
from memory.text.periods import Period, zone_of
from memory.types import TRACKED, Fact

_NAME_SEPARATOR = re.compile(r"\s*[,，、&]\s*")
_NO_ENDS = dict.fromkeys(("UNTIL", "COUNT", "WKST"), "")


def with_stated_event(fact: Fact, start: Period | None, until: Period | None, repeat: str, zone: str) -> Fact:
    """Returns the fact with the event that its dates and details give. "In March" is no day for a calendar."""
    if start is None or start.unit not in ("day", "minute") or not is_for_a_calendar(fact):
        return fact
    event = _described(fact, start.start.replace(tzinfo=None) if start.unit == "minute" else start.start.date(), zone)
    last = (until.end - timedelta(minutes=1)).date() if until else None
    if repeat:
        with suppress(ValueError):  # With a rule that cannot be read, the first time is still known.
            is_same_day = until and until.unit == "minute" and last == start.start.date()
            timed = event.replace(end=_end(event, until)) if is_same_day else event
            series = with_event(fact, repeating(timed, repeat, None if is_same_day else last))
            return changed(series, kind="event" if fact.kind in ("other", "preference") else fact.kind, expires_at=None)
    is_an_event = fact.kind != "preference"
    return with_event(fact, event.replace(end=None if repeat else _end(event, until))) if is_an_event else fact


def with_dated_event(fact: Fact, zone: str | None) -> Fact:
    """Gives an event to a fact of format 2, which has only a date. `zone` is its speaker's, if that is known."""
    if fact.event_at is None or fact.calendar_event or fact.kind == "preference" or not is_for_a_calendar(fact):
        return fact
    local = fact.event_at.astimezone(zone_of(zone or "UTC")).replace(tzinfo=None)
    # A date was stored as its speaker's midnight, so the nearest midnight gives it.
    event = _described(fact, (local + DAY / 2).date() if fact.all_day else local, zone or "UTC")
    if fact.all_day and fact.expires_at and (days := round((fact.expires_at - fact.event_at) / DAY)) > 1:
        event = event.replace(end=event.start + days * DAY)
    return changed(fact, calendar_event=event)


def is_for_a_calendar(fact: Fact) -> bool:
    """A commitment has its own list, and a birthday or an anniversary is worked out for each year."""
    return fact.kind not in (*TRACKED, "style") and not fact.occasion


def without_known_event(new: Fact, judged: Sequence[tuple[Fact, Verdict]]) -> Fact:
    """Someone's repeat of another's fact is a second fact. It must not be a second event, which no edit would reach."""
    is_known = any(
        verdict.relation in ("same", "refines") and old.live and old.calendar_event and old.person != new.person
        for old, verdict in judged
        if set(old.claimed_in) <= set(new.claimed_in)
    )
    return changed(new, calendar_event=None) if is_known else new


def bearing_on_event(old: Fact, new: Fact, verdict: Verdict) -> Verdict:
    """Someone who gives a common event its time of day changes it, although two people's facts are never merged."""
    if old.calendar_event and old.calendar_event.repeats:
        return _bearing_on_series(old.calendar_event, new.calendar_event, verdict)
    gives_time = old.calendar_event and new.calendar_event and old.all_day and not new.all_day
    is_change = verdict.relation in ("same", "refines") and gives_time and old.person != new.person and old.is_common
    return verdict.model_copy(update={"relation": "replaces"}) if is_change else verdict


def _bearing_on_series(known: CalendarEvent, stated: CalendarEvent | None, verdict: Verdict) -> Verdict:
    """News of one lesson must not end all of them, so only a statement of a whole series can change a series."""
    if verdict.relation in ("doubts", "coexists"):
        return verdict
    if stated and stated.repeats:
        has_moved = _slot(stated) != _slot(known)
        particulars = [stated.place, *stated.goes, stated.takes]
        adds = not {plain(each) for each in particulars if each} <= set(
            map(plain, (known.place, *known.goes, known.takes))
        )
        adds |= stated.last_day not in (date.max.isoformat(), known.last_day)
        relation = "replaces" if has_moved or adds else "same"
        return verdict if verdict.relation == "retracts" else verdict.model_copy(update={"relation": relation})
    return verdict if verdict.relation == "same" and not stated else verdict.model_copy(update={"relation": "coexists"})


def continuing(old: Fact, new: Fact) -> Fact:
    """Returns the next version of an event, with what the news leaves out, if its readers could already see that."""
    earlier, stated = old.calendar_event, new.calendar_event
    if not (earlier and stated):
        is_still_a_repeat = old.restates and old.event_at and old.event_at == new.event_at
        return changed(new, calendar_event=None) if is_still_a_repeat and not earlier else new
    event = stated.replace(is_overheard=stated.is_overheard and earlier.is_overheard)
    if old.wordings or set(new.rooms) != set(old.rooms):
        return with_event(new, event)
    completed = event.completed_by(earlier)
    if earlier.repeats and event.repeats and _slot(event) == _slot(earlier):
        exceptions = {name: getattr(earlier, name) for name in ("added", "skipped", "changed")}
        rules = earlier.rules if event.last_day == date.max.isoformat() else event.rules
        completed = completed.starting(earlier.start).replace(**exceptions, rules=rules)
    # Words that are carried over from someone else are erased with that person's message.
    is_quoted = old.person != new.person and not set(completed.texts) <= set(event.texts)
    sources = (old.derived_from or [source.entry for source in old.sources]) if is_quoted else ()
    return changed(with_event(new, completed), derived_from=tuple(dict.fromkeys([*new.derived_from, *sources])))


def _slot(event: CalendarEvent) -> object:
    """Returns a value that is equal for two series on the same days at the same time, wherever they start and end."""
    start = as_datetime(event.start)
    implied = {"WEEKLY": {"BYDAY": WEEKDAYS[start.weekday()]}, "MONTHLY": {"BYMONTHDAY": str(start.day)}}
    rules = [
        {"INTERVAL": "1"} | ({} if "BYDAY" in rule else implied.get(rule["FREQ"], {})) | rule | _NO_ENDS
        for rule in map(rule_fields, event.rules)
    ]
    return rules, event.all_day, start.time()


def _described(fact: Fact, start: date, zone: str) -> CalendarEvent:
    details = fact.details
    event = CalendarEvent(
        title=details.get("title", ""),
        start=start,
        zone=zone,
        place=details.get("place", ""),
        goes=tuple(filter(None, _NAME_SEPARATOR.split(details.get("goes", "")))),
    )
    return event.taken_by(details.get("takes", ""))


def _end(event: CalendarEvent, until: Period | None) -> date | None:
    if until is None or until.unit not in ("day", "minute"):
        return None
    if event.all_day:
        end: date = until.start.date() + DAY
    elif until.unit == "day" and until.start.date() == day_of(event.start):
        return None
    else:
        end = (until.start if until.unit == "minute" else until.end).replace(tzinfo=None)
    return end if as_datetime(end) > as_datetime(event.start) else None
