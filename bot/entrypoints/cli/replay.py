"""kith replay"""

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from adapters.common.files import piped_lines
from bot.entrypoints.cli.downloads import Downloads
from bot.entrypoints.replay.script import BadLine, parse
from bot.entrypoints.replay.session import ReplaySession, open_replay
from bot.infra.database import open_store
from bot.infra.decoding import decode
from bot.infra.settings import Settings

_print_error = partial(print, file=sys.stderr, flush=True)


async def replay(settings: Settings, file: Path, real_waits: bool) -> int:
    lines = piped_lines() if str(file) == "-" else _lines_of(decode(await asyncio.to_thread(file.read_bytes)))
    downloads = Downloads()
    async with (
        open_store(settings, scratch=True) as store,
        open_replay(settings, store, file.parent, downloads.progress, learn_at_once=not real_waits) as session,
    ):
        narrating = asyncio.create_task(downloads.narrate(session.kith.models, _print_error))
        try:
            await session.kith.ready()
            await session.kith.memory.encoder.ready()
            return await _play(session, lines)
        finally:
            narrating.cancel()


async def _play(session: ReplaySession, lines: AsyncIterator[str]) -> int:
    """Plays all lines, and returns the exit status. A bad line is reported, and does not stop the others."""
    number = status = 0
    async for text in lines:
        number += 1
        if not text.strip():
            continue
        try:
            report = await session.play(parse(text), number)
        except BadLine as error:
            status = 1
            _print_error(f"kith: line {number}: {error}.")
            report = {"sent": [], "facts": [], "reminders": [], "found": [], "ms": 0, "error": str(error)}
        sys.stdout.buffer.write(json.dumps(report, ensure_ascii=False).translate(_LINE_BREAKS).encode() + b"\n")
        sys.stdout.buffer.flush()
    return status


# JSON allows these unescaped, but some readers end a line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


async def _lines_of(text: str) -> AsyncIterator[str]:
    for line in text.split("\n"):
        yield line
