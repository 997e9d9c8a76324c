"""A scripted model on loopback, speaking OpenAI's chat completions and responses, Anthropic's messages and Gemini.

async with ModelServer() as model:      # KITH_MODEL=openai:x  KITH_MODEL_URL=model.url
    model.chat = ["Hello", call("set_reminder", what="tea", when="at 5"), Fail(429)]   # then `model.default`
    model.structured["extract"] = lambda request: {...}     # by the purpose given to `Models.ask`
    model.now = clock.now       # the caches expire by this clock; `request.usage` says what each read and wrote

`model.as_provider("anthropic")` gives the variables that send a provider's own SDK here.
"""

import asyncio
import inspect
import itertools
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from aiohttp import web

from tests.stand_ins.prompt_cache import PromptCache, Usage


@dataclass
class Calls:
    calls: list

    def __add__(self, other):
        return Calls(self.calls + other.calls)


def call(name, /, **arguments):
    return Calls([(name, json.dumps(arguments))])


@dataclass
class Fail:
    status: int
    code: str = "error"
    message: str = "scripted failure"
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


class Slowly:
    """A streamed answer with a pause after each piece, and perhaps some calls at its end.

    Its `reasoning` comes first and in a field of its own, as from a server that tells it from the answer.
    """

    def __init__(self, *pieces, then=None, pause=0.25, reasoning="Let me see."):
        self.pieces, self.then, self.pause, self.reasoning = pieces, then, pause, reasoning


class CutOff(str):
    """An answer that ends at the model's limit."""


class Refusal:
    pass


class Request(dict):
    usage = None

    @property
    def text(self):
        """Everything that the model was shown."""
        return json.dumps(self, ensure_ascii=False)

    @property
    def purpose(self):
        named = self.get("response_format", {}).get("json_schema") or self.get("text", {}).get("format", {})
        if "format" in self.get("output_config", {}) or "responseJsonSchema" in self.get("generationConfig", {}):
            # Anthropic and Gemini are not told the schema's name.
            instructions = json.dumps(self.get("system") or self.get("systemInstruction"))
            return next((purpose for start, purpose in _prompts().items() if start in instructions), "structured")
        return named.get("name", "chat")

    @property
    def last(self):
        content = self["messages"][-1]["content"] if "messages" in self else (self.get("input") or self["contents"])[-1]
        return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.get("tools", [])]


