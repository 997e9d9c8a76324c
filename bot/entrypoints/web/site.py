"""The ASGI application. Importing and building it takes a moment, so both are done in a thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from adapters.channel import Inbox
from adapters.common.markdown import plain
from bot.core import Container
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.turn import NotAllowed
from bot.entrypoints.web import machines
from bot.entrypoints.web.guard import SecurityMiddleware
from bot.entrypoints.web.pages import account, agenda, chat, events, facts, graph, library, owner, rooms, work
from bot.entrypoints.web.rendering import refusal, render
from bot.entrypoints.web.secret_forms import SecretInForm
from bot.entrypoints.web.visit import SentTwice
from bot.infra.jobs import Postpone
from bot.infra.settings import Settings
from memory import NotFound

PAGES = (account, chat, facts, graph, agenda, events, rooms, library, work, owner)

_MAX_CONNECTIONS = 512


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to the process, which stops this server with everything else."""
        yield


def server(container: Container, inbox: Inbox | None, *, probes_only: bool) -> uvicorn.Server:
    config = uvicorn.Config(
        SecurityMiddleware(
            _application(container, inbox, probes_only=probes_only), container[Settings].max_attachment_bytes
        ),
        access_log=False,  # Paths hold tokens, and queries hold what people search for.
        log_config=None,
        lifespan="off",
        ws="none",
        server_header=False,
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    config.load()
    return _Server(config)


def _application(container: Container, inbox: Inbox | None, *, probes_only: bool) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.container, app.state.inbox = container, inbox
    app.include_router(machines.probes)
    if probes_only:
        return app
    if inbox:
        app.include_router(machines.hooks)
    for pages in PAGES:
        app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    refusals = (HTTPException, SentTwice, SecretInForm, NotFound, NotAllowed, Postpone, RequestValidationError)
    for kind in (*refusals, Exception):
        app.add_exception_handler(kind, _error_response)
    return app


async def _error_response(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return refusal(request, error.status_code)
        case SentTwice():
            return RedirectResponse(error.path, 303)
        case SecretInForm():
            return render("secret", error.user.person.language, path=error.path, forms=error.forms)
        case NotFound():
            return refusal(request, 404)
        case NotAllowed():
            return refusal(request, 403, plain(error.text))
        case PlatformOutage():
            return refusal(request, 503, plain(error.worded(getattr(request.state, "language", "en"))))
        case Postpone():  # An erasure is under way.
            return refusal(request, 503)
        case RequestValidationError():
            return refusal(request, 400)
    return refusal(request, 500)  # Starlette raises the error again afterwards, so it is logged.
