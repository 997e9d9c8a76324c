"""Turns the plugins' jobs into handlers for the worker."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

from bot.core import Handler, say
from bot.core.context import Address
from bot.core.registry import PluginRegistry
from bot.core.scheduler import ADDRESS_KEY
from bot.core.turn import NotAllowed
from bot.core.turn_factory import TurnFactory
from bot.infra.jobs import Job, JobAttempt, JobHandler, Postpone, pools
from bot.infra.models.errors import Unsupported
from bot.runtime.alerts.models import Trouble
from bot.runtime.alerts.service import AlertService
from memory import LearningStuck

_STUCK_AFTER = timedelta(minutes=30)
_WHILE_AWAY = timedelta(hours=6)


@dataclass
class PluginJobs:
    registry: PluginRegistry
    turns: TurnFactory
    alerts: AlertService

    def handlers(self) -> dict[str, JobHandler]:
        handlers: dict[str, JobHandler] = {}
        for plugin in self.registry.plugins:
            # A send has no `give_up`, and mostly fails because someone has blocked Kith, which needs no owner.
            handlers |= {
                kind: replace(each, give_up=partial(self._give_up, each)) if each.give_up else each
                for kind, each in plugin.system_jobs.items()
            }
            handlers |= {
                each.payload.stored_as: JobHandler(partial(self._run, each), partial(self._give_up, None))
                for each in plugin.jobs
            }
        return handlers

    async def _run(self, handler: Handler[Any], attempt: JobAttempt) -> None:
        payload = attempt.job.payload
        if (turn := await self.turns.for_job(attempt, Address.model_validate(payload[ADDRESS_KEY]))) is None:
            return
        # Reminders go on, since they cost nothing and someone's medicine may depend on them.
        if turn.person.left and turn.room is None and not handler.for_leavers and attempt.job.pool != pools.TIMED:
            raise Postpone(_WHILE_AWAY.total_seconds())
        try:
            await handler.invoke(turn, payload)
        except NotAllowed as refusal:
            say(turn, refusal.text)
            await turn.work.commit_and_finish()
        except LearningStuck as stuck:
            if stuck.failing_for >= _STUCK_AFTER:
                await self.alerts.report(Trouble.LEARNING, detail=str(stuck))
            raise Postpone(stuck.wait.total_seconds()) from None
        except Unsupported as error:
            await self.alerts.report(Trouble.LEARNING, detail=str(error), after=_STUCK_AFTER)
            raise

    async def _give_up(self, handler: JobHandler | None, job: Job) -> None:
        if handler and handler.give_up:
            await handler.give_up(job)
        await self.alerts.report(Trouble.JOB, subject=job.kind)
