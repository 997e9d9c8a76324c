"""The agenda page's forms that add, change and cancel events."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Response

from adapters.common.markdown import plain
from bot.core import Reply, Turn
from bot.core.services.events.models import EventOrigin, EventRefused
from bot.core.services.events.service import EventService
from bot.core.services.people.membership import MembershipService
from bot.core.turn_log import log_request
from bot.entrypoints.web.pages.agenda import show_agenda
from bot.entrypoints.web.visit import Text, Visitor
from bot.features.events.handlers import EventHandlers
from bot.features.events.models import EventRequest, EventWords
from bot.features.events.requests import EventRequests, UnreadTime

OptionalText = Annotated[str, Form(max_length=1000)]

router = APIRouter()


@router.post("/events")
async def add(
    visit: Visitor,
    title: Text,
    when: Text,
    goes: OptionalText = "",
    takes: OptionalText = "",
    place: OptionalText = "",
    room: OptionalText = "",
) -> Response:
    rooms = {each.id: each for each in await visit.get(MembershipService).rooms_here(visit.user)}
    if room and room not in rooms:
        raise HTTPException(404)
    words = EventWords(when=when, title=title, goes=goes or None, takes=takes or None, place=place or None)

    async def add_event(turn: Turn) -> tuple[bool, Reply]:
        origin = EventOrigin(await log_request(turn, ", ".join(filter(None, [when, title, goes, takes, place]))))
        result = await visit.get(EventRequests).add(turn, rooms.get(room), words, origin)
        return isinstance(result, UnreadTime | EventRefused), await visit.get(EventHandlers).conclude(turn, result)

    has_failed, reply = await visit.run(add_event)
    if has_failed:  # The form keeps what was typed.
        return await show_agenda(visit, problem=plain(reply.text), new_event=words.model_dump() | {"room": room})
    return await visit.confirm("/agenda", reply)


@router.post("/events/{id}")
async def change(
    visit: Visitor,
    id: str,
    day: OptionalText,
    covers: Annotated[Literal["day", "all"], Form()] = "all",
    cancel: Annotated[bool, Form()] = False,
    when: OptionalText = "",
    title: OptionalText = "",
    goes: OptionalText = "",
    takes: OptionalText = "",
    place: OptionalText = "",
) -> Response:
    """`day` is that of the occurrence in whose row the form is. An empty field changes nothing."""
    if (stored := await visit.get(EventService).get(visit.user, id)) is None:
        raise HTTPException(404)
    parts = {"title": title, "goes": goes, "takes": takes, "place": place}
    words = EventWords(when=when, **{name: value.strip() or None for name, value in parts.items()})
    is_all = covers == "all"
    request = EventRequest(cancels=cancel, on="" if is_all else day, covers="all" if is_all else None)
    request = request if cancel else request.model_copy(update={"words": words})

    async def change_event(turn: Turn) -> Reply:
        said = ", ".join(filter(None, [when, *parts.values()]))
        origin = EventOrigin(await log_request(turn, said) if said and not cancel else None)
        return await visit.get(EventHandlers).conclude(
            turn, await visit.get(EventRequests).change(turn, stored, request, origin)
        )

    return await visit.confirm("/agenda", await visit.run(change_event))
