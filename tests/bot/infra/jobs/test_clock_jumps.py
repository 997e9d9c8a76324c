import asyncio
from datetime import timedelta

from tests.stand_ins.model import Held


async def test_a_clock_that_jumps_in_mid_turn_gives_one_answer_and_the_reminder_again_at_its_time(start, talk, model):
    await talk("/remind me in 2 hours to stretch")
    model.chat = [held := Held("From the first worker."), "From the second worker."]
    await talk.post("hello")
    first = asyncio.create_task(talk.kith.worker.drain())
    await held.asked.wait()

    ahead = await start()
    assert sorted(each["text"][:9] for each in (await ahead.wait(hours=3))["sent"]) == ["From the ", "⏰ stretch"]
    held.released.set()
    await first
    assert talk.unreported == []
    assert (await ahead("still there?", at=ahead.clock.now() - timedelta(hours=3))).text.endswith("\nNoted.")
    assert (await ahead.wait(hours=2, minutes=1)).text == "⏰ stretch"
