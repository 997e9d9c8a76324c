"""Fetches what the tests run against, once, so that no test spends its time limit on a download."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from bot.features.media.speech import SpeechToText, TextToSpeech
from bot.infra.embedded.mongod import MONGOD
from bot.infra.embedded.programs import locate
from bot.infra.settings import Settings
from memory.encoder import EMBEDDER, RERANKER, CrossEncoder, Encoder
from scripts.convert_starter import prepare_starter
from tests.chromium import chromium, install_from_debian

TINY_STARTER = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHE = Path(os.environ.get("KITH_CACHE") or user_cache_path("kith", appauthor=False))


def fetch_chromium():
    """Debian's where that can be installed, since it brings the libraries it needs; otherwise Playwright's."""
    install_from_debian()
    if not chromium() and subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"]).returncode:
        raise SystemExit("Chromium could not be fetched. Install it, so that `chromium` is on PATH.")


async def fetch_programs():
    await locate(MONGOD, CACHE, show_progress=True)
    await prepare_starter(TINY_STARTER, CACHE)


async def fetch_search_model(model):
    if not await model.ready():
        raise SystemExit(f"{model.name} could not be fetched from the Hugging Face hub.")
    await model.close()


async def main():
    print("Making sure of Chromium, MongoDB, Ollama, and the search, chat and speech models")
    await asyncio.gather(
        asyncio.to_thread(fetch_chromium),
        fetch_programs(),
        fetch_search_model(Encoder(EMBEDDER, CACHE)),
        fetch_search_model(CrossEncoder(RERANKER, CACHE)),
        SpeechToText(Settings(cache=CACHE)).ready(),
        TextToSpeech(Settings(cache=CACHE)).ready("en"),
    )


if __name__ == "__main__":
    asyncio.run(main())
