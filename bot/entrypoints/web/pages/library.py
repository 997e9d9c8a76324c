"""Saved documents, and the pages that Kith keeps: the wiki, notes and skills."""

import asyncio
import re
from itertools import zip_longest
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Query, Response
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.entrypoints.web.visit import Visitor
from bot.features.wiki.service import WikiService
from memory.pages import difference
from memory.pages.types import file_name, page_id

_REVISIONS = 30
_CHARACTERS_A_PAGE = 30_000
_WIKI_LINK = re.compile(r"\[\[([^\[\]|\n]+)(?:\|([^\[\]\n]+))?\]\]")
_MARKDOWN = MarkdownIt("js-default").disable("image")  # this preset escapes HTML, and refuses links that run code

router = APIRouter()


@router.get("/library")
async def overview(visit: Visitor) -> Response:
    memory = visit.memory
    documents, pages = await memory.documents.list(visit.scope), await memory.pages.list(visit.scope)
    return await visit.page(
        "library",
        documents=documents[::-1],
        wiki=[page for page in pages if page.kind == "wiki"],
        skills=[page for page in pages if page.kind == "skill"],
        notes=[page for page in pages if page.kind not in ("wiki", "skill")],
    )


@router.get("/documents/{id}")
async def document(visit: Visitor, id: str, page: Annotated[int, Query(ge=0)] = 0) -> Response:
    documents = visit.memory.documents
    saved, parts = await documents.get(visit.scope, id), await documents.parts(visit.scope, id)
    text = "\n\n".join(f"[{part.place}]\n{part.text}" if part.place else part.text for part in parts)
    start, end = page * _CHARACTERS_A_PAGE, (page + 1) * _CHARACTERS_A_PAGE
    return await visit.page("document", saved=saved, text=text[start:end], page=page, more=end < len(text))


@router.get("/pages/{path:path}")
async def written_page(visit: Visitor, path: str) -> Response:
    pages = visit.memory.pages
    page, warning = await visit.get(WikiService).read(visit.user, path)
    if page is None or page_id(page.path) != page_id(path):
        raise HTTPException(404)
    history = await pages.history(visit.scope, page.path, _REVISIONS + 1)
    pairs = list(zip_longest(history, history[1:]))[:_REVISIONS]
    changes = await asyncio.to_thread(lambda: [(new, difference(old, new)) for new, old in pairs])
    html = await asyncio.to_thread(as_html, f"{page.text}\n{warning or ''}")
    return await visit.page("written", page=page, html=html, changes=changes)


def as_html(markdown: str) -> Markup:
    def link(found: re.Match[str]) -> str:
        return f"[{found[2] or found[1]}](/pages/wiki/{quote(file_name(found[1]))}.md)"

    return Markup(_MARKDOWN.render(_WIKI_LINK.sub(link, markdown)))
