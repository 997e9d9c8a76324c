"""Reminders, worded from the stored record."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from babel.dates import format_skeleton, format_timedelta

from bot.core import Person, UserContext
from bot.features.reminders.delivery import report_time
from bot.features.reminders.models import Reminder
from bot.infra.i18n import Markup, echoed, paragraphs, shortened
from bot.timeparse import MoveEffect, Reading, Schedule, Unclear, describe_moment, describe_repeat, describe_zone
from bot.timeparse.checking import time_words

_SHOWN_EXCEPTIONS = 6


def when(user: UserContext, reminder: Reminder) -> Markup:
    """Weekday, date, time, zone and repeat."""
    upcoming = reminder.upcoming(1)
    if not upcoming:
        return user.t("reminders.already_sent")
    moment = user.moment(upcoming[0])
    schedule = reminder.schedule
    # A repeat is worded in its own zone, which in a room may be someone else's.
    if (schedule.zone_named or (schedule.repeats and schedule.needs_zone)) and schedule.zone != user.zone:
        there = describe_moment(upcoming[0].astimezone(schedule.first.tzinfo), user.t.language)
        moment = user.t("reminders.two_zones", there=there, here=moment)
    notes = [repeat(user, schedule)]
    exceptions = _exceptions(user, schedule) if schedule.repeats else []
    notes += exceptions[:_SHOWN_EXCEPTIONS]
    if len(exceptions) > _SHOWN_EXCEPTIONS:
        notes.append(user.t("reminders.more_exceptions", count=len(exceptions) - _SHOWN_EXCEPTIONS))
    if reminder.nag_seconds:
        gap = format_timedelta(timedelta(seconds=reminder.nag_seconds), threshold=2, locale=user.t.language)
        notes.append(user.t("reminders.nagging", gap=gap))
    for note in filter(None, notes):
        moment = user.t("reminders.joined", first=moment, second=note)
    return user.t("memory.plain", text=moment)


def repeat(user: UserContext, schedule: Schedule) -> Markup:
    """Empty for a one-off. It names the zone of its times if that is not the reader's."""
    text = describe_repeat(schedule, user.t.language)
    if text and schedule.needs_zone and schedule.zone != user.zone:
        return user.t("reminders.in_zone", repeat=text, zone=describe_zone(schedule.first, user.t.language))
    return user.t("memory.plain", text=text)


def move_note(user: UserContext, effect: MoveEffect) -> tuple[Markup, Markup]:
    """What a move holds back or leaves out, and the label of the button that brings it back."""
    moments = effect.held_back or effect.left_out
    times = ", ".join(f"{at.astimezone(user.now.tzinfo):%H:%M}" for at in moments)
    first, last = _day_and_time(user, moments[0]), _day_and_time(user, moments[-1])
    if effect.held_back:
        return user.t("reminders.held_back", times=times), user.t("reminders.also_today", times=times)
    if moments[-1].astimezone(user.now.tzinfo).date() == user.now.date():
        note, label = user.t("reminders.left_out_today", times=times), user.t("reminders.keep_today", times=times)
    elif len(moments) == 1:
        note, label = user.t("reminders.left_out_one", when=first), user.t("reminders.keep_one", when=first)
    else:
        note = user.t("reminders.left_out", count=len(moments), first=first, last=last)
        label = user.t("reminders.keep_them")
    if effect.starts_sooner and effect.alternative:
        label = user.t("reminders.start_sooner", when=_day_and_time(user, effect.alternative.upcoming(user.now)[0]))
    return note, label


def _exceptions(user: UserContext, schedule: Schedule) -> list[Markup]:
    """What is still to be skipped or added, the soonest first."""
    notes = [(at, user.t("reminders.also", when=_day_and_time(user, at))) for at in schedule.added_after(user.now)]
    for start, end in schedule.skipped:
        first, last = (at.replace(tzinfo=schedule.first.tzinfo) for at in (start, end - timedelta(seconds=1)))
        days = _day_and_time(user, first) if first == last else " – ".join(dict.fromkeys(map(user.day, (first, last))))
        if last > user.now and not (first == last and start in schedule.added):
            notes.append((first, user.t("reminders.except", days=days)))
    return [note for _, note in sorted(notes)]


def _day_and_time(user: UserContext, at: datetime) -> str:
    return f"{user.day(at)} {at.astimezone(user.now.tzinfo):%H:%M}"


def reading_line(user: UserContext, reading: Reading) -> Markup:
    """One answer to how a repeat should move."""
    schedule = reading.schedule
    at = reading.at or next(iter(schedule.upcoming(user.now)), schedule.first)
    rounds = repeat(user, schedule) or user.t("reminders.just_once")
    return user.t(f"reminders.reading_{reading.kind}", repeat=rounds, when=_day_and_time(user, at))


def line(user: UserContext, reminder: Reminder, whose: str = "") -> Markup:
    if whose:
        return user.t(
            "reminders.line_whose", text=shortened(reminder.text, 200), when=when(user, reminder), whose=whose
        )
    kind = "task" if reminder.kind == "task" else "shared" if reminder.room and not user.room else "own"
    room = getattr(reminder.to, "title", "") or user.t("reminders.a_room")
    return user.t(f"reminders.line_{kind}", text=shortened(reminder.text, 200), when=when(user, reminder), room=room)


def time_label(user: UserContext, schedule: Schedule) -> str:
    """Short enough for a button."""
    first = next(iter(schedule.upcoming(user.now)), schedule.first).astimezone(user.now.tzinfo)
    moment = format_skeleton("MMMEd", first, locale={"en": "en_GB"}.get(user.t.language, "zh"))
    return ", ".join(filter(None, [f"{moment} {first:%H:%M}", describe_repeat(schedule, user.t.language)]))


def question(user: UserContext, unclear: Unclear, said: str = "") -> Markup:
    if unclear.reason == "ambiguous" and (words := time_words(said, user.now)):
        return user.t("reminders.ask_unread", words=shortened(words, 80))
    return user.t(f"reminders.ask_{unclear.lacks if unclear.reason == 'missing' and unclear.lacks else unclear.reason}")


def confirmation(user: UserContext, reminder: Reminder, named: Sequence[Person], *, has_agent: bool) -> Markup:
    elsewhere = reminder.target == "room" and not user.room
    kind = "task" if reminder.is_task else "rota" if reminder.rota else "other_room" if elsewhere else reminder.target
    names, room = ", ".join(person.name for person in named), getattr(reminder.to, "title", "")
    return paragraphs(
        user.t(f"reminders.set_{kind}", text=echoed(reminder.text), when=when(user, reminder), name=names, room=room),
        will_report(user, reminder, user.person),
        user.t("reminders.follows_fact") if reminder.anchor else None,
        user.t("reminders.zone_assumed", zone=user.zone) if reminder.zone_assumed else None,
        user.t("reminders.task_needs_model") if reminder.is_task and not has_agent else None,
    )


def will_report(user: UserContext, reminder: Reminder, maker: Person) -> Markup | None:
    """Both the maker and whoever gets the reminder are told this."""
    if not reminder.report or reminder.next_at is None:
        return None
    by = report_time(reminder, reminder.next_at.astimezone(ZoneInfo(reminder.schedule.zone))).astimezone(
        user.now.tzinfo
    )
    return user.t("reminders.will_report", maker=maker.name, time=f"{by:%H:%M}")
