"""Speech to text and text to speech, with models that are fetched and loaded the first time they are needed."""

import asyncio
import re
import ssl
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import httpx
import numpy as np
import truststore
from filelock import AsyncFileLock

from adapters.events import Upload
from bot.infra.extras import has_extra
from bot.infra.settings import Settings
from bot.infra.subprocess import run_in_subprocess
from memory.encoder.hub import download

T = TypeVar("T")

_VOICES = "rhasspy/piper-voices"
_PAUSE_SECONDS = 0.25
_THREAD = ThreadPoolExecutor(1, "speech")  # One thread does all, so that many notes cannot take every core.


class SpeechToText:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folder = settings.cache / "speech" / re.sub(r"[^\w.-]+", "_", settings.speech_model)
        self._loading = asyncio.Lock()
        self._whisper: Any = None

    @property
    def must_download(self) -> bool:
        return not self._settings.speech_url and not self._folder.exists()

    async def ready(self) -> None:
        """Raises `OSError`."""
        async with self._loading:
            if self.must_download:
                await run_in_subprocess(
                    f"{__package__}.convert_whisper", self._settings.speech_model, str(self._folder)
                )
            if self._whisper is None and not self._settings.speech_url:
                self._whisper = await _in_speech_thread(
                    lambda: import_module(f"{__package__}.whisper").Whisper(self._folder)
                )

    async def transcribe(self, name: str, content: bytes) -> str:
        """Raises `AudioTooLong`, `ValueError` for what is not audio, and `OSError` if there is no model to be had."""
        if self._settings.speech_url:
            return await self._ask_service(self._settings.speech_url, name, content)
        await self.ready()
        from bot.features.media.audio import decoded
        from bot.features.media.whisper import windows

        samples = await asyncio.to_thread(decoded, content, self._settings.max_voice_seconds)
        # Each window is a separate call, so that a short note waits for at most one window of a long one.
        texts = [await _in_speech_thread(self._whisper.transcribe, window) for window in windows(samples)]
        return " ".join(filter(None, texts))

    async def _ask_service(self, url: str, name: str, content: bytes) -> str:
        settings, trust = self._settings, truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        model = settings.speech_model if "speech_model" in settings.model_fields_set else "whisper-1"
        headers = {"Authorization": f"Bearer {settings.speech_key.get_secret_value()}"} if settings.speech_key else {}
        try:
            async with httpx.AsyncClient(headers=headers, verify=trust, timeout=settings.model_timeout) as client:
                response = await client.post(
                    f"{url.rstrip('/')}/audio/transcriptions", data={"model": model}, files={"file": (name, content)}
                )
            return str(response.raise_for_status().json()["text"]).strip()
        except httpx.HTTPStatusError as error:
            raise OSError(f"the speech service answered {error.response.status_code}") from None
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            raise OSError("the speech service gave no transcript") from None


class TextToSpeech:
    def __init__(self, settings: Settings) -> None:
        self._names = {name.partition("_")[0]: name for name in reversed(settings.voices)}
        self._folder = settings.cache / "voices"
        self._loading = asyncio.Lock()
        self._voices: dict[str, Any] = {}

    def speaks(self, language: str) -> bool:
        return language in self._names and has_extra("voice")

    async def ready(self, language: str) -> None:
        """Raises `OSError`."""
        async with self._loading:
            if language not in self._voices:
                model = await self._fetch(self._names[language])
                self._voices[language] = await _in_speech_thread(lambda: import_module("piper").PiperVoice.load(model))

    async def say(self, text: str, language: str) -> Upload:
        await self.ready(language)
        return await _in_speech_thread(_synthesize, self._voices[language], text)

    async def _fetch(self, name: str) -> Path:
        locale, speaker, quality = name.split("-")
        path = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
        await asyncio.to_thread(self._folder.mkdir, parents=True, exist_ok=True)
        async with AsyncFileLock(self._folder / f"{name}.lock"):
            await download(_VOICES, f"{path}.json", self._folder)
            return await download(_VOICES, path, self._folder)


def _synthesize(voice: Any, text: str) -> Upload:
    from bot.features.media.audio import as_voice_note

    rate = voice.config.sample_rate
    pause = np.zeros(int(_PAUSE_SECONDS * rate), np.float32)
    samples = np.concatenate(
        [pause, *(part for each in voice.synthesize(text) for part in (each.audio_float_array, pause))]
    )
    return Upload(name="kith.ogg", content=as_voice_note(samples, rate), kind="voice", seconds=len(samples) / rate)


async def _in_speech_thread(work: Callable[..., T], *arguments: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(_THREAD, work, *arguments)
