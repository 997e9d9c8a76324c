"""How much of each request to the model repeats the start of the one before, and so can be cached by a provider.

Usage: python -m benchmarks.caching DATA [--turns N]
"""

import argparse
import asyncio
import json
from itertools import pairwise
from pathlib import Path

from rapidfuzz.distance import Prefix

from benchmarks.support import locomo, scratch_store
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import open_replay
from bot.infra.settings import Settings
from tests.stand_ins.model import ModelServer


async def main(folder: Path, turns: int) -> None:
    said = [message["text"] for message in next(iter(locomo(folder).values()))["messages"][:turns]]
    async with ModelServer() as model, scratch_store() as store:
        settings = Settings(model="openai:instant", model_url=model.url, timezone="UTC", max_messages_per_minute=1000)
        async with open_replay(settings, store) as session:
            for number, text in enumerate(said):
                await session.play(ScriptLine(user="ana", text=text), number)
    # Providers put the tools before the messages.
    requests = [json.dumps([each["tools"], each["messages"]], ensure_ascii=False) for each in model.asked()]
    cached = sum(Prefix.similarity(*pair) for pair in pairwise(requests))
    stable = [(each["tools"], each["messages"][0]) for each in model.asked()]
    print(f"Cacheable: {cached / sum(map(len, requests)):.0%} of {len(requests)} requests")
    print(f"The tools or instructions changed {sum(one != other for one, other in pairwise(stable))} times")
    print(f"The last request has {len(requests[-1]):,} characters")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--turns", type=int, default=100)
    arguments = parser.parse_args()
    asyncio.run(main(arguments.folder, arguments.turns))
