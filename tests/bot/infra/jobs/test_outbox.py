import asyncio
from datetime import timedelta

import pytest
from pymongo.errors import NotPrimaryError

from adapters.events import InDoubt, Refused, TryLater
from bot.infra.jobs.job import LEASE


@pytest.fixture
def failing(offline):
    """Makes the next sends fail, each with the next error; None lets one through."""
    channel, errors = offline.session.channel, []
    send = channel.send

    async def flaky(part):
        if errors and (error := errors.pop(0)):
            raise error
        return await send(part)

    channel.send = flaky
    return errors


async def test_a_rate_limit_is_waited_out_and_order_holds(offline, failing):
    failing.append(TryLater("slow down", 60))
    assert (await offline("/name First")).text == (await offline("/name Second")).text == ""
    assert ["First" in (report := await offline.wait(minutes=1))["sent"][0]["text"], len(report["sent"])] == [True, 2]


async def test_a_send_in_doubt_is_repeated_but_not_for_ever(offline, failing):
    failing += [InDoubt("timed out")] * 9
    await offline("/name")
    for _ in range(6):
        await offline.wait(minutes=1)
    assert len(failing) == 5
    assert [job.error for job in await offline.kith.queue.dead()] == ["replay: timed out"]


async def test_parts_that_arrived_are_not_sent_again(offline, failing):
    offline.session.channel.split = lambda message: [message.model_copy(update={"text": text}) for text in "abc"]
    failing += [None, TryLater("later", 1)]
    assert (await offline("/name")).text == "a"
    assert (await offline.wait(seconds=2)).text == "b\nc"


async def test_an_undeliverable_reminder_shows_in_the_list(offline, failing):
    await offline("remind me in 1 hour to board")
    failing.append(Refused("blocked"))
    assert (await offline(at=offline.clock.now() + timedelta(hours=1))).text == ""
    assert "could not deliver: board" in (await offline("/reminders")).text


async def test_a_private_answer_that_is_refused_tells_the_room_nothing_of_it(offline, failing):
    await offline("/remember I take lithium")
    failing.append(Refused("cannot write first"))
    report = await offline("/memory", room="family")
    assert report.places == [("ana", "family")]
    assert "private chat" in report.text
    assert "lithium" not in report.text


@pytest.fixture
def first_finish_of_a_send(offline):
    """Has something else happen in its place."""
    finish, instead = offline.kith.queue.finish, []

    async def finish_otherwise(job, result=None):
        await (instead.pop()() if instead and job.kind == "send" else finish(job, result))

    offline.kith.queue.finish = finish_otherwise
    return instead.append


async def test_a_message_is_not_sent_again_because_the_database_failed_just_after_it(offline, first_finish_of_a_send):
    async def fail():
        raise NotPrimaryError

    first_finish_of_a_send(fail)
    assert "Ana" in (await offline("/name Ana")).text
    assert (await offline.wait(minutes=1)).text == ""


async def test_a_message_is_not_sent_again_because_the_worker_stopped_just_after_it(offline, first_finish_of_a_send):
    async def stop():
        draining.cancel()
        await asyncio.Future()

    first_finish_of_a_send(stop)
    await offline.post("/name Ana")
    await asyncio.wait([draining := asyncio.create_task(offline.kith.worker.drain())])
    await offline.kith.worker.drain()
    assert len(offline.session.channel.sent) == 1


async def test_a_worker_that_stalled_before_sending_leaves_the_message_to_the_one_that_took_over(offline, start):
    other, queue = await start(), offline.kith.queue
    claim = queue.claim

    async def claim_and_stall(lane, **options):
        if (job := await claim(lane, **options)) and job.kind == "send":
            for talk in (offline, other):
                talk.clock.move_to(job.due_at + LEASE)
            await other.kith.worker.drain()
        return job

    queue.claim = claim_and_stall
    assert ((await offline("/name Ana")).text, len(other.unreported)) == ("", 1)


@pytest.mark.parametrize("is_discarded", [False, True])
async def test_a_send_is_recorded_only_if_no_erasure_discarded_it_meanwhile(talk, is_discarded):
    channel, send = talk.session.channel, talk.session.channel.send

    async def send_slowly(part):
        if is_discarded:
            await talk.kith.queue.discard({"kind": "send"})
        return await send(part)

    channel.send = send_slowly
    assert (await talk("hello")).text == "Noted."
    assert await talk.store.database.sent_messages.count_documents({}) == (0 if is_discarded else 1)
