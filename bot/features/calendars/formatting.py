"""Words followed calendars, their changes and free time."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import chain

from adapters.common.markdown import plain
from bot.core import Choice, Question, Reply, Room, UserContext
from bot.core.choosing import Option, which_one
from bot.core.formatting import listing
from bot.core.ports import AgendaEntry, FreeTime
from bot.features.calendars.free_time import SharingChange
from bot.features.calendars.link_formatting import link_line
from bot.features.calendars.links import PlacedLink
from bot.features.calendars.models import CalendarLogin, FollowedCalendar, ShareBusyTimes, StopFollowing
from bot.features.calendars.providers import advice_for
from bot.features.calendars.service import EventChange, StopOutcome
from bot.infra.http import FetchFailed
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.timeparse import describe_zone

_OFFERED_ROOMS = 4
_SHOWN_CHANGES = 10
_SHOWN_SPANS = 30


def overview(user: UserContext, followed: Sequence[FollowedCalendar], links: Sequence[PlacedLink] = ()) -> Reply:
    lines = [
        user.t("calendars.line", name=calendar.name, count=len(calendar.events), read=user.moment(calendar.read_at))
        for calendar in followed
    ]
    notes = [note(user, calendar) for calendar in followed for note in (_left_out, _unreadable, refusals)]
    text = paragraphs(bullets(lines), *notes, *(link_line(user, each) for each in links), user.t("calendars.how"))
    quoted = [calendar.id for calendar in followed if calendar.faults]
    return Reply(text, quoted, untrusted=bool(quoted))


def following(user: UserContext, calendar: FollowedCalendar, rooms: Sequence[Room]) -> Question:
    """Confirms a new calendar, and offers to let each of `rooms` know when the person is busy."""
    choices = [
        Choice(user.t("calendars.share", room=shortened(room.title, 30)), ShareBusyTimes(room=room.id))
        for room in rooms[:_OFFERED_ROOMS]
    ]
    text = paragraphs(
        user.t("calendars.following", name=calendar.name, count=len(calendar.events)),
        _left_out(user, calendar),
        _unreadable(user, calendar),
        refusals(user, calendar),
        user.t("calendars.may_write") if calendar.calendars else None,
        user.t("calendars.offer") if rooms else None,
        user.t("calendars.other_rooms") if len(rooms) > _OFFERED_ROOMS else None,
    )
    return Question(text, choices=choices, shared=True, untrusted=bool(calendar.faults))


def stopped(user: UserContext, outcome: StopOutcome) -> Reply:
    if outcome.matches.only:
        return Reply(user.t("calendars.stopped", name=outcome.matches.only.name), undoable=True)
    options = [Option(match.name, StopFollowing(id=match.id), [match.id]) for match in outcome.matches.candidates]
    return which_one(user, options) if options else overview(user, outcome.followed)


def sharing_changed(user: UserContext, change: SharingChange) -> Markup:
    if not change.rooms:
        return user.t("calendars.which_room", rooms=", ".join(room.title for room in change.among) or "-")
    key = "calendars.shared" if change.agreed else "calendars.unshared"
    return paragraphs(*(user.t(key, room=room.title) for room in change.rooms))


def events_changed(user: UserContext, calendar: FollowedCalendar, changes: Sequence[EventChange]) -> Markup:
    lines = [
        user.t(
            "calendars.moved" if change.new else "calendars.cancelled",
            title=change.old.title,
            old=user.moment(change.old.start),
            new=change.new and user.moment(change.new.start),
        )
        for change in changes
    ]
    return paragraphs(user.t("calendars.changed", name=calendar.name), listing(user, lines, _SHOWN_CHANGES))


def free_time(user: UserContext, found: FreeTime) -> Markup:
    lines = [
        user.t("calendars.span", day=user.day(start), start=f"{start:%H:%M}", end=f"{end:%H:%M}")
        for start, end in found.spans or ()
    ]
    key = "calendars.never_free" if not lines else "calendars.free" if found.counted else "calendars.awake"
    heading = user.t(key, names=", ".join(found.counted if lines and found.counted else chain(*found.zones.values())))
    zone = describe_zone(user.now, user.t.language)
    return paragraphs(
        paragraphs(heading, listing(user, lines, _SHOWN_SPANS)) if found.is_informative else None,
        user.t("calendars.several_zones", zone=zone) if lines and len(found.zones) > 1 else None,
        user.t("calendars.only_until", until=user.moment(found.cut_at)) if found.cut_at else None,
        user.t("calendars.not_counted", names=", ".join(found.not_counted)) if found.not_counted else None,
    )


def agenda_entries(
    user: UserContext, calendar: FollowedCalendar, start: datetime, end: datetime, linked: Collection[str]
) -> list[AgendaEntry]:
    """The events of the `linked` calendars are left out, since they are on the agenda as Kith's own."""
    entry = partial(AgendaEntry, source=calendar.name, derived_from=[calendar.id], is_outside_text=True)
    entries = []
    if calendar.cut_at and calendar.cut_at < end and (note := _left_out(user, calendar)):
        entries.append(entry(calendar.id, max(calendar.cut_at, start), plain(note), all_day=True, kind="notice"))
    for event in (event for event in calendar.events if event.title and event.calendar not in linked):
        if event.start < end and max(event.end, event.start + timedelta(seconds=1)) > start:
            begins, ends = (max(event.start, start), None) if event.all_day else (event.start, event.end)
            found = entry(event.id, begins, event.title, all_day=event.all_day, end=ends, place=event.place)
            people = event.goes or [user.person.name]
            entries.append(replace(found, people=people, keeps_busy=event.busy, taker=event.takes))
    return entries


def refusals(user: UserContext, calendar: FollowedCalendar, *, failures: int | None = None) -> Markup | None:
    """Names the calendars of an account that cannot be read, or only those that have failed so many times."""
    refused = [each for each in calendar.calendars if each.refusal and failures in (None, each.failures)]
    notes = [
        user.t("calendars.one_refused", name=each.name, account=calendar.name, cause=each.refusal) for each in refused
    ]
    return paragraphs(*notes) if notes else None


def not_read(user: UserContext, login: CalendarLogin, failure: Exception) -> Markup:
    advice = advice_for(login, failure.status) if isinstance(failure, FetchFailed) else None
    return paragraphs(user.t("calendars.refused", cause=str(failure)), advice and user.t(f"calendars.advice_{advice}"))


def _left_out(user: UserContext, calendar: FollowedCalendar) -> Markup | None:
    if calendar.cut_at is None:
        return None
    return user.t("calendars.cut", count=f"{len(calendar.events):,}", day=user.day(calendar.cut_at))


def _unreadable(user: UserContext, calendar: FollowedCalendar) -> Markup | None:
    if not calendar.unreadable:
        return None
    lines = [user.t("calendars.fault", title=title or "…", cause=cause) for title, cause in calendar.faults]
    return paragraphs(user.t("calendars.unreadable", name=calendar.name, count=calendar.unreadable), bullets(lines))
