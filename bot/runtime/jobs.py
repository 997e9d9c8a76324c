"""Turns the plugins' jobs into handlers for the worker."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

from bot.core import ADDRESS_KEY, Address, AlertService, Handler, PluginRegistry, Trouble, TurnFactory
from bot.infra.jobs import Job, JobAttempt, JobHandler, Postpone
from bot.infra.models.errors import Unsupported
from memory import LearningStuck

_STUCK_AFTER = timedelta(minutes=30)


@dataclass
class PluginJobs:
    registry: PluginRegistry
    turns: TurnFactory
    alerts: AlertService

    def handlers(self) -> dict[str, JobHandler]:
        handlers: dict[str, JobHandler] = {}
        for plugin in self.registry.plugins:
            handlers |= plugin.system_jobs
            handlers |= {
                each.payload.stored_as: JobHandler(partial(self._run, each), self._give_up) for each in plugin.jobs
            }
        return handlers

    async def _run(self, handler: Handler[Any], attempt: JobAttempt) -> None:
        payload = attempt.job.payload
        if (turn := await self.turns.for_job(attempt, Address.model_validate(payload[ADDRESS_KEY]))) is None:
            return
        if attempt.job.needs_replanning and handler.replan:
            handler = replace(handler, run=handler.replan, atomic=True)
        try:
            await handler.invoke(turn, payload)
        except LearningStuck as stuck:
            if stuck.failing_for >= _STUCK_AFTER:
                await self.alerts.report(Trouble.LEARNING, detail=str(stuck))
            raise Postpone(stuck.wait.total_seconds()) from None
        except Unsupported as error:
            await self.alerts.report(Trouble.LEARNING, detail=str(error), after=_STUCK_AFTER)
            raise

    async def _give_up(self, job: Job) -> None:
        await self.alerts.report(Trouble.JOB, subject=job.kind)
