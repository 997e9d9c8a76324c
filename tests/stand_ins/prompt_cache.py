"""The providers' prompt caches, by their documented rules. A token is four characters.

| Models | Cached | Least tokens | Lifetime after a use | Writes |
|---|---|---|---|---|
| Claude | Up to a mark. A mark also finds what an earlier one wrote, up to 20 blocks back. | 1,024; 4,096 for Haiku and Opus | 5 minutes, or the mark's hour | Paid |
| GPT-5.6 and later | Up to a mark exactly. Unless the mode is explicit, the end is one and finds earlier ends. The last four are written. | 1,024 | 30 minutes | Paid |
| Earlier GPT | Any start, in steps of 128 tokens | 1,024 | 5 minutes | Free |
| Gemini | Any start | 4,096 | Not documented; 5 minutes here | Free |

OpenRouter applies the rules of the model that it chooses, and here `openrouter/auto` chooses Claude Sonnet.
Where the documents give a range or leave a model out, the dearer case is taken. Real caches may also miss by chance.
"""  # noqa: E501

import json
import re
from datetime import timedelta
from hashlib import sha256
from itertools import accumulate
from typing import NamedTuple

_MARKS = ("cache_control", "prompt_cache_breakpoint")
_LIFETIMES = {"5m": timedelta(minutes=5), "30m": timedelta(minutes=30), "1h": timedelta(hours=1)}
_LOOKBACK = 20
_STEP = 128 * 4


class Usage(NamedTuple):
    tokens: int  # This is all the input, with what was read from the cache and written to it.
    read: int = 0
    written: int = 0


class PromptCache:
    def __init__(self, now):
        self._now = now
        self._entries = {}  # A prefix's digest maps to its last use and its lifetime.

    def bill(self, request):
        model, blocks = request["model"], list(_blocks(request))
        texts = [text for text, _ in blocks]
        marks = {position: mark.get("ttl") for position, (_, mark) in enumerate(blocks) if mark}
        if "claude" in model or model == "openrouter/auto":
            if last := request.get("cache_control"):
                marks[len(blocks) - 1] = last.get("ttl")
            found = {position - back for position in marks for back in range(min(_LOOKBACK, position + 1))}
            least = 4096 if re.search("haiku|opus", model) else 1024
            return self._use(model, texts, found, {at: ttl or "5m" for at, ttl in marks.items()}, least, is_paid=True)
        if re.search(r"gpt-(5\.[6-9]|[6-9])", model):
            found = set(marks)
            if request.get("prompt_cache_options", {}).get("mode") != "explicit":
                marks[len(blocks) - 1] = None
                found |= set(range(len(blocks))[-_LOOKBACK:])
            cache, written = f"{model} {request.get('prompt_cache_key')}", dict.fromkeys(sorted(marks)[-4:], "30m")
            return self._use(cache, texts, found, written, 1024, is_paid=True)
        whole = "".join(texts)
        if not re.search("gpt|gemini", model):
            return Usage(len(whole) // 4)
        steps = [whole[start : start + _STEP] for start in range(0, len(whole), _STEP)]
        everywhere = dict.fromkeys(range(len(steps)), "5m")
        return self._use(model, steps, everywhere, everywhere, 4096 if "gemini" in model else 1024, is_paid=False)

    def _use(self, cache, texts, read_at, written_at, least, is_paid):
        now, entries = self._now(), self._entries
        tokens = [characters // 4 for characters in accumulate(map(len, texts))]
        digests = list(
            accumulate(texts, lambda so_far, text: sha256(f"{so_far}{text}".encode()).digest(), initial=cache)
        )
        del digests[0]
        held = [at for at in read_at if (entry := entries.get(digests[at])) and now - entry[0] < entry[1]]
        read = tokens[max(held)] if held else 0
        if held:
            entries[digests[max(held)]] = now, entries[digests[max(held)]][1]
        stored = {at: lifetime for at, lifetime in written_at.items() if tokens[at] >= least}
        entries |= {digests[at]: (now, _LIFETIMES[lifetime]) for at, lifetime in stored.items()}
        written = max(0, tokens[max(stored)] - read) if stored and is_paid else 0
        return Usage(tokens[-1], read, written)


def _blocks(request):
    """Yields each block's text and its mark, in the order in which a model reads them."""
    yield from (_block("tool", tool) for tool in request.get("tools", []))
    config = request.get("generationConfig", {})
    schemas = (request.get(key, {}).get("format") for key in ("output_config", "text"))
    for schema in (request.get("response_format"), config.get("responseJsonSchema"), *schemas):
        if schema:
            yield _block("schema", schema)
    instructions = request.get("system") or request.get("instructions") or request.get("systemInstruction", {})
    lines = request.get("messages") or request.get("input") or request["contents"]
    for line in [instructions if isinstance(instructions, dict) else {"content": instructions}, *lines]:
        content = line.get("content") or line.get("parts") or line.get("output") or []
        if "arguments" in line:
            content = [line]
        for part in [*([{"text": content}] if isinstance(content, str) else content), *line.get("tool_calls", [])]:
            yield _block(line.get("role", "system"), part)


def _block(role, part):
    bare = {key: value for key, value in part.items() if key not in _MARKS}
    text = bare["text"] if "text" in bare else json.dumps(bare, ensure_ascii=False)
    return f"{role}:{text}\n", next((part[key] for key in _MARKS if key in part), None)
