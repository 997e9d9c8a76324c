"""Reads a file in another process, under a cap on time and memory."""

import asyncio
import json
import mimetypes
import os
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from bot.core import UserContext
from bot.core.ports import ParsedDocument, UnreadableDocument
from bot.features.documents.readers.pieces import LEFT_OUT, LEVEL
from bot.infra.http import HttpResponse
from bot.infra.i18n import Markup
from bot.infra.subprocess import run_in_subprocess
from memory.documents import Part
from memory.documents.tables import with_secrets_labelled

_NAMED_OMISSIONS = 30


class DocumentParser:
    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(2)

    async def _read(self, user: UserContext, name: str, content: bytes, whole: bool) -> Any:
        settings = user.settings
        limits = (
            settings.max_document_pages,
            settings.max_unpacked_bytes,
            settings.max_parse_bytes,
            settings.max_parse_seconds,
            int(whole),
        )
        suffix = f"file{Path(name).suffix}"  # The name is left out, since anyone can read a process's arguments.
        kept = {key: value for key, value in os.environ.items() if key in ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH")}
        arguments, environment = (suffix.replace("\0", ""), *map(str, limits)), kept | {"OPENBLAS_NUM_THREADS": "1"}
        try:
            async with self._slots, asyncio.timeout(settings.max_parse_seconds):
                output = await run_in_subprocess(
                    "bot.features.documents.formats", *arguments, given=content, environment=environment
                )
        except TimeoutError:
            raise UnreadableDocument("too_slow") from None
        except OSError:
            raise UnreadableDocument("too_heavy") from None
        return await asyncio.to_thread(json.loads, output)

    async def file(self, user: UserContext, name: str, content: bytes, *, whole: bool = True) -> ParsedDocument:
        """Raises `UnreadableDocument`."""
        answer = await self._read(user, name, content, whole)
        if isinstance(answer, str):
            raise UnreadableDocument(answer)
        kind, title, pieces = answer

        def place(units: str, which: str) -> str:
            levels = zip(units.split(LEVEL), which.split(LEVEL), strict=False)
            return ", ".join(user.t(f"documents.{unit}", which=Markup(name)) for unit, name in levels if unit)

        def parts_of() -> list[Part]:
            found = (piece for piece in pieces if piece[0] != LEFT_OUT)
            return [Part(place=place(unit, which), text=with_secrets_labelled(text)) for unit, which, text in found]

        parts = await asyncio.to_thread(parts_of)
        omitted = [
            user.t(f"documents.left_out_{what}", which=which) for unit, what, which in pieces if unit == LEFT_OUT
        ]
        if more := omitted[_NAMED_OMISSIONS:]:
            omitted[_NAMED_OMISSIONS:] = [user.t("turn.more", count=len(more))]
        return ParsedDocument(kind, title, parts, tuple(omitted))

    async def page(self, user: UserContext, page: HttpResponse) -> ParsedDocument:
        address = urlsplit(page.url)
        name = unquote(address.path.rstrip("/").rpartition("/")[2]) or address.netloc
        suffix = "" if page.media_type in ("text/plain", "application/octet-stream") else page.media_type
        typed = name + (mimetypes.guess_extension(suffix) or "")
        content = page.text.encode() if page.charset and page.media_type.startswith("text/") else page.content
        parsed = await self.file(user, typed, content, whole=False)
        return replace(parsed, title=parsed.title or name)
