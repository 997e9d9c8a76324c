"""How long the starter takes to its first words in a warm chat, with learning going on between the turns.

Usage: KITH_MODEL=starter python -m benchmarks.first_words
"""

import asyncio
import statistics
import time
from dataclasses import replace

from benchmarks.support import scratch_store
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import open_replay
from bot.infra.models import CompletionRequest
from bot.infra.models.exchange import Completion
from bot.infra.settings import load_settings

SAID = [
    "I have two kids.",
    "The boiler is a Vaillant.",
    "I have three kids now.",
    "How many kids do I have?",
    "what goes well with leeks?",
    "thanks!",
    "I start a pottery class on Monday",
    "any tips for a beginner?",
    "my sister lives in Ghent",
    "where does my sister live?",
]
_WARMING = 3  # turns, by which every kind of prompt has been read once


async def main() -> None:
    waits: list[float] = []
    async with (
        scratch_store() as store,
        open_replay(load_settings().model_copy(update={"timezone": "UTC"}), store) as session,
    ):
        await session.kith.ready()
        models, first = session.kith.models, list[float]()
        reply = models.reply

        async def timed(request: CompletionRequest) -> Completion:
            return await reply(
                replace(request, on_text=lambda text: first.append(time.perf_counter()))
                if request.purpose == "chat"
                else request
            )

        models.reply = timed
        for number, text in enumerate(SAID):
            first.clear()
            started = time.perf_counter()
            report = await session.play(ScriptLine(user="ana", text=text), number)
            waits.append(first[0] - started if first else report["ms"] / 1000)
            print(f"{waits[-1]:5.1f} s  {text}  →  {[sent['text'] for sent in report['sent']]}", flush=True)
    print(f"Warm: median {statistics.median(waits[_WARMING:]):.1f} s, longest {max(waits[_WARMING:]):.1f} s")


if __name__ == "__main__":
    asyncio.run(main())
