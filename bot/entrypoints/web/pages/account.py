"""Signing in and out, and taking one's data away."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from starlette.background import BackgroundTask

from bot.core.turn_factory import directly
from bot.entrypoints.web.rendering import browser_language, render
from bot.entrypoints.web.visit import COOKIE, Visitor
from bot.features.transfer.exporter import export, file_name
from bot.features.web_access.service import LIFETIME, Keys
from bot.infra.i18n import Language

router = APIRouter()


@router.get("/enter/{token}")
async def doorstep(token: str, request: Request) -> Response:
    """Platforms fetch a link to preview it, so this spends nothing and shows nothing of the person."""
    if await Keys(request.app.state.core).open(token, "link") is None:
        raise HTTPException(410)
    return render("enter", browser_language(request))


@router.post("/enter/{token}")
async def enter(token: str, request: Request) -> Response:
    keys = Keys(request.app.state.core)
    opened = await keys.open(token, "link")
    if opened is None or not await keys.spend(opened[0]):
        raise HTTPException(410)
    asker, lifetime = opened[1], LIFETIME["session"]
    response = RedirectResponse("/", 303)
    response.set_cookie(
        COOKIE,
        await keys.issue(asker, "session"),
        max_age=int(lifetime.total_seconds()) if lifetime else None,
        httponly=True,
        secure=request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:"),
    )
    return response


@router.get("/account")
async def account(visit: Visitor) -> Response:
    usage = await visit.core.models.meter.total(30, visit.scope.person)
    return await visit.page("account", sessions=await visit.keys.of(visit.asker, "session"), usage=usage)


@router.post("/account/language")
async def choose_language(visit: Visitor, language: Annotated[Language, Form()]) -> Response:
    return await visit.go("/account", await directly(visit.asker, lambda turn: turn.command("language", language)))


@router.post("/account/leave")
async def leave(visit: Visitor, everywhere: Annotated[bool, Form()] = False) -> Response:
    await (visit.keys.revoke(visit.asker, "link", "session") if everywhere else visit.keys.spend(visit.session))
    response = RedirectResponse("/", 303)
    response.delete_cookie(COOKIE)
    return response


@router.post("/account/export")
async def download(visit: Visitor) -> Response:
    folder = await asyncio.to_thread(TemporaryDirectory, prefix="kith-export-")
    [archive] = await export(visit.asker, Path(folder.name))
    return FileResponse(archive, filename=file_name(visit.asker), background=BackgroundTask(folder.cleanup))
