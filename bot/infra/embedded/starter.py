"""The starter model: a 4-bit file from the Hugging Face hub, served by a private Ollama."""

import asyncio
import json
import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import AsyncFileLock

from bot.infra.embedded.programs import Program, locate
from bot.infra.embedded.shared import SharedServer
from bot.infra.errors import SetupError
from bot.infra.subprocess import run_in_subprocess
from memory.encoder.hub import DownloadError, download

STARTER = "HuggingFaceTB/SmolLM3-3B"

_OTHERWISE = "Install Ollama so that it is on PATH, or set KITH_MODEL."
# conda-forge's llama.cpp is built without AVX, and is ten times slower. Ollama's build for Apple silicon uses Metal.
OLLAMA = Program("ollama", "ollama * cpu*", _OTHERWISE)
_OLLAMA_FOR_NVIDIA = Program("ollama", "ollama * cuda*", _OTHERWISE, folder="ollama-cuda")

_READY_FILES = {STARTER: ("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf")}  # from the makers of llama.cpp
_CONVERTED_BY_KITH = ("SmolLM3", "SmolLM2")
_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_PASSED_ON = ("PATH", "SYSTEMROOT", "TMPDIR", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES")

Report = Callable[[str], None]


def served_name(repository: str) -> str:
    return Path(repository).name.lower().removesuffix(".gguf")


def is_prepared(repository: str, cache: Path) -> bool:
    return (cache / "starter" / f"{served_name(repository)}.ready").exists()


@asynccontextmanager
async def private_starter(repository: str, cache: Path, report: Report) -> AsyncIterator[str]:
    """Serve the model and give the server's address. The first time takes minutes."""
    folder = cache / "starter"
    report("starting Ollama")
    ollama = await _locate_ollama(cache)
    environment = partial(_environment, folder)
    server = SharedServer("Ollama", folder, lambda _: [str(ollama), "serve"], lambda _: asyncio.sleep(0), environment)
    async with server.use() as port:
        if not is_prepared(repository, cache):
            report("being prepared")
            async with AsyncFileLock(folder / "prepare.lock"):
                if not is_prepared(repository, cache):
                    await _prepare(repository, folder, ollama, environment(port), report)
        yield f"http://127.0.0.1:{port}"


async def _locate_ollama(cache: Path) -> Path:
    if shutil.which("nvidia-smi"):
        with suppress(SetupError):  # the driver may be too old for every build
            return await locate(_OLLAMA_FOR_NVIDIA, cache, show_progress=False)
    return await locate(OLLAMA, cache, show_progress=False)


def _environment(folder: Path, port: int) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
        **dict.fromkeys(("HOME", "USERPROFILE"), str(folder)),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_KEEP_ALIVE": "-1",  # to read its prompts again would take a minute on two cores
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NUM_PARALLEL": "5",  # each of the five purposes keeps its prompt cached
    }


async def _prepare(repository: str, folder: Path, ollama: Path, environment: Mapping[str, str], report: Report) -> None:
    name = served_name(repository)
    downloads = folder / f"{name}.download"
    downloads.mkdir(exist_ok=True)

    async def fetch(source: str, file: str) -> Path:
        return await download(
            source, file, downloads, lambda done, size: report(f"downloading, {done / 1e9:.1f} of {size / 1e9:.1f} GB")
        )

    if weights := await _ready_file(repository, fetch):
        options = []
    else:
        weights, options = await _published_weights(repository, fetch), ["--quantize", "q4_K_M"]
        report("compressing, which takes a few minutes")
        if Path(repository).name.startswith(_CONVERTED_BY_KITH):
            await run_in_subprocess(
                "bot.infra.embedded.conversion", str(weights), str(weights := downloads / "whole.gguf")
            )
    (downloads / "Modelfile").write_text(f'FROM "{weights}"\n')
    await _run([str(ollama), "create", name, *options, "-f", str(downloads / "Modelfile")], environment)
    (folder / f"{name}.ready").touch()
    await asyncio.to_thread(_clean_up, downloads, folder / "models")


async def _ready_file(repository: str, fetch: Callable[[str, str], Awaitable[Path]]) -> Path | None:
    """None where there is none, or a mirror of the hub does not serve it. A broken download is only tried again."""
    if repository.endswith(".gguf"):
        source, _, file = repository.rpartition("/")
        return await fetch(source, file)
    try:
        return await fetch(*_READY_FILES[repository]) if repository in _READY_FILES else None
    except DownloadError as error:
        if error.is_refused:
            return None
        raise


async def _published_weights(repository: str, fetch: Callable[[str, str], Awaitable[Path]]) -> Path:
    """The folder that holds them."""
    files = {"model.safetensors"}
    with suppress(DownloadError, FileNotFoundError):  # only a model in several files has an index
        index = json.loads((await fetch(repository, "model.safetensors.index.json")).read_bytes())
        files = set(index["weight_map"].values())
    paths = [await fetch(repository, file) for file in (*_DESCRIPTIONS, *sorted(files))]
    return paths[0].parent


def _clean_up(downloads: Path, models: Path) -> None:
    """Ollama keeps its copy of the uncompressed weights until it next starts."""
    shutil.rmtree(downloads)
    manifests = "".join(path.read_text() for path in (models / "manifests").rglob("*") if path.is_file())
    for blob in (models / "blobs").glob("sha256-*"):
        if blob.name.removeprefix("sha256-") not in manifests:
            blob.unlink()


async def _run(command: list[str], environment: Mapping[str, str]) -> None:
    process = await asyncio.create_subprocess_exec(
        *command, env=environment, stdout=asyncio.subprocess.DEVNULL, stderr=asyncio.subprocess.PIPE
    )
    try:
        _, errors = await process.communicate()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2][-200:]
        raise SetupError(f"The starter model could not be prepared ({cause}). Start Kith again, or set KITH_MODEL.")
