"""Gets a model on Ollama the context that a request needs. Ollama would silently cut a prompt that does not fit.

Its OpenAI-compatible interface has no option for this. So Kith has Ollama save the model under a second name with a
longer context, which shares the weights.
"""

import asyncio
import json
from typing import Any

import httpx

from bot.infra.models.choice import ModelChoice
from bot.infra.models.errors import Outage, TooLong
from bot.infra.models.exchange import CompletionRequest

_CONTEXTS = (16_384, 32_768)  # Each step takes more memory, so a longer one is left for the owner to choose.
_ANSWER_TOKENS = 2048
_IMAGE_TOKENS = 1024
_BYTES_A_TOKEN = 3  # English has about four, and other scripts and JSON have fewer.


class OllamaContext:
    def __init__(self, choice: ModelChoice, timeout: float) -> None:
        self._root = choice.ollama_url.rstrip("/").removesuffix("/v1")
        self._headers = {"Authorization": f"Bearer {choice.key}"} if choice.key else {}
        self._timeout = timeout
        self._original = self._name = choice.model
        self._has_asked = False
        self._context: int | None = None  # It stays None if the server does not say, as a proxy does not.
        self._longest = 0  # The model was trained for this context.
        self._one_at_a_time = asyncio.Lock()

    async def model_for(self, request: CompletionRequest) -> str:
        """Returns the name by which to ask for the model. Raises `TooLong` or `Outage`."""
        prompt = _tokens(request)
        async with self._one_at_a_time:
            try:
                if not self._has_asked:
                    await self._ask_context()
                if self._context is not None:
                    enough = next((size for size in _CONTEXTS if size >= prompt + _ANSWER_TOKENS), _CONTEXTS[-1])
                    if (wanted := min(enough, self._longest)) > self._context:
                        await self._lengthen(wanted)
            except httpx.TimeoutException:
                raise Outage("the model took too long") from None
            except httpx.TransportError:
                raise Outage("the provider cannot be reached") from None
        if self._context is not None and prompt >= self._context:
            raise TooLong
        return self._name

    async def _ask_context(self) -> None:
        """The server's default depends on its memory and settings, so it shows only once the model is loaded."""
        try:
            facts = (await self._call("show", model=self._original))["model_info"]
            self._longest = facts[f"{facts['general.architecture']}.context_length"]
            await self._call("generate", model=self._original)
            names = (self._original.lower(), f"{self._original.lower()}:latest")
            loaded = [each for each in (await self._call("ps"))["models"] if each["name"].lower() in names]
            # Ollama goes on listing a loaded model under the first name by which it was asked for.
            self._context = loaded[0]["context_length"] if loaded else 0
        except (httpx.HTTPStatusError, ValueError, LookupError, TypeError):
            return  # The request itself will show what is wrong, such as a model that has yet to be pulled.
        self._has_asked = True

    async def _lengthen(self, context: int) -> None:
        name = f"{self._original}{'-' if ':' in self._original.rpartition('/')[2] else ':'}kith-{context}"
        try:
            await self._call("create", model=name, parameters={"num_ctx": context}, **{"from": self._original})
        except (httpx.HTTPStatusError, ValueError):
            self._has_asked = False
            raise Outage(f"Ollama's context is too short; start it with OLLAMA_CONTEXT_LENGTH={context}") from None
        self._name, self._context = name, context

    async def _call(self, action: str, **body: Any) -> Any:
        async with httpx.AsyncClient(timeout=self._timeout, headers=self._headers) as http:
            url = f"{self._root}/api/{action}"
            response = await (http.post(url, json=body | {"stream": False}) if body else http.get(url))
            return response.raise_for_status().json()


def _tokens(request: CompletionRequest) -> int:
    lines = [line.model_dump() for line in request.lines]
    text = json.dumps([request.instructions, lines, list(map(vars, request.tools)), request.schema], ensure_ascii=False)
    images = sum(len(line.images) for line in request.lines)
    return len(text.encode(errors="replace")) // _BYTES_A_TOKEN + images * _IMAGE_TOKENS
