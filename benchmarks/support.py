"""What the benchmarks share: a scratch database, the LoCoMo files, and ways to time and report."""

import json
import secrets
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from bot.infra.embedded.mongod import private_mongodb
from bot.infra.settings import load_settings
from memory import LogMessage, Memory, Scope
from memory.storage.store import Store


@asynccontextmanager
async def scratch_store() -> AsyncIterator[Store]:
    """An empty database: on KITH_MONGODB_URL, or else on a private server."""
    settings = load_settings()
    async with AsyncExitStack() as stack:
        if settings.mongodb_url:
            url = settings.mongodb_url.get_secret_value()
        else:
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            url = await stack.enter_async_context(private_mongodb(home, settings.cache))
        store = await Store.connect(url, f"benchmark_{secrets.token_hex(6)}")
        stack.push_async_callback(store.close)
        stack.push_async_callback(store.client.drop_database, store.database.name)
        yield store


@asynccontextmanager
async def open_memory(store: Store, **options: Any) -> AsyncIterator[Memory]:
    memory = await Memory.open(store, cache=load_settings().cache, patience=None, **options)
    try:
        if not await memory.encoder.ready():
            raise SystemExit(f"The embedder cannot be had: {memory.encoder.failure}")
        yield memory
    finally:
        await memory.close()


def json_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def locomo(folder: Path, dataset: str = "locomo") -> dict[str, dict[str, Any]]:
    """The conversations in `folder/dataset`, which are in LoCoMo's format, by name."""
    paths = sorted((folder / dataset).glob("*.json"))
    if not paths:
        raise SystemExit(f"There are no conversations in {folder / dataset}.")
    return {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in paths}


def as_message(said: dict[str, Any], conversation: str) -> LogMessage:
    at = datetime.fromisoformat(said["at"])
    fields = {"message_id": said["id"], "text": said["text"], "speaker": said["speaker"]}
    return LogMessage(conversation=conversation, at=at, addressed=False, **fields)


async def say_in_room(memory: Memory, room: str, messages: Iterable[dict[str, Any]]) -> None:
    for said in messages:
        await memory.log.observe(Scope(f"{room}/{said['speaker']}", room), as_message(said, room))


async def milliseconds(work: Callable[[], Awaitable[object]]) -> float:
    start = time.perf_counter()
    await work()
    return 1000 * (time.perf_counter() - start)


def spread(times: Sequence[float]) -> str:
    return f"p50 {np.percentile(times, 50):.1f} ms, p95 {np.percentile(times, 95):.1f} ms"
