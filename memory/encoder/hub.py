"""Fetches a model's files from the Hugging Face hub."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

# The default models are pinned, so that every install runs the weights that were measured.
REVISIONS = {
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "rhasspy/piper-voices": "787e2bde51f316fdd6727dbe37b765f37c766413",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}

OnProgress = Callable[[int, int], None]


class DownloadError(OSError):
    """The message names the file and the cause."""


async def download(repository: str, name: str, folder: Path, progress: OnProgress | None = None) -> Path:
    """Returns the file `name` of a repository or local folder. It is fetched into `folder` unless it is there.

    `progress` gets the bytes done and the bytes in all. If the caller is cancelled, the download goes on.
    """
    result = Future[Path]()
    result.set_running_or_notify_cancel()

    def fetch() -> None:
        try:
            result.set_result(_fetch(repository, name, folder, progress))
        except Exception as error:  # the client's errors share no narrower base
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            result.set_exception(DownloadError(f"{name} of {repository} could not be downloaded: {cause}"))

    # The client blocks, and a pool's thread would keep Kith from stopping until gigabytes had arrived.
    threading.Thread(target=fetch, daemon=True).start()
    return await asyncio.wrap_future(result)


def _fetch(repository: str, name: str, folder: Path, progress: OnProgress | None) -> Path:
    if Path(repository).is_dir():
        return Path(repository) / name
    if (folder / name).exists():
        return folder / name
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            super().__init__(total=options["total"], initial=options["initial"], disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if progress:
                progress(int(self.n), int(self.total or 0))

    revision, endpoint = REVISIONS.get(repository), os.environ.get("HF_ENDPOINT")
    return Path(
        hf_hub_download(repository, name, revision=revision, local_dir=folder, endpoint=endpoint, tqdm_class=Reporter)
    )
