import asyncio

from bot.infra.jobs.exclusive import EXCLUSIVE_JOBS, ExclusiveJobs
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
