"""What Kith knows of a person, why, who else sees it, and changing any of that."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Response

from bot.core.erasure import erase
from bot.core.turn import Turn
from bot.core.turn_factory import directly, press
from bot.entrypoints.web.visit import Visit, Visitor
from bot.features.memory.learning import announcer
from memory import Choice, Fact, SecretRefused

_A_PAGE = 50
_FOUND = 30

router = APIRouter()

Text = Annotated[str, Form(max_length=10_000, pattern=r"\S")]


@router.get("/")
async def overview(visit: Visitor, past: bool = False, page: Annotated[int, Query(ge=0, le=200)] = 0) -> Response:
    facts, shown = visit.core.memory.facts, _A_PAGE * (page + 1)
    listed = await (
        facts.list(visit.scope, None, limit=shown + 1) if past else facts.list(visit.scope, limit=shown + 1)
    )
    return await visit.page(
        "memory",
        facts=listed[::-1][shown - _A_PAGE : shown],
        questions=await facts.questions(visit.scope),
        past=past,
        page=page,
        more=len(listed) > shown,
    )


@router.get("/search")
async def search(visit: Visitor, q: Annotated[str, Query(max_length=1000)] = "") -> Response:
    asker = visit.asker
    scope = await asker.search_scope()
    items = await visit.core.memory.recall(scope, q, "deep", _FOUND, zone=asker.zone) if q.strip() else []
    return await visit.page("search", query=q, items=[item for item in items if item.relevant])


@router.post("/facts")
async def remember(visit: Visitor, text: Text) -> Response:
    return await visit.go("/", await directly(visit.asker, lambda turn: turn.command("remember", text)))


@router.post("/questions/{id}")
async def answer(visit: Visitor, id: str, choice: Annotated[Choice, Form()]) -> Response:
    if id not in (question.id for question in await visit.core.memory.facts.questions(visit.scope)):
        raise HTTPException(404)
    return await visit.go("/", await press(visit.asker, "memory.answer", question=id, choice=choice))


@router.get("/facts/{id}")
async def detail(visit: Visitor, id: str) -> Response:
    facts, fact = visit.core.memory.facts, await _own(visit, id)
    rooms = {id: room.title if (room := await visit.core.rooms.get(id)) else id for id in fact.rooms}
    return await visit.page(
        "fact",
        fact=fact,
        versions=await facts.history(visit.scope, id),
        evidence=await facts.evidence(visit.scope, id),
        seen_in=rooms,
        other_rooms=[room for room in await visit.asker.confirmed_rooms() if room.id not in rooms],
    )


@router.post("/facts/{id}/edit")
async def edit(visit: Visitor, id: str, text: Text) -> Response:
    async def replace(turn: Turn) -> None:
        await visit.core.memory.edit(turn.scope, id, text, None, announcer(turn))

    try:
        return await visit.go(f"/facts/{(await _own(visit, id)).id}", await directly(visit.asker, replace))
    except SecretRefused:
        return await visit.go(f"/facts/{id}", visit.t("memory.secret"))


@router.post("/facts/{id}/pin")
async def pin(visit: Visitor, id: str, pinned: Annotated[bool, Form()]) -> Response:
    fact = await visit.core.memory.facts.pin(visit.scope, id, pinned)
    return await visit.go(
        f"/facts/{fact.id}", visit.t("memory.pinned" if pinned else "memory.unpinned", text=fact.text)
    )


@router.post("/facts/{id}/share")
async def share(visit: Visitor, id: str, room: Annotated[str, Form()], version: Annotated[str, Form()]) -> Response:
    fact = await _own(visit, id)
    if room not in (each.id for each in await visit.asker.confirmed_rooms()):
        raise HTTPException(404)
    said = await press(visit.asker, "memory.share", fact=id, version=version, room=room)
    return await visit.go(f"/facts/{fact.id}", said)


@router.post("/facts/{id}/unshare")
async def unshare(visit: Visitor, id: str, room: Annotated[str, Form()]) -> Response:
    fact = await visit.core.memory.facts.unshare(visit.scope, id, room)
    return await visit.go(f"/facts/{fact.id}", visit.t("memory.unshared", text=fact.text))


@router.get("/facts/{id}/forget")
async def preview(visit: Visitor, id: str) -> Response:
    return await visit.page("forget", id=id, preview=await visit.core.memory.eraser.preview(visit.scope, facts=[id]))


@router.post("/facts/{id}/forget")
async def forget(visit: Visitor, id: str) -> Response:
    await erase(visit.asker, (await visit.core.memory.eraser.preview(visit.scope, facts=[id])).erasure)
    return await visit.go("/", visit.t("web.forgotten"))


async def _own(visit: Visit, id: str) -> Fact:
    return await visit.core.memory.facts.own(visit.scope, id)
