"""Small transformer models on the processor: one that embeds texts, and those that score pairs of them."""

import asyncio
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from memory.encoder.local import LocalModel, Progress
from memory.encoder.network import Vectors
from memory.storage.store import detached

__all__ = ["EMBEDDER", "RERANKER", "CrossEncoder", "Encoder", "Progress", "Vectors"]

EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"

_REMEMBERED_VECTORS = 4096
# Single texts use only half of the cores, so that many turns at once do not starve the event loop.
_FOR_SINGLE_TEXTS = ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2), "embedding")


class Encoder(LocalModel):
    """Embeds texts. A message is embedded as a query and again when filed, so recent vectors are kept.

    Different callers' texts are not run together, since padding them to one length costs more than that saves.
    """

    @cached_property
    def _recent(self) -> LRUCache[int, Vectors]:
        return LRUCache(_REMEMBERED_VECTORS)

    @cached_property
    def _in_progress(self) -> dict[str, asyncio.Task[Vectors | None]]:
        return {}

    def begin(self, text: str) -> None:
        """Starts to embed a text in the background, so that a later `embed` finds it ready."""
        if text not in self._in_progress:
            self._in_progress[text] = detached(self._embed([text]))
            self._in_progress[text].add_done_callback(lambda _: self._in_progress.pop(text))

    async def embed(self, texts: Sequence[str]) -> Vectors | None:
        """Returns one unit vector for each text, or None while the model is unavailable."""
        if in_progress := [self._in_progress[text] for text in texts if text in self._in_progress]:
            await asyncio.wait(in_progress)
        return await self._embed(texts)

    async def _embed(self, texts: Sequence[str]) -> Vectors | None:
        network = await self.network()
        if network is None:
            return None
        if not texts:
            return network.embed([])
        recent = self._recent
        vectors = {text: recent[hash(text)] for text in texts if hash(text) in recent}
        if missing := [text for text in dict.fromkeys(texts) if text not in vectors]:
            threads = _FOR_SINGLE_TEXTS if len(missing) == 1 else None
            found = await asyncio.get_running_loop().run_in_executor(threads, network.embed, missing)
            vectors.update(zip(missing, found, strict=True))
            recent.update((hash(text), vectors[text].copy()) for text in missing)
        return np.stack([vectors[text] for text in texts])


class CrossEncoder(LocalModel):
    async def score(self, pairs: Sequence[tuple[str, str]]) -> Vectors | None:
        """Returns the model's logits for each pair, or None while the model is unavailable."""
        network = await self.network()
        return None if network is None else await asyncio.to_thread(network.classify, pairs)
