"""The event loop's longest stall while Kith takes awkward messages and files, each near its limit.

Usage: python -m benchmarks.stalls [NAME ...]
"""

import asyncio
import itertools
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.support import scratch_store
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import ReplaySession, open_replay
from bot.infra.settings import Settings, load_settings
from tests.stand_ins.model import ModelServer

_LIMITS = Settings()
_UNITS = {
    "combining marks": "\u0316\u0301",
    "one word": "a",
    "digits": "1 ",
    "prose": "I moved to Porto last May. ",
    "reminders": "remind me tomorrow at 9 ",
    "Chinese": "明天三点提醒我",
    "wide forms": "\ufdfa",
    "markup": "*[`_<",
    "lines": "- a\n",
    "links": "http://a.b/ ",
    "emoji": "👩‍👩‍👧",
}


async def longest_stall(session: ReplaySession, *lines: ScriptLine, numbers=itertools.count()) -> float:  # noqa: B008
    async def play() -> None:
        for line in lines:
            await session.play(line, next(numbers))

    playing, longest = asyncio.ensure_future(play()), 0.0
    while not playing.done():
        before = time.perf_counter()
        await asyncio.sleep(0.002)
        longest = max(longest, time.perf_counter() - before)
    playing.result()
    return longest * 1000


async def main(only: list[str]) -> None:
    print(
        f"{'Longest stall in ms':24}",
        *(f"{each:>10}" for each in ("message", "/remember", "/remind", "/recall", "file")),
    )
    async with scratch_store() as store, ModelServer() as model:
        for tier in ({"model": "none"}, {"model": "openai:scripted", "model_url": model.url}):
            settings = Settings(daily_budget="off", cache=load_settings().cache, timezone="UTC", **tier)
            async with open_replay(settings, store) as session:
                await session.kith.ready()
                warm = (
                    "I live in 北京。",
                    "what did I say last time?",
                    "/remind me at 5 to eat",
                    "/remember I nap",
                    "/recall nap",
                )
                await longest_stall(session, *(ScriptLine(user="warm", text=text) for text in warm))
                for name, unit in _UNITS.items():
                    if not only or name in only:
                        stalls = await _stalls(session, f"{tier['model'][:4]}{len(name)}{name[0]}", unit)
                        print(f"{tier['model'][:6]:7}{name:17}", *(f"{each:10.0f}" for each in stalls), flush=True)


async def _stalls(session: ReplaySession, user: str, unit: str) -> list[float]:
    text, stalls = "a" + (unit * 64_000)[: _LIMITS.max_message_characters - 20], []
    for command in ("", "/remember ", "/remind ", "/recall "):
        lines = ScriptLine(user=user, text=command + text), ScriptLine(user=user, text="what was that?")
        stalls.append(await longest_stall(session, *lines))
    with TemporaryDirectory() as folder:
        (file := Path(folder, "a.txt")).write_text(text * 15, encoding="utf-8")
        return [*stalls, await longest_stall(session, ScriptLine(user=user, file=file))]


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
