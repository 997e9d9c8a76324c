"""Lists, commitments and decisions: the person's own, and those of the rooms that they are still in."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form
from fastapi.responses import Response

from bot.core import Turn
from bot.core.services.people.membership import MembershipService
from bot.core.services.shared.models import Denial
from bot.entrypoints.web.visit import Text, Visitor
from bot.features.lists import formatting as list_formatting
from bot.features.lists.service import ListService
from bot.features.team.commitments import CommitmentService
from bot.features.team.formatting import commitment_line, commitment_stored, decision_line
from bot.features.team.models import Commitment, CommitmentAction, Tracked
from bot.features.team.service import TeamService

router = APIRouter()


@router.get("/rooms")
async def overview(visit: Visitor) -> Response:
    user, team = visit.user, visit.get(TeamService)
    rooms = await visit.get(MembershipService).rooms_here(user)
    commitments = [item for item in await team.commitments(user, rooms, user.now) if item.details.is_pending]
    lists = await visit.get(ListService).visible_to(user)
    return await visit.page(
        "rooms",
        rooms=rooms,
        lists=lists,
        in_doubt=await visit.get(ListService).in_doubt(user, lists),
        commitments=[(item, commitment_line(user, item)) for item in commitments],
        own={item.fact.id for item in await team.own_commitments(user, rooms)},
        decisions=[decision_line(user, item) for item in reversed(await team.decisions(user, rooms))],
    )


@router.post("/lists")
async def change_list(
    visit: Visitor,
    name: Text,
    text: Text,
    action: Annotated[Literal["add", "remove"], Form()],
    room: Annotated[str, Form()] = "",
) -> Response:
    service = visit.get(ListService)
    if (target := await service.reachable(visit.user, room or None, name.strip())) is None:
        return await visit.confirm("/rooms", visit.user.t("lists.left"))
    change = await visit.run(lambda turn: service.change(turn, target, action, [text.strip()]))
    return await visit.confirm("/rooms", *list_formatting.changed(visit.user, change))


@router.post("/lists/items/{id}/tick")
async def tick_item(visit: Visitor, id: str, name: Text, room: Annotated[str, Form()] = "") -> Response:
    service = visit.get(ListService)
    if (target := await service.reachable(visit.user, room or None, name)) is None:
        return await visit.confirm("/rooms", visit.user.t("lists.left"))
    change = await visit.run(lambda turn: service.tick(turn, target, id))
    return await visit.confirm("/rooms", *list_formatting.changed(visit.user, change))


@router.post("/commitments/{id}")
async def change_commitment(visit: Visitor, id: str, action: Annotated[CommitmentAction, Form()]) -> Response:
    service = visit.get(CommitmentService)
    if (item := await service.own(visit.user, id)) is None:
        return await visit.confirm("/rooms", visit.user.t("team.changed_since"))

    async def change(turn: Turn) -> Tracked[Commitment] | Denial | None:
        return await service.store(turn, await service.plan_edit(turn, item, action))

    return await visit.confirm("/rooms", commitment_stored(visit.user, await visit.run(change)))
