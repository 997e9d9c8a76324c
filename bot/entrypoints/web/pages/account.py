"""Signing in and out, and taking one's data away."""

import asyncio
import secrets
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from starlette.background import BackgroundTask

from adapters.common.markdown import plain
from bot.entrypoints.web.rendering import browser_language, render
from bot.entrypoints.web.visit import COOKIE, VisitorOrLeaver, web_access
from bot.features.accounts.formatting import language_set
from bot.features.accounts.profile import ProfileService
from bot.features.transfer.exporter import Exporter, export_file_name
from bot.features.usage.formatting import cost
from bot.features.web_access.models import KEY_LIFETIME
from bot.features.web_access.service import WebAccessService
from bot.infra.i18n import Language
from bot.infra.models.usage import Meter

_BROWSER_COOKIE = "kith_browser"  # It tells a second tap on Sign in from someone else with the same link.

router = APIRouter()


@router.get("/enter/{token}")
async def confirm_sign_in(token: str, request: Request) -> Response:
    """Shows a Sign in button. Platforms fetch links for previews, so this keeps the link valid and names nobody."""
    if await web_access(request).open(token, "link") is None:
        raise HTTPException(410)
    response = render("enter", browser_language(request))
    browser = request.cookies.get(_BROWSER_COOKIE) or secrets.token_hex(16)
    response.set_cookie(_BROWSER_COOKIE, browser, max_age=900, httponly=True, path="/enter")
    return response


@router.post("/enter/{token}")
async def enter(token: str, request: Request) -> Response:
    access, response, lifetime = web_access(request), RedirectResponse("/", 303), KEY_LIFETIME["session"]
    session = await access.sign_in(token, request.cookies.get(_BROWSER_COOKIE) or secrets.token_hex(16))
    if session is None:
        raise HTTPException(410)
    response.set_cookie(
        COOKIE,
        session,
        max_age=int(lifetime.total_seconds()) if lifetime else None,
        httponly=True,
        secure=request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:"),
    )
    return response


@router.get("/account")
async def account(visit: VisitorOrLeaver) -> Response:
    usage = await visit.get(Meter).total(30, visit.scope.person)
    return await visit.page(
        "account",
        sessions=await visit.get(WebAccessService).valid_keys(visit.user, "session"),
        usage=usage,
        cost=plain(cost(visit.user.t, usage)),
    )


@router.post("/account/language")
async def choose_language(visit: VisitorOrLeaver, language: Annotated[Language, Form()]) -> Response:
    person = await visit.run(lambda turn: visit.get(ProfileService).set_language(turn, language))
    return await visit.confirm("/account", language_set(visit.user, person))


@router.post("/account/leave")
async def leave(visit: VisitorOrLeaver, everywhere: Annotated[bool, Form()] = False) -> Response:
    access, user = visit.get(WebAccessService), visit.user
    await (access.revoke_every(user, "link", "session") if everywhere else access.revoke(user, [visit.session]))
    response = RedirectResponse("/", 303)
    response.delete_cookie(COOKIE)
    return response


@router.post("/account/export")
async def download(visit: VisitorOrLeaver) -> Response:
    folder = await asyncio.to_thread(TemporaryDirectory, prefix="kith-export-")
    [archive] = await visit.get(Exporter).export(visit.user, Path(folder.name))
    return FileResponse(archive, filename=export_file_name(visit.user), background=BackgroundTask(folder.cleanup))
