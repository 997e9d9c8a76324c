"""Saved documents, and the pages that Kith keeps: the wiki, notes and skills."""

import asyncio
from itertools import zip_longest
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, HTTPException, Query, Response
from fastapi.responses import RedirectResponse

from bot.core.services.people.visibility import VisibilityService
from bot.entrypoints.web.clashes import mark_clashes, remove_clash_marks
from bot.entrypoints.web.markdown import page_as_html
from bot.entrypoints.web.visit import Text, Visit, Visitor
from bot.features.documents.comparison import DocumentComparer
from bot.features.documents.outlines import OutlineService
from bot.features.wiki.folders import FolderService
from bot.features.wiki.formatting import behind, note_added
from bot.features.wiki.prose import ProseService
from bot.features.wiki.service import WikiService
from memory.pages import Page, difference, lines_of
from memory.pages.types import MOST_BYTES, MOST_LINES, is_safe, is_too_long, page_id, with_unix_newlines

_REVISIONS_A_PAGE = 30
_CHARACTERS_A_PAGE = 30_000
_CHANGES_A_PAGE = 500
_EDITABLE_KINDS = ("wiki", "note", "memory")

router = APIRouter()


@router.get("/library")
async def overview(visit: Visitor) -> Response:
    memory = visit.memory
    documents = await memory.documents.list(await visit.get(VisibilityService).scope(visit.user))
    pages = await visit.get(WikiService).all_pages(visit.user)
    return await visit.page(
        "library",
        documents=documents[::-1],
        wiki=[page for page in pages if page.kind == "wiki"],
        skills=[page for page in pages if page.kind == "skill"],
        notes=[page for page in pages if page.kind not in ("wiki", "skill")],
    )


@router.get("/documents/{id}")
async def document(visit: Visitor, id: str, page: Annotated[int, Query(ge=0)] = 0) -> Response:
    documents, scope = visit.memory.documents, await visit.get(VisibilityService).scope(visit.user)
    saved = await visit.get(OutlineService).improved(visit.user, scope, await documents.get(scope, id))
    parts = await documents.parts(scope, id)
    text = "\n\n".join(f"[{part.place}]\n{part.text}" if part.place else part.text for part in parts)
    start, end = page * _CHARACTERS_A_PAGE, (page + 1) * _CHARACTERS_A_PAGE
    versions = await documents.versions(scope, id)
    return await visit.page(
        "document", saved=saved, versions=versions, text=text[start:end], page=page, more=end < len(text)
    )


@router.get("/passages/{id}")
async def passage(visit: Visitor, id: str) -> Response:
    saved = await visit.memory.documents.of_passage(await visit.get(VisibilityService).scope(visit.user), id)
    return RedirectResponse(f"/documents/{quote(saved.id)}", 303)


@router.get("/documents/{id}/since/{earlier}")
async def comparison(visit: Visitor, id: str, earlier: str, page: Annotated[int, Query(ge=0)] = 0) -> Response:
    documents, scope = visit.memory.documents, await visit.get(VisibilityService).scope(visit.user)
    old, new = await documents.get(scope, earlier), await documents.get(scope, id)
    changes = await visit.get(DocumentComparer).differences(scope, old, new)
    start, end, count = page * _CHANGES_A_PAGE, (page + 1) * _CHANGES_A_PAGE, len(changes)
    return await visit.page(
        "comparison", old=old, new=new, changes=changes[start:end], count=count, page=page, more=end < count
    )


@router.post("/notes")
async def add_note(visit: Visitor, title: Text, text: Text) -> Response:
    outcome = await visit.run(lambda turn: visit.get(WikiService).add_typed_note(turn, title.strip(), text))
    return await visit.confirm("/library", note_added(visit.user, outcome))


@router.get("/edit/{path:path}")
async def editor(visit: Visitor, path: str) -> Response:
    page = await _editable(visit, path)
    return await visit.page("editor", page=page, base=page.text, text=page.text, clash=[], refusal="")


@router.post("/edit/{path:path}")
async def save_edit(
    visit: Visitor, path: str, base: Annotated[str, Form()] = "", text: Annotated[str, Form()] = ""
) -> Response:
    """After a clash or a refusal nothing is saved, and the editor comes back with all that was typed."""
    page = await visit.get(WikiService).up_to_date(visit.user, path) or Page(path=path)
    if page.kind not in _EDITABLE_KINDS or not is_safe(path):
        raise HTTPException(404)
    if is_too_long(with_unix_newlines(remove_clash_marks(text))):
        refusal = visit.t("wiki.too_long", lines=MOST_LINES, bytes=MOST_BYTES)
        response = await visit.page("editor", page=page, base=base, text=text, clash=[], refusal=refusal)
        response.status_code = 413
        return response
    folders, typed = visit.get(FolderService), remove_clash_marks(text)
    clashing = await visit.run(lambda turn: folders.save_from_web(turn, path, base, typed))
    stored = await visit.memory.pages.get(visit.scope, path)
    if clashing is None:
        return await visit.go(
            f"/pages/{quote(path)}" if stored else "/library",
            visit.t("web.saved"),
            undoable=stored != page and bool(stored or page.lines),
        )
    page = stored or Page(path=path)
    clash = difference(page.with_lines(lines_of(base)), page) or [""]
    text = await mark_clashes(visit, path, clashing)
    response = await visit.page("editor", page=page, base=page.text, text=text, clash=clash, refusal="")
    response.status_code = 409
    return response


async def _editable(visit: Visit, path: str) -> Page:
    page = await visit.get(WikiService).up_to_date(visit.user, path)
    if page is None or page.kind not in _EDITABLE_KINDS:
        raise HTTPException(404)
    return page


@router.get("/pages/{path:path}")
async def written_page(
    visit: Visitor, path: str, up_to: Annotated[int | None, Query(ge=1, le=10**9)] = None
) -> Response:
    pages = visit.memory.pages
    await visit.get(ProseService).write(visit.user, path)
    page, unread = await visit.get(WikiService).read(visit.user, path)
    if page is None or page_id(page.path) != page_id(path):
        raise HTTPException(404)
    history = await pages.history(visit.scope, page.path, _REVISIONS_A_PAGE + 1, up_to=up_to)
    pairs = list(zip_longest(history, history[1:]))[:_REVISIONS_A_PAGE]
    changes = await asyncio.to_thread(lambda: [(new, difference(old, new)) for new, old in pairs])
    html = await asyncio.to_thread(page_as_html, f"{page.text}\n\n{behind(visit.user, unread) or ''}")
    older, editable = history[-1].version if len(history) > _REVISIONS_A_PAGE else None, page.kind in _EDITABLE_KINDS
    return await visit.page("written", page=page, html=html, changes=changes, older=older, editable=editable)
