"""How this Kith is doing, for those who run it. Counts and names only: nothing that anyone said."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response

from bot.core.turn_factory import directly
from bot.entrypoints.web.drawing import bars
from bot.entrypoints.web.machines import backlogs
from bot.entrypoints.web.visit import Owner
from bot.infra.models.usage import Usage
from bot.runtime.gateway import listened_to

_DAYS = 30
_LISTED_PEOPLE = 500

router = APIRouter(prefix="/owner")


@router.get("")
async def overview(visit: Owner) -> Response:
    core = visit.core
    days = [(core.clock.now().date() - timedelta(ago)).isoformat() for ago in reversed(range(_DAYS))]
    used = dict.fromkeys(days, Usage()) | {usage.day: usage for usage in await core.models.meter.daily(_DAYS)}
    connected = await listened_to(core.store)
    return await visit.page(
        "owner",
        platforms={platform: platform in connected for platform in core.settings.platforms},
        backlogs=await backlogs(core),
        people=await core.people.everyone(limit=_LISTED_PEOPLE),
        invitations=await core.codes.waiting("invite"),
        failures=[(job.created_at, job.kind, job.error) for job in await core.queue.dead()],
        total=await core.models.meter.total(_DAYS),
        tokens=bars({day: usage.tokens for day, usage in used.items()}),
        cost=bars({day: usage.cost for day, usage in used.items()}),
        success=bars({day: 100 * usage.tasks_finished / (usage.tasks or 1) for day, usage in used.items()}, 100),
    )


@router.post("/invitations")
async def invite(visit: Owner, revoke: Annotated[bool, Form()] = False) -> Response:
    said = await directly(visit.asker, lambda turn: turn.command("invite", "off" if revoke else ""))
    return await visit.go("/owner", said)


@router.post("/people/{id}")
async def admit_or_remove(visit: Owner, id: str, removed: Annotated[bool, Form()]) -> Response:
    people = visit.core.people
    person = await people.get(id)
    if person is None or people.is_owner(person):
        raise HTTPException(404)
    await people.update(person, removed=removed)
    return await visit.go("/owner", visit.t("web.shut_out" if removed else "web.let_in", name=person.name))
