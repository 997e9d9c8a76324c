"""Each limit at a tenth of it, just under it and just past it, under a memory cap. Linux only.

python -m benchmarks.limits [PART OF A NAME]

A file is parsed, and a document also split and outlined, in a fresh process with the parser's cap of 1 GB. Nothing
is stored or embedded. Messages and reminders go through a whole Kith with no model, capped at 2 GB; MongoDB's share is
not counted. Memory is the rise of the resident peak. The import limit is scaled down to 50 MB, through its setting.
"""

import asyncio
import io
import json
import multiprocessing
import re
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from itertools import count
from pathlib import Path
from zoneinfo import ZoneInfo

import docx
import numpy as np
import pypdfium2  # noqa: F401  (loaded before a measurement starts)

from adapters.channel import TooLarge
from adapters.common import files
from adapters.common.inbound import parse_command
from adapters.common.markdown import plain
from adapters.events import Message
from benchmarks.growth import sentence
from benchmarks.support import scratch_store
from bot.entrypoints.replay.channel import account, place
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import ReplaySession, open_replay
from bot.features.documents import formats
from bot.features.media.audio import RATE, as_voice_note, decoded
from bot.features.media.models import AudioTooLong
from bot.features.reminders.repository import REMINDERS
from bot.features.transfer.readers.bundle import Bundle
from bot.features.transfer.readers.records import UnknownFormat
from bot.infra.settings import Settings, load_settings
from memory.documents import Part, splitting
from memory.storage.store import Store

_LIMITS = Settings(max_import_bytes=50 * 2**20)
_SHARES = {"a tenth": 0.1, "just under": 0.99, "just past": 1.01}
_KITH_BYTES = 2 * 2**30
_PROSE = " ".join(map(sentence, range(1200)))


def _resident(field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) / 1024 if found else 0


