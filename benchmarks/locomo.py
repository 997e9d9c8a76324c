"""Recall@10 on LoCoMo (Maharana et al., ACL 2024) or REALTALK (Lee et al., 2025), with no chat model.

Usage: python -m benchmarks.locomo FOLDER [--dataset realtalk] [--every N], where FOLDER holds DATASET/*.json.
"""

import argparse
import asyncio
import time
from collections import defaultdict
from datetime import datetime
from itertools import cycle, groupby
from pathlib import Path
from statistics import mean

from benchmarks.support import locomo, open_memory, say_in_room, scratch_store, spread
from memory import Item, Scope
from memory.clock import SimulatedClock


def recall_at_ten(found: list[Item], evidence: list[str]) -> float:
    first = list(dict.fromkeys(source for item in found for source in item.sources))[:10]
    return len(set(first) & set(evidence)) / len(set(evidence))


async def main(folder: Path, dataset: str, every: int, depths: list[str], rooms: int) -> None:
    scores = defaultdict(lambda: defaultdict(list))
    times = defaultdict(list)
    clock = SimulatedClock(datetime.now().astimezone())
    async with scratch_store() as store, open_memory(store, clock=clock) as memory:
        for room, talk in locomo(folder, dataset).items():
            names = [room, *(f"{room}/{number}" for number in range(1, rooms))]
            for name, day in zip(cycle(names), groupby(talk["messages"], lambda said: said["at"][:10])):
                await say_in_room(memory, name, day[1])
            clock.move_to(datetime.fromisoformat(talk["messages"][-1]["at"]))
            scope = Scope("asker", room, readable=tuple(names))
            for name in names:
                await memory.index_pending(Scope("asker", name))
            for depth in depths:
                for case in talk["questions"][::every]:
                    start = time.perf_counter()
                    found = await memory.recall(scope, case["question"], depth)
                    times[depth].append(1000 * (time.perf_counter() - start))
                    for group in ("all", case["kind"], f"conversation {room}"):
                        scores[depth][group].append(recall_at_ten(found, case["evidence"]))
    for depth, groups in scores.items():
        print(f"{depth}: {spread(times[depth])}")
        for group, values in sorted(groups.items()):
            print(f"  {group:18} {mean(values):.3f}  ({len(values)} questions)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--dataset", choices=["locomo", "realtalk"], default="locomo")
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth question")
    parser.add_argument("--depth", choices=["fast", "deep"], action="append", help="default: both")
    parser.add_argument("--rooms", type=int, default=1, help="say each day's talk in the next of this many rooms")
    arguments = parser.parse_args()
    depths = arguments.depth or ["fast", "deep"]
    asyncio.run(main(arguments.folder, arguments.dataset, arguments.every, depths, arguments.rooms))
