"""Plays each line that `benchmarks.caching` sends on one checkout of Kith, and prints a line when it is done."""

import asyncio
import sys
from datetime import UTC, datetime

from benchmarks.support import scratch_store
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import open_replay
from bot.infra.settings import Settings, load_settings


async def main(model: str) -> None:
    settings = Settings(cache=load_settings().cache, timezone="UTC", model=model, daily_tokens=10**12)
    start = datetime(2027, 1, 1, tzinfo=UTC)
    async with scratch_store() as store, open_replay(settings, store, learn_at_once=False, start=start) as session:
        await session.kith.ready()
        await session.kith.memory.encoder.ready()
        number = 0
        while line := await asyncio.to_thread(sys.stdin.readline):
            await session.play(ScriptLine.model_validate_json(line), number := number + 1)
            print(flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
