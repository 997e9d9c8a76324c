"""What is coming, and the feed that puts it in a calendar program."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response

from adapters.common.markdown import plain
from bot.core import UserContext
from bot.core.ports import AgendaEntry
from bot.core.services.events.agenda import EventAgenda
from bot.core.services.events.service import EventService
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.web.visit import Text, Visit, Visitor, VisitorOrLeaver, web_access
from bot.features.agenda.formatting import with_routines_folded
from bot.features.agenda.service import SERIES_CUT, AgendaService
from bot.features.reminders import formatting
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.listing import ReminderListing
from bot.features.reminders.models import Reminder, ReminderDraft
from bot.features.reminders.outcomes import ChangeRefused
from bot.features.reminders.service import ReminderService
from bot.features.reminders.transfer import as_calendar
from bot.features.reminders.update import ReminderUpdateService
from bot.features.web_access.service import WebAccessService, feed_token
from bot.ical.descriptions import describe_rules
from bot.ical.writing import as_stamped_components
from bot.infra.i18n import shortened
from bot.infra.jobs.outbox import Outbox
from bot.infra.owned import fingerprint
from bot.runtime.data_changes.waiting import DataChangeWaiter
from bot.timeparse import (
    Cancel,
    Move,
    Readings,
    ReminderChange,
    ReminderRequest,
    Reschedule,
    Schedule,
    move_schedule,
    read_when,
)
from memory.calendar import CalendarEvent

_PAGE_SIZE = 300
_AHEAD = timedelta(days=3660)
_SERIES_AHEAD = timedelta(weeks=5)

router = APIRouter()


@dataclass(frozen=True)
class AgendaRow:
    at: datetime
    reminder: Reminder | None = None
    repeat: str = ""
    event: AgendaEntry | None = None
    day: str = ""  # Only Kith's own events can be changed, and so have this ISO day.


@dataclass(frozen=True)
class MoveQuestion:
    reminder: str
    when: str
    text: str
    readings: dict[str, str]  # The key is a fingerprint of the reading's words.


@router.get("/agenda")
async def agenda(visit: VisitorOrLeaver, page: Annotated[int, Query(ge=1)] = 1) -> Response:
    return await show_agenda(visit, page=page)


@router.post("/reminders")
async def add(visit: Visitor, what: Text, when: Text) -> Response:
    schedule = read_when(when, visit.user.now, region=visit.user.person.region)
    if not isinstance(schedule, Schedule):
        return await show_agenda(
            visit, problem=visit.t("web.unclear_time", words=shortened(when, 60)), what=what, when=when
        )
    return await set_reminder(visit, ReminderRequest(what=what.strip(), when=schedule), when)


@router.post("/reminders/{id}/move")
async def move(visit: VisitorOrLeaver, id: str, when: Text, reading: Annotated[str, Form()] = "") -> Response:
    """Where the words can be read in several ways, the page asks, and the form comes again with one `reading`."""
    user, reminder = visit.user, await _reminder(visit, id)
    outcome = move_schedule(reminder.schedule, when, user.now, region=user.person.region)
    if not isinstance(outcome, Readings):
        return await _change(visit, reminder, Move(words=when))
    options = {fingerprint(formatting.reading_line(user, option)): option for option in outcome.options}
    if reading in options:
        chosen = Reschedule(schedule=options[reading].schedule, replaces=reminder.schedule)
        return await _change(visit, reminder, chosen)
    question = user.t("reminders.which_reading", text=reminder.text, when=formatting.when(user, reminder))
    lines = {key: plain(formatting.reading_line(user, option)) for key, option in options.items()}
    return await show_agenda(visit, asked=MoveQuestion(id, when, plain(question), lines))


@router.post("/reminders/{id}/cancel")
async def cancel(visit: VisitorOrLeaver, id: str) -> Response:
    return await _change(visit, await _reminder(visit, id), Cancel())


@router.post("/agenda/feed")
async def open_feed(visit: Visitor, request: Request, replaces: Annotated[str | None, Form()] = None) -> Response:
    """Shows a feed's address, which is not stored. It is derived from the form, so a reload shows the same one."""
    access, form = visit.get(WebAccessService), visit.form.id if visit.form else ""
    if not await access.open(token := feed_token(visit.user, visit.secret, form), "feed"):
        if replaces not in (None, await access.feed_state(visit.user)):  # An old page was reloaded.
            return await visit.go("/agenda#feed")
        await access.revoke_every(visit.user, "feed")
        visit = replace(visit, user=await visit.get(TurnFactory).refreshed(visit.user))  # It notes the revocation.
        await access.issue(visit.user, "feed", token := feed_token(visit.user, visit.secret, form))
    root = await access.base_url() if visit.user.settings.web_url else str(request.base_url).rstrip("/")
    return await show_agenda(visit, f"{root}/feeds/{token}.ics")


@router.post("/agenda/feed/revoke")
async def revoke_feed(visit: VisitorOrLeaver) -> Response:
    await visit.get(WebAccessService).revoke_every(visit.user, "feed")
    return await visit.go("/agenda", visit.t("web.feed_revoked"))


