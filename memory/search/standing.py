"""Scores how likely a fact is to bear on a request that shares no words with it, in any language and with no label.

The scores come from the embeddings of the examples in `standing.toml`, so they suit whichever embedder is in use.
"""

import asyncio
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import ClassVar

import numpy as np

from memory.encoder import Encoder, Vectors
from memory.text.pieces import gist

_RIDGE = 1.0
_SIMILARITY_WEIGHT, _TASK_WEIGHT = 2.0, 2.0
_TEMPERATURE = 0.07


@dataclass(frozen=True)
class StandingModel:
    direction: Vectors
    offset: float
    requests: Sequence[Vectors]
    """For each kind of task, examples of its requests."""
    concerns: Sequence[Vectors]
    """For each kind of task, what may bear on it."""

    def standing(self, facts: Vectors) -> Vectors:
        """Returns about 1.5 for an instruction, 1 for a constraint, 0.7 for a taste, and 0 for any other fact."""
        return np.asarray(facts @ self.direction + self.offset * facts.any(axis=1), np.float32)

    def bearing(self, facts: Vectors, request: Vectors) -> Vectors:
        """Returns how close each fact is to the request, and to what matters for that kind of task."""
        shares = np.exp(np.array([(examples @ request).max() for examples in self.requests]) / _TEMPERATURE)
        by_task = np.stack([(facts @ concerns.T).max(axis=1) for concerns in self.concerns], axis=1)
        total = _SIMILARITY_WEIGHT * (facts @ request) + _TASK_WEIGHT * (by_task @ (shares / shares.sum()))
        return np.asarray(total, np.float32)


class StandingModels:
    """Fits the model when it is first needed, once in a process for each embedder."""

    _fitted: ClassVar[dict[str, StandingModel]] = {}

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._lock = asyncio.Lock()

    async def get(self) -> StandingModel | None:
        """Returns None while the embedder is unavailable."""
        async with self._lock:
            if self._encoder.name not in self._fitted and (model := await self._fit()):
                self._fitted[self._encoder.name] = model
        return self._fitted.get(self._encoder.name)

    async def _fit(self) -> StandingModel | None:
        data = tomllib.loads(files(__package__).joinpath("standing.toml").read_text(encoding="utf-8"))
        scores = {gist(text): kind["score"] for kind in data["kinds"].values() for text in kind["examples"]}
        tasks = data["tasks"].values()
        texts = [*scores, *(text for task in tasks for text in (*task["requests"], *task["concerns"]))]
        if (vectors := await self._encoder.embed(texts)) is None:
            return None
        of = dict(zip(texts, vectors, strict=True))
        requests, concerns = (
            [np.stack([of[text] for text in task[part]]) for task in tasks] for part in ("requests", "concerns")
        )
        return StandingModel(*_ridge(vectors[: len(scores)], np.array([*scores.values()])), requests, concerns)


def _ridge(vectors: Vectors, scores: Vectors) -> tuple[Vectors, float]:
    """Ridge regression in its dual form, since there are fewer examples than dimensions."""
    centred = vectors - vectors.mean(axis=0)
    dual = np.linalg.solve(centred @ centred.T + _RIDGE * np.eye(len(vectors)), scores - scores.mean())
    direction = (centred.T @ dual).astype(np.float32)
    return direction, float(scores.mean() - vectors.mean(axis=0) @ direction)
