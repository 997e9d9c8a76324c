"""The private Ollama server, which runs the starter model."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.infra.embedded.programs import Program, locate
from bot.infra.embedded.shared import SharedServer
from bot.infra.errors import SetupError

# The starter relies on how this version caches prompts and reports probabilities, so measure again before raising it.
VERSION = "0.24.0"
_ADVICE = f"Install Ollama {VERSION} so that it is on PATH, or set KITH_MODEL."
_FOR_CPU = Program("ollama", f"ollama =={VERSION} cpu*", _ADVICE)  # On Apple silicon this build uses Metal.
_FOR_NVIDIA = Program("ollama", f"ollama =={VERSION} cuda*", _ADVICE, folder="ollama-cuda")
_INHERITED_VARIABLES = ("PATH", "SYSTEMROOT", "TMPDIR", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES")


@dataclass(frozen=True)
class Ollama:
    program: Path
    folder: Path
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    async def add_model(self, name: str, weights: Path, *, quantize: bool) -> None:
        """Imports a GGUF file or a folder of safetensors. With `quantize`, Ollama compresses it to 4 bits."""
        modelfile = self.folder / "Modelfile"
        modelfile.write_text(f'FROM "{weights}"\n')
        await self._run("create", name, "-f", str(modelfile), *(["--quantize", "q4_K_M"] if quantize else []))
        await asyncio.to_thread(self._delete_unused_weights)
        _ready_marker(self.folder, name).touch()

    async def _run(self, *arguments: str) -> None:
        process = await asyncio.create_subprocess_exec(
            self.program,
            *arguments,
            env=_environment(self.folder, self.port),
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            _, errors = await process.communicate()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        if process.returncode:
            cause = errors.decode(errors="replace").strip().rpartition("\n")[2][-200:]
            raise SetupError(f"The starter model could not be prepared ({cause}). Start Kith again, or set KITH_MODEL.")

    def _delete_unused_weights(self) -> None:
        """Ollama would keep its copy of the uncompressed weights until it next starts."""
        models = self.folder / "models"
        manifests = "".join(path.read_text() for path in (models / "manifests").rglob("*") if path.is_file())
        for blob in (models / "blobs").glob("sha256-*"):
            if blob.name.removeprefix("sha256-") not in manifests:
                blob.unlink()


def has_model(name: str, cache: Path) -> bool:
    return _ready_marker(cache / "starter", name).exists()


@asynccontextmanager
async def private_ollama(cache: Path) -> AsyncIterator[Ollama]:
    folder, program = cache / "starter", await _locate_program(cache)
    server = SharedServer(
        "Ollama", folder, command=lambda _: [str(program), "serve"], environment=partial(_environment, folder)
    )
    async with server.use() as port:
        yield Ollama(program, folder, port)


def _ready_marker(folder: Path, name: str) -> Path:
    return folder / f"{name}.ready"


async def _locate_program(cache: Path) -> Path:
    if shutil.which("nvidia-smi"):
        with suppress(SetupError):  # The driver may be too old for the NVIDIA build.
            return await locate(_FOR_NVIDIA, cache, show_progress=False)
    return await locate(_FOR_CPU, cache, show_progress=False)


def _environment(folder: Path, port: int) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ},
        **dict.fromkeys(("HOME", "USERPROFILE"), str(folder)),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_KEEP_ALIVE": "-1",  # An unloaded model would need a minute on two cores to read its prompts again.
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NUM_PARALLEL": "5",  # Each of the starter's five kinds of prompt keeps a cache slot.
    }
