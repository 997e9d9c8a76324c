"""What programs call: probes, metrics and the platforms' webhooks."""

import asyncio
from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from adapters.channel import Inbox
from bot.core import Container
from bot.infra.database import DatabaseError, DatabaseHealth
from bot.infra.jobs import Queue, pools
from bot.infra.jobs.outbox import Channels
from bot.infra.metrics import BACKLOG
from bot.infra.settings import Settings

_DATABASE_SECONDS = 2

probes, hooks = APIRouter(), APIRouter()


@runtime_checkable
class Receiver(Protocol):
    async def receive(self, inbox: Inbox, headers: Mapping[str, str], body: bytes) -> tuple[int, bytes]: ...


async def backlogs(container: Container) -> dict[str, int]:
    theirs = (pool for platform in container[Settings].platforms for pool in pools.platform_slots(platform))
    return {pool: await container[Queue].backlog(pool) for pool in (*theirs, *pools.own_slots(small_model=False))}


@probes.get("/healthz")
async def alive() -> Response:
    return PlainTextResponse("ok")


@probes.get("/readyz")
async def ready(request: Request) -> Response:
    """A platform or a model that is away is no reason to take this process out of service."""
    container: Container = request.app.state.container
    try:
        async with asyncio.timeout(_DATABASE_SECONDS):
            await container[DatabaseHealth].ping()
    except (DatabaseError, TimeoutError):
        return PlainTextResponse("MongoDB does not answer", 503)
    return PlainTextResponse("ok")


@probes.get("/metrics")
async def metrics(request: Request) -> Response:
    try:
        async with asyncio.timeout(_DATABASE_SECONDS):
            pools = await backlogs(request.app.state.container)
        for pool, waiting in pools.items():
            BACKLOG.labels(pool).set(waiting)
    except (DatabaseError, TimeoutError):
        BACKLOG.clear()  # unknown is not the same as unchanged
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


@hooks.post("/hooks/{platform}")
async def webhook(platform: str, request: Request) -> Response:
    container: Container = request.app.state.container
    channel = container[Channels].get(platform)
    if not isinstance(channel, Receiver):
        still_signing_in = channel is None and platform in container[Settings].platforms
        return Response(status_code=503 if still_signing_in else 404)
    status, body = await channel.receive(request.app.state.inbox, dict(request.headers), await request.body())
    return Response(body, status, media_type="application/json" if body.startswith(b"{") else "text/plain")
