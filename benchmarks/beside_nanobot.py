"""Time and size of a turn beside nanobot-ai. They take turns on the same messages and the same instant model.

With several `--checkouts`, it goes on to compare their processor time a turn, at three and ten messages a second.
"""

import argparse
import asyncio
import itertools
import json
import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import load
from benchmarks.serving import with_checkouts
from benchmarks.support import locomo, scratch_store
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import open_replay
from bot.infra.settings import load_settings
from tests.stand_ins.model import ModelServer

_COMPARED = 100


def characters(request: dict[str, Any]) -> int:
    parts = (request.get(part, []) for part in ("messages", "tools", "response_format"))
    return sum(len(json.dumps(part, ensure_ascii=False)) for part in parts if part)


async def compare_with_nanobot(data: Path, python: str, turns: int) -> None:
    texts = itertools.cycle(said["text"] for said in locomo(data)["26"]["messages"])
    async with ModelServer() as ours, ModelServer() as theirs, scratch_store() as store:
        # No two replies are alike, or Kith would embed only the first.
        ours.default = theirs.default = lambda request: f"That is good to hear, thank you. ({len(request.text)})"
        settings = load_settings().model_copy(
            update={"daily_budget": "off", "model": "openai:instant", "model_url": ours.url}
        )
        with TemporaryDirectory() as folder:
            peer = await asyncio.create_subprocess_exec(
                *(python, "-P", Path(__file__).with_name("nanobot_side.py"), folder, theirs.url),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                env=os.environ | {"HOME": folder},
            )
            assert peer.stdin and peer.stdout
            async with open_replay(settings, store) as session:
                await session.kith.ready()
                kith, nanobot = [], []
                for number, text in enumerate(itertools.islice(texts, turns), 1):
                    kith.append((await session.play(ScriptLine(user="ana", text=text), number))["ms"])
                    if number <= _COMPARED:
                        peer.stdin.write(json.dumps(text).encode() + b"\n")
                        nanobot.append(float(await peer.stdout.readline()))
                    if number == _COMPARED:
                        for name, times, model in (("Kith", kith, ours), ("nanobot", nanobot, theirs)):
                            print(
                                f"{name}: median {median(times):.0f} ms a turn; 100th request "
                                f"{characters(model.asked()[-1]):,} characters; with background calls, "
                                f"{sum(map(characters, model.requests)) // _COMPARED:,} a turn",
                                flush=True,
                            )
                        print(f"Kith takes {median(kith) / median(nanobot):.2f} of nanobot's time")
            peer.stdin.close()
            await peer.wait()
        stored = await store.database.command("dbStats")
        print(
            f"Kith: {(stored['dataSize'] + stored['indexSize']) / turns / 1000:.1f} kB a turn in MongoDB, uncompressed"
        )
        sizes = [characters(request) for request in ours.asked()]
        print(f"Kith: request {turns} has {sizes[-1]:,} characters; the largest of all had {max(sizes):,}")


async def main(data: Path, python: str, turns: int, checkouts: list[Path]) -> None:
    await compare_with_nanobot(data, python, turns)
    if len(checkouts) > 1:
        await load.main(data, checkouts, people=100, active=100, rates=[3, 10], seconds=8, rounds=4)


if __name__ == "__main__":
    parser = with_checkouts(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("data", type=Path)
    parser.add_argument("python", help="of an environment with nanobot-ai")
    parser.add_argument("--turns", type=int, default=1000)
    asyncio.run(main(**vars(parser.parse_args())))
