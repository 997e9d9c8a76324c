import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from bot.infra.jobs import Queue, exclusive
from bot.infra.jobs.exclusive import EXCLUSIVE_JOBS, ExclusiveJobs
from bot.infra.jobs.job import opaque
from memory.clock import SimulatedClock
from memory.storage.store import Format


async def test_one_process_at_a_time_does_the_work_and_another_takes_over(store):
    await store.prepare(Format("test", [EXCLUSIVE_JOBS]))
    started = asyncio.Queue()

    def process(name):
        async def work():
            started.put_nowait(name)
            await asyncio.Future()

        return asyncio.create_task(ExclusiveJobs(store).run("telegram", work))

    processes = {name: process(name) for name in ("a", "b")}
    first = await started.get()
    await asyncio.sleep(1.2)
    assert (started.empty(), await ExclusiveJobs(store).running()) == (True, ["telegram"])

    processes[first].cancel()
    assert await asyncio.wait_for(started.get(), 30) != first

    for each in processes.values():
        each.cancel()
    await asyncio.wait(processes.values())
    assert await ExclusiveJobs(store).running() == []


@pytest.mark.parametrize("was_killed", [False, True])
async def test_work_is_taken_over_from_a_process_whose_clock_was_an_hour_ahead(store, monkeypatch, was_killed):
    await store.prepare(Format("test", [EXCLUSIVE_JOBS]))
    monkeypatch.setattr(exclusive, "LEASE", timedelta(seconds=0.6))
    ahead = Queue(store, SimulatedClock(datetime.now(UTC) + timedelta(hours=1)), EXCLUSIVE_JOBS)
    await ahead.push("telegram", "telegram", {"succeeds": True}, pool="telegram", key="telegram")
    job = await ahead.claim(opaque("telegram"))
    if not was_killed:
        await ahead.release(job, blameless=True)
    jobs, started = ExclusiveJobs(store), asyncio.Event()

    async def work():
        started.set()
        await asyncio.Future()

    assert await jobs.running() == []
    running = asyncio.create_task(jobs.run("telegram", work))
    async with asyncio.timeout(30):
        while not started.is_set():
            assert not jobs.succeeds_elsewhere("telegram")
            await asyncio.sleep(0.05)
    running.cancel()
    await asyncio.wait([running])
