"""Small transformer models on the processor: one that embeds texts, and those that score pairs of them."""

import asyncio
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from memory.encoder.local import LocalModel, Progress
from memory.encoder.network import Vectors
from memory.storage.batching import Batcher

__all__ = ["EMBEDDER", "RERANKER", "CrossEncoder", "Encoder", "Progress", "Vectors"]

EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"

_REMEMBERED_VECTORS = 4096
_MOST_TOGETHER = 16


class Encoder(LocalModel):
    """Embeds texts. A message is embedded as a query and again when filed, so recent vectors are kept."""

    @cached_property
    def _recent(self) -> LRUCache[int, Vectors]:
        return LRUCache(_REMEMBERED_VECTORS)

    @cached_property
    def _single_texts(self) -> Batcher[str, Vectors]:
        """Turns that are under way together share a run of the model, which then reads its weights only once."""
        return Batcher(self._embed_now, _MOST_TOGETHER)

    async def _embed_now(self, texts: Sequence[str]) -> Sequence[Vectors]:
        network = await self.network()
        assert network
        return list(await asyncio.to_thread(network.embed, texts))

    async def embed(self, texts: Sequence[str]) -> Vectors | None:
        """Unit vectors, one row a text. None while the model cannot be had."""
        network = await self.network()
        if network is None:
            return None
        if not texts:
            return network.embed([])
        recent = self._recent
        vectors = {text: recent[hash(text)] for text in texts if hash(text) in recent}
        if missing := [text for text in dict.fromkeys(texts) if text not in vectors]:
            found = [await self._single_texts.submit(*missing)] if len(missing) == 1 else await self._embed_now(missing)
            vectors.update(zip(missing, found, strict=True))
            recent.update((hash(text), vectors[text].copy()) for text in missing)
        return np.stack([vectors[text] for text in texts])


class CrossEncoder(LocalModel):
    async def score(self, pairs: Sequence[tuple[str, str]]) -> Vectors | None:
        """The model's logits, one row a pair. None while the model cannot be had."""
        network = await self.network()
        return None if network is None else await asyncio.to_thread(network.classify, pairs)
