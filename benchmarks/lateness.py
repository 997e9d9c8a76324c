"""How late reminders reach the platform with very many pending, and what an idle Kith costs."""

import argparse
import asyncio
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.serving import serving, with_checkouts
from bot.features.reminders.repository import REMINDERS
from bot.infra.jobs import JOBS
from memory.storage.store import Document, Store

_BATCH = 5000
_PEOPLE = 500
_IDLE_SECONDS = 15
_LEAD_SECONDS = 6


async def copy(store: Store, originals: list[tuple[Document, Document]], times: list[datetime], first: int) -> None:
    """Copies of reminders that Kith itself stored, each with its timer. The text of each is when it is due."""
    for start in range(0, len(times), _BATCH):
        reminders, jobs = [], []
        for number, at in enumerate(times[start : start + _BATCH], first + start):
            (reminder, job), id = originals[number % len(originals)], f"{number:016x}"
            schedule = reminder["schedule"] | {"start": at.replace(tzinfo=None).isoformat()}
            reminders.append(reminder | {"id": id, "text": f"{at.timestamp()}", "next_at": at, "schedule": schedule})
            jobs.append(job | {"lane": id, "due_at": at, "not_before": at, "payload": job["payload"] | {"id": id}})
        await asyncio.gather(store[REMINDERS].insert_many(reminders), store[JOBS].insert_many(jobs))


async def measure(checkout: Path, pending: int, rates: list[int], seconds: int) -> None:
    async with serving(_PEOPLE, checkout, KITH_MODEL="none") as rig:
        for person in rig.people:
            await rig.ask(person, "/remind in 30 days to wait")
        store = rig.store
        timers = {job["payload"]["id"]: job async for job in store[JOBS].find({"kind": "remind"}, {"_id": 0, "by": 0})}
        originals = [(reminder, timers[reminder["id"]]) async for reminder in store[REMINDERS].find({}, {"_id": 0})]
        later = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
        await copy(store, originals, [later + timedelta(seconds=number) for number in range(pending)], 0)

        await asyncio.sleep(_IDLE_SECONDS)  # in which it hears of them all
        before = await rig.cost()
        await asyncio.sleep(_IDLE_SECONDS)
        print(f"{_IDLE_SECONDS} idle seconds, {pending:,} pending: {(await rig.cost()).each(before, _IDLE_SECONDS)}")

        late: list[float] = []
        rig.on_message = lambda _, text, at: late.append(at - float(text.split()[1]))
        for rate in rates:
            late.clear()
            soon = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=_LEAD_SECONDS)
            times = [soon + timedelta(milliseconds=1000 * number // rate) for number in range(rate * seconds)]
            await copy(store, originals, times, pending := pending + 1_000_000)
            before = await rig.cost()
            while len(late) < len(times) and time.time() < times[-1].timestamp() + 120:
                await asyncio.sleep(0.2)
            p50, p99 = np.percentile(late, [50, 99])
            print(
                f"{rate}/s: {len(late)} of {len(times)} arrived, late by p50 {p50:.2f} s, p99 {p99:.2f} s; "
                f"{(await rig.cost()).each(before, len(times))}",
                flush=True,
            )


async def main(checkouts: list[Path], pending: int, rates: list[int], seconds: int) -> None:
    for checkout in checkouts:
        print(checkout.resolve().name)
        await measure(checkout, pending, rates, seconds)


if __name__ == "__main__":
    parser = with_checkouts(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("--pending", type=int, default=1_000_000)
    parser.add_argument("--rates", type=int, nargs="+", default=[100, 300, 500])
    parser.add_argument("--seconds", type=int, default=20)
    asyncio.run(main(**vars(parser.parse_args())))
