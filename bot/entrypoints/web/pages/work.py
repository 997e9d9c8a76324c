"""What Kith has proposed, and the tasks that it has worked on."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Response

from bot.core.turn_factory import press
from bot.entrypoints.web.visit import Visit, Visitor
from bot.features.proactive.models import Nudges
from bot.runtime.agent.models import OPEN, Task
from bot.runtime.agent.repository import Ledger

_LISTED = 50

router = APIRouter()


@router.get("/tasks")
async def overview(visit: Visitor) -> Response:
    nudges = await Nudges(visit.core.store).of(visit.scope.person)
    proposals = [nudge for nudge in nudges if nudge.kind == "proposal" and nudge.state != "withdrawn"]
    tasks = await Ledger(visit.core).latest(visit.scope.person, _LISTED)
    return await visit.page("tasks", proposals=proposals[:_LISTED], tasks=tasks)


@router.post("/proposals/{id}")
async def decide(visit: Visitor, id: str, decision: Annotated[Literal["accept", "later", "never"], Form()]) -> Response:
    nudge = await Nudges(visit.core.store).get(visit.scope.person, id)
    if nudge is None or nudge.room:  # a room's is decided in that room, whose audience it has
        raise HTTPException(404)
    return await visit.go("/tasks", await press(visit.asker, f"nudge.{decision}", id=id))


@router.get("/tasks/{id}")
async def steps(visit: Visitor, id: str) -> Response:
    task = await _task(visit, id)
    return await visit.page("task", task=task, unfinished=task.state in OPEN)


@router.post("/tasks/{id}/cancel")
async def cancel(visit: Visitor, id: str) -> Response:
    task = await _task(visit, id)
    return await visit.go("/tasks", await press(visit.asker, "task.decide", id=task.id, decision="cancel", steps=[]))


async def _task(visit: Visit, id: str) -> Task:
    if task := await Ledger(visit.core).get(visit.scope.person, id):
        return task
    raise HTTPException(404)
