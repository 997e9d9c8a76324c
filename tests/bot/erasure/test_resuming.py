"""Large changes go in batches. They are hidden from the first commit, and another worker finishes them."""

import asyncio
import itertools
import re
from datetime import timedelta

import pytest

from bot.entrypoints.replay.channel import place
from bot.infra.jobs.inbox import turn_lane
from bot.runtime.data_changes.jobs import DataChangeJobs
from memory import LogMessage, Scope
from memory.erasure.entries import LogEntries
from memory.transfer.merging import Merger
from tests.stand_ins.model import Held


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    for module in ("memory.erasure.eraser", "memory.transfer.merging"):
        monkeypatch.setattr(f"{module}._BATCH", 4)


async def fill(talk, user, count):
    await talk("hello", user, room="family")
    person = (await talk.person(user)).id
    for room in (None, "replay:#family"):
        said = [
            LogMessage(conversation="old", message_id=f"{user}{n}", text=f"{user} saw quokka {n}") for n in range(count)
        ]
        await talk.kith.memory.log.observe(Scope(person, room), *said)


async def cut_short(talk, monkeypatch, owner, method, call):
    """Run the waiting jobs, and stop dead at that call of the method, leaving the lease to run out."""
    real, calls, reached = getattr(owner, method), itertools.count(1), asyncio.Event()

    async def hanging(*arguments):
        if next(calls) == call:
            reached.set()
            await asyncio.Future()
        return await real(*arguments)

    async def never_released(*_, **__):
        pass

    with monkeypatch.context() as patch:
        patch.setattr(owner, method, hanging)
        patch.setattr(talk.kith.queue, "release", never_released)
        working = asyncio.create_task(talk.kith.worker.drain())
        await reached.wait()
        working.cancel()
        await asyncio.wait([working])


@pytest.mark.parametrize("words", ["everything", "quokka"])
async def test_an_erasure_that_is_cut_short_stays_hidden_and_is_finished(
    offline, start, monkeypatch, everything_stored, words
):
    await fill(offline, "ana", 12)
    await offline("hello", "bo", room="family")
    await offline("hello", "cy")
    await offline(f"/forget {words}")
    await offline.post_press("Forget")
    await cut_short(offline, monkeypatch, LogEntries, "remove", 3)
    assert "saw quokka" in await everything_stored()

    other = await start(model="none")
    other.clock.move_to(offline.clock.now())
    for user in ("bo", "cy"):
        await other.post("/recall what was seen", user)
        await other.kith.worker.run_lane(turn_lane(place(user, None)))
    assert (await other.wait(seconds=1)).places == [("cy", None)]

    report = await other.wait(seconds=30)
    assert (sorted(report.places), "quokka" in report.text) == ([("ana", None), ("bo", None)], False)
    assert "quokka" not in await everything_stored()


async def test_a_link_that_is_cut_short_is_finished(offline, start, monkeypatch):
    await fill(offline, "ana", 8)
    await fill(offline, "ana2", 6)
    await offline("remind me in 2 hours to stretch", "ana2")
    await offline(re.search(r"/link \S+", (await offline("/link")).text)[0], "ana2")
    await offline.press("Link")
    await offline.post_press("Link", "ana2")
    await cut_short(offline, monkeypatch, Merger, "move_some", 3)

    other = await start(model="none")
    report = await other(at=offline.clock.now() + timedelta(minutes=1))
    assert (sorted(report.places), list(report.reminders)) == ([("ana", None), ("ana2", None)], ["stretch"])
    mine = {**(await other.scope("ana2")).own(), "conversation": "old"}
    assert await other.store.database.log.count_documents(mine) == 28


async def test_a_change_that_keeps_failing_says_so_and_holds_nobody_up(offline, monkeypatch):
    await offline("/remember I keep axolotls")
    await offline("/forget axolotls")
    monkeypatch.setattr(LogEntries, "remove", None)

    report = await offline.press("Forget")
    assert report.text.startswith("I could not finish")
    assert "axolotls" in (await offline("/memory")).text


async def test_a_model_call_that_outlasts_its_persons_erasure_brings_no_token_count_back(talk, start, model):
    await talk("hello")
    assert await talk.store.database.usage.count_documents({}) == 1
    person, other_process = await talk.person(), await start()
    model.chat = [held := Held("At last.")]
    await talk.post("tell me a story")
    turn = asyncio.create_task(talk.kith.worker.run_lane(turn_lane(place("ana", None))))
    await held.asked.wait()
    await other_process.kith.get(DataChangeJobs).erase_person(person, asked_at=talk.clock.now())
    held.released.set()
    await turn
    assert await talk.store.database.usage.count_documents({}) == 0
