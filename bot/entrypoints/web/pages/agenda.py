"""What is coming, and the feed that puts it in a calendar program."""

import asyncio
from dataclasses import dataclass
from datetime import datetime

from fastapi import APIRouter, HTTPException, Request, Response

from bot.core.turn_factory import press
from bot.entrypoints.web.serving import address
from bot.entrypoints.web.visit import Visit, Visitor
from bot.features.reminders.repository import Book, Reminder
from bot.features.transfer.readers.calendars import written
from bot.features.web_access.service import Keys
from bot.timeparse import describe_repeat
from memory import Fact

_LISTED = 300

router = APIRouter()


@dataclass(frozen=True)
class Slot:
    at: datetime
    reminder: Reminder | None = None
    repeat: str = ""
    fact: Fact | None = None


@router.get("/agenda")
async def agenda(visit: Visitor) -> Response:
    return await _show(visit)


@router.post("/reminders/{id}/cancel")
async def cancel(visit: Visitor, id: str) -> Response:
    for reminder in await Book(visit.core).visible_to(visit.asker):
        if reminder.id == id:
            return await visit.go("/agenda", await press(visit.asker, "reminder.cancel", **reminder.name))
    raise HTTPException(404)


@router.post("/agenda/feed")
async def open_feed(visit: Visitor) -> Response:
    """No redirect, since the address can be shown only now: it is not stored."""
    token = await visit.keys.issue(visit.asker, "feed")
    return await _show(visit, f"{await address(visit.core)}/feeds/{token}.ics")


@router.post("/agenda/feed/revoke")
async def revoke_feed(visit: Visitor) -> Response:
    await visit.keys.revoke(visit.asker, "feed")
    return await visit.go("/agenda", visit.t("web.feed_revoked"))


@router.get("/feeds/{token}.ics")
async def feed(token: str, request: Request) -> Response:
    opened = await Keys(request.app.state.core).open(token, "feed")
    if opened is None:
        raise HTTPException(404)
    asker = opened[1]
    calendar = await asyncio.to_thread(written, await Book(asker.core).visible_to(asker))
    return Response(calendar, media_type="text/calendar")


async def _show(visit: Visit, new_feed: str = "") -> Response:
    asker, zone = visit.asker, visit.asker.now.tzinfo
    slots = [
        Slot(at.astimezone(zone), reminder, describe_repeat(reminder.schedule, asker.t.language))
        for reminder in (await Book(visit.core).visible_to(asker))[:_LISTED]
        for at in reminder.upcoming(1)
    ]
    events = await visit.core.memory.facts.upcoming(visit.scope)
    slots += [Slot(fact.event_at.astimezone(zone), fact=fact) for fact in events[:_LISTED] if fact.event_at]
    days: dict[str, list[Slot]] = {}
    for slot in sorted(slots, key=lambda slot: slot.at):
        days.setdefault(asker.day(slot.at), []).append(slot)
    return await visit.page("agenda", days=days, new_feed=new_feed, feeds=await visit.keys.of(asker, "feed"))
