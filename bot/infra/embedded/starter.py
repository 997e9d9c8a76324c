"""Fetches the starter model from the Hugging Face hub, and serves it with the private Ollama."""

import asyncio
import json
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import AsyncFileLock

from bot.infra.embedded.ollama import Ollama, has_model, private_ollama
from bot.infra.errors import SetupError
from memory.encoder.hub import DownloadError, OnProgress, download

STARTER = "HuggingFaceTB/SmolLM3-3B"

# Ollama cannot import SmolLM3's own weights, so Kith fetches the 4-bit file that the makers of llama.cpp publish.
_STARTER_GGUF = "ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf"
_CONFIG_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")

Report = Callable[[str], None]


def served_name(model: str) -> str:
    return Path(model).name.lower().removesuffix(".gguf")


def is_prepared(model: str, cache: Path) -> bool:
    return has_model(served_name(model), cache)


@asynccontextmanager
async def private_starter(model: str, cache: Path, report: Report) -> AsyncIterator[str]:
    """Serves the model and yields the server's address. The first time takes minutes."""
    report("starting Ollama")
    async with private_ollama(cache) as ollama:
        if not is_prepared(model, cache):
            report("being prepared")
            async with AsyncFileLock(ollama.folder / "prepare.lock"):
                if not is_prepared(model, cache):
                    await _prepare(model, ollama, report)
        yield ollama.url


async def download_safetensors(repository: str, folder: Path, progress: OnProgress | None = None) -> Path:
    """Fetches a model's published weights and configuration, and returns the folder that holds them."""
    weight_files = {"model.safetensors"}
    with suppress(DownloadError, FileNotFoundError):  # Only a model in several files has an index.
        index = await download(repository, "model.safetensors.index.json", folder)
        weight_files = set(json.loads(index.read_bytes())["weight_map"].values())
    paths = [await download(repository, file, folder, progress) for file in (*_CONFIG_FILES, *sorted(weight_files))]
    return paths[0].parent


async def _prepare(model: str, ollama: Ollama, report: Report) -> None:
    def progress(done: int, size: int) -> None:
        report(f"downloading, {done / 1e9:.1f} of {size / 1e9:.1f} GB")

    downloads = ollama.folder / f"{served_name(model)}.download"
    downloads.mkdir(exist_ok=True)
    source = _STARTER_GGUF if model == STARTER else model
    is_gguf = source.endswith(".gguf")
    try:
        if is_gguf:
            repository, _, file = source.rpartition("/")
            weights = await download(repository, file, downloads, progress)
        else:
            weights = await download_safetensors(source, downloads, progress)
            report("compressing, which takes a few minutes")
    except DownloadError as error:
        raise SetupError(
            f"The starter model could not be fetched ({error}). Check the network, or connect a model with "
            '`kith setup`. If your mirror of the hub lacks the file, see "The starter" in docs/settings.md.'
        ) from error
    await ollama.add_model(served_name(model), weights, quantize=not is_gguf)
    await asyncio.to_thread(shutil.rmtree, downloads)
