"""Runs a model that `build` has prepared. Every call here blocks."""

import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

_START, _END, _UNKNOWN = 0, 2, 3
_COMMON_WORDS = 4096
_MAX_TOKENS = 128
_MAX_CHARACTERS = 12 * _MAX_TOKENS
_BATCH_TOKENS = 384  # larger batches fall out of the processor's cache, and are no quicker


def _lower_priority() -> None:
    """Lowers this thread's priority, so that a backlog does not slow new messages. Only Linux allows that."""
    if sys.platform == "linux":
        os.nice(10)


_BATCH_THREADS = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "encoder", _lower_priority)


class WordTable:
    """Reads word embeddings from disk row by row. With a memory map, all 190 MB would in time count as resident."""

    def __init__(self, path: Path) -> None:
        table = np.load(path, mmap_mode="r")
        self.width, self._dtype, self._start = table.shape[1], table.dtype, table.offset
        self._file = path.open("rb", buffering=0)
        self._reading = threading.Lock()
        # Common rows are cached, since each read releases the GIL and then waits for a busy event loop to return it.
        self._row = lru_cache(_COMMON_WORDS)(self._read_row)
        weakref.finalize(self, self._file.close)

    def __getitem__(self, ids: NDArray[np.int_]) -> NDArray[np.float16]:
        rows = b"".join(map(self._row, ids.ravel().tolist()))
        return np.frombuffer(rows, self._dtype).reshape(*ids.shape, self.width)

    def _read_row(self, id: int) -> bytes:
        size = self.width * self._dtype.itemsize
        with self._reading:
            self._file.seek(self._start + id * size)
            return self._file.read(size)


class Network:
    def __init__(self, folder: Path) -> None:
        import onnxruntime  # slow to import, and this runs in a thread

        options = onnxruntime.SessionOptions()
        # Sharing one small batch between threads costs a third more processor time, so batches run side by side.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(folder / "graph.onnx", options, ["CPUExecutionProvider"])
        self._words = WordTable(folder / "words.npy")
        self._tables = dict(np.load(folder / "tables.npz"))
        self._tokenise = _tokeniser(folder)

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Returns a unit vector for each text, which is the mean of its tokens' states."""
        rows = [[_START, *self._tokens(text, _MAX_TOKENS - 2), _END] for text in texts]
        vectors = self._run(rows, lambda states: states.mean(axis=0))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def classify(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """Returns a cross-encoder's logits for each pair."""
        rows = [[_START, *self._tokens(a, 48), _END, _END, *self._tokens(b, _MAX_TOKENS), _END] for a, b in pairs]
        head = self._tables
        pooled = np.tanh(
            np.einsum("bi,oi->bo", self._run(rows, lambda states: states[0]), head["dense.weight"]) + head["dense.bias"]
        )
        logits: Vectors = np.einsum("bi,oi->bo", pooled, head["out_proj.weight"]) + head["out_proj.bias"]
        return logits

    def rarity(self, word: str) -> float:
        """Returns about 9 for an everyday word, and 16 or more for a rare one. Token ids rise with rarity."""
        return float(np.log1p(self._tokens(word, _MAX_TOKENS)).sum())

    def _tokens(self, text: str, limit: int) -> list[int]:
        return self._tokenise(text[:_MAX_CHARACTERS].encode(errors="replace").decode())[:limit]

    def _run(self, rows: Sequence[list[int]], pool: Callable[[Vectors], Vectors]) -> Vectors:
        pooled = np.empty((len(rows), self._words.width), np.float32)

        def run(batch: list[int]) -> None:
            lengths = np.array([len(rows[row]) for row in batch], np.int32)
            width = int(lengths.max())
            ids = np.array([rows[row] + [_END] * (width - len(rows[row])) for row in batch])
            embedded = self._words[ids] + self._tables["positions"][:width]
            [states] = self._session.run(None, {"embedded": embedded, "lengths": lengths})
            for row, state, length in zip(batch, states, lengths, strict=True):
                pooled[row] = pool(state[:length])

        batches = list(_batches(rows))
        list(_BATCH_THREADS.map(run, batches) if len(batches) > 1 else map(run, batches))
        return pooled


@lru_cache(maxsize=4)
def load(folder: Path) -> Network:
    return Network(folder)


def _batches(rows: Sequence[list[int]]) -> Iterator[list[int]]:
    """Yields batches of row numbers. Rows of similar length go together, so that they need little padding."""
    batch: list[int] = []
    for row in sorted(range(len(rows)), key=lambda row: len(rows[row])):
        if batch and (len(batch) + 1) * len(rows[row]) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def _tokeniser(folder: Path) -> Callable[[str], list[int]]:
    if (folder / "tokenizer.json").exists():
        from tokenizers import Tokenizer

        merges: Any = Tokenizer.from_file(str(folder / "tokenizer.json"))
        if hasattr(merges, "compile"):  # tokenizers needs this from version 1 on.
            merges = merges.compile()
        return lambda text: list(merges.encode(text, add_special_tokens=False).ids)

    from sentencepiece import SentencePieceProcessor

    pieces = SentencePieceProcessor(model_file=str(folder / "sentencepiece.bpe.model"))
    # XLM-R numbers its pieces one higher than SentencePiece does, and moves the unknown piece.
    return lambda text: [piece + 1 if piece else _UNKNOWN for piece in pieces.encode(text)]
