"""A loopback server that Kith's processes share: the first in starts it and the last out stops it."""

import asyncio
import json
import logging
import secrets
import socket
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from filelock import AsyncFileLock, FileLock, Timeout

from bot.infra.errors import SetupError
from bot.infra.files import is_same_path

_START_SECONDS = 120
_STOP_SECONDS = 60
_WATCH_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SharedServer:
    name: str
    folder: Path
    command: Callable[[int], Sequence[str]]
    make_ready: Callable[[int], Awaitable[None]] | None = None
    environment: Callable[[int], Mapping[str, str]] | None = None
    before_start: Callable[[], Awaitable[None]] | None = None

    @asynccontextmanager
    async def use(self) -> AsyncIterator[int]:
        """Keep the server running, and give its port."""
        (self.folder / "users").mkdir(parents=True, exist_ok=True)
        # The system drops a killed process's lock, so a held lock means a live user.
        presence = FileLock(self.folder / "users" / secrets.token_hex(8), thread_local=False)
        async with server_lock(self.folder):
            presence.acquire()
        try:
            port = await self._ensure_running()
            watcher = asyncio.create_task(self._restart_when_dead())
            try:
                yield port
            finally:
                watcher.cancel()
        finally:
            async with server_lock(self.folder):
                presence.release()
                if not count_users(self.folder) and (process := self._process()):
                    await asyncio.to_thread(_stop, process)

    async def _ensure_running(self) -> int:
        async with server_lock(self.folder):
            if (process := self._process()) and self._started_elsewhere():
                await asyncio.to_thread(_stop, process)  # its folder was moved, and it would write to the old path
            if self._process() is None:
                if self.before_start:
                    await self.before_start()
                self._start()
            port = int(self._record()["port"])
            await self._wait_for(port)
            if self.make_ready:
                await self.make_ready(port)
            return port

    async def _restart_when_dead(self) -> None:
        logged_cause = None
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            if self._process() is None:
                try:
                    await self._ensure_running()
                except (SetupError, OSError) as error:  # The cause, such as a full disk, may pass.
                    if logged_cause != (logged_cause := str(error)):
                        log.error("The private %s has stopped, and cannot be started again. %s", self.name, error)
                else:
                    logged_cause = None
                    log.warning("The private %s had stopped, and has been started again.", self.name)

    def _start(self) -> None:
        # A copy must not take the original's port, where the original's clients would find it.
        port = free_port(0 if self._started_elsewhere() else int(self._record().get("port", 0)))
        with (self.folder / "server.log").open("wb") as output:
            process = psutil.Popen(
                list(self.command(port)),
                env=self.environment(port) if self.environment else None,
                stdin=subprocess.DEVNULL,
                cwd=self.folder,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C is for Kith, which then stops the server in good order
            )
        record = {"pid": process.pid, "born": process.create_time(), "port": port, "folder": str(self.folder)}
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

    def _record(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / "server.json").read_text()))
        except (FileNotFoundError, ValueError):
            return {}

    def _started_elsewhere(self) -> bool:
        """Returns whether the record was written before this folder was copied or moved."""
        return not is_same_path(self._record().get("folder", self.folder), self.folder)

    def _process(self) -> psutil.Process | None:
        """Returns this folder's server, if it runs. A copied or stale record may name some other process."""
        record = self._record()
        with suppress(KeyError, psutil.Error):
            process = psutil.Process(int(record["pid"]))
            arguments = process.cmdline()[1:]
            has_same_arguments = arguments == list(self.command(int(record["port"])))[1:]
            born_then = abs(process.create_time() - record["born"]) < 2  # a corrected clock shifts the birth time
            names_folder = has_same_arguments and any(str(self.folder) in argument for argument in arguments)
            works_here = (born_then or has_same_arguments) and is_same_path(process.cwd(), self.folder)
            if process.status() != psutil.STATUS_ZOMBIE and (works_here or names_folder):
                return process
        return None


def count_users(folder: Path) -> int:
    """Counts the live processes that use this folder's server. The caller must hold `server_lock`."""
    count = 0
    for path in (folder / "users").iterdir():
        try:
            with FileLock(path, timeout=0):
                pass
        except Timeout:
            count += 1
        else:
            path.unlink(missing_ok=True)
    return count


def server_lock(folder: Path) -> AsyncFileLock:
    """Returns the lock that a process holds while it joins, leaves, starts or stops the server."""
    return AsyncFileLock(folder / "door.lock")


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
