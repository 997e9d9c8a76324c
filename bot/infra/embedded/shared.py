"""A loopback server that Kith's processes share: the first in starts it and the last out stops it."""

import asyncio
import json
import secrets
import socket
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from filelock import AsyncFileLock, FileLock, Timeout

from bot.infra.errors import SetupError

_START_SECONDS = 120
_STOP_SECONDS = 60
_WATCH_SECONDS = 5


@dataclass(frozen=True)
class SharedServer:
    name: str
    folder: Path
    command: Callable[[int], Sequence[str]]
    make_ready: Callable[[int], Awaitable[None]]
    environment: Callable[[int], Mapping[str, str]] | None = None

    @asynccontextmanager
    async def use(self) -> AsyncIterator[int]:
        """Keep the server running, and give its port."""
        (self.folder / "users").mkdir(parents=True, exist_ok=True)
        # The system drops a killed process's lock, so a held lock means a live user.
        presence = FileLock(self.folder / "users" / secrets.token_hex(8), thread_local=False)
        async with self._lock():
            presence.acquire()
        try:
            port = await self._ensure_running()
            watcher = asyncio.create_task(self._restart_when_dead())
            try:
                yield port
            finally:
                watcher.cancel()
        finally:
            async with self._lock():
                presence.release()
                if not self._in_use() and (process := self._process()):
                    await asyncio.to_thread(_stop, process)

    def _lock(self) -> AsyncFileLock:
        return AsyncFileLock(self.folder / "door.lock")

    async def _ensure_running(self) -> int:
        async with self._lock():
            if self._process() is None:
                self._start()
            port = int(self._record()["port"])
            await self._wait_for(port)
            await self.make_ready(port)
            return port

    async def _restart_when_dead(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            if self._process() is None:
                with suppress(SetupError, OSError):  # a full disk, perhaps, which may be cleared
                    await self._ensure_running()

    def _start(self) -> None:
        port = free_port(int(self._record().get("port", 0)))
        with (self.folder / "server.log").open("wb") as log:
            process = psutil.Popen(
                list(self.command(port)),
                env=self.environment(port) if self.environment else None,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for Kith, which then stops the server in good order
            )
        record = {"pid": process.pid, "born": process.create_time(), "port": port}
        try:
            draft = self.folder / "server.json.draft"
            draft.write_text(json.dumps(record))
            draft.replace(self.folder / "server.json")
        except OSError:
            process.kill()  # with no record, nobody would ever stop it
            raise

    async def _wait_for(self, port: int) -> None:
        for _ in range(_START_SECONDS * 20):
            if self._process() is None:
                break
            with suppress(OSError):
                _, writer = await asyncio.open_connection("127.0.0.1", port)
                writer.close()
                return
            await asyncio.sleep(0.05)
        raise SetupError(f"The private {self.name} did not start. Its own account is in {self.folder / 'server.log'}.")

    def _record(self) -> dict[str, float]:
        try:
            return dict(json.loads((self.folder / "server.json").read_text()))
        except (FileNotFoundError, ValueError):
            return {}

    def _process(self) -> psutil.Process | None:
        record = self._record()
        with suppress(KeyError, psutil.Error):
            process = psutil.Process(int(record["pid"]))
            # After a reboot the id may be another program's. A corrected clock shifts the birth time.
            born_then = abs(process.create_time() - record["born"]) < 2
            if process.status() != psutil.STATUS_ZOMBIE and (born_then or self._started_here(process)):
                return process
        return None

    def _started_here(self, process: psutil.Process) -> bool:
        return any(str(self.folder) in argument for argument in process.cmdline()[1:]) and (
            process.cmdline() == list(self.command(int(self._record()["port"])))
        )

    def _in_use(self) -> bool:
        for path in (self.folder / "users").iterdir():
            try:
                with FileLock(path, timeout=0):
                    pass
            except Timeout:
                return True
            path.unlink(missing_ok=True)
        return False


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _stop(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        try:
            process.wait(_STOP_SECONDS)
        except psutil.TimeoutExpired:
            process.kill()
