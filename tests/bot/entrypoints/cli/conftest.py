import asyncio
import multiprocessing
import os
import sys
from collections import namedtuple
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.forked_command import IMPORTED_AHEAD, run_command

Ran = namedtuple("Ran", "status out err")


@pytest.fixture
def kith(tmp_path, cache, mongodb_url, store):
    """Runs the real command, on the test's database. A setting given as None is left out.

    Importing takes most of a command's time, so its process is forked from one that has done that, unless `fresh`.
    """

    async def run(*arguments, stdin="", fresh=False, **settings):
        usual = {"KITH_HOME": tmp_path / "home", "KITH_CACHE": cache, "KITH_MODEL": "none"}
        usual["KITH_MONGODB_URL"] = mongodb_url.replace("/?", f"/{store.database.name}?")
        given = {name: str(value) for name, value in (usual | settings).items() if value is not None}
        if not fresh and "forkserver" in multiprocessing.get_all_start_methods():
            return await asyncio.to_thread(_forked, list(map(str, arguments)), os.environ | given, tmp_path, stdin)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "bot", *map(str, arguments), env=os.environ | given, cwd=tmp_path, **pipes
        )
        out, err = await process.communicate(stdin.encode())
        return Ran(process.returncode, out.decode(), err.decode())

    return run


def _forked(arguments, environment, folder, stdin):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(IMPORTED_AHEAD)
    with TemporaryDirectory() as streams:
        paths = [Path(streams, name) for name in ("in", "out", "err")]
        paths[0].write_text(stdin, encoding="utf-8")
        process = context.Process(target=run_command, args=(arguments, environment, folder, paths))
        process.start()
        process.join()
        return Ran(process.exitcode, *(path.read_text(encoding="utf-8") for path in paths[1:]))
