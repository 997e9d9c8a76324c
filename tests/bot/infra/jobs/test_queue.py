import asyncio
from datetime import timedelta

import pytest
from pymongo.errors import WriteError

from bot.infra.jobs import JOBS, JobAttempt, JobHandler, LeaseLost, Postpone, Queue
from bot.infra.jobs.job import LEASE, opaque
from bot.infra.jobs.worker import Worker
from memory.storage.store import Format


@pytest.fixture
async def queue(store, clock):
    await store.prepare(Format("jobs", [JOBS]))
    return Queue(store, clock)


def worker(queue, handle, slots=4, **handler):
    return Worker(queue, {"work": JobHandler(handle, **handler)}, {"pool": slots})


async def push(queue, lane, number, **options):
    await queue.push(lane, "work", {"lane": lane, "number": number}, pool="pool", **options)


async def claim(queue):
    [(_, lane)] = await queue.due_lanes(["pool"], (), 10)
    return await queue.claim(lane)


async def test_lanes_keep_their_order_across_workers_and_run_side_by_side(queue, store, clock):
    seen, running, overlapped = [], set(), asyncio.Event()

    async def handle(run):
        lane = run.job.payload["lane"]
        assert lane not in running
        running.add(lane)
        if len(running) > 1:
            overlapped.set()
        await overlapped.wait()
        seen.append((lane, run.job.payload["number"]))
        running.remove(lane)

    for number in range(10):
        for lane in "abc":
            await push(queue, lane, number)
    workers = [asyncio.create_task(worker(Queue(store, clock), handle).serve()) for _ in range(3)]
    while not await queue.is_idle(["pool"]):
        await asyncio.sleep(0.02)
    for each in workers:
        each.cancel()
    assert [[n for where, n in seen if where == lane] for lane in "abc"] == [[*range(10)]] * 3


async def test_a_noisy_lane_gets_only_its_share(queue):
    seen = []

    async def handle(run):
        seen.append(run.job.payload["lane"])

    for number in range(120):
        await push(queue, "noisy", number)
    await push(queue, "quiet", 0)
    serving = asyncio.create_task(worker(queue, handle, slots=1).serve())
    while "quiet" not in seen:
        await asyncio.sleep(0.02)
    serving.cancel()
    await asyncio.wait([serving])
    assert seen.index("quiet") < 100


async def test_a_repeated_key_is_dropped_even_after_its_job_is_done(queue, everything_stored):
    seen = []

    async def handle(run):
        seen.append(run.job.payload["number"])

    for number in (1, 2):
        await push(queue, "telegram:4711", number, key="event-9")
        await worker(queue, handle).drain()
    assert seen == [1]
    assert "telegram" not in await everything_stored()


async def test_a_worker_paused_past_its_lease_can_commit_nothing(queue, store, clock):
    await push(queue, "a", 1)
    paused = await claim(queue)
    assert await queue.claim(paused.lane) is None
    clock.advance(LEASE)
    successor = await claim(queue)

    with pytest.raises(LeaseLost):
        await JobAttempt(queue, paused).commit(lambda: store.database.effects.insert_one({"by": "paused"}))
    await JobAttempt(queue, successor).commit(
        lambda: store.database.effects.insert_one({"by": "successor"}), finish=True
    )
    assert [effect["by"] async for effect in store.database.effects.find()] == ["successor"]


async def test_a_postponed_head_holds_its_lane(queue, clock):
    seen = []

    async def handle(run):
        if run.job.payload["number"] == 1 and not run.job.postponed:
            raise Postpone(30)
        seen.append(run.job.payload["number"])

    for number in (1, 2):
        await push(queue, "a", number)
    await worker(queue, handle).drain()
    assert seen == []
    clock.advance(timedelta(seconds=30))
    await worker(queue, handle).drain()
    assert seen == [1, 2]


async def test_a_job_that_keeps_failing_is_buried_and_frees_its_lane(queue):
    seen, mourned = [], []

    async def handle(run):
        seen.append(1 / run.job.payload["number"])

    async def give_up(job):
        mourned.append(job.payload["number"])

    for number in (0, 1):
        await push(queue, "a", number)
    await worker(queue, handle, give_up=give_up).drain()
    assert (seen, mourned, [job.error for job in await queue.dead()]) == ([1], [0], ["ZeroDivisionError"])


async def test_a_timer_moves_and_one_set_while_running_runs_again(queue, clock):
    seen, start = [], clock.now()

    async def handle(run):
        seen.append(clock.now() - start)
        if len(seen) == 1:
            await queue.schedule("timer", "work", {}, clock.now() + timedelta(hours=1), pool="pool")

    for hours in (1, 2):
        await queue.schedule("timer", "work", {}, start + timedelta(hours=hours), pool="pool")
    for _ in range(4):
        clock.advance(timedelta(hours=1))
        await worker(queue, handle).drain()
    assert seen == [timedelta(hours=2), timedelta(hours=3)]


async def test_stopping_hands_back_what_was_running(queue, monkeypatch):
    monkeypatch.setattr("bot.infra.jobs.worker._GRACE_SECONDS", 2)
    started = asyncio.Event()

    async def handle(_):
        started.set()
        await asyncio.Future()

    await push(queue, "a", 1)
    serving = asyncio.create_task(worker(queue, handle).serve())
    await started.wait()
    serving.cancel()
    await asyncio.wait([serving])
    assert (await claim(queue)).attempts == 1


