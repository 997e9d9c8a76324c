"""Runs work that needs much memory in a process of its own, which gives the memory back and can be stopped at once."""

import asyncio
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import bot

_PACKAGES = str(Path(bot.__file__).parents[1])


async def run_in_subprocess(
    module: str, *arguments: str, given: bytes = b"", environment: Mapping[str, str] = os.environ
) -> bytes:
    """Returns what the module prints. If it fails, raises `OSError` with the last line of its error output."""
    pipe = asyncio.subprocess.PIPE
    paths = filter(None, [_PACKAGES, environment.get("PYTHONPATH")])
    # -P keeps a file in the working folder from being imported in place of a module.
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",
        "-m",
        module,
        *arguments,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env={**environment, "PYTHONPATH": os.pathsep.join(paths)},
    )
    try:
        printed, complaints = await process.communicate(given)
    except RuntimeError:  # uvloop will not write to a process that has already gone.
        raise OSError(f"{module} ended at once") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        raise OSError(complaints.decode(errors="replace").strip().rpartition("\n")[2][:300])
    return printed
