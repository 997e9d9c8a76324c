"""What Kith knows of a person, why, who else sees it, and changing any of that."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Response

from adapters.common.markdown import plain
from bot.core.identity.repository import RoomRepository
from bot.core.services.facts import change_reply
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reading.service import ReadingService
from bot.entrypoints.web.pages.agenda import set_reminder
from bot.entrypoints.web.visit import Text, Visit, Visitor, VisitorOrLeaver
from bot.features.memory import formatting
from bot.features.memory.erasure_formatting import deletable_messages, erased, other_records
from bot.features.memory.forgetting import ForgettingService
from bot.features.memory.room_facts import RoomFactService
from bot.features.memory.service import MemoryService
from bot.infra.i18n import shortened
from bot.infra.owned import fingerprint
from bot.timeparse import Schedule, read_request
from memory import ConflictChoice, Fact, NotFound, SecretRefused, best_hits
from memory.text.matching import Keywords

_PAGE_SIZE = 50
_SEARCH_LIMIT = 30

router = APIRouter()


@router.get("/")
async def overview(
    visit: VisitorOrLeaver, past: bool = False, page: Annotated[int, Query(ge=0, le=10_000)] = 0
) -> Response:
    await visit.get(ReadingService).catch_up(visit.user)
    facts, end = visit.memory.facts, _PAGE_SIZE * (page + 1)
    listed = await (facts.list(visit.scope, None, limit=end + 1) if past else facts.list(visit.scope, limit=end + 1))
    return await visit.page(
        "memory",
        facts=listed[::-1][end - _PAGE_SIZE : end],
        questions=await facts.questions(visit.scope),
        past=past,
        page=page,
        more=len(listed) > end,
    )


@router.get("/search")
async def search(visit: Visitor, q: Annotated[str, Query(max_length=1000)] = "") -> Response:
    user = visit.user
    scope = await visit.get(VisibilityService).scope(user)
    items = await visit.memory.recall(scope, q, "deep", _SEARCH_LIMIT, zone=user.zone) if q.strip() else []
    wanted = Keywords.of(q)
    pages = await visit.memory.pages.list(visit.scope) if wanted else []
    found = await asyncio.to_thread(lambda: [page for page in pages if wanted.occur_in(f"{page.title} {page.text}")])
    return await visit.page("search", query=q, pages=found, items=best_hits(items))


@router.post("/facts")
async def remember(visit: Visitor, text: Text) -> Response:
    if request := read_request(text, visit.user.now, region=visit.user.person.region):
        if isinstance(request.when, Schedule) and request.what and request.target == "me":
            return await set_reminder(visit, request)
        return await visit.go("/agenda", visit.t("web.is_a_reminder", words=shortened(text, 200)))
    try:
        changes = await visit.run(lambda turn: visit.get(MemoryService).remember(turn, text.strip()), atomic=False)
    except SecretRefused:
        return await visit.confirm("/", visit.user.t("memory.secret"))
    return await visit.confirm("/", *formatting.remembered(visit.user, text.strip(), changes))


@router.post("/questions/{id}")
async def answer(visit: Visitor, id: str, choice: Annotated[ConflictChoice, Form()]) -> Response:
    change = await visit.run(lambda turn: visit.get(MemoryService).resolve_conflict(turn, id, choice))
    return await visit.confirm("/", change_reply(visit.user, change))


@router.get("/facts/{id}")
async def detail(visit: VisitorOrLeaver, id: str) -> Response:
    facts, fact = visit.memory.facts, await _own_fact(visit, id)
    rooms = {
        id: room.title if (room := await visit.get(RoomRepository).get(id)) else id
        for id in await visit.get(MemoryService).rooms_of(visit.user, fact.id)
    }
    return await visit.page(
        "fact",
        fact=fact,
        versions=await facts.history(visit.scope, id),
        evidence=await facts.evidence(visit.scope, id),
        seen_in=rooms,
        other_rooms=[
            room for room in await visit.get(MembershipService).rooms_here(visit.user) if room.id not in fact.rooms
        ],
    )


@router.post("/facts/{id}/edit")
async def edit(visit: Visitor, id: str, text: Text, keep_sharing: Annotated[bool, Form()] = False) -> Response:
    service, path = visit.get(MemoryService), f"/facts/{(await _own_fact(visit, id)).id}"
    try:
        changes = await visit.run(lambda turn: service.correct(turn, id, text, keep_sharing=keep_sharing), atomic=False)
    except SecretRefused:
        return await visit.confirm(path, visit.user.t("memory.secret"))
    return await visit.confirm(path, *(change_reply(visit.user, change) for change in changes))


@router.post("/facts/{id}/pin")
async def pin(visit: Visitor, id: str, pinned: Annotated[bool, Form()]) -> Response:
    await _own_fact(visit, id)
    fact = await visit.run(lambda turn: visit.get(RoomFactService).pin(turn, id, pinned))
    return await visit.confirm(f"/facts/{fact.id}", formatting.pinned(visit.user, fact))


@router.post("/facts/{id}/share")
async def share(visit: Visitor, id: str, room: Annotated[str, Form()], version: Annotated[str, Form()]) -> Response:
    fact = await _own_fact(visit, id)
    if room not in (confirmed.id for confirmed in await visit.get(MembershipService).rooms_here(visit.user)):
        raise HTTPException(404)
    try:
        fact = await visit.run(lambda turn: visit.get(MemoryService).share(turn, id, version, room))
    except NotFound:
        return await visit.confirm(f"/facts/{fact.id}", visit.user.t("memory.changed_since"))
    return await visit.confirm(f"/facts/{fact.id}", formatting.shared(visit.user, fact))


@router.post("/facts/{id}/unshare")
async def unshare(visit: VisitorOrLeaver, id: str, room: Annotated[str, Form()]) -> Response:
    fact = await _own_fact(visit, id)
    await visit.run(lambda turn: visit.get(MemoryService).unshare(turn, fact.id, room))
    return await visit.confirm(f"/facts/{fact.id}", formatting.unshared(visit.user, fact))


@router.get("/facts/{id}/forget")
async def preview(visit: VisitorOrLeaver, id: str) -> Response:
    found = await visit.get(ForgettingService).preview(visit.user, "", [id])
    others = [plain(line) for line in other_records(visit.user, found)]
    return await visit.page(
        "forget",
        id=id,
        preview=found,
        shown=fingerprint(found.erasure),
        others=others,
        deletable=deletable_messages(found),
    )


@router.post("/facts/{id}/forget")
async def forget(
    visit: VisitorOrLeaver,
    id: str,
    shown: Annotated[str, Form()] = "",
    delete_messages: Annotated[bool, Form()] = False,
) -> Response:
    service = visit.get(ForgettingService)
    erasure = (await service.preview(visit.user, "", [id])).erasure
    if shown and shown != fingerprint(erasure):
        return await visit.go(visit.path, visit.t("web.preview_changed"))
    await visit.run(lambda turn: service.forget(turn, erasure, delete_messages))
    if await visit.memory.eraser.finds_more(visit.scope, erasure):
        return await visit.go("/", visit.t("turn.change_failed"))
    return await visit.confirm("/", erased(visit.user, everything=False, deletes_messages=delete_messages))


async def _own_fact(visit: Visit, id: str) -> Fact:
    return await visit.memory.facts.own(visit.scope, id)
