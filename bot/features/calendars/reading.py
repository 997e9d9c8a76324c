"""Has calendars from outside read in another process, within the time limit for files."""

import asyncio

from bot.features.calendars import reader_process
from bot.features.calendars.reader_process import FilesRead, FilesToRead
from bot.infra.http import FetchFailed
from bot.infra.settings import Settings
from bot.infra.subprocess import run_in_subprocess


async def read_files(files: FilesToRead, settings: Settings) -> FilesRead:
    """Raises `FetchFailed`."""
    if not files.texts:
        return FilesRead()
    given = await asyncio.to_thread(files.model_dump_json)
    try:
        async with asyncio.timeout(settings.max_parse_seconds):
            printed = await run_in_subprocess(reader_process.__name__, given=given.encode())
    except TimeoutError:
        raise FetchFailed(f"its events take more than {settings.max_parse_seconds:g} seconds to read") from None
    except OSError:
        raise FetchFailed("its events cannot be read") from None
    return await asyncio.to_thread(FilesRead.model_validate_json, printed)
