"""A real `kith serve`, in a process of its own."""

import asyncio
import os
import secrets
import sys
from pathlib import Path
from urllib.parse import urlsplit

CHECKOUT = Path(__file__).parents[2]


def with_new_database(mongodb_url):
    return urlsplit(mongodb_url)._replace(path=f"/contract_{secrets.token_hex(6)}").geturl()


class Serving:
    program = ("bot",)

    def __init__(self, home, platforms, environment, *arguments, checkout=CHECKOUT):
        self._home, self._platforms, self._arguments = home, platforms, arguments
        self._environment = os.environ | {"PYTHONPATH": str(checkout), "KITH_HOME": str(home), "KITH_WEB_PORT": "0"}
        for settings in (*(platform.environment for platform in platforms), environment):
            self._environment |= settings
        self._log = home / f"serve-{secrets.token_hex(3)}.log"

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, failure, *_):
        await self.kill()
        if failure:
            print(self.log)

    async def start(self):
        """Returns once every platform is listened to."""
        for platform in self._platforms:
            platform.connected.clear()
        with self._log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", *self.program, "serve", *self._arguments),
                env=self._environment,
                cwd=self._home,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        for _ in range(900):
            if all(platform.connected.is_set() for platform in self._platforms):
                return
            if self.process.returncode is not None:
                break
            await asyncio.sleep(0.1)
        await self.kill()
        raise AssertionError(f"kith serve did not connect:\n{self.log}")

    async def kill(self):
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()
