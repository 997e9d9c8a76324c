"""What is coming, and the feed that puts it in a calendar program."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from fastapi import APIRouter, HTTPException, Request, Response

from bot.core import AgendaEntry, DataChangeWaiter, MembershipService
from bot.entrypoints.web.visit import Visit, Visitor, web_access
from bot.features.agenda.service import AgendaService
from bot.features.reminders.audience import ReminderAudience
from bot.features.reminders.models import Reminder
from bot.features.reminders.transfer import as_calendar
from bot.features.reminders.update import ReminderUpdateService
from bot.features.web_access.repository import WebKeyRepository
from bot.features.web_access.service import WebAccessService
from bot.timeparse import Cancel, describe_repeat

_LISTED = 300
_AHEAD = timedelta(days=3660)

router = APIRouter()


@dataclass(frozen=True)
class Slot:
    at: datetime
    reminder: Reminder | None = None
    repeat: str = ""
    event: AgendaEntry | None = None
    is_own_fact: bool = False


@router.get("/agenda")
async def agenda(visit: Visitor) -> Response:
    return await _show(visit)


@router.post("/reminders/{id}/cancel")
async def cancel(visit: Visitor, id: str) -> Response:
    for reminder in await visit.get(ReminderAudience).concerning(visit.user):
        if reminder.id == id:
            call = partial(visit.get(ReminderUpdateService).change, maker=reminder.person, id=id, change=Cancel())
            return await visit.act("/agenda", call, atomic=False)
    raise HTTPException(404)


@router.post("/agenda/feed")
async def open_feed(visit: Visitor) -> Response:
    """No redirect, since the address can be shown only now: it is not stored."""
    token = await visit.get(WebAccessService).issue(visit.user, "feed")
    return await _show(visit, f"{await visit.get(WebAccessService).base_url()}/feeds/{token}.ics")


@router.post("/agenda/feed/revoke")
async def revoke_feed(visit: Visitor) -> Response:
    await visit.get(WebKeyRepository).revoke(visit.scope.person, "feed")
    return await visit.go("/agenda", visit.t("web.feed_revoked"))


@router.get("/feeds/{token}.ics")
async def feed(token: str, request: Request) -> Response:
    opened = await web_access(request).open(token, "feed")
    if opened is None:
        raise HTTPException(404)
    container, user = request.app.state.container, opened[1]
    await container[DataChangeWaiter].wait(user.person.id)
    rooms = await container[MembershipService].rooms_here(user)
    reminders = await container[ReminderAudience].concerning(user, rooms)
    events = await container[AgendaService].events(user, rooms, user.now, user.now + _AHEAD)
    calendar = await asyncio.to_thread(as_calendar, reminders, events)
    return Response(calendar, media_type="text/calendar")


async def _show(visit: Visit, new_feed: str = "") -> Response:
    user, zone = visit.user, visit.user.now.tzinfo
    slots = [
        Slot(at.astimezone(zone), reminder, describe_repeat(reminder.schedule, user.t.language))
        for reminder in (await visit.get(ReminderAudience).concerning(user))[:_LISTED]
        for at in reminder.upcoming(1)
    ]
    shown = {slot.reminder.id for slot in slots if slot.reminder}
    events = [
        each
        for each in await visit.get(AgendaService).between(user, user.now, user.now + _AHEAD)
        if each.id not in shown
    ]
    own = {fact.id for fact in await visit.memory.facts.upcoming(visit.scope)}
    slots += [Slot(each.start.astimezone(zone), event=each, is_own_fact=each.id in own) for each in events[:_LISTED]]
    days: dict[str, list[Slot]] = {}
    for slot in sorted(slots, key=lambda slot: slot.at):
        days.setdefault(user.day(slot.at), []).append(slot)
    return await visit.page(
        "agenda", days=days, new_feed=new_feed, feeds=await visit.get(WebAccessService).valid_keys(user, "feed")
    )
