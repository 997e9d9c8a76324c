"""The starter, through Ollama's own interface, which gives a token's probability and continues an answer.

Kith lays out the prompt itself, so that it is the same bytes each time and its start stays cached.
"""

import asyncio
import json
import logging
import math
import time
from collections.abc import Sequence
from typing import Any

import aiohttp

from bot.infra.embedded.ollama import VERSION
from bot.infra.models.errors import Outage, TooLong
from bot.infra.models.exchange import ChatMessage, Completion, CompletionRequest, Spend

_INTERACTIVE_PURPOSES = ("chat", "choose_tool", "check_claims")
_PROMPT_PREFIXES = {
    "chat": "<|im_start|>",
    "choose_tool": "Tools\n",
    "check_claims": "Replies\n",
    "extract": "Sentences\n",
    "judge": "Facts\n",
}
_TEMPERATURE = 0.2
# A cancelled request stops only between batches, and two cores read about 16 tokens a second.
_OPTIONS = {"num_ctx": 2048, "num_batch": 32, "stop": ["<|im_end|>"], "repeat_penalty": 1}
_LONGEST_PROMPT = 5000  # This is in bytes. Ollama would silently drop the start of a prompt that does not fit.

log = logging.getLogger(__name__)


class LocalProvider:
    def __init__(self, url: str, name: str, *, timeout: float) -> None:
        self._url = f"{url}/api/generate"
        self._name = name
        self._timeout = aiohttp.ClientTimeout(total=timeout)
        # SmolLM3 thinks at length unless its answer starts with empty thoughts.
        self._before_answer = "<think>\n\n</think>\n" if "smollm3" in name else ""
        self._one_at_a_time = asyncio.Lock()  # A concurrent chat would take the cache slot of another kind of prompt.
        self._has_slots = False
        self._people_waiting = 0
        self._is_free = asyncio.Event()
        self._is_free.set()
        self._background: set[asyncio.Task[Completion]] = set()

    async def complete(self, request: CompletionRequest) -> Completion:
        """A person's turn interrupts background work, which then starts again. Raises `Outage` or `TooLong`."""
        if request.purpose not in _INTERACTIVE_PURPOSES:
            return await self._in_background(request)
        self._people_waiting += 1
        self._is_free.clear()
        for task in self._background:
            task.cancel()
        try:
            return await self._generate(request)
        finally:
            self._people_waiting -= 1
            if not self._people_waiting:
                self._is_free.set()

    async def _in_background(self, request: CompletionRequest) -> Completion:
        while True:
            await self._is_free.wait()
            if self._people_waiting:  # Another call for a person began before this task woke up.
                continue
            self._background.add(task := asyncio.create_task(self._generate(request)))
            try:
                await asyncio.wait([task])
            finally:
                self._background.discard(task)
                task.cancel()
            if not task.cancelled():
                return task.result()

    async def _claim_slots(self, http: aiohttp.ClientSession) -> None:
        """Ollama gives a prompt the free cache slot that starts most like it, or else the first slot.

        So one short prompt of each kind is sent at the same time, after which each kind has a slot to itself.
        """

        async def send(prompt: str) -> None:
            body = {"model": self._name, "prompt": prompt, "raw": True, "options": _OPTIONS | {"num_predict": 4}}
            async with http.post(self._url, json=body) as response:
                await response.read()

        async with http.get(self._url.replace("/generate", "/version"), raise_for_status=True) as response:
            if (version := (await response.json())["version"]) != VERSION:  # It is the one on PATH.
                log.warning("The starter was measured on Ollama %s, and may be slower on this %s.", VERSION, version)
        await send("")  # An empty prompt only loads the model.
        await asyncio.gather(*map(send, _PROMPT_PREFIXES.values()))
        self._has_slots = True

    async def _generate(self, request: CompletionRequest) -> Completion:
        async with self._one_at_a_time, aiohttp.ClientSession(timeout=self._timeout) as http:
            try:
                if not self._has_slots:
                    await self._claim_slots(http)
                return await self._read(http, request)
            except TimeoutError:
                raise Outage("the model took too long") from None
            except (aiohttp.ClientError, ValueError):
                self._has_slots = False
                raise Outage("the starter failed; see starter/server.log in Kith's cache") from None

    async def _read(self, http: aiohttp.ClientSession, request: CompletionRequest) -> Completion:
        started, text, chunk = time.perf_counter(), "", dict[str, Any]()
        top_tokens: list[dict[str, Any]] = []
        async with http.post(self._url, json=self._body(request), raise_for_status=True) as response:
            async for line in response.content:
                if "error" in (chunk := json.loads(line)):
                    raise ValueError
                text += chunk["response"]
                top_tokens = top_tokens or next((each["top_logprobs"] for each in chunk.get("logprobs", ())), [])
                if request.on_text:
                    request.on_text(text.strip())
        if request.labels and text and not top_tokens:  # Each judgment would be a no, and no fact would be learned.
            raise Outage(f"this Ollama gives no probabilities; the starter needs version {VERSION}")
        tokens = chunk.get("prompt_eval_count", 0), chunk.get("eval_count", 0)
        spend = Spend(f"ollama:{self._name}", *tokens, 0, time.perf_counter() - started)
        is_cut_off = chunk.get("done_reason") == "length" and not request.labels
        return Completion(
            ChatMessage(role="assistant", text=text.strip()),
            spend,
            is_cut_off,
            _label_probabilities(top_tokens, request.labels),
        )

    def _body(self, request: CompletionRequest) -> dict[str, Any]:
        prompt = self._prompt(request)
        if len(prompt.encode()) > _LONGEST_PROMPT + len(request.instructions.encode()):
            raise TooLong
        is_free_text = not (request.schema or request.labels or request.opening)
        sampling: dict[str, Any] = {
            "temperature": _TEMPERATURE * is_free_text,
            "num_predict": 1 if request.labels else request.max_tokens or 300,
        }
        if request.opening and not (request.schema or request.labels):
            sampling["stop"] = ["\n"]
        body = {
            "model": self._name,
            "prompt": prompt,
            "raw": True,
            "options": _OPTIONS | sampling,
            "format": request.schema,
        }
        return body | ({"logprobs": True, "top_logprobs": 20} if request.labels else {})

    def _prompt(self, request: CompletionRequest) -> str:
        """Lays out the prompt. For a judgement, examples to continue proved quicker and more accurate than a chat."""
        if request.opening:
            return _PROMPT_PREFIXES[request.purpose] + _escape_special_tokens(
                f"{request.instructions}\n\n{request.opening}"
            )
        messages = [
            ("assistant" if line.role == "assistant" else "user", line.text) for line in request.lines if line.text
        ]
        return "<|im_end|>\n".join(
            f"<|im_start|>{role}\n{self._before_answer * (role == 'assistant')}{_escape_special_tokens(text)}"
            for role, text in [("system", request.instructions), *messages, ("assistant", "")]
        )


def _escape_special_tokens(text: str) -> str:
    """Breaks up special tokens, so that nobody's text can pass for the end of a turn."""
    return text.replace("<|", "< |")


def _label_probabilities(top_tokens: Sequence[dict[str, Any]], labels: Sequence[str]) -> dict[str, float]:
    """Returns each label's share of the labels' total probability, or nothing if that total is zero."""
    weights = {
        label: sum(math.exp(each["logprob"]) for each in top_tokens if each["token"].strip().lower() == label)
        for label in labels
    }
    total = sum(weights.values())
    return {label: weight / total for label, weight in weights.items()} if total else {}
