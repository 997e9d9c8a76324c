"""Work that takes a lot of memory for a moment. A process of its own gives it back, and can be stopped at once."""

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
    """What the module prints. Raises `OSError` with its last complaint."""
    pipe = asyncio.subprocess.PIPE
    paths = filter(None, [_PACKAGES, environment.get("PYTHONPATH")])
    # -P: a file in the working folder must not stand in for a module.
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
    except RuntimeError:  # uvloop will not write to a process that has already gone
        raise OSError(f"{module} ended at once") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        raise OSError(complaints.decode(errors="replace").strip().rpartition("\n")[2][:300])
    return printed