@contextmanager
def measured(name: str, share: str) -> Iterator[list[str]]:
    """Prints a row. The outcome goes in the list."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    outcome, memory, processor = list[str](), _resident("VmRSS"), time.process_time()
    yield outcome
    spent, rise = time.process_time() - processor, _resident("VmHWM") - memory
    print(f"{name:24}{share:12}{spent:7.2f} s{rise:7.0f} MB  {' '.join(outcome[0].split())[:70]}", flush=True)


def web_page(share: float) -> bytes:
    row = '<div class="row"><a class="link" href="https://example.org/{0}" data-state="{1}">Offer {0}.</a></div>'
    rows = int(share * _LIMITS.max_attachment_bytes) // len(row.format(100_000, "x" * 100))
    return ("<html>" + "".join(row.format(100_000 + number, "x" * 100) for number in range(rows))).encode()


def pdf(share: float) -> bytes:
    pages = range(3, 3 + 2 * int(share * _LIMITS.max_document_pages), 2)
    kids = " ".join(f"{page} 0 R" for page in pages)
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        lines = "".join(f"({sentence(40 * page + line)})' " for line in range(40))
        text = f"BT /F1 10 Tf 12 TL 40 800 Td {lines}ET"
        objects += [f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents {page + 1} 0 R>>"]
        objects += [f"<</Length {len(text)}>>stream\n{text}\nendstream"]
    body = "".join(f"{number} 0 obj{one} endobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>".encode()


def word_file(share: float) -> bytes:
    """Mostly markup, as such files are."""
    docx.Document().save(empty := io.BytesIO())
    looks = '<w:rFonts w:ascii="Calibri" w:hAnsi="Calibri"/><w:sz w:val="22"/><w:lang w:val="en-GB"/>'
    runs = "".join(f"<w:r><w:rPr>{looks}</w:rPr><w:t>{word} </w:t></w:r>" for word in sentence(1).split())
    paragraph, packed = f"<w:p>{runs}</w:p>".encode(), io.BytesIO()
    with zipfile.ZipFile(empty) as base, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as full:
        room = int(share * _LIMITS.max_unpacked_bytes) - sum(member.file_size for member in base.infolist())
        for name in base.namelist():
            content = base.read(name)
            full.writestr(name, content.replace(b"<w:body>", b"<w:body>" + paragraph * (room // len(paragraph))))
    return packed.getvalue()


def voice_note(share: float) -> bytes:
    return as_voice_note(np.zeros(int(share * _LIMITS.max_voice_seconds * RATE), np.float32), RATE)


def chat_export(share: float) -> bytes:
    said = {"uuid": "m", "text": _PROSE[:400], "sender": "human", "created_at": "2024-02-01T09:00:00Z"}
    talk = json.dumps({"uuid": "c", "name": "Firms", "chat_messages": [said] * 20})
    return f"[{','.join([talk] * (int(share * _LIMITS.max_import_bytes) // (len(talk) + 1)))}]".encode()


def read_document(path: Path) -> str:
    content = asyncio.run(files.read(files.attach(path), _LIMITS.max_attachment_bytes))
    _, _, pieces = formats.read(path.name, content, _LIMITS.max_document_pages, _LIMITS.max_unpacked_bytes)
    passages = splitting.split([Part(place=which, text=text) for _, which, text in pieces])
    splitting.outline(path.name, passages, [])
    return f"{len(passages):,} passages"


def read_voice(path: Path) -> str:
    return f"{len(decoded(path.read_bytes(), _LIMITS.max_voice_seconds)) // RATE} seconds decoded"


def read_import(path: Path) -> str:
    return f"{sum(1 for _ in Bundle.of_path(path, _LIMITS.max_import_bytes).read(ZoneInfo('UTC'))):,} messages read"


_FILES: dict[str, tuple[str, Callable[[float], bytes], Callable[[Path], str]]] = {
    "20 MB (HTML)": ("a.html", web_page, read_document),
    "1,000 pages (PDF)": ("a.pdf", pdf, read_document),
    "100 MB unpacked (Word)": ("a.docx", word_file, read_document),
    "15 minutes of voice": ("a.ogg", voice_note, read_voice),
    "import of 50 MB": ("conversations.json", chat_export, read_import),
}


def read_under_the_cap(name: str, share: str, path: Path) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (_LIMITS.max_parse_bytes,) * 2)
    with measured(name, share) as outcome:
        try:
            outcome.append(_FILES[name][2](path))
        except (TooLarge, AudioTooLong, UnknownFormat, formats.ParseFailed) as error:
            outcome.append(f"refused: {error if isinstance(error, formats.ParseFailed) else type(error).__name__}")


class Chat:
    """Each measurement has a person of its own."""

    def __init__(self, session: ReplaySession) -> None:
        self._session = session
        self._numbers = count()

    async def say(self, user: str, text: str) -> str:
        """Not by `Stage.play`, whose own report of all that a person holds would be measured too."""
        session, id = self._session, str(next(self._numbers))
        where = {"place": place(user, None), "sender": account(user), "at": session.clock.now()}
        message = Message.model_validate({"id": id, "message_id": id, "text": text} | where)
        await session.kith.inbox.store(parse_command(message))
        await session.kith.worker.drain()
        sent, session.channel.sent = session.channel.sent, []
        return " ".join(plain(each.message.text) for each in sent)

    async def message(self, name: str, share: str) -> None:
        text = _PROSE[: int(_SHARES[share] * _LIMITS.max_message_characters)]
        with measured(name, share) as outcome:
            outcome.append(await self.say(name + share, text))

    async def flood(self, name: str, share: str) -> None:
        messages = {"a tenth": 6, "just under": 60, "just past": 61}[share]
        with measured(name, share) as outcome:
            outcome.append([await self.say(name + share, "/timezone") for _ in range(messages)][-1])

    async def reminders(self, name: str, share: str) -> None:
        """Setting one more and listing them, with the others already stored."""
        user, store = name + share, self._session.kith.get(Store)
        await self.say(user, "remind me every day at 9 to stretch")
        first = await store[REMINDERS].find_one({}, {"_id": 0}, sort=[("_id", -1)]) or {}
        held = min(int(_SHARES[share] * _LIMITS.max_reminders), _LIMITS.max_reminders)
        await store[REMINDERS].insert_many([first | {"id": f"copy-{number}"} for number in range(held - 1)])
        with measured(name, share) as outcome:
            outcome.append(await self.say(user, "remind me tomorrow at 9 to call mum"))
            await self.say(user, "/reminders")

    async def repeat(self, name: str, share: str) -> None:
        """Setting it, and catching up after a day away."""
        gap = {"a tenth": "10 minutes", "just under": "minute", "just past": "59 seconds"}[share]
        with measured(name, share) as outcome:
            outcome.append(await self.say(name + share, f"remind me every {gap} to blink"))
            await self._session.play(ScriptLine(at=self._session.clock.now() + timedelta(days=1)), next(self._numbers))
        await self.say(name + share, "cancel the blink reminder")


_CHATS: dict[str, Callable[[Chat, str, str], Awaitable[None]]] = {
    "64,000 characters": Chat.message,
    "60 messages a minute": Chat.flood,
    "repeat once a minute": Chat.repeat,
    "5,000 reminders": Chat.reminders,
}


async def talk(names: list[str]) -> None:
    settings = Settings(cache=load_settings().cache, model="none", timezone="UTC")
    async with scratch_store() as store, open_replay(settings, store) as session:
        resource.setrlimit(resource.RLIMIT_DATA, (_KITH_BYTES,) * 2)
        chat = Chat(session)
        for text in ("remind me every 5 minutes to warm up", sentence(0), "What is warm?", "/reminders cancel 1"):
            await chat.say("first", text)
        for name in names:
            for share in _SHARES:
                await _CHATS[name](chat, name, share)


def main(wanted: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in (name for name in _FILES if wanted in name):
            file, make, _ = _FILES[name]
            for share, size in _SHARES.items():
                (path := Path(folder, file)).write_bytes(make(size))
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                    fresh.submit(read_under_the_cap, name, share, path).result()
    if names := [name for name in _CHATS if wanted in name]:
        asyncio.run(talk(names))


if __name__ == "__main__":
    main(*sys.argv[1:])
