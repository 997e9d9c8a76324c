"""Turns a second, latency and memory of one `kith serve`, with messages arriving at a fixed rate whatever it does."""

import argparse
import asyncio
import itertools
import random
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.serving import Rig, serving, with_checkouts
from benchmarks.support import locomo, spread

_PATIENCE = 120


async def offer(
    rig: Rig, speakers: list[Any], texts: list[str], per_second: float, seconds: float, chance: random.Random
) -> float:
    """Returns the milliseconds of processor time that a turn took, Kith's and MongoDB's together."""
    waiting: dict[Any, list[float]] = defaultdict(list)
    latencies: list[float] = []
    rig.on_message = lambda chat, _, at: latencies.extend(1000 * (at - sent) for sent in waiting.pop(chat, ()))
    people = itertools.cycle(speakers)
    before, started, count = await rig.cost(), time.time(), int(per_second * seconds)
    for number in range(count):
        due, person = started + number / per_second, next(people)
        await asyncio.sleep(due - time.time())
        waiting[person.chat].append(due)
        # The number makes each text new, as real ones are. Kith would not embed a text twice.
        await rig.telegram.say(person, f"{chance.choice(texts)} {chance.randrange(10**4)}")
    while waiting and time.time() < started + seconds + _PATIENCE:
        await asyncio.sleep(0.05)
    took = time.time() - started
    await rig.until_done("turn", "send", "learn")
    after = await rig.cost()
    print(
        f"offered {per_second:g}/s: answered {len(latencies) / took:.1f}/s ({len(latencies)} of {count}), "
        f"{spread(latencies)}; learning ended {time.time() - started - took:.0f} s later; "
        f"{after.each(before, count)}; {rig.megabytes} MB resident",
        flush=True,
    )
    return 1000 * (after.seconds - before.seconds) / count


async def warm_up(rig: Rig) -> None:
    """Loads the embedder and lets everyone in, since neither is part of a turn."""
    await rig.ask(rig.people[0], "/recall warm up")
    for person in rig.people:
        await rig.telegram.say(person, "/name")
    while len(rig.telegram.sent) <= len(rig.people):
        await asyncio.sleep(0.5)


async def main(
    data: Path, checkouts: list[Path], people: int, active: int, rates: list[float], seconds: float, rounds: int
) -> None:
    """The checkouts all run at once and are offered the same messages in turn, so a slow minute affects each alike."""
    texts = [said["text"] for each in locomo(data).values() for said in each["messages"]]
    async with AsyncExitStack() as stack:
        rigs = {checkout: await stack.enter_async_context(serving(people, checkout)) for checkout in checkouts}
        for rig in rigs.values():
            await warm_up(rig)
        milliseconds = defaultdict[tuple[float, Path], list[float]](list)
        for seed, rate in enumerate(rates * rounds):
            for checkout, rig in rigs.items():
                print(f"{checkout.resolve().name}: ", end="")
                chance = random.Random(seed)
                speakers = chance.sample(rig.people, min(active, people))
                milliseconds[rate, checkout].append(await offer(rig, speakers, texts, rate, seconds, chance))
    for (rate, checkout), each_round in milliseconds.items():
        ratio = median(own / last for own, last in zip(each_round, milliseconds[rate, checkouts[-1]], strict=True))
        print(
            f"{checkout.resolve().name} at {rate:g}/s: median {median(each_round):.1f} ms of processor a turn, "
            f"{ratio:.2f} of {checkouts[-1].resolve().name}'s"
        )


if __name__ == "__main__":
    parser = with_checkouts(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("data", type=Path)
    parser.add_argument("--people", type=int, default=1000)
    parser.add_argument("--active", type=int, default=1000, help="how many of them speak at each rate")
    parser.add_argument("--rates", type=float, nargs="+", default=[10, 20, 50])
    parser.add_argument("--seconds", type=float, default=30, help="at each rate")
    parser.add_argument("--rounds", type=int, default=1, help="many, to see whether memory stays flat")
    asyncio.run(main(**vars(parser.parse_args())))