async def test_a_job_outlasts_a_database_that_refuses_writes_for_a_while(queue, clock):
    refusals = [WriteError("no space left", 8)] * 20

    async def handle(_):
        if refusals:
            raise refusals.pop()

    await push(queue, "a", 1)
    for _ in range(21):
        await worker(queue, handle).drain()
        clock.advance(timedelta(seconds=15))
    assert (refusals, await queue.dead(), await queue.is_idle(["pool"])) == ([], [], True)


async def test_a_lane_whose_jobs_fill_the_search_hides_no_other(queue, clock):
    for number in range(5):
        await push(queue, "noisy", number)
    clock.advance(timedelta(seconds=1))
    await push(queue, "quiet", 0)
    assert await queue.due_lanes(["pool"], {opaque("noisy")}, 3) == [("pool", opaque("quiet"))]


async def test_jobs_that_another_worker_found_blocked_start_when_the_one_before_them_ends(queue):
    seen, done = [], asyncio.Event()

    async def handle(run):
        seen.append(run.job.payload["number"])
        assert await queue.claim(run.job.lane) is None
        if len(seen) == 3:
            done.set()

    for number in range(3):
        await push(queue, "lane", number)
    serving = asyncio.create_task(worker(queue, handle).serve())
    await done.wait()
    serving.cancel()
    await asyncio.wait([serving])
    assert seen == [0, 1, 2]


async def test_a_backlog_in_one_pool_hides_no_other_pool(queue, clock):
    for number in range(4):
        await push(queue, f"room {number}", number)
    clock.advance(timedelta(seconds=1))
    await queue.schedule("reminder", "work", {}, clock.now(), pool="timed")
    assert ("timed", opaque("reminder")) in await queue.due_lanes(["pool", "timed"], (), 3)


async def test_a_job_that_is_too_large_for_the_database_does_not_hold_its_lane(queue, store):
    async def outgrow(_):
        await store.database["large"].update_one({}, {"$set": {"more": half}})

    await store.database["large"].insert_one({"text": (half := "a" * 9 * 2**20)})
    await push(queue, "a", 0)
    await worker(queue, outgrow).drain()
    assert [job.error for job in await queue.dead()] == ["it is too large for MongoDB"]


async def test_a_job_locked_by_a_silent_workers_transaction_holds_up_no_other(queue, store, clock):
    locked, wake, seen = asyncio.Event(), asyncio.Event(), asyncio.Queue()

    async def stall():
        await queue.running()  # the fence goes to MongoDB with the transaction's first call
        locked.set()
        await wake.wait()

    await push(queue, "locked", 0)
    silent = asyncio.create_task(JobAttempt(queue, await claim(queue)).commit(stall, finish=True))
    await locked.wait()
    clock.advance(2 * LEASE)
    await push(queue, "free", 0)
    serving = asyncio.create_task(worker(queue, lambda run: seen.put(run.job.payload["lane"]), slots=1).serve())
    assert await seen.get() == "free"
    wake.set()
    await silent  # it would have been aborted, had the other worker waited for it
    serving.cancel()
    await asyncio.wait([serving])
    assert seen.empty()


async def test_a_lease_is_not_renewed_against_the_jobs_own_open_transaction(queue, monkeypatch):
    monkeypatch.setattr("bot.infra.jobs.attempt.LEASE", timedelta(seconds=0.04))
    renewals, renew, counts = [], queue.renew, []
    queue.renew = lambda job: renewals.append(job) or renew(job)

    async def count_renewals():
        before = len(renewals)
        await asyncio.sleep(0.2)
        counts.append(len(renewals) - before)

    async def handle(run):
        await count_renewals()
        await run.commit(count_renewals, finish=True)

    await push(queue, "lane", 0)
    await worker(queue, handle).drain()
    assert (counts[0] > 0, counts[-1]) == (True, 0)


async def test_finishing_a_lane_waits_for_another_workers_job_but_not_for_a_postponed_one(queue):
    async def postpone(_):
        raise Postpone(30)

    await push(queue, "a", 1)
    others = await claim(queue)
    await push(queue, "a", 2)
    finishing = asyncio.create_task(worker(queue, postpone).finish_lane("a"))
    await asyncio.wait([finishing], timeout=0.3)
    assert not finishing.done()
    await queue.finish(others)
    await finishing
    assert [(job.payload["number"], job.postponed) for job in await queue.behind(others, 5)] == [(2, 1)]


@pytest.mark.parametrize("call", ["due_lanes", "claim", "next_due"])
async def test_a_worker_outlasts_the_error_of_the_drivers_lock(queue, monkeypatch, call):
    monkeypatch.setattr("bot.infra.jobs.worker._AFTER_A_FAILURE", timedelta(0))
    real, seen = getattr(queue, call), asyncio.Queue()

    async def fail_once(*_, **__):
        setattr(queue, call, real)
        raise RuntimeError("Lock is not acquired")

    setattr(queue, call, fail_once)
    for number in range(3):
        await push(queue, "a", number)
    serving = asyncio.create_task(worker(queue, lambda run: seen.put(run.job.payload["number"])).serve())
    assert [await asyncio.wait_for(seen.get(), 20) for _ in range(3)] == [0, 1, 2]
    assert (getattr(queue, call), serving.done()) == (real, False)
    serving.cancel()
    await asyncio.wait([serving])
