"""Converts between audio files and the samples that the speech models use. It needs the `voice` extra."""

import io

import av
import numpy as np
from numpy.typing import NDArray

from bot.features.media.models import AudioTooLong

Samples = NDArray[np.float32]

RATE = 16_000
_OPUS_RATE = 48_000
# FFmpeg also reads playlists, which would have it open whatever they name.
_PLAIN_AUDIO = {"format_whitelist": "ogg,mp3,mov,mp4,m4a,wav,flac,matroska,webm,aac,amr,aiff,caf"}
_LENGTH_GUESSED = ("mp3", "aac", "amr")  # These headers only estimate the length from the first frames.


def decoded(content: bytes, most_seconds: float) -> Samples:
    """Returns mono samples at `RATE`, without a damaged end. Raises `AudioTooLong`, or `ValueError` if not audio."""
    resampler, pieces, length = av.AudioResampler("flt", "mono", RATE, frame_size=RATE), [], 0
    try:
        with av.open(io.BytesIO(content), "r", container_options=_PLAIN_AUDIO, metadata_errors="ignore") as file:
            if file.format.name not in _LENGTH_GUESSED and (file.duration or 0) > (most_seconds + 1) * av.time_base:
                raise AudioTooLong
            for frame in file.decode(audio=0):
                for piece in resampler.resample(frame):
                    pieces.append(_samples(piece))
                    if (length := length + piece.samples) > most_seconds * RATE:
                        raise AudioTooLong
        pieces += [_samples(piece) for piece in resampler.resample(None)]
    except (av.FFmpegError, IndexError, ValueError, OSError):
        pass
    if not pieces:
        raise ValueError("it is not audio")
    return np.concatenate(pieces, dtype=np.float32)


def _samples(frame: av.AudioFrame) -> Samples:
    return np.asarray(np.nan_to_num(frame.to_ndarray()[0]), np.float32)


def as_voice_note(samples: Samples, rate: int) -> bytes:
    """Encodes the samples as OGG/Opus, which Telegram and Discord show as a voice message and Slack plays."""
    written = io.BytesIO()
    with av.open(written, "w", format="ogg") as file:
        stream = file.add_stream("libopus", rate=_OPUS_RATE, layout="mono", bit_rate=32_000)
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = rate
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return written.getvalue()
