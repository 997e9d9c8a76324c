"""Fetches a program from conda-forge, once."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import AsyncFileLock

from bot.infra.errors import SetupError


@dataclass(frozen=True)
class Program:
    command: str
    spec: str  # This names the conda package and its version.
    advice: str  # The error message ends with this if the program cannot be fetched.
    folder: str = ""  # Its folder in the cache is named after the command unless this is set.


async def locate(program: Program, cache: Path, *, show_progress: bool) -> Path:
    """Returns the cached program, and fetches it first if need be. If that fails, it returns one from PATH."""
    prefix = cache / "programs" / (program.folder or program.command)
    finished = prefix / ".installed"
    prefix.mkdir(parents=True, exist_ok=True)
    async with AsyncFileLock(prefix.with_suffix(".lock")):
        if not finished.exists():
            try:
                await _install(program, prefix, cache / "packages", show_progress)
            except Exception as error:  # The errors of rattler share no base class.
                if on_path := shutil.which(program.command):
                    return Path(on_path)
                cause = str(error).strip().partition("\n")[0]
                raise SetupError(
                    f"{program.command} is not in KITH_CACHE, and could not be fetched ({cause}). "
                    f"Check the network. {program.advice}"
                ) from error
            finished.touch()
    found = shutil.which(program.command, path=prefix / ("Library/bin" if sys.platform == "win32" else "bin"))
    if found is None:
        raise SetupError(f"{program.command} is missing from {prefix}. Delete that folder and start again.")
    return Path(found)


async def _install(program: Program, prefix: Path, packages: Path, show_progress: bool) -> None:
    import rattler

    if show_progress:
        print(f"Fetching {program.command} from conda-forge (once) ...", file=sys.stderr)
    gateway = rattler.Gateway(cache_dir=packages / "index", show_progress=show_progress)
    records = await rattler.solve(
        ["conda-forge"], [program.spec], gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, cache_dir=packages, show_progress=show_progress)
