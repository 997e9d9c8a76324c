"""Files on this machine as attachments and uploads, for the channels that have no platform behind them."""

import asyncio
import mimetypes
import os
import sys
from collections.abc import AsyncIterator
from concurrent.futures import Future
from itertools import count
from pathlib import Path
from threading import Thread
from typing import Literal

from adapters.channel import TooLarge
from adapters.events import Attachment, Refused, Upload

_KINDS: dict[str, Literal["image", "voice"]] = {"image": "image", "audio": "voice"}


def attach(path: Path) -> Attachment:
    """Describes a local file as an attachment. Raises `OSError` if it cannot be opened."""
    with path.open("rb"):
        media_type = mimetypes.guess_type(path.name)[0]
    kind = _KINDS.get((media_type or "").partition("/")[0]) or "file"
    return Attachment(
        reference=str(path.absolute()), name=path.name, kind=kind, media_type=media_type, size=path.stat().st_size
    )


async def read(attachment: Attachment, limit: int) -> bytes:
    def read() -> bytes:
        with Path(attachment.reference).open("rb") as file:
            return file.read(limit + 1)

    try:
        content = await asyncio.to_thread(read)
    except OSError as error:
        raise Refused(f"the file cannot be read: {error.strerror}") from None
    if len(content) > limit:
        raise TooLarge
    return content


def keep(upload: Upload, folder: Path) -> Path:
    """Writes the upload into the folder, under a name that no file there has yet."""
    folder.mkdir(parents=True, exist_ok=True)
    name = Path(Path(upload.name).name)
    paths = (folder / (f"{name.stem}-{number}{name.suffix}" if number else name) for number in count())
    path = next(path for path in paths if not path.exists())
    path.write_bytes(upload.content)
    return path


async def piped_lines() -> AsyncIterator[str]:
    """Yields the lines of standard input. A daemon thread reads them, since a pool's thread would block the exit."""
    stream = os.fdopen(sys.stdin.fileno(), "rb", closefd=False)  # Python aborts if it exits while a thread holds stdin
    while True:
        line: Future[bytes] = Future()
        line.set_running_or_notify_cancel()
        Thread(target=lambda waiting: waiting.set_result(stream.readline()), args=[line], daemon=True).start()
        if not (read := await asyncio.wrap_future(line)):
            return
        yield read.decode("utf-8-sig", errors="replace")
