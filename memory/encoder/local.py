"""A local model that is fetched and loaded in the background, and that callers can do without."""

import asyncio
import logging
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from memory.encoder.network import Network, load
from memory.storage.store import detached

Progress = Callable[[str, int, int], None]

_BUILD_VERSION = 1
_RETRY_SECONDS = 300

logger = logging.getLogger(__name__)


class LocalModel:
    def __init__(self, name: str, cache: Path, progress: Progress | None = None, patience: float | None = None) -> None:
        """Callers wait for a download until `patience` seconds after its start. With None they wait until it ends."""
        self.name = name
        self.failure: str | None = None
        self._folder = cache / "encoders" / f"{re.sub(r'[^A-Za-z0-9.-]+', '_', name)}.{_BUILD_VERSION}"
        self._cache = cache
        self._progress = progress
        self._patience = patience
        self._loading: asyncio.Task[Network | None] | None = None
        self._started = 0.0

    @classmethod
    def beside(cls, other: "LocalModel", name: str) -> Self:
        """Returns another model with the same cache, progress callback and patience."""
        return cls(name, other._cache, other._progress, other._patience)

    def start(self) -> asyncio.Task[Network | None]:
        retry = self.failure and self._loading and self._loading.done()
        if self._loading is None or (retry and time.monotonic() - self._started > _RETRY_SECONDS):
            self._started = time.monotonic()
            self._loading = detached(self._load())
        return self._loading

    async def network(self) -> Network | None:
        """Returns the loaded model, or None while it is unavailable."""
        loading = self.start()
        if not loading.done() and not self.failure:
            waits = self._patience is None or self._folder.exists()
            await asyncio.wait([loading], timeout=None if waits else self._patience_left())
        return loading.result() if loading.done() and not loading.cancelled() else None

    async def ready(self) -> bool:
        """Waits for the download, however long it takes, and returns whether the model is available."""
        return await asyncio.shield(self.start()) is not None

    async def close(self) -> None:
        if self._loading:
            self._loading.cancel()
            await asyncio.wait([self._loading])

    def _patience_left(self) -> float:
        return max(0, self._started + (self._patience or 0) - time.monotonic())

    async def _load(self) -> Network | None:
        try:
            if not self._folder.exists():
                await self._build()
            network = await asyncio.to_thread(load, self._folder)
        except Exception as error:  # the runtime's errors share no narrower base
            self.failure = str(error)
            logger.warning("The model %s cannot be had, so memory does without it for now: %s", self.name, error)
            return None
        self.failure = None
        return network

    async def _build(self) -> None:
        # The conversion runs in a subprocess, which frees its gigabyte of memory on exit and can be killed at once.
        command = [sys.executable, "-m", "memory.encoder.build", self.name, str(self._folder.resolve())]
        process = await asyncio.create_subprocess_exec(
            *command, stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT
        )
        assert process.stdout
        last = ""
        try:
            async for line in process.stdout:
                last = line.decode(errors="replace").strip() or last
                if self._progress and (counts := re.fullmatch(r"(\d+) (\d+)", last)):
                    self._progress(self.name, int(counts[1]), int(counts[2]))
            if await process.wait():
                raise OSError(last[:300])
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
