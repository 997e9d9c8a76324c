"""Writes all of one person's data to a zip, with JSON for programs, Markdown for people, and a calendar."""

import asyncio
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import IO

from bot.core import UserContext
from bot.core.formatting import fact_line, version_line
from bot.core.personal_data import ExportSection
from bot.core.ports import WikiProse
from bot.core.services.events.service import stored_event
from bot.core.services.personal_data.service import PersonalDataService
from bot.features.transfer.readers.bundle import OWN_FILE
from bot.features.transfer.readers.kith import VERSION
from bot.features.transfer.readers.records import JsonRecord
from bot.ical.writing import as_file, uid_of
from bot.infra.i18n import bullets, paragraphs
from memory.memory import Memory

_BATCH_BYTES = 2**18
_EARLIEST_DAY = date(1600, 1, 1)


def export_file_name(user: UserContext) -> str:
    return f"kith-export-{user.now:%Y-%m-%d}.zip"


@dataclass
class Exporter:
    memory: Memory
    personal_data: PersonalDataService
    prose: WikiProse

    async def export(self, user: UserContext, folder: Path, most_bytes: int | None = None) -> list[Path]:
        """Writes one archive to `folder`, or several of about `most_bytes` each, which can be imported in order."""
        await self.prose.write_all(user)
        sections = [*await self._facts(user), *await self.personal_data.describe(user)]
        files = {name: content for section in sections for name, content in section.files.items()}
        pages = {f"pages/{page.path}": page.text for page in await self.memory.pages.list(user.scope)}
        files["events.ics"] = await self._events(user)
        volumes = _Volumes(folder, _header(user), most_bytes)
        try:
            await asyncio.to_thread(volumes.begin, {"memory.md": _readable(user, sections), **files, **pages})
            lines, size = [], 0
            async for record in self.personal_data.export(user):
                lines.append(json.dumps(record, ensure_ascii=False))
                if (size := size + len(lines[-1])) >= _BATCH_BYTES:
                    await asyncio.to_thread(volumes.add, lines)
                    lines, size = [], 0
            await asyncio.to_thread(volumes.add, lines)
        finally:
            await asyncio.to_thread(volumes.end)
        return volumes.paths

    async def _events(self, user: UserContext) -> bytes:
        facts = await self.memory.facts.events(user.scope, _EARLIEST_DAY)
        events = {uid_of(fact.id): stored_event(user, fact, ()).event for fact in facts}
        return await asyncio.to_thread(as_file, events, user.now)

    async def _facts(self, user: UserContext) -> list[ExportSection]:
        facts = await self.memory.facts.list(user.scope, None)

        def sections() -> list[ExportSection]:
            known = [fact_line(user, fact) for fact in facts if fact.live]
            past = [version_line(user, fact) for fact in facts if not fact.live]
            return [
                ExportSection(user.t("transfer.heading_known"), known),
                ExportSection(user.t("transfer.heading_past"), past),
            ]

        return await asyncio.to_thread(sections)


class _Volumes:
    def __init__(self, folder: Path, header: JsonRecord, most_bytes: int | None) -> None:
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


def _header(user: UserContext) -> JsonRecord:
    fields = {"name", "accounts", "language", "zone", "preferences", "rooms", "not_overheard"}
    person = user.person.model_dump(mode="json", include=fields)
    return {"type": "kith", "kith_export": VERSION, "exported_at": user.now.isoformat(), **person}


def _readable(user: UserContext, sections: Sequence[ExportSection]) -> str:
    body = (paragraphs(section.heading, bullets(list(section.lines))) for section in sections if section.lines)
    return paragraphs(user.t("transfer.heading", name=user.person.name, day=user.day(user.now)), *body) + "\n"
