"""Fetches what the tests run against, once, so that no test spends its time limit on a download."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from bot.features.media.speech import SpeechToText, TextToSpeech
from bot.infra.embedded.mongod import MONGOD
from bot.infra.embedded.programs import locate
from bot.infra.embedded.starter import private_starter
from bot.infra.settings import Settings
from memory.encoder import EMBEDDER, RERANKER, CrossEncoder, Encoder

TINY_STARTER = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHE = Path(os.environ.get("KITH_CACHE") or user_cache_path("kith", appauthor=False))


def chromium():
    """One on PATH. None stands for Playwright's own."""
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def fetch_chromium():
    """Debian's where that can be installed, since it brings the libraries it needs; otherwise Playwright's."""
    apt = ["apt-get", "-qq", "--yes", "--no-install-recommends"]
    if not chromium() and shutil.which("apt-get") and os.geteuid() == 0:
        print("Installing chromium")
        quietly = {"stdout": subprocess.DEVNULL, "env": os.environ | {"DEBIAN_FRONTEND": "noninteractive"}}
        subprocess.run([*apt, "update"], **quietly)
        subprocess.run([*apt, "install", "chromium"], **quietly)
    if not chromium() and subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"]).returncode:
        raise SystemExit("Chromium could not be fetched. Install it, so that `chromium` is on PATH.")


async def main():
    await asyncio.gather(asyncio.to_thread(fetch_chromium), fetch_programs_and_models())


async def fetch_programs_and_models():
    await locate(MONGOD, CACHE, show_progress=True)
    for kind, name in ((Encoder, EMBEDDER), (CrossEncoder, RERANKER)):
        print(f"Making sure of {name}")
        model = kind(name, CACHE, None, None)
        if not await model.ready():
            raise SystemExit(f"{name} could not be fetched from the Hugging Face hub.")
        await model.close()
    print(f"Making sure of {TINY_STARTER}")
    async with private_starter(TINY_STARTER, CACHE, lambda _: None):
        pass
    print("Making sure of the speech models")
    await asyncio.gather(SpeechToText(Settings(cache=CACHE)).ready(), TextToSpeech(Settings(cache=CACHE)).ready("en"))


if __name__ == "__main__":
    asyncio.run(main())
