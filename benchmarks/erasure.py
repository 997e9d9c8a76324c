"""Erases, and links, a person with many messages. The worker is killed halfway, and another finishes.

python -m benchmarks.erasure [MESSAGES]

Half of the messages are private and half are in a room, where every tenth has a reply to someone else that quotes
it. A bystander outside that room is timed throughout.
"""

import asyncio
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from benchmarks.growth import sentence
from benchmarks.support import spread
from bot.app import Kith, open_kith
from bot.core import Person, PersonRepository
from bot.core.services.data_changes.models import ForgetPerson, MergePeople
from bot.core.services.data_changes.service import DataChangeService
from bot.entrypoints.replay.channel import account
from bot.infra.jobs.holds import HoldRepository
from bot.infra.settings import Settings, load_settings
from memory import LogMessage, Scope
from memory.storage.schema import LOG
from memory.storage.store import Store

_ROOM = "replay:#family"
_AT_ONCE = 1000


async def fill(kith: Kith, name: str, count: int) -> Person:
    people, log = kith.get(PersonRepository), kith.memory.log
    person, other = await people.admit(account(name)), await people.admit(account("other"))
    await people.update(person, rooms=[_ROOM])
    for start in range(0, count, _AT_ONCE):
        room = _ROOM if start // _AT_ONCE % 2 else None
        said = [
            LogMessage(conversation=name, message_id=str(number), text=f"{sentence(number)} {name}{number}x")
            for number in range(start, start + _AT_ONCE)
        ]
        entries = await log.observe(Scope(person.id, room), *said)
        replies = [
            LogMessage(
                conversation=name,
                message_id=entry.id,
                role="assistant",
                text=f"They said: {entry.text}",
                shown=(entry.id,),
            )
            for entry in (entries[::10] if room else ())
        ]
        await log.observe(Scope(other.id, _ROOM), *replies)
    return person


async def killed_halfway(kith: Kith, left: Callable[[], Awaitable[int]]) -> str:
    """Run the waiting change in one process, kill that once half of what is `left` has gone, and start another."""
    holds, at_first, waits = kith.get(HoldRepository), await left(), []
    command = [sys.executable, "-m", "benchmarks.erasure", "work", str(kith.settings.home)]
    started, killed = time.perf_counter(), False
    worker = await asyncio.create_subprocess_exec(*command)
    while (await holds.current()).all:
        await asyncio.sleep(1)
        if worker.returncode is not None:
            raise SystemExit("The worker stopped by itself.")
        before = time.perf_counter()
        await kith.memory.log.observe(
            Scope("bystander"), LogMessage(conversation="", message_id=str(before), text="Hi")
        )
        waits.append(1000 * (time.perf_counter() - before))
        if not killed and await left() <= at_first / 2:
            worker.kill()
            await worker.wait()
            worker, killed = await asyncio.create_subprocess_exec(*command), True
    worker.terminate()
    await worker.wait()
    return f"{time.perf_counter() - started:.0f} s, killed: {killed}, left: {await left()}; bystander {spread(waits)}"


def settings_in(home: str) -> Settings:
    return load_settings().without_models().model_copy(update={"home": Path(home), "mongodb_url": None})


async def work(home: str) -> None:
    async with open_kith(settings_in(home), wait_for_downloads=True) as kith:
        await kith.work()


async def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        async with open_kith(settings_in(home)) as kith:
            store = kith.get(Store)
            changes, log = kith.get(DataChangeService), store[LOG]
            moving, keep = await fill(kith, "zorblax", count), await kith.get(PersonRepository).admit(account("kept"))
            await changes.submit(MergePeople(keep=keep.id, other=moving.id), people=[keep, moving])
            print("link:", await killed_halfway(kith, lambda: log.count_documents({"space": Scope(moving.id).space})))
            print("  messages now the other account's:", await log.count_documents(Scope(keep.id).own()))

            await changes.submit(ForgetPerson(person=keep.id), people=[keep])
            in_the_room = {"space": Scope(keep.id, _ROOM).space, "erased": None}
            print("erasure:", await killed_halfway(kith, lambda: log.count_documents(in_the_room)))
            for name in await store.database.list_collection_names():
                if traces := sum(
                    [
                        "zorblax" in repr(row.get("text") or row.get("listing"))
                        async for row in store.database[name].find()
                    ]
                ):
                    print(f"  traces in {name}: {traces}")


if __name__ == "__main__":
    asyncio.run(
        work(*sys.argv[2:]) if sys.argv[1:2] == ["work"] else main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
    )
