"""Reminders, worded from the stored record."""

from datetime import timedelta

from babel.dates import format_timedelta

from bot.core.context import Asker
from bot.features.reminders.repository import Reminder
from bot.infra.i18n import Markup, shortened
from bot.timeparse import Unclear, describe_moment, describe_repeat


def when(asker: Asker, reminder: Reminder) -> Markup:
    """Weekday, date, time, zone and repeat."""
    upcoming = reminder.upcoming(1)
    if not upcoming:
        return asker.t("reminders.already_sent")
    moment = asker.moment(upcoming[0])
    schedule = reminder.schedule
    # A repeat is worded in its own zone, which in a room may be someone else's.
    if (schedule.zone_named or (schedule.repeats and schedule.needs_zone)) and schedule.zone != asker.zone:
        there = describe_moment(upcoming[0].astimezone(schedule.first.tzinfo), asker.t.language)
        moment = asker.t("reminders.two_zones", there=there, here=moment)
    notes = [describe_repeat(schedule, asker.t.language)]
    if reminder.nag_seconds:
        gap = format_timedelta(timedelta(seconds=reminder.nag_seconds), threshold=2, locale=asker.t.language)
        notes.append(asker.t("reminders.nagging", gap=gap))
    for note in filter(None, notes):
        moment = asker.t("reminders.joined", first=moment, second=note)
    return asker.t("memory.plain", text=moment)


def line(asker: Asker, reminder: Reminder) -> Markup:
    kind = "task" if reminder.kind == "task" else "shared" if reminder.room and not asker.room else "own"
    room = getattr(reminder.to, "title", "") or asker.t("reminders.a_room")
    return asker.t(f"reminders.line_{kind}", text=shortened(reminder.text, 200), when=when(asker, reminder), room=room)


def question(asker: Asker, unclear: Unclear) -> Markup:
    return asker.t(
        f"reminders.ask_{unclear.lacks if unclear.reason == 'missing' and unclear.lacks else unclear.reason}"
    )
