"""Words an event's times and its repeat."""

from contextlib import suppress
from datetime import date, tzinfo

from babel.dates import format_skeleton

from bot.infra.i18n import Language
from bot.timeparse import describe_repeat
from bot.timeparse.events import schedule_of_rules
from memory.calendar import DAY, CalendarEvent, as_datetime

_LOCALES = {"en": "en_GB", "zh": "zh"}


def describe_day(day: date, language: Language, *, with_year: bool = True) -> str:
    return format_skeleton("yMMMEd" if with_year else "MMMEd", as_datetime(day), locale=_LOCALES[language])


def describe_times(event: CalendarEvent, language: Language, zone: tzinfo | None = None) -> str:
    """Returns words such as "Fri, 12 Mar 2027 15:00–16:00" for the first occurrence, in `zone` or else its own."""
    if event.all_day:
        days = dict.fromkeys([event.start, event.start + event.length - DAY])
        return " – ".join(describe_day(day, language) for day in days)
    zone = zone or event.begins_at.tzinfo
    start, end = (event.aware(local).astimezone(zone) for local in (event.start, event.start + event.length))
    words = f"{describe_day(start.date(), language)} {start:%H:%M}"
    if event.length >= DAY:
        return f"{words} – {describe_day(end.date(), language)} {end:%H:%M}"
    return f"{words}–{end:%H:%M}" if event.length else words


def describe_rules(event: CalendarEvent, language: Language) -> str:
    """Returns words such as "every Monday at 16:30", or the rules themselves if Kith has no words for them."""
    with suppress(ValueError):
        words = describe_repeat(schedule_of_rules(event), language)
        return words.replace(" at 00:00", "").replace(" 00:00", "") if event.all_day else words
    return "; ".join(event.rules)
