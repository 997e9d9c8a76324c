"""Turns the plugins' jobs into handlers for the worker."""

from functools import partial
from typing import Any

from bot.core import ADDRESS_KEY, Address, Handler, PluginRegistry, TurnFactory
from bot.infra.jobs import JobAttempt, JobHandler


def job_handlers(registry: PluginRegistry, turns: TurnFactory) -> dict[str, JobHandler]:
    async def run_for_person(handler: Handler[Any], attempt: JobAttempt) -> None:
        payload = attempt.job.payload
        if turn := await turns.for_job(attempt, Address.model_validate(payload[ADDRESS_KEY])):
            await handler.invoke(turn, payload)

    handlers: dict[str, JobHandler] = {}
    for plugin in registry.plugins:
        handlers |= plugin.system_jobs
        handlers |= {each.payload.stored_as: JobHandler(partial(run_for_person, each)) for each in plugin.jobs}
    return handlers
