"""The owners' page shows how this Kith is doing. It has counts and names, and nothing that anyone said."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response

from adapters.common.markdown import plain
from bot.core import PersonRepository
from bot.entrypoints.web.drawing import bars
from bot.entrypoints.web.machines import backlogs
from bot.entrypoints.web.visit import Owner
from bot.features.accounts.formatting import admission
from bot.features.accounts.repository import CodeRepository
from bot.features.accounts.service import AccountService
from bot.features.usage import formatting as usage_words
from bot.features.usage.reports import UsageReporter
from bot.features.usage.service import BudgetService
from bot.infra.i18n import escaped
from bot.infra.jobs import Queue
from bot.infra.jobs.exclusive import ExclusiveJobs
from bot.infra.models import Models
from bot.infra.models.usage import Meter, Usage
from bot.runtime.alerts.service import AlertService, alert_text

_DAYS = 30
_LISTED_FAILURES = 100
_LISTED_SPENDERS = 25

router = APIRouter(prefix="/owner")


@router.get("")
async def overview(visit: Owner) -> Response:
    settings, meter = visit.user.settings, visit.get(Meter)
    days = [(visit.user.clock.now().date() - timedelta(ago)).isoformat() for ago in reversed(range(_DAYS))]
    usage_by_day = dict.fromkeys(days, Usage()) | {usage.day: usage for usage in await meter.daily(_DAYS)}
    report, t = await visit.get(UsageReporter).of_everyone(_DAYS), visit.user.t
    connected = await visit.get(ExclusiveJobs).succeeding()
    return await visit.page(
        "owner",
        platforms={platform: platform in connected for platform in settings.platforms},
        backlogs=await backlogs(visit.container),
        outage=visit.get(Models).outage,
        troubles=[plain(alert_text(visit.user, alert)) for alert in await visit.get(AlertService).current()],
        people=await visit.get(PersonRepository).everyone(),
        invitations=await visit.get(CodeRepository).waiting("invite"),
        failures=[(job.created_at, job.kind, job.error) for job in await visit.get(Queue).dead(limit=_LISTED_FAILURES)],
        failed=await visit.get(Queue).count_dead(),
        total=report.total,
        total_cost=plain(usage_words.cost(t, report.total)),
        forecast=plain(usage_words.forecast(t, report)),
        budget=plain(usage_words.budget_status(visit.user, await visit.get(BudgetService).status(visit.user))),
        listed_spenders=_LISTED_SPENDERS,
        splits={
            by: [
                (plain(escaped(usage_words.label(t, by, line))), line.usage, plain(usage_words.cost(t, line.usage)))
                for line in lines
            ]
            for by, lines in report.splits.items()
        },
        tokens=bars({day: usage.tokens for day, usage in usage_by_day.items()}),
        cost=bars({day: usage.cost for day, usage in usage_by_day.items()}),
        success=bars(
            {day: 100 * usage.tasks_finished / (usage.tasks or 1) for day, usage in usage_by_day.items()}, 100
        ),
    )


@router.post("/invitations")
async def invite(visit: Owner, revoke: Annotated[bool, Form()] = False) -> Response:
    done = await visit.run(lambda turn: visit.get(AccountService).set_access(turn, "person", admitted=not revoke))
    return await visit.confirm("/owner", admission(visit.user, done))


@router.post("/people/{id}")
async def admit_or_remove(visit: Owner, id: str, removed: Annotated[bool, Form()]) -> Response:
    person = await visit.get(PersonRepository).get(id)
    if person is None or person.is_owner(visit.user.settings.owners):
        raise HTTPException(404)
    await visit.run(lambda turn: visit.get(AccountService).set_removed_by_owner(turn, person, removed))
    return await visit.go("/owner", visit.t("web.shut_out" if removed else "web.let_in", name=person.name))
