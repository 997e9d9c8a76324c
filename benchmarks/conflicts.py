"""How well memory reconciles on the model that KITH_MODEL names. `old` is said, and a day later `new`.

Usage: python -m benchmarks.conflicts FILE [--language CODE] [--limit N] [--concurrency N]
FILE has a `Pair` in JSON on each line, or is a folder that holds such a conflicts.jsonl.
"""

import argparse
import asyncio
import random
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import starmap
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from benchmarks.support import json_lines, open_memory, scratch_store
from bot.infra.models import Tier, open_models
from bot.infra.models.reader import ModelReader
from bot.infra.settings import load_settings
from memory import LogMessage, Memory, Scope
from memory.clock import SimulatedClock
from memory.facts.reader import Relation

START = datetime(2027, 3, 1, 10, tzinfo=UTC)
LATER = timedelta(days=1)


class Pair(BaseModel):
    model_config = ConfigDict(extra="forbid")

    relation: Relation
    old: str
    new: str
    language: str = ""
    plain: bool = False  # It states outright a new number, date, place or dose.
    safety: bool = False  # It is about a medicine, an allergy or a serious condition, so asking is right.
    speakers: tuple[str, str] | None = None  # They say one sentence each, in a room.

    @property
    def is_change(self) -> bool:
        return self.relation in ("replaces", "retracts")

    @property
    def right_outcomes(self) -> tuple[str, ...]:
        if not self.is_change:
            return ("kept",)
        return ("retired",) if self.plain and not self.safety else ("asked", "retired")


async def outcome(memory: Memory, chat: str, pair: Pair) -> str:
    """What became of the old fact: asked, retired, kept, or unlearned if it never was one."""
    speakers = pair.speakers or ("", "")
    first, second = (Scope(f"{chat}{name}", chat if pair.speakers else None) for name in speakers)

    async def say(scope: Scope, speaker: str, id: str, text: str, at: datetime) -> None:
        await memory.log.observe(scope, LogMessage(conversation=chat, message_id=id, text=text, speaker=speaker, at=at))
        await memory.learn(scope, chat)

    await say(first, speakers[0], "old", pair.old, START)
    before = await memory.facts.list(first)
    await say(second, speakers[1], "new", pair.new, START + LATER)
    if await memory.facts.questions(first) or await memory.facts.questions(second):
        return "asked"
    held = [fact for fact in await memory.facts.list(first) if "old" in fact.message_ids]
    return "unlearned" if not before else "retired" if len(held) < len(before) else "kept"


async def main(pairs: list[Pair], concurrency: int) -> None:
    clock, gate = SimulatedClock(START + LATER), asyncio.Semaphore(concurrency)
    async with (
        scratch_store() as store,
        open_memory(store, clock=clock) as memory,
        open_models(load_settings().model_copy(update={"daily_budget": "off"}), store, clock) as models,
    ):
        if models.background_tier is Tier.NONE:
            raise SystemExit("Reconciling needs a model, and KITH_MODEL is none.")
        await models.ready()
        memory.reader = ModelReader(models)

        async def run(number: int, pair: Pair) -> tuple[Pair, str]:
            async with gate:
                result = await outcome(memory, f"chat{number}", pair)
            if result not in pair.right_outcomes:
                print(f"{pair.relation:9} {result:9} {pair.old} | {pair.new}", flush=True)
            return pair, result

        started = time.perf_counter()
        results = await asyncio.gather(*starmap(run, enumerate(pairs)))
        print(f"\nModel: {models.name}, {(time.perf_counter() - started) / len(pairs):.1f} s a pair")

    summarise("All pairs", results)
    for language in sorted({pair.language for pair in pairs} - {""}):
        summarise(f"In {language}", [(pair, result) for pair, result in results if pair.language == language])


def summarise(heading: str, results: list[tuple[Pair, str]]) -> None:
    changes = Counter(result for pair, result in results if pair.is_change)
    plain = Counter(result for pair, result in results if pair.is_change and pair.plain and not pair.safety)
    safety = Counter(result for pair, result in results if pair.is_change and pair.safety)
    true_facts = Counter(result for pair, result in results if not pair.is_change)
    print(f"\n{heading}")
    for title, count, among in [
        ("Changes applied or asked about", changes["asked"] + changes["retired"], changes),
        ("Plain changes applied unasked", plain["retired"], plain),
        ("True facts retired unasked", true_facts["retired"], true_facts),
        ("Needless questions", true_facts["asked"], true_facts),
        ("Changes of safety facts asked about", safety["asked"], safety),
    ]:
        print(f"{title:35} {count:3} of {among.total():3}  {count / max(1, among.total()):.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--language", help="only the pairs in this language")
    parser.add_argument("--limit", type=int, help="a seeded sample of this many pairs")
    parser.add_argument("--concurrency", type=int, default=1, help="pairs at a time")
    arguments = parser.parse_args()
    rows = json_lines(arguments.file / "conflicts.jsonl" if arguments.file.is_dir() else arguments.file)
    chosen = [pair for pair in map(Pair.model_validate, rows) if arguments.language in (None, pair.language)]
    if arguments.limit:
        chosen = random.Random(0).sample(chosen, min(arguments.limit, len(chosen)))
    asyncio.run(main(chosen, arguments.concurrency))
