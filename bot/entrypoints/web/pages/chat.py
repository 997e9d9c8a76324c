"""The person's private conversation. It works by plain forms, and a small script keeps it up to date."""

from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import Response
from starlette.datastructures import UploadFile

from bot.entrypoints.web.rendering import render
from bot.entrypoints.web.visit import Visit, VisitorOrLeaver
from bot.features.web_chat.repository import WebMessageRepository
from bot.features.web_chat.service import WebChatService

_MAX_FILES = 10

router = APIRouter(prefix="/chat")


@router.get("")
async def conversation(visit: VisitorOrLeaver) -> Response:
    return await visit.page("chat", **await _state(visit))


@router.get("/lines")
async def lines(visit: VisitorOrLeaver) -> Response:
    return render("chat_lines", visit.user.person.language, visit=visit, user=visit.user, **await _state(visit))


@router.post("")
async def send(visit: VisitorOrLeaver, request: Request) -> Response:
    """Sends a message or a button press. It reads the form itself, so no upload reaches the disk before sign-in."""
    form, chat = await request.form(), visit.get(WebChatService)
    uploads = [file for file in form.getlist("file") if isinstance(file, UploadFile) and file.filename]
    text = str(form.get("text", "")).replace("\r\n", "\n").strip()
    if len(uploads) > _MAX_FILES:
        raise HTTPException(400)
    if data := str(form.get("button", ""))[:64]:
        await chat.press(visit.user, data)
    elif text or uploads:
        await chat.say(visit.user, text, [(file.filename or "", await file.read()) for file in uploads])
    return await visit.go("/chat")


@router.get("/files/{id}")
async def download(visit: VisitorOrLeaver, id: str) -> Response:
    message = await visit.get(WebMessageRepository).get(visit.scope.person, id)
    if message is None or message.upload is None:
        raise HTTPException(404)
    disposition = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(message.upload.name)}"}
    return Response(message.upload.content, media_type="application/octet-stream", headers=disposition)


async def _state(visit: Visit) -> dict[str, Any]:
    chat = visit.get(WebChatService)
    # This is read before the lines, so that an answer which arrives between the two reads is not missed.
    is_answering = await chat.is_answering(visit.user)
    return {"lines": await chat.lines(visit.user), "is_answering": is_answering}
