"""What a turn costs, and who waits for whom, with a worker that runs by itself."""

import asyncio
from datetime import timedelta

import pytest
from pymongo.errors import WriteConcernError

from adapters.events import Message
from bot.entrypoints.replay.channel import account, place
from bot.entrypoints.replay.script import ScriptLine
from bot.infra.jobs.abandoned import end_abandoned_transactions
from bot.infra.jobs.holds import Hold, HoldRepository
from bot.infra.jobs.inbox import turn_lane
from bot.infra.jobs.job import LEASE, opaque
from tests.stand_ins.model import Held, call
from tests.talking import eventually, learns, serving, until_idle


@pytest.fixture(autouse=True)
def _quicker(monkeypatch):
    monkeypatch.setattr("bot.runtime.overtaking._SLOW_SECONDS", 0.05)
    monkeypatch.setattr("bot.runtime.overtaking._LOOK_EVERY_SECONDS", 0.05)


def has_said(talk, words):
    return any(words in text for text in talk.unreported)


async def test_a_plain_message_takes_46_calls_with_its_sending_and_learning(talk, model, calls, monkeypatch):
    monkeypatch.setattr("bot.runtime.overtaking._SLOW_SECONDS", 5)
    monkeypatch.setattr("bot.infra.models.spending._FRESH_SECONDS", 3600)
    await talk("I went to the park with my dog.")
    async with serving(talk):
        await asyncio.sleep(0.3)  # the searches that a worker starts with
        made = []
        for number, whom in enumerate(
            ("sister", "uncle", "aunt"), 2
        ):  # a slow moment adds a call, such as a lease's renewal
            calls.clear()
            await talk.post(f"I am going hiking with my {whom}.")
            await eventually(lambda number=number: len(model.asked("extract")) == number)
            await asyncio.sleep(0.3)
            made.append(list(calls))
    assert (talk.unreported, await talk.store.database.log.count_documents({"unread": True})) == (["Noted."] * 3, 0)
    assert min(map(len, made)) <= 46, made


async def test_a_message_without_words_starts_no_learning_but_still_sets_the_upkeep(talk):
    await talk.post("👍")
    await talk.kith.worker.run_lane(turn_lane(place("ana", None)))
    assert {job["kind"] async for job in talk.store.database.jobs.find({"state": "ready"})} == {"send", "upkeep"}


async def test_an_idle_worker_makes_no_calls_and_still_hears_of_another_processs_jobs(talk, start, calls):
    gateway = await start()
    async with serving(talk):
        await asyncio.sleep(0.3)
        calls.clear()
        await asyncio.sleep(1)
        assert calls == []
        await gateway.post("/remind me in 2 hours to stretch")
        await eventually(lambda: has_said(talk, "stretch"))
        talk.clock.advance(timedelta(hours=2))
        await eventually(lambda: has_said(talk, "⏰"))


async def test_a_worker_takes_over_from_one_that_claimed_a_job_and_went_silent(talk, start):
    silent = await start()
    await silent.post("hello")
    await silent.kith.queue.claim(opaque(turn_lane(place("ana", None))))
    async with serving(talk):
        await asyncio.sleep(0.3)
        assert talk.unreported == []
        talk.clock.advance(LEASE)
        await eventually(lambda: talk.unreported == ["Noted."])


async def test_a_command_that_only_reads_goes_ahead_of_a_slow_turn_and_one_that_changes_things_does_not(talk, model):
    await talk("/remind me in 2 hours to stretch")
    model.chat = [held := Held("At last.")]
    async with serving(talk):
        await talk.post("tell me a story")
        await held.asked.wait()
        await talk.post("/share stretch")  # it asks for a yes, which an earlier message must not give
        for text in ("/list shopping: add quinces", "/reminders", "/reminders cancel all", "/list shopping", "/help"):
            await talk.post(text)
        await eventually(lambda: len(talk.unreported) == 3)
        assert ("stretch" in talk.unreported[0], has_said(talk, "quinces"), has_said(talk, "At last")) == (
            True,
            False,
            False,
        )
        held.released.set()
        await until_idle(talk)
    assert (len(talk.unreported), talk.unreported[3], "quinces" in talk.unreported[5]) == (7, "At last.", True)


async def test_people_who_wait_on_the_model_hold_up_no_command(start, model):
    talk = await start(max_model_calls=2)
    talk.kith.worker._slots["turns:replay"] = 3
    model.default = held = Held("At last.")
    async with serving(talk):
        for number in range(6):
            await talk.post("tell me a story", user=f"waiter{number}")
        await eventually(lambda: len(model.asked()) == 2)
        await talk.post("/reminders", user="bo")
        await eventually(lambda: talk.unreported)
        assert len(model.asked()) == 2
        held.released.set()
        await until_idle(talk)
    assert talk.unreported[1:] == ["At last."] * 6


async def test_a_reply_that_is_committed_during_a_hold_waits_for_it(talk, model):
    await talk("hello")
    model.chat, holds = [held := Held("At last.")], talk.kith.get(HoldRepository)
    async with serving(talk):
        await talk.post("tell me a story")
        await held.asked.wait()
        await holds.place(hold := Hold(people=[(await talk.person()).id], rooms=[], members=[]))
        held.released.set()
        while not await talk.store.database.jobs.find_one({"kind": "send", "postponed": 1}):
            assert talk.unreported == []
        await holds.release(hold.id)
        talk.clock.advance(LEASE)
        await eventually(lambda: talk.unreported == ["At last."])