@router.get("/feeds/{token}.ics")
async def feed(token: str, request: Request) -> Response:
    opened = await web_access(request).open(token, "feed")
    if opened is None:
        raise HTTPException(404)
    container = request.app.state.container
    user = container[TurnFactory].without_job(opened[1])
    await container[DataChangeWaiter].wait(user.person.id)
    rooms = await container[MembershipService].rooms_here(user)
    reminders = await container[ReminderAudience].concerning(user, rooms)
    events = await container[EventAgenda].for_other_programs(user)
    caveats = await container[ReminderListing].caveats(user, reminders)
    if user.work.unanswered_platform:  # A calendar program would drop the events of the rooms that were left out.
        raise PlatformOutage(user.work.unanswered_platform)
    calendar = await asyncio.to_thread(as_calendar, reminders, as_stamped_components(events, user.now), caveats)
    return Response(calendar, media_type="text/calendar")


async def set_reminder(visit: Visit, request: ReminderRequest, when: str = "") -> Response:
    draft = ReminderDraft(request=request, said_time=when, said_at=visit.user.now)
    outcomes = await visit.run(lambda turn: visit.get(ReminderService).create(turn, draft))
    user = await visit.get(TurnFactory).refreshed(visit.user)  # The person may now have an owner's zone.
    return await visit.confirm("/agenda", *(formatting.created(user, outcome) for outcome in outcomes))


async def _reminder(visit: Visit, id: str) -> Reminder:
    for reminder in await visit.get(ReminderAudience).concerning(visit.user):
        if reminder.id == id:
            return reminder
    raise HTTPException(404)


async def _change(visit: Visit, reminder: Reminder, change: ReminderChange) -> Response:
    updates = visit.get(ReminderUpdateService)
    permitted = await updates.authorize(visit.user, reminder.person, reminder.id, change)
    if isinstance(permitted, ChangeRefused):
        return await visit.confirm("/agenda", formatting.updated(visit.user, permitted))
    outcome = await visit.run(lambda turn: updates.apply(turn, permitted))
    return await visit.confirm("/agenda", formatting.updated(visit.user, outcome))


async def show_agenda(
    visit: Visit,
    new_feed: str = "",
    *,
    problem: str = "",
    what: str = "",
    when: str = "",
    asked: MoveQuestion | None = None,
    new_event: Mapping[str, str | None] | None = None,
    page: int = 1,
) -> Response:
    user, zone = visit.user, visit.user.now.tzinfo
    rows = [
        AgendaRow(at.astimezone(zone), reminder, plain(formatting.repeat(user, reminder.schedule)))
        for reminder in await visit.get(ReminderAudience).concerning(user)
        for at in reminder.upcoming(1)
    ]
    reminder_ids = {row.reminder.id for row in rows if row.reminder}
    entries = await visit.get(AgendaService).between(user, user.now, user.now + _AHEAD)
    stored = {each.id: each.event for each in await visit.get(EventService).visible(user, user.now.date())}
    rows += _event_rows(user, [entry for entry in entries if entry.id not in {*reminder_ids, SERIES_CUT}], stored)
    days: dict[str, list[AgendaRow]] = {}
    for row in sorted(rows, key=lambda row: row.at)[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]:
        days.setdefault(user.day(row.at), []).append(row)
    return await visit.page(
        "agenda",
        days=days,
        caveats={entry.id: entry.caveat for entry in entries},
        asked=asked,
        page=page,
        later=max(0, len(rows) - page * _PAGE_SIZE),
        new_feed=new_feed,
        feed_state=await visit.get(WebAccessService).feed_state(user),
        feeds=await visit.get(WebAccessService).valid_keys(user, "feed"),
        undelivered=[send.message.text for send in await visit.get(Outbox).undelivered(user.person.id) if send.about],
        problem=problem,
        what=what,
        when=when,
        new_event=new_event or {},
        rooms=await visit.get(MembershipService).rooms_here(user),
    )


def _event_rows(
    user: UserContext, entries: Sequence[AgendaEntry], stored: Mapping[str, CalendarEvent]
) -> list[AgendaRow]:
    """A series is listed for the next few weeks, and at least once. A routine is listed once."""
    rows, listed = list[AgendaRow](), set[str]()
    for entry in with_routines_folded(entries):
        at, event = max(entry.start, user.now).astimezone(user.now.tzinfo), stored.get(entry.id)
        if not (event and event.repeats and entry.id in listed and at > user.now + _SERIES_AHEAD):
            repeat = (
                describe_rules(event, user.t.language) or plain(user.t("web.event_dates"))
                if event and event.repeats
                else ""
            )
            day = entry.start.astimezone(at.tzinfo).date().isoformat() if event else ""
            rows.append(AgendaRow(at if entry.all_day else entry.start.astimezone(at.tzinfo), None, repeat, entry, day))
        listed.add(entry.id)
    return rows
