"""How well memory reconciles on the model that KITH_MODEL names. One person says `old`, and a day later `new`.

Usage: python -m benchmarks.conflicts FILE [--english] [--limit N] [--concurrency N]
FILE is a conflicts.jsonl, or a folder that holds one.
"""

import argparse
import asyncio
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.support import json_lines, open_memory, scratch_store
from bot.infra.models import Tier, open_models
from bot.infra.models.reader import ModelReader
from bot.infra.settings import load_settings
from memory import LogMessage, Memory, Scope
from memory.clock import SimulatedClock
from memory.text.terms import has_chinese

START = datetime(2027, 3, 1, 10, tzinfo=UTC)
LATER = timedelta(days=1)


async def outcome(memory: Memory, person: str, case: dict[str, str]) -> str:
    """What became of the old fact: asked, retired, kept, or unlearned if it never was one."""
    scope, before = Scope(person), []
    for name, at in (("old", START), ("new", START + LATER)):
        before = await memory.facts.list(scope)
        await memory.log.observe(scope, LogMessage(conversation=person, message_id=name, text=case[name], at=at))
        await memory.learn(scope, person)
    if await memory.facts.questions(scope):
        return "asked"
    held = [fact for fact in await memory.facts.list(scope) if "old" in fact.message_ids]
    return "unlearned" if not before else "retired" if len(held) < len(before) else "kept"


def is_english(case: dict[str, str]) -> bool:
    return f"{case['old']} {case['new']}".isascii()


async def main(cases: list[dict[str, str]], concurrency: int) -> None:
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

        async def run(number: int) -> str:
            async with gate:
                return await outcome(memory, f"person{number}", cases[number])

        outcomes = await asyncio.gather(*map(run, range(len(cases))))

    for case, result in zip(cases, outcomes, strict=True):
        if result not in (("asked", "retired") if is_change(case) else ("kept",)):
            print(f"{case['relation']:9} {result:9} {case['old']} | {case['new']}")
    print(f"\nModel: {models.name}")
    results = list(zip(cases, outcomes, strict=True))
    summarise("All pairs", results)
    summarise(
        "Those in Chinese", [(case, result) for case, result in results if has_chinese(case["old"] + case["new"])]
    )


def is_change(case: dict[str, str]) -> bool:
    return case["relation"] in ("replaces", "retracts")


def summarise(heading: str, results: list[tuple[dict[str, str], str]]) -> None:
    changes = Counter(result for case, result in results if is_change(case))
    true_facts = Counter(result for case, result in results if not is_change(case))
    print(f"\n{heading}")
    for title, count, among in [
        ("Changes applied or asked about", changes["asked"] + changes["retired"], changes),
        ("  of which applied at once", changes["retired"], changes),
        ("True facts retired without asking", true_facts["retired"], true_facts),
        ("Needless questions", true_facts["asked"], true_facts),
    ]:
        print(f"{title:35} {count:3} of {among.total():3}  {count / max(1, among.total()):.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--english", action="store_true", help="only the English cases")
    parser.add_argument("--limit", type=int, help="a seeded sample of this many cases")
    parser.add_argument("--concurrency", type=int, default=1, help="cases at a time")
    arguments = parser.parse_args()
    chosen = json_lines(arguments.file / "conflicts.jsonl" if arguments.file.is_dir() else arguments.file)
    chosen = [case for case in chosen if is_english(case) or not arguments.english]
    if arguments.limit:
        chosen = random.Random(0).sample(chosen, min(arguments.limit, len(chosen)))
    asyncio.run(main(chosen, arguments.concurrency))
