"""The starter model: downloaded from the Hugging Face hub, shrunk to 4 bits, and served by a private Ollama."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import AsyncFileLock

from bot.infra.embedded.programs import Program, locate
from bot.infra.embedded.shared import SharedServer
from bot.infra.errors import SetupError
from memory.encoder.hub import download

OLLAMA = Program("ollama", "ollama * cpu*", "Install Ollama so that it is on PATH, or set KITH_MODEL.")

_MODELFILE = '''FROM {weights}
TEMPLATE """{{{{- range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_ctx 2048
'''
_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "model.safetensors")


def served_name(repository: str) -> str:
    return repository.rpartition("/")[2].lower()


def is_prepared(repository: str, cache: Path) -> bool:
    return (cache / "starter" / f"{served_name(repository)}.ready").exists()


@asynccontextmanager
async def private_starter(repository: str, cache: Path, report: Callable[[str], None]) -> AsyncIterator[str]:
    """Serve the model and give the server's OpenAI-compatible URL. The first time takes minutes."""
    folder = cache / "starter"
    report("starting Ollama")
    ollama = await locate(OLLAMA, cache, show_progress=False)
    environment = partial(_environment, folder)
    server = SharedServer("Ollama", folder, lambda _: [str(ollama), "serve"], lambda _: asyncio.sleep(0), environment)
    async with server.use() as port:
        if not is_prepared(repository, cache):
            report("being prepared")
            async with AsyncFileLock(folder / "prepare.lock"):
                if not is_prepared(repository, cache):
                    await _prepare(repository, folder, ollama, environment(port), report)
        yield f"http://127.0.0.1:{port}/v1"


def _environment(folder: Path, port: int) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "TMPDIR") if name in os.environ},
        "HOME": str(folder),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_KEEP_ALIVE": "1h",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NUM_PARALLEL": "2",  # chat and learning each keep their prompt cached
    }


async def _prepare(
    repository: str, folder: Path, ollama: Path, environment: Mapping[str, str], report: Callable[[str], None]
) -> None:
    name = served_name(repository)
    weights = folder / f"{name}.download"

    def progress(done: int, size: int) -> None:
        report(f"downloading, {done / 1e9:.1f} of {size / 1e9:.1f} GB")

    for file in _FILES:
        await download(repository, file, weights, progress)
    report("compressing, which takes a few minutes")
    modelfile = weights / "Modelfile"
    modelfile.write_text(_MODELFILE.format(weights=weights))
    await _run([str(ollama), "create", name, "--quantize", "q4_K_M", "-f", str(modelfile)], environment)
    (folder / f"{name}.ready").touch()
    await asyncio.to_thread(shutil.rmtree, weights)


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
