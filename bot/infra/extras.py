"""Fetches the packages of an extra on first use. They go in the cache, since the environment may be read-only."""

import asyncio
import hashlib
import json
import logging
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from importlib.metadata import distributions, requires, version
from importlib.util import find_spec
from pathlib import Path

from filelock import AsyncFileLock

from bot.infra.subprocess import run_in_subprocess

_FETCHES_WITHIN_SECONDS = 600
_PIP = ("pip", "install", "--quiet", "--no-input", "--disable-pip-version-check", "--only-binary=:all:")

log = logging.getLogger(__name__)


class ExtraUnavailable(Exception):
    """Its packages could not be fetched. The log has the cause."""


@dataclass(frozen=True)
class Extra:
    name: str  # in pyproject.toml
    module: str  # can be imported wherever the extra is installed

    @property
    def is_importable(self) -> bool:
        return find_spec(self.module) is not None

    def environment(self, cache: Path) -> dict[str, str]:
        """The variables with which a subprocess finds what `fetch` brought."""
        return {} if self.is_importable else {"PYTHONPATH": str(self._folder(cache))}

    async def fetch(self, cache: Path) -> None:
        """Quick when the packages are there. Raises `ExtraUnavailable`, and tries again at the next call."""
        if self.is_importable or (folder := self._folder(cache)).exists():
            return
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            async with asyncio.timeout(_FETCHES_WITHIN_SECONDS), AsyncFileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    log.info("Fetching the packages of the %s extra (once)", self.name)
                    await _install(self._requirements(), folder)
        except OSError as error:
            cause = str(error) or "it took too long"
            log.warning("Could not fetch the %s extra (%s). Install Kith with that extra.", self.name, cause)
            raise ExtraUnavailable(cause) from None

    def _requirements(self) -> list[str]:
        listed = (each.replace('"', "'").partition(";") for each in requires("kith-bot") or ())
        return [package for package, _, marker in listed if f"extra == '{self.name}'" in marker]

    def _folder(self, cache: Path) -> Path:
        """Compiled packages fit one Python and one NumPy, so an upgrade gets a new folder."""
        fits = (sys.implementation.cache_tag, sysconfig.get_platform(), version("numpy"), self._requirements())
        return cache / "extras" / f"{self.name}-{hashlib.sha256(repr(fits).encode()).hexdigest()[:12]}"


OCR = Extra("ocr", "rapidocr")


async def _install(requirements: list[str], folder: Path) -> None:
    draft = folder.with_suffix(".draft")
    await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)
    draft.mkdir()
    pins, plan, packages = draft / "pins.txt", draft / "plan.json", draft / "packages"
    try:
        # --target alone would bring second copies of NumPy and the like, so first ask what is missing.
        pins.write_text(await asyncio.to_thread(_installed), "utf-8")
        await run_in_subprocess(*_PIP, "--dry-run", f"--report={plan}", f"--constraint={pins}", *requirements)
        missing = [
            "{name}=={version}".format_map(each["metadata"]) for each in json.loads(plan.read_bytes())["install"]
        ]
        await run_in_subprocess(*_PIP, "--no-deps", "--no-user", f"--target={packages}", *missing)
        packages.rename(folder)
    finally:
        await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)


def _installed() -> str:
    versions = {each.name: each.version for each in reversed(list(distributions()))}  # the first on the path counts
    return "\n".join(f"{name}=={number}" for name, number in versions.items() if name)
