"""The size of a long chat's requests, and the share of their input that each provider would bill as a cache read.

Usage: python -m benchmarks.caching DATA [--checkouts OLD NEW] [--providers NAME ...] [--seconds N] [--reply N]

One person sends LoCoMo's lines, and each reply is cut from another conversation. Every third message holds a fact.
The providers' own SDKs talk to the stand-in, which applies the rules in tests/stand_ins/prompt_cache.py.
"""

import argparse
import asyncio
import json
import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from textwrap import wrap

from benchmarks.serving import with_checkouts
from benchmarks.support import locomo
from bot.infra.settings import PROVIDERS
from tests.stand_ins.model import ModelServer, Request

_TURNS, _SIZED = 100, range(80, 121)
_START = datetime(2027, 3, 10, 9, tzinfo=UTC)
_PROMPT_KEYS = ("tools", "system", "instructions", "systemInstruction", "messages", "input", "contents")


async def chat(checkout: Path, provider: str, said: list[str], replies: list[str], seconds: float) -> list[Request]:
    """Returns the first request of each turn."""
    facts, requests = [{"quote": text[:80], "text": text[:80]} for text in said[::3]], []

    def reading(request: Request) -> dict[str, object]:
        found = [fact for fact in facts if fact["quote"] in request.text]
        return {"facts": found, "summary": " ".join(replies[:2])[:400]}

    async with ModelServer() as model:
        model.structured, model.default = {"extract": reading, "summarise": reading}, "{}"
        side = [sys.executable, "-P", Path(__file__).with_name("caching_side.py").resolve()]
        process = await asyncio.create_subprocess_exec(
            *side,
            f"{provider}:{PROVIDERS[provider][1].removeprefix(f'{provider}:')}",
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | model.as_provider(provider) | {"PYTHONPATH": str(checkout)},
        )
        assert process.stdin
        assert process.stdout
        for number, (text, reply) in enumerate(zip(said, replies, strict=False)):
            at = _START + timedelta(seconds=number * seconds)
            model.now, model.chat, model.requests = lambda at=at: at, [reply], []
            process.stdin.write(f"{json.dumps({'user': 'ana', 'text': text, 'at': at.isoformat()})}\n".encode())
            if not (await process.stdout.readline() and model.asked()):
                raise SystemExit(f"Message {number + 1} got no request from {checkout}.")
            requests.append(model.asked()[0])
        process.stdin.close()
        await process.wait()
    return requests


def report(provider: str, requests: list[Request]) -> None:
    tokens, read, written = map(sum, zip(*(request.usage for request in requests[:_TURNS]), strict=True))
    sizes = [
        len(json.dumps([each[key] for key in _PROMPT_KEYS if key in each], ensure_ascii=False)) for each in requests
    ]
    print(
        f"  {provider} ({requests[0]['model']}): {tokens:,} tokens, {read / tokens:.1%} read and "
        f"{written / tokens:.1%} written; request {_TURNS} has {sizes[_TURNS - 1]:,} characters, and the largest "
        f"from {_SIZED[0]} to {_SIZED[-1]} has {max(sizes[turn - 1] for turn in _SIZED):,}",
        flush=True,
    )


async def main(arguments: argparse.Namespace) -> None:
    talk, other, *_ = ([said["text"] for said in each["messages"]] for each in locomo(arguments.folder).values())
    replies = wrap(" ".join(other * 10), arguments.reply)
    print(f"A message every {arguments.seconds:g} seconds, and replies of {arguments.reply} characters")
    for checkout in map(Path.resolve, arguments.checkouts):
        print(checkout.name)
        sources = "".join(path.read_text(encoding="utf-8") for path in (checkout / "bot").rglob("*.py"))
        for provider in arguments.providers:
            if provider == "openrouter" and "OPENROUTER_BASE_URL" not in sources:  # It would call the real service.
                print(f"  {provider}: not measured, since this checkout cannot be sent to the stand-in")
                continue
            report(provider, await chat(checkout, provider, talk[: _SIZED[-1]], replies, arguments.seconds))


if __name__ == "__main__":
    parser = with_checkouts(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("folder", type=Path)
    names = ["anthropic", "openai", "google", "openrouter"]
    parser.add_argument("--providers", nargs="+", choices=names, default=names)
    parser.add_argument("--seconds", type=float, default=60, help="the time between two messages")
    parser.add_argument("--reply", type=int, default=300, help="the characters in a reply")
    asyncio.run(main(parser.parse_args()))
