"""Fast recall for one person with many items, and for one person among many people. Query embedding is included.

Usage: python -m benchmarks.recall_scale FOLDER, where FOLDER holds locomo/*.json.

The items are one conversation's messages over and over, so that filling the database embeds each text only once.
They are listed straight in the catalogue, which is all that recall reads.
"""

import argparse
import asyncio
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil

from benchmarks.support import locomo, milliseconds, open_memory, scratch_store, spread
from memory import Memory, Scope
from memory.search.store import SearchDocument
from memory.storage.store import Store

START = datetime(2020, 1, 1, tzinfo=UTC)
BATCH = 5000


async def fill(memory: Memory, people: list[str], count: int, texts: list[str]) -> None:
    def listing(number: int, text: str) -> SearchDocument:
        at = START + timedelta(hours=number // 20, seconds=number % 20)
        return SearchDocument(str(number), str(number), "message", text, at, sources=[str(number)], thread="chat")

    rows = ((Scope(one).space, listing(*item)) for one in people for item in enumerate(islice(cycle(texts), count)))
    while batch := list(islice(rows, BATCH)):
        await memory.search_store.put(batch)


async def measure(store: Store, person: str, questions: list[str], title: str) -> float:
    """With a new worker, whose caches are empty."""
    async with open_memory(store) as memory:
        before = psutil.Process().memory_info().rss
        cold = await milliseconds(partial(memory.recall, Scope(person), "anything", "fast"))
        times = [await milliseconds(partial(memory.recall, Scope(person), text, "fast")) for text in questions]
        after = psutil.Process().memory_info().rss
        print(f"{title}: {spread(times)}; cold load {cold:.0f} ms; index {memory.index_bytes / 1e6:.0f} MB;", end=" ")
        print(f"process {before / 1e6:.0f} → {after / 1e6:.0f} MB", flush=True)
    return float(np.percentile(times, 95))


async def main(folder: Path, sizes: list[int], others: int) -> None:
    talk = next(iter(locomo(folder).values()))
    texts = [said["text"] for said in talk["messages"]]
    questions = list(dict.fromkeys(case["question"] for case in talk["questions"]))
    async with scratch_store() as store, open_memory(store, index_bytes=0) as filler:

        async def person_with(count: int) -> str:
            await fill(filler, [person := f"has{count}"], count, texts)
            await filler.index_pending(Scope(person))
            await filler.recall(Scope("nobody"), "anything")  # pushes that index out of the filler's memory
            return person

        person = await person_with(len(texts))
        alone = await measure(store, person, questions, f"{len(texts):,} items, alone")
        await fill(filler, [f"other{number}" for number in range(others)], 10, texts)
        crowded = await measure(
            store, person, questions, f"{len(texts):,} items, beside {others:,} people with 10 each"
        )
        print(f"Among others, p95 is {crowded / alone:.2f}× that alone.")
        for size in sizes:
            await measure(store, await person_with(size), questions, f"{size:,} items")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--others", type=int, default=10_000)
    arguments = parser.parse_args()
    asyncio.run(main(arguments.folder, arguments.sizes, arguments.others))
