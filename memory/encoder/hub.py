"""Fetching a model's files from the Hugging Face hub. The hub's own client starts again after a kill; this resumes."""

import asyncio
import hashlib
import os
import re
import ssl
from collections.abc import Callable
from pathlib import Path

import httpx
import truststore

_ATTEMPTS = 4
_CHUNK = 1 << 20
_TIMEOUT = httpx.Timeout(300, connect=20)  # a mirror may fetch a whole file before it sends the first byte


class DownloadError(OSError):
    """The message names the file and the cause. What had arrived is kept for the next try."""


async def download(
    repository: str, name: str, folder: Path, progress: Callable[[int, int], None] | None = None
) -> Path:
    """The file `name` of a repository, fetched into `folder` unless it is there. `repository` may be a local folder.

    `progress` gets the bytes done and the bytes in all. HF_ENDPOINT, HF_TOKEN, proxies and the system's
    certificates are honoured. Processes that share `folder` must hold a lock.
    """
    if found := await asyncio.to_thread(_local, repository, name, folder):
        return found
    url = f"{os.environ.get('HF_ENDPOINT', 'https://huggingface.co').rstrip('/')}/{repository}/resolve/main/{name}"
    headers = {"Accept-Encoding": "identity"}
    if token := os.environ.get("HF_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"  # httpx drops it when redirected to another host
    partial = folder / f"{name}.partial"
    trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    async with httpx.AsyncClient(headers=headers, verify=trust, timeout=_TIMEOUT, follow_redirects=True) as client:
        cause = ""
        for attempt in range(_ATTEMPTS):
            await asyncio.sleep(attempt / 2)
            try:
                digest = await _resume(client, url, partial, progress)
                return await asyncio.to_thread(_finish, partial, folder / name, digest)
            except httpx.HTTPStatusError as error:
                cause = f"the hub answered {error.response.status_code}"
                if error.response.is_client_error and error.response.status_code != httpx.codes.TOO_MANY_REQUESTS:
                    break
            except (httpx.RequestError, DownloadError) as error:
                cause = str(error) or type(error).__name__
    raise DownloadError(f"{name} of {repository} could not be downloaded: {cause}")


def _local(repository: str, name: str, folder: Path) -> Path | None:
    if Path(repository).is_dir():
        return Path(repository) / name
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name if (folder / name).exists() else None


async def _resume(
    client: httpx.AsyncClient, url: str, partial: Path, progress: Callable[[int, int], None] | None
) -> str | None:
    """Fetch the rest of `partial`. Returns the whole file's SHA-256, if the hub names it."""
    with await asyncio.to_thread(partial.open, "ab") as file:
        async with client.stream("GET", url, headers={"Range": f"bytes={file.tell()}-"}) as response:
            if response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                file.truncate(0)
                raise DownloadError("the file has changed on the hub")
            response.raise_for_status()
            if response.status_code != httpx.codes.PARTIAL_CONTENT:
                file.truncate(file.seek(0))
            sizes = response.headers.get("Content-Range") or response.headers.get("Content-Length", "0")
            size = int(sizes.rpartition("/")[2])
            async for chunk in response.aiter_bytes(_CHUNK):
                await asyncio.to_thread(file.write, chunk)
                if progress:
                    progress(file.tell(), size)
            if size and file.tell() != size:
                raise DownloadError(f"only {file.tell()} of {size} bytes arrived")
    tag = (response.history or [response])[0].headers.get("X-Linked-Etag", "").strip('"')
    return tag if re.fullmatch(r"[0-9a-f]{64}", tag) else None


def _finish(partial: Path, target: Path, digest: str | None) -> Path:
    if digest:
        with partial.open("rb") as file:
            intact = hashlib.file_digest(file, "sha256").hexdigest() == digest
        if not intact:
            partial.unlink()
            raise DownloadError("it was damaged on the way")
    return partial.replace(target)
