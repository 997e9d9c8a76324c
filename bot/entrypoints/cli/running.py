"""Runs a subcommand: loads the settings, stops cleanly on a signal, and prints an error as one line."""

import atexit
import ctypes
import gc
import sys
from collections.abc import Awaitable
from importlib import import_module
from typing import NoReturn, TypeVar

T = TypeVar("T")

_INTERRUPTED = 130
_M_ARENA_MAX = -8  # from glibc's malloc.h


def run(target: str, *arguments: object) -> NoReturn:
    """Calls `module:function` of `bot.entrypoints` with the settings and `arguments`, and exits with its result."""
    tune_interpreter()

    import asyncio
    import signal
    from contextlib import suppress

    from bot.infra import logs
    from bot.infra.database import DatabaseError, StoreError
    from bot.infra.errors import SetupError
    from bot.infra.settings import load_settings

    if sys.platform == "win32":
        from asyncio import run as run_loop
    else:
        from uvloop import run as run_loop

    async def main() -> int:
        settings = load_settings()
        logs.configure(settings)
        module, _, function = target.partition(":")
        command = getattr(import_module(f"bot.entrypoints.{module}"), function)
        task = asyncio.ensure_future(command(settings, *arguments))

        def stop() -> None:
            if not task.cancelling():  # A second signal must not interrupt the clean-up.
                task.cancel()

        for name in ("SIGTERM", "SIGHUP"):
            with suppress(AttributeError, NotImplementedError):  # Windows has no such handlers.
                asyncio.get_running_loop().add_signal_handler(getattr(signal, name), stop)
        return await task or 0

    try:
        sys.exit(run_loop(main()))
    except asyncio.CancelledError:
        sys.exit(0)
    except (KeyboardInterrupt, BrokenPipeError):
        sys.exit(_INTERRUPTED)
    except (SetupError, StoreError) as error:
        sys.exit(f"kith: {error}")
    except DatabaseError as error:
        cause = str(error).partition(", full error")[0].partition(", Timeout:")[0]
        sys.exit(f"kith: MongoDB failed: {cause}. Run `kith doctor`.")
    except OSError as error:
        sys.exit(f"kith: {error.filename or 'A file'} cannot be used: {error.strerror or error}.")


def tune_interpreter() -> None:
    # The SDKs leave a heap so large that collecting it at Python's usual rate slows the start and stalls turns.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)  # This spares a needless last collection as the process exits.
    # A thread that parses a file or builds an index otherwise keeps the event loop waiting 5 ms at each of its steps.
    sys.setswitchinterval(0.001)
    # glibc gives each thread a heap of its own, and each would keep what its largest run of a model took.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
    if sys.version_info < (3, 12):
        _keep_cancellations_in_wait_for()


def _keep_cancellations_in_wait_for() -> None:
    """Python 3.11's `wait_for` drops a cancellation that comes just as its work ends.

    discord.py and PyMongo connect through it, so a Kith that was told to stop at that moment would run on for ever.
    """
    import asyncio

    async def wait_for(fut: Awaitable[T], timeout: float | None) -> T:
        async with asyncio.timeout(timeout):
            return await fut

    asyncio.wait_for = wait_for  # type: ignore[assignment]  # noqa: TID251
