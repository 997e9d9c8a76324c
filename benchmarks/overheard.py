"""How many messages a second one `kith serve` stores and can find, when it overhears them in busy rooms."""

import argparse
import asyncio
import random
import time
from pathlib import Path
from typing import Any

from benchmarks.serving import Rig, serving, with_checkouts
from benchmarks.support import locomo
from bot.infra.jobs import Queue, pools
from memory.clock import SystemClock
from memory.storage.schema import LOG

_PEOPLE = 200
_TICK = 0.02
_LAST = "The spare boathouse key is under the flowerpot."


async def listened_to(rig: Rig, people: list[Any]) -> Any:
    """A room in which each of these people has spoken once."""
    room = rig.telegram.room(*people)
    await rig.ask(people[0], "/listen on", room)
    for person in people:
        await rig.telegram.say(person, "hello", room, mention=False)
    await rig.ask(people[0], "/listen", room)
    return room


async def measure(checkout: Path, texts: list[str], rooms: int, rate: float, seconds: float) -> None:
    chance, count = random.Random(1), int(rate * seconds)
    async with serving(_PEOPLE, checkout) as rig:
        queue = Queue(rig.store, SystemClock())
        groups = [rig.people[number::rooms] for number in range(rooms)]
        seats = [(person, room) for group in groups for room in [await listened_to(rig, group)] for person in group]
        await rig.ask(seats[0][0], "/recall warm up", seats[0][1])
        before, started = await rig.cost(), time.time()
        for number in range(count):
            if (ahead := started + number / rate - time.time()) > _TICK:
                await asyncio.sleep(ahead)
            person, room = chance.choice(seats)
            text = _LAST if number == count - 1 else f"{chance.choice(texts)} {number}"
            await rig.telegram.say(person, text, room, mention=False)
        while rig.telegram.unacknowledged or not await queue.is_idle([pools.turns("telegram")]):
            await asyncio.sleep(0.1)
        took, cost = time.time() - started, (await rig.cost()).each(before, count)
        print(
            f"offered {rate:g}/s in {rooms} rooms: stored {count / took:.0f}/s, "
            f"the last {took - seconds:.1f} s late; {cost}"
        )
        stored = await rig.store[LOG].count_documents({"space": {"$regex": "^room:"}, "addressed": False})
        assert stored == _PEOPLE + count, f"only {stored} are in the log"
        asked = time.time()
        is_found = "flowerpot" in await rig.ask(person, "/recall spare boathouse key", room)
        print(
            f"A search for the last {'found' if is_found else 'MISSED'} it, in {time.time() - asked:.1f} s", flush=True
        )


async def main(data: Path, checkouts: list[Path], rooms: list[int], rate: float, seconds: float) -> None:
    texts = [said["text"] for each in locomo(data).values() for said in each["messages"]]
    for checkout in checkouts:
        print(checkout.resolve().name)
        for count in rooms:
            await measure(checkout, texts, count, rate, seconds)


if __name__ == "__main__":
    parser = with_checkouts(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("data", type=Path)
    parser.add_argument("--rooms", type=int, nargs="+", default=[1, 10], help="among which 200 people are divided")
    parser.add_argument("--rate", type=float, default=500)
    parser.add_argument("--seconds", type=float, default=20)
    asyncio.run(main(**vars(parser.parse_args())))
