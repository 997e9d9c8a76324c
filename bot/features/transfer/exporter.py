"""All of one person's data, as a zip of JSON for programs, Markdown for people, and a calendar."""

import asyncio
import json
import zipfile
from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import IO

from pydantic_core import to_jsonable_python

from bot.core.context import Asker
from bot.core.formatting import fact_line, version_line
from bot.features.lists.service import LIST_ITEMS, ListItem
from bot.features.reminders import formatting as wording
from bot.features.reminders.repository import REMINDERS, Book, Reminder
from bot.features.transfer.readers.bundle import OWN_FILE
from bot.features.transfer.readers.calendars import written
from bot.features.transfer.readers.kith import VERSION
from bot.features.transfer.readers.records import Record
from bot.infra.i18n import Markup, bullets, paragraphs
from bot.infra.records import Records

# Buttons, keys and work in hand, which mean nothing anywhere else.
_FLEETING = ("offers", "links", "web_keys", "waiting_notes", "uploads")
_RESTORABLE = {REMINDERS.name: "reminder", LIST_ITEMS.name: "list_item"}
_BATCH_BYTES = 2**18


def file_name(asker: Asker) -> str:
    return f"kith-export-{asker.now:%Y-%m-%d}.zip"


async def export(asker: Asker, folder: Path, most_bytes: int | None = None) -> list[Path]:
    """Archives in `folder`: one, or as many of about `most_bytes` as it takes. Each can be imported, in order."""
    reminders = await Book(asker.core).made_by(asker.person.id)
    calendar = await asyncio.to_thread(written, reminders)
    pages = {f"pages/{page.path}": page.text for page in await asker.core.memory.pages.list(asker.scope)}
    volumes = _Volumes(folder, _header(asker), most_bytes)
    try:
        await asyncio.to_thread(
            volumes.begin, {"memory.md": await _readable(asker, reminders), "reminders.ics": calendar, **pages}
        )
        lines, size = [], 0
        async for record in _records(asker):
            lines.append(json.dumps(record, ensure_ascii=False))
            if (size := size + len(lines[-1])) >= _BATCH_BYTES:
                await asyncio.to_thread(volumes.add, lines)
                lines, size = [], 0
        await asyncio.to_thread(volumes.add, lines)
    finally:
        await asyncio.to_thread(volumes.end)
    return volumes.paths


class _Volumes:
    def __init__(self, folder: Path, header: Record, most_bytes: int | None) -> None:
        self.paths: list[Path] = []
        self._folder, self._header, self._most_bytes = folder, header, most_bytes
        self._open: tuple[zipfile.ZipFile, IO[bytes]] | None = None

    def begin(self, files: dict[str, str | bytes]) -> None:
        self.paths.append(self._folder / f"{len(self.paths) + 1}.zip")
        archive = zipfile.ZipFile(self.paths[-1], "w", zipfile.ZIP_DEFLATED)
        for name, content in files.items():
            archive.writestr(name, content)
        self._open = archive, archive.open(OWN_FILE, "w", force_zip64=True)
        self._open[1].write(f"[{json.dumps(self._header, ensure_ascii=False)}".encode())

    def add(self, lines: list[str]) -> None:
        if lines and self._most_bytes and self.paths[-1].stat().st_size > self._most_bytes:
            self.end()
            self.begin({})
        assert self._open
        self._open[1].write("".join(f",\n{line}" for line in lines).encode(errors="replace"))

    def end(self) -> None:
        if self._open:
            (archive, records), self._open = self._open, None
            with archive, records:
                records.write(b"\n]\n")


def _header(asker: Asker) -> Record:
    person = asker.person.model_dump(mode="json", include={"name", "accounts", "language", "zone", "preferences"})
    return {"type": "kith", "kith_export": VERSION, "exported_at": asker.now.isoformat(), **person}


async def _records(asker: Asker) -> AsyncIterator[Record]:
    core, person = asker.core, asker.person.id
    async for record in core.memory.people.export(person):
        yield record
    for collection in core.features.owned:
        if collection.name not in _FLEETING:
            kind = {"type": _RESTORABLE.get(collection.name, "history"), "collection": collection.name}
            async for row in core.store[collection].find({"person": person}, {"_id": 0, "purge_at": 0}):
                yield to_jsonable_python(row, bytes_mode="base64", serialize_unknown=True) | kind
    for usage in await core.models.meter.daily(
        (asker.now - datetime(2020, 1, 1, tzinfo=asker.now.tzinfo)).days, person
    ):
        yield {"type": "history", "collection": "usage", **usage.model_dump()}


async def _readable(asker: Asker, reminders: Sequence[Reminder]) -> str:
    t, facts = asker.t, await asker.core.memory.facts.list(asker.scope, None, limit=100_000)
    items = await Records(asker.core.store, LIST_ITEMS, ListItem).find({"person": asker.person.id})

    def write() -> str:
        sections: dict[str, list[Markup]] = {
            "known": [fact_line(asker, fact) for fact in facts if fact.live],
            "past": [version_line(asker, fact) for fact in facts if not fact.live],
            "reminders": [wording.line(asker, reminder) for reminder in reminders if reminder.due_at],
            "lists": [t("memory.noted", text=item.text, notes=item.name) for item in items],
        }
        body = (paragraphs(t(f"moving.heading_{name}"), bullets(lines)) for name, lines in sections.items() if lines)
        return paragraphs(t("moving.heading", name=asker.person.name, day=asker.day(asker.now)), *body) + "\n"

    return await asyncio.to_thread(write)