class ModelServer:
    def __init__(self, keep_requests=True):
        self.chat = []
        self.default = "Noted."
        self.structured = {}
        self.down = False
        self.requests = []
        self._keep_requests = keep_requests
        self._ids = itertools.count(1)
        self.now = lambda: datetime.now(UTC)
        self._cache = PromptCache(lambda: self.now())

    def as_provider(self, provider):
        return {
            "anthropic": {"ANTHROPIC_BASE_URL": self.root},
            "openai": {"OPENAI_BASE_URL": self.url},
            "google": {"GOOGLE_GEMINI_BASE_URL": self.root},
            "openrouter": {"OPENROUTER_BASE_URL": self.url},
        }[provider] | {f"{provider.upper()}_API_KEY": "k"}

    def _bill(self, request):
        """A load test keeps no requests, and cannot spare the time that the cache takes."""
        request.usage = self._cache.bill(request) if self._keep_requests else Usage(len(request.text) // 4)
        return request.usage

    def asked(self, purpose="chat"):
        return [request for request in self.requests if request.purpose == purpose]

    async def __aenter__(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._openai)
        app.router.add_post("/v1/messages", self._anthropic)
        app.router.add_post("/v1/responses", self._responses)
        app.router.add_post("/v1beta/models/{model}:generateContent", self._gemini)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.root = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.root}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _answer(self, http):
        request = Request(await http.json())
        request.setdefault("model", http.match_info.get("model"))
        if self._keep_requests:
            self.requests.append(request)
        if self.down:
            return request, self.down if isinstance(self.down, Fail) else Fail(503)
        if request.purpose == "chat":
            answer = self.chat.pop(0) if self.chat else self.default
        else:
            answer = self.structured.get(request.purpose, {})
            if isinstance(answer, list):
                answer = answer.pop(0) if answer else {}
        if callable(answer):
            answer = answer(request)
        if inspect.isawaitable(answer):
            answer = await answer
        return request, json.dumps(answer) if isinstance(answer, dict) else answer

    def _calls(self, answer):
        return [(f"call_{next(self._ids)}", *each) for each in answer.calls] if isinstance(answer, Calls) else []

    async def _openai(self, http):
        request, answer = await self._answer(http)
        if isinstance(answer, Fail):
            return _openai_failure(answer)
        if problem := _unanswered_call(request["messages"]):
            return web.json_response({"error": {"message": problem}}, status=400)
        slowly = answer if isinstance(answer, Slowly) else None
        message = {"role": "assistant", "content": answer if isinstance(answer, str) else None}
        if slowly:
            message["content"], answer = "".join(slowly.pieces), slowly.then
        if isinstance(answer, Refusal):
            message["refusal"] = "I can't help with that."
        if calls := self._calls(answer):
            message["tool_calls"] = [
                {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
                for index, (id, name, arguments) in enumerate(calls)
            ]
        tokens, read, written = self._bill(request)
        body = {"id": "reply", "created": 1, "model": request["model"], "provider": "stand-in"}
        usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
        usage["prompt_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
        finish = "tool_calls" if calls else "length" if isinstance(answer, CutOff) else "stop"
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return web.json_response(body | {"object": "chat.completion", "choices": [choice], "usage": usage})
        text = message.pop("content") or ""
        body["object"] = "chat.completion.chunk"
        deltas = [*({"content": piece} for piece in (slowly.pieces if slowly else _pieces(text))), message]
        if slowly and slowly.reasoning:
            deltas[0]["reasoning_content"] = slowly.reasoning
        chunks = [body | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        chunks += [body | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}]
        chunks += [body | {"choices": [], "usage": usage}]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        for index, data in enumerate([*map(json.dumps, chunks), "[DONE]"]):
            await response.write(f"data: {data}\n\n".encode())
            await asyncio.sleep(slowly.pause if slowly and index < len(slowly.pieces) else 0)
        return response

    async def _responses(self, http):
        request, answer = await self._answer(http)
        if isinstance(answer, Fail):
            return _openai_failure(answer)
        output = [
            {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": arguments}
            for id, name, arguments in self._calls(answer)
        ]
        if not output:
            said = {"type": "output_text", "text": answer, "annotations": []}
            content = {"type": "refusal", "refusal": "I can't help with that."} if isinstance(answer, Refusal) else said
            output = [
                {"type": "message", "id": "msg", "role": "assistant", "status": "completed", "content": [content]}
            ]
        tokens, read, written = self._bill(request)
        body = {"id": "reply", "object": "response", "created_at": 1, "model": request["model"], "status": "completed"}
        usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
        usage["input_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
        if isinstance(answer, CutOff):
            body |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        return web.json_response(body | {"output": output, "usage": usage})

    async def _gemini(self, http):
        request, answer = await self._answer(http)
        if isinstance(answer, Fail):
            error = {"code": answer.status, "message": answer.message, "status": answer.code}
            return web.json_response({"error": error}, status=answer.status)
        sent_back = [turn["parts"][0] for turn in request["contents"] if "functionCall" in turn["parts"][0]]
        if not all("thoughtSignature" in part for part in sent_back):
            error = {"code": 400, "message": "Function call lacks a thought_signature", "status": "INVALID_ARGUMENT"}
            return web.json_response({"error": error}, status=400)
        calls = [
            {"functionCall": {"name": name, "args": json.loads(given)}, "thoughtSignature": "c2lnbmVk"}
            for _, name, given in self._calls(answer)
        ]
        finish = "MAX_TOKENS" if isinstance(answer, CutOff) else "STOP"
        candidate = {"content": {"role": "model", "parts": calls or [{"text": answer}]}, "finishReason": finish}
        tokens, read, _ = self._bill(request)
        usage = {"promptTokenCount": tokens, "cachedContentTokenCount": read, "candidatesTokenCount": 10}
        return web.json_response(
            {"candidates": [{"finishReason": "SAFETY"} if isinstance(answer, Refusal) else candidate]}
            | {"usageMetadata": usage, "modelVersion": http.match_info["model"]}
        )

    async def _anthropic(self, http):
        request, answer = await self._answer(http)
        if isinstance(answer, Fail):
            error = {"type": "error", "error": {"type": answer.code, "message": answer.message}}
            return web.json_response(error, status=answer.status, headers=answer.headers)
        if request.text.count('"cache_control":') > 4:
            error = {"type": "invalid_request_error", "message": "A maximum of 4 blocks may have cache_control."}
            return web.json_response({"type": "error", "error": error}, status=400)
        blocks = [{"type": "text", "text": answer}] if answer and isinstance(answer, str) else []
        calls = self._calls(answer)
        blocks += [
            {"type": "tool_use", "id": id, "name": name, "input": json.loads(given)} for id, name, given in calls
        ]
        stop = "refusal" if isinstance(answer, Refusal) else "tool_use" if calls else "end_turn"
        stop = "max_tokens" if isinstance(answer, CutOff) else stop
        tokens, read, written = self._bill(request)
        usage = {"input_tokens": tokens - read - written, "output_tokens": 10}
        usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        body = {"id": "reply", "type": "message", "role": "assistant", "model": request["model"], "usage": usage}
        if not request.get("stream"):
            return web.json_response(body | {"content": blocks, "stop_reason": stop})
        events = [{"type": "message_start", "message": body | {"content": []}}]
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                empty = block | {"text": ""}
                deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
            else:
                empty = block | {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": p} for p in _pieces(json.dumps(block["input"]))]
            events.append({"type": "content_block_start", "index": index, "content_block": empty})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        events += [{"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}, {"type": "message_stop"}]
        return _events([f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events])


class Held:
    """An answer that waits until the test lets it go."""

    def __init__(self, answer="Done."):
        self.answer, self.asked, self.released = answer, asyncio.Event(), asyncio.Event()

    async def __call__(self, _request):
        self.asked.set()
        await self.released.wait()
        return self.answer


@cache
def _prompts():
    """Maps the start of each of Kith's prompts, as JSON writes it, to its purpose."""
    other_names = {"draft": "skill", "reflect": "persona"}
    return {
        json.dumps(path.read_text(encoding="utf-8").strip()[:120])[1:-1]: other_names.get(path.stem, path.stem)
        for path in (Path(__file__).parents[2] / "bot").glob("**/prompts/*.txt")
    }


def _openai_failure(fail):
    error = {"message": fail.message, "type": fail.code, "code": fail.code}
    return web.json_response({"error": error}, status=fail.status, headers=fail.headers)


def _unanswered_call(messages):
    """OpenAI refuses a transcript in which anything comes between a tool call and its result."""
    waiting = set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "a tool message must answer a preceding tool call"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = {each["id"] for each in message.get("tool_calls") or []}
    return "each tool call must be followed by its tool message" if waiting else None


def _pieces(text):
    return [text[start : start + 4] for start in range(0, len(text), 4)]


def _events(events):
    return web.Response(text="\n\n".join(events) + "\n\n", content_type="text/event-stream")
