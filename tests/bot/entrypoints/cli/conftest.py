import asyncio
import os
import sys
from collections import namedtuple

import pytest

Ran = namedtuple("Ran", "status out err")


@pytest.fixture
def kith(tmp_path, cache, mongodb_url, store):
    """Runs the real command, on the test's database. A setting given as None is left out."""

    async def run(*arguments, stdin="", **settings):
        usual = {"KITH_HOME": tmp_path / "home", "KITH_CACHE": cache, "KITH_MODEL": "none"}
        usual["KITH_MONGODB_URL"] = mongodb_url.replace("/?", f"/{store.database.name}?")
        given = {name: str(value) for name, value in (usual | settings).items() if value is not None}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "bot", *map(str, arguments), env=os.environ | given, cwd=tmp_path, **pipes
        )
        out, err = await process.communicate(stdin.encode())
        return Ran(process.returncode, out.decode(), err.decode())

    return run
