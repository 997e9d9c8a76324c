"""Storing a history and searching it, beside mem0 with the same embedding model and data, in one run.

Usage: python -m benchmarks.beside_mem0 FOLDER PYTHON [--limit N], where FOLDER holds locomo/*.json and PYTHON is an
interpreter with `mem0ai` and `sentence-transformers` installed.

Each side is handed the whole history at once. Kith's time runs until every vector is computed and stored.
"""

import argparse
import asyncio
import json
import subprocess
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from benchmarks.support import as_message, locomo, milliseconds, open_memory, scratch_store, spread
from memory import Scope
from memory.encoder import EMBEDDER


async def kith(messages: list[dict], questions: list[str]) -> dict:
    async with scratch_store() as store, open_memory(store) as memory:
        await memory.remember(Scope("other"), "Warming up.")
        await memory.recall(Scope("other"), "Warm?")
        room = Scope("asker", "room")

        async def store_history() -> None:
            for speaker, said in groupby(sorted(messages, key=lambda one: one["speaker"]), lambda one: one["speaker"]):
                await memory.log.observe(Scope(speaker, "room"), *(as_message(one, "room") for one in said))
            await memory.index_pending(room)

        storing = await milliseconds(store_history)
        searches = [await milliseconds(partial(memory.recall, room, text, "fast")) for text in questions]
    return {"storing": storing, "searches": searches}


def main(folder: Path, python: str, limit: int | None) -> None:
    name, talk = next(iter(locomo(folder).items()))
    messages, questions = talk["messages"], list(dict.fromkeys(case["question"] for case in talk["questions"]))
    messages, questions = messages[:limit], questions[:limit]
    job = json.dumps({"model": EMBEDDER, "messages": messages, "questions": questions})
    side = Path(__file__).with_name("mem0_side.py")
    printed = subprocess.run([python, "-P", side], input=job, stdout=subprocess.PIPE, text=True, check=True).stdout
    theirs, ours = json.loads(printed.splitlines()[-1]), asyncio.run(kith(messages, questions))

    print(f"Conversation {name}: {len(messages)} messages, {len(questions)} questions")
    for title, times in (("mem0", theirs), ("Kith", ours)):
        print(f"{title}: storing {times['storing'] / 1000:.1f} s; search {spread(times['searches'])}")
    searching = np.percentile(theirs["searches"], 95) / np.percentile(ours["searches"], 95)
    print(f"Kith stores {theirs['storing'] / ours['storing']:.1f}× and searches (p95) {searching:.1f}× as fast.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("python")
    parser.add_argument("--limit", type=int, help="only the first N messages and questions")
    arguments = parser.parse_args()
    main(arguments.folder, arguments.python, arguments.limit)
