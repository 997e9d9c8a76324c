"""What Kith has proposed, the tasks that it has worked on, and the Undo button."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, HTTPException, Response

from bot.core.payloads import UndoChange
from bot.entrypoints.web.visit import Visit, Visitor
from bot.features.proactive import formatting as nudge_formatting
from bot.features.proactive.models import NudgeDecision
from bot.features.proactive.repository import NudgeRepository
from bot.features.proactive.service import NudgeService
from bot.features.undo.formatting import refusal
from bot.features.undo.handlers import UndoHandlers
from bot.features.undo.models import UndoRefused
from bot.runtime.agent import reports
from bot.runtime.agent.models import OPEN, Task
from bot.runtime.agent.repository import TaskRepository
from bot.runtime.agent.service import TaskService

router = APIRouter()


@router.get("/tasks")
async def overview(visit: Visitor) -> Response:
    nudges = await visit.get(NudgeRepository).latest(visit.scope.person)
    proposals = [nudge for nudge in nudges if nudge.kind == "proposal" and nudge.state != "withdrawn"]
    tasks = await visit.get(TaskRepository).latest(visit.scope.person)
    return await visit.page("tasks", proposals=proposals, tasks=tasks)


@router.post("/proposals/{id}")
async def decide(visit: Visitor, id: str, decision: Annotated[NudgeDecision, Form()]) -> Response:
    nudge = await visit.get(NudgeRepository).get(visit.scope.person, id)
    if nudge is None or nudge.room:  # A room's proposal is decided in that room.
        raise HTTPException(404)
    outcome = await visit.run(lambda turn: visit.get(NudgeService).decide(turn, id, decision))
    return await visit.confirm("/tasks", *nudge_formatting.decided(visit.user, outcome))


@router.post("/undo")
async def undo(
    visit: Visitor, step: Annotated[str, Form()], back_to: Annotated[str, Form(pattern=r"^/($|\w)")]
) -> Response:
    try:
        _, replies = await visit.run(lambda turn: visit.get(UndoHandlers).take_back(turn, UndoChange(step=step)))
    except UndoRefused as refused:
        replies = [refusal(visit.user, refused, goes_on=False)]
    return await visit.confirm(quote(back_to), *replies)


@router.get("/tasks/{id}")
async def steps(visit: Visitor, id: str) -> Response:
    task = await _task(visit, id)
    return await visit.page("task", task=task, unfinished=task.state in OPEN)


@router.post("/tasks/{id}/cancel")
async def cancel(visit: Visitor, id: str) -> Response:
    task = await _task(visit, id)
    cancelled = await visit.run(lambda turn: visit.get(TaskService).cancel(turn, task.id))
    return await visit.confirm("/tasks", reports.cancelled(visit.user, cancelled))


async def _task(visit: Visit, id: str) -> Task:
    if task := await visit.get(TaskRepository).get(visit.scope.person, id):
        return task
    raise HTTPException(404)
