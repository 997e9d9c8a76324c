"""The routes that programs call: probes, metrics and the platforms' webhooks."""

import asyncio
import hmac
from collections.abc import Mapping
from typing import Protocol, runtime_checkable
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from adapters.channel import Inbox
from bot.core import Container
from bot.infra.database import DatabaseError, DatabaseHealth
from bot.infra.http import is_loopback
from bot.infra.jobs import Queue, pools
from bot.infra.jobs.outbox import Channels
from bot.infra.metrics import BACKLOG
from bot.infra.settings import Settings
from bot.runtime.connections import ConnectionMonitor

_DATABASE_SECONDS = 2
_PROXY_HEADERS = {"forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"}

probes, hooks = APIRouter(), APIRouter()


@runtime_checkable
class Receiver(Protocol):
    async def receive(self, inbox: Inbox, headers: Mapping[str, str], body: bytes) -> tuple[int, bytes]: ...


async def backlogs(container: Container) -> dict[str, int]:
    names = [pool for platform in container[Settings].platforms for pool in pools.platform_slots(platform)]
    names += pools.own_slots(small_model=False)
    return {pool: await container[Queue].backlog(pool) for pool in names}


@probes.get("/healthz")
async def alive() -> Response:
    return PlainTextResponse("ok")


@probes.get("/readyz")
async def ready(request: Request) -> Response:
    """Checks MongoDB and the platforms. The model is not checked, since commands and reminders work without it."""
    container: Container = request.app.state.container
    try:
        async with asyncio.timeout(_DATABASE_SECONDS):
            await container[DatabaseHealth].ping()
    except (DatabaseError, TimeoutError):
        return PlainTextResponse("MongoDB does not answer", 503)
    if unheard := container[ConnectionMonitor].unheard():
        return PlainTextResponse(f"not listening to {', '.join(unheard)}", 503)
    return PlainTextResponse("ok")


@probes.get("/metrics")
async def metrics(request: Request) -> Response:
    if not _may_read_metrics(request, request.app.state.container[Settings]):
        refusal = "This needs the value of KITH_METRICS_TOKEN as a bearer token."
        return PlainTextResponse(refusal, 401, {"WWW-Authenticate": "Bearer"})
    try:
        async with asyncio.timeout(_DATABASE_SECONDS):
            backlog_by_pool = await backlogs(request.app.state.container)
        for pool, waiting in backlog_by_pool.items():
            BACKLOG.labels(pool).set(waiting)
    except (DatabaseError, TimeoutError):
        BACKLOG.clear()  # Old values would look like a current backlog.
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


def _may_read_metrics(request: Request, settings: Settings) -> bool:
    """Allows a request with the token, or, if no token is set, a direct one from this machine.

    A local proxy may add no header, so no request counts as direct if the settings imply a proxy.
    """
    if settings.metrics_token:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        expected = settings.metrics_token.get_secret_value().encode()
        return scheme.lower() == "bearer" and hmac.compare_digest(token.encode("latin-1"), expected)
    has_webhook = settings.telegram_webhook_url or settings.slack_signing_secret
    is_published = has_webhook or (settings.web_url and not is_loopback(urlsplit(settings.web_url).hostname))
    is_local = is_loopback(request.client.host if request.client else None) and is_loopback(request.url.hostname)
    return is_local and not is_published and _PROXY_HEADERS.isdisjoint(request.headers)


@hooks.post("/hooks/{platform}")
async def webhook(platform: str, request: Request) -> Response:
    container: Container = request.app.state.container
    channel = container[Channels].get(platform)
    if not isinstance(channel, Receiver):
        still_signing_in = channel is None and platform in container[Settings].platforms
        return Response(status_code=503 if still_signing_in else 404)
    status, body = await channel.receive(request.app.state.inbox, dict(request.headers), await request.body())
    return Response(body, status, media_type="application/json" if body.startswith(b"{") else "text/plain")
