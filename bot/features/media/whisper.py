"""Speech to text with Whisper on CTranslate2. It blocks, and needs the `voice` extra."""

import json
import os
import re
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import ctranslate2
import numpy as np

from bot.features.media.audio import RATE, Samples

_FFT, _HOP = 400, 160
_WINDOW_SECONDS = 30
_PADDING_SECONDS = 4
_SEEK_SECONDS = 6  # A window is cut at a pause within this many seconds of its end.
_SILENCE = 0.003
_TOKENS_A_SECOND = 12
_MAX_COMPRESSION_RATIO = 2.4  # Whisper's own test takes a text that compresses better than this to be repeating itself.
_MIN_LOG_PROBABILITY = -0.6  # A transcript with a lower mean log probability is doubtful.
_NO_SPEECH_PROBABILITY = 0.4
_REPETITION = re.compile(r"(.{2,80}?)\1{3,}.*", re.DOTALL)
_SAID_TWICE = re.compile(r"(.{10,}).*\1", re.DOTALL)  # A short window often goes wrong in this way.


class Whisper:
    def __init__(self, folder: Path) -> None:
        threads = min(4, os.cpu_count() or 1)
        self._model = ctranslate2.models.Whisper(str(folder), compute_type="int8", intra_threads=threads)
        self._vocabulary: list[str] = json.loads((folder / "vocabulary.json").read_bytes())
        self._first_special = self._vocabulary.index("<|endoftext|>")

    def transcribe(self, samples: Samples) -> str:
        """Transcribes one of the pieces that `windows` yields."""
        if not len(samples) or np.abs(samples).max() < _SILENCE:
            return ""
        # Whisper was trained on whole windows, but most of its time for a short note goes on the padding.
        shorter = len(samples) // RATE + _PADDING_SECONDS
        if shorter < _WINDOW_SECONDS / 2:
            text, is_confident = self._transcribe_padded(samples, shorter)
            if is_confident and not _SAID_TWICE.search(text):
                return text
        return self._transcribe_padded(samples, _WINDOW_SECONDS)[0]

    def _transcribe_padded(self, samples: Samples, padded_seconds: int) -> tuple[str, bool]:
        padded = np.pad(samples, (0, padded_seconds * RATE - len(samples)))
        encoded = self._model.encode(ctranslate2.StorageView.from_array(_log_mel(padded, self._model.n_mels)))
        task = [self._model.detect_language(encoded)[0][0][0], "<|transcribe|>"] if self._model.is_multilingual else []
        [result] = self._model.generate(
            encoded,
            [["<|startoftranscript|>", *task, "<|notimestamps|>"]],
            beam_size=1,
            max_length=min(448, 2 * (16 + _TOKENS_A_SECOND * len(samples) // RATE)),  # CTranslate2 uses only half.
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = "".join(self._vocabulary[id] for id in result.sequences_ids[0] if id < self._first_special)
        text_bytes = bytes(map(_bytes_by_letter().__getitem__, tokens))
        is_confident = result.scores[0] > _MIN_LOG_PROBABILITY
        is_repetitive = len(text_bytes) > _MAX_COMPRESSION_RATIO * len(zlib.compress(text_bytes))
        if result.no_speech_prob > _NO_SPEECH_PROBABILITY and (is_repetitive or not is_confident):
            return "", False
        if is_repetitive:  # The text before the repetition is kept, and the repeated words appear once.
            return _REPETITION.sub(r"\1…", text_bytes.decode(errors="ignore")).strip(), False
        return text_bytes.decode(errors="ignore").strip(), is_confident


def windows(samples: Samples) -> Iterator[Samples]:
    """Yields pieces that Whisper can take, cut at the quietest tenth of a second so that no word is halved."""
    most, tenth = _WINDOW_SECONDS * RATE, RATE // 10
    while len(samples) > most:
        earliest = most - _SEEK_SECONDS * RATE
        loudness = np.square(samples[earliest:most]).reshape(-1, tenth).sum(axis=1)
        cut = earliest + int(loudness.argmin()) * tenth + tenth // 2
        yield samples[:cut]
        samples = samples[cut:]
    yield samples


def _log_mel(samples: Samples, bands: int) -> Samples:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, _FFT // 2, "reflect"), _FFT)[::_HOP][:-1]
    power = np.square(np.abs(np.fft.rfft(frames * np.hanning(_FFT + 1)[:-1].astype(np.float32))))
    # This avoids `@`, since BLAS's threads would go on spinning and take the cores from the model.
    levels = np.log10(np.maximum(np.einsum("bf,tf->bt", _mel_filters(bands), power), 1e-10))
    return np.ascontiguousarray(((np.maximum(levels, levels.max() - 8) + 4) / 4)[None], np.float32)


@cache
def _mel_filters(bands: int) -> Samples:
    """Returns the filters for Slaney's scale, which is linear up to 1 kHz (15 mels) and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))[:, None]
    low, middle, high, hertz = edges[:-2], edges[1:-1], edges[2:], np.fft.rfftfreq(_FFT, 1 / RATE)
    triangles = np.minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle))
    return np.asarray(np.maximum(0, triangles) * 2 / (high - low), np.float32)


@cache
def _bytes_by_letter() -> dict[str, int]:
    """Maps the vocabulary's letters to bytes. A printable byte is itself, and the others are letters from U+0100 on."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    return {chr(byte): byte for byte in printable} | {chr(256 + place): byte for place, byte in enumerate(others)}