async def test_a_send_that_waits_for_a_slot_is_dropped_if_it_is_discarded_meanwhile(talk):
    worker, queue = talk.kith.worker, talk.kith.queue
    async with serving(talk):
        worker._slots["sends:replay"] = 0
        await talk.post("hello")
        await eventually(lambda: worker.waiting_in("sends:replay"))
        await queue.discard({"kind": "send"})
        worker._slots["sends:replay"] = 1
        await talk.post("/reminders")
        await eventually(lambda: talk.unreported)
        await until_idle(talk)
    assert "Noted." not in talk.unreported


async def test_overheard_messages_that_pile_up_are_logged_together_each_as_its_own_speakers(talk, model, calls):
    await talk("/listen on", room="club")
    for user in ("bo", "cy"):
        await talk("hello", user=user, room="club")
    await talk("/listen me off", user="cy")
    learns(model)
    speakers = [*["ana", "bo"] * 15, "cy", "newcomer", "bo", "ana"]
    where = {"place": place("ana", "club"), "at": talk.clock.now(), "addressed": False}
    said = [
        Message(id=f"o{n}", message_id=f"o{n}", sender=account(user), text=f"I own {n} hens.", **where)
        for n, user in enumerate(speakers)
    ]
    await talk.kith.inbox.store_all(said)
    await talk.kith.inbox.store_all(said[:3])  # the platform repeats some
    calls.clear()
    await talk.kith.worker.run_lane(turn_lane(where["place"]))
    assert calls.count("commitTransaction") <= 4

    ids = {user: (await talk.person(user)).id for user in set(speakers)}
    in_room = {"space": {"$regex": "^room:"}, "addressed": False}
    logged = [(entry["person"], entry["text"]) async for entry in talk.store.database.log.find(in_room).sort("order")]
    assert logged == [(ids[user], f"I own {n} hens.") for n, user in enumerate(speakers) if user != "cy"]
    assert "I own 33 hens." in (await talk.wait(seconds=5)).facts


async def test_someone_whose_file_was_cut_short_by_a_kill_is_told_that_it_goes_on(offline, tmp_path):
    (file := tmp_path / "notes.txt").write_text("The boiler was serviced in May.")
    await offline.kith.inbox.store(offline.session.event_of(ScriptLine(user="ana", file=file), 0))
    await offline.kith.queue.claim(opaque(turn_lane(place("ana", None))))
    resumed, saved = (await offline.wait(seconds=11))["sent"]
    assert ("carrying on" in resumed["text"], "notes.txt" in saved["text"]) == (True, True)


async def test_a_killed_workers_transaction_is_ended_and_a_busy_one_is_not(store, monkeypatch):
    monkeypatch.setattr("bot.infra.jobs.abandoned._OPEN_SECONDS", 0)
    monkeypatch.setattr("bot.infra.jobs.abandoned._SILENT_SECONDS", 0.5)
    things = store.database.things
    await things.insert_many([{"_id": "abandoned"}, {"_id": "busy"}])
    async with store.client.start_session() as abandoned, store.client.start_session() as busy:
        for name, session in {"abandoned": abandoned, "busy": busy}.items():
            await session.start_transaction()
            await things.update_one({"_id": name}, {"$set": {"by": name}}, session=session)
        ending = asyncio.create_task(end_abandoned_transactions(store))
        while not ending.done():
            await things.find_one({}, session=busy)
            await asyncio.sleep(0.02)
        await busy.commit_transaction()
        await things.find_one_and_update({"_id": "abandoned"}, {"$set": {"by": "successor"}}, maxTimeMS=5000)
    assert [thing["by"] async for thing in things.find()] == ["successor", "busy"]


async def test_calls_that_the_model_got_wrong_are_not_listed_as_done(talk, model):
    model.chat = [call("frobnicate_widget"), call("frobnicate_widget", size=2)]
    text = (await talk("do the thing")).text
    assert ("went wrong twice" in text, "frobnicate" in text, "so far" in text) == (True, False, False)


async def test_a_failover_just_after_the_start_does_not_end_the_worker(talk, monkeypatch):
    monkeypatch.setattr("bot.app._RETRY_SECONDS", 0)
    outcomes = [None, WriteConcernError("interrupted", 11602)]

    async def hurry(_):
        if failure := outcomes.pop():
            raise failure

    talk.kith.queue.hurry = hurry
    working = asyncio.create_task(talk.kith.work())
    await eventually(lambda: not outcomes or working.done())
    await talk.post("hello")
    await eventually(lambda: talk.unreported == ["Noted."] or working.done())
    assert not working.done()
    working.cancel()
    await asyncio.wait([working])


async def test_a_slow_turn_does_not_keep_asking_what_waits_behind_it(talk, model, calls):
    model.chat = [held := Held("At last.")]
    async with serving(talk):
        await talk.post("tell me a story")
        await held.asked.wait()
        await talk.post("/name Ana")
        await asyncio.sleep(1.5)
        calls.clear()
        await asyncio.sleep(1.3)
        assert calls.count("find") <= 1
        await talk.post("/reminders")
        await eventually(lambda: talk.unreported)
        held.released.set()
