import asyncio

import pytest


async def test_a_message_past_the_limit_is_refused_by_name_and_not_kept(talk, model, everything_stored):
    assert "64,000 characters" in (await talk("zebra " * 11_000)).text
    assert "zebra" not in await everything_stored()
    assert not model.requests


async def test_a_message_just_under_the_limit_is_answered(talk):
    assert (await talk("zebra " * 10_600)).text == "Noted."


async def test_a_flood_is_refused_once_and_only_for_its_sender(start):
    talk = await start(model="none", max_messages_per_minute=3)
    answers = [(await talk("/name", at=talk.clock.now())).text for _ in range(5)]
    assert ["3 messages a minute" in answer for answer in answers] == [False, False, False, True, False]
    assert answers[4] == ""
    assert "call you bo" in (await talk("/name", "bo")).text
    await talk.wait(minutes=1)
    assert "call you ana" in (await talk("/name")).text


async def test_a_full_inbox_holds_back_the_acknowledgement(start, monkeypatch):
    monkeypatch.setattr("bot.infra.jobs.inbox._RECOUNT_SECONDS", 0.01)
    talk = await start(model="none", max_waiting_messages=2)
    for _ in range(2):
        await talk.post("/name")
    await asyncio.sleep(0.02)
    third = asyncio.create_task(talk.post("/name"))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(asyncio.shield(third), 0.2)
    await talk.kith.worker.drain()
    await third
    await talk.kith.worker.drain()
    assert len(talk.unreported) == 3
