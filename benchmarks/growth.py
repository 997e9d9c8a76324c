"""How indexing and dreaming scale, and whether recall survives a dream. No language model is used.

python -m benchmarks.growth
"""

import asyncio
import random
import time
from collections.abc import Sequence

from benchmarks.support import open_memory, scratch_store
from memory import LogMessage, Memory, Scope
from memory.documents import Part

_THINGS = ["panels", "hinges", "varnish", "glass", "tiles", "cables", "lamps", "paint", "screws", "fabric"]
_VERBS = ["supplies", "repairs", "stores", "inspects", "insures", "ships"]
_QUESTIONS = 100


def name(number: int) -> str:
    chance = random.Random(number)
    return "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(4)).title()


def sentence(number: int) -> str:
    return f"The firm {name(number)} {_VERBS[number % 6]} {_THINGS[number % 10]} for {100 + number} euros a month."


async def indexing(memory: Memory, pages: int) -> None:
    parts = [
        Part(place=f"page {page}", text=" ".join(sentence(10_000 * pages + 7 * page + line) for line in range(7)))
        for page in range(pages)
    ]
    scope, before, start = Scope(f"reader-{pages}"), memory.index_bytes, time.perf_counter()
    saved = await memory.documents.save(scope, "Catalogue", parts)
    stored, processor = time.perf_counter(), time.process_time()
    await memory.index_pending(scope)
    await memory.recall(scope, "panels", "fast")
    print(
        f"{pages:5} pages, {saved.passages} passages: stored in {stored - start:.2f} s, embedded in "
        f"{time.perf_counter() - stored:.1f} s ({time.process_time() - processor:.1f} s of processor), "
        f"index {(memory.index_bytes - before) / 1e6:.2f} MB",
        flush=True,
    )


async def say(memory: Memory, scope: Scope, numbers: Sequence[int]) -> None:
    """As a file of facts would be restored, since reconciling each would take far longer than the dream."""
    messages = [LogMessage(conversation="c", message_id=str(n), text=sentence(n), role="command") for n in numbers]
    records: list[dict[str, object]] = [
        {"type": "fact", "id": entry.id, "version": entry.id, "text": entry.text, "subject": name(number)}
        | {
            "entities": [{"name": name(number)}],
            "sources": [entry.source],
            "valid_from": entry.at,
            "learned_at": entry.at,
        }
        for number, entry in zip(numbers, await memory.log.observe(scope, *messages), strict=True)
    ]
    await memory.people.restore(scope.person, records)


async def found(memory: Memory, scope: Scope, facts: int) -> int:
    hits = 0
    for number in range(0, facts, facts // _QUESTIONS):
        items = await memory.recall(scope, f"What does {name(number)} charge?", "fast", 5)
        hits += any(item.text == sentence(number) for item in items)
    return hits


async def dreaming(memory: Memory, facts: int) -> None:
    scope = Scope(f"dreamer-{facts}")
    await say(memory, scope, range(facts))
    before, times = await found(memory, scope, facts), []
    for added in (range(0), range(0), range(facts, facts + 5), range(facts + 5, facts + 55)):
        await say(memory, scope, added)
        start = time.perf_counter()
        dream = await memory.dreams.dream(scope)
        times.append(f"{dream.counts['read'] if dream else 0} read in {time.perf_counter() - start:.2f} s")
    after = await found(memory, scope, facts)
    print(
        f"{facts:5} facts: {'; '.join(times)}. Recall at 5: {before} before, {after} after, of {_QUESTIONS}", flush=True
    )


async def main() -> None:
    async with scratch_store() as store, open_memory(store) as memory:
        for facts in (100, 1000):
            await dreaming(memory, facts)
        for pages in (100, 1000):
            await indexing(memory, pages)


if __name__ == "__main__":
    asyncio.run(main())
