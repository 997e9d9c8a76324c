"""A wrong clock loses nothing."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.runtime.clock_changes.models import Timeline
from tests.talking import learns, tracks_once

START = datetime(2027, 3, 10, 14, 20, tzinfo=UTC)


def timeline(*steps):
    """Each step is the hours that were skipped, and then the hours that Kith saw pass."""
    line = Timeline(latest=START)
    for skipped, seen in steps:
        line = line.after_jump(line.latest + timedelta(hours=skipped))
        line.latest += timedelta(hours=seen)
    return line


@pytest.mark.parametrize(
    ("steps", "hours", "is_undone"),
    [
        ([(720, 0.01)], 0.01, True),
        ([(720, 72)], 72, True),
        ([(720, 10), (8, 10)], 28, True),
        ([(1, 0.3)], 0.3, True),
        ([(8, 3)], 10, False),  # an hour behind, at a time that Kith has seen
        ([(8, 16)] * 30, 4, False),  # a month behind, in a night when it was off
        ([(720, 1)], -500_000, False),  # a clock with a flat battery
    ],
)
def test_a_clock_that_is_put_right_is_told_from_one_that_has_gone_wrong(steps, hours, is_undone):
    assert bool(timeline(*steps).undone_by(START + timedelta(hours=hours))) is is_undone


@pytest.mark.parametrize("restarts", [False, True])
async def test_after_a_jump_that_is_undone_everything_is_due_at_its_right_time(start, restarts):
    talk = await start(model="none")
    await talk("/remind every day at 8am to take the Blutdrucktabletten")
    await talk("/remind on 20 March at 10am to renew the passport")
    await talk("/remind in 5 minutes to water the plants")
    await talk("/digest 7:30")
    await talk.wait(minutes=6)
    before = await talk.press("Snooze")
    right_time = talk.clock.now()

    assert "passport" in (await talk.wait(days=30)).text
    await talk.wait(seconds=8)
    talk = await start(model="none") if restarts else talk
    back = await talk(at=right_time + timedelta(seconds=8))

    assert back.reminders == before.reminders and len(before.reminders) == 3
    assert back.text.count("too early") == len(back["sent"]) == 1
    assert "plants" in (await talk.wait(hours=2)).text
    assert "Today" in (await talk(at=datetime(2027, 3, 11, 7, 30, tzinfo=UTC))).text
    morning = await talk(at=datetime(2027, 3, 11, 8, tzinfo=UTC))
    assert "Blutdrucktabletten" in morning.text and len(morning["sent"]) == 1
    assert "passport" in (await talk(at=datetime(2027, 3, 20, 10, tzinfo=UTC))).text


async def test_a_clock_that_is_behind_holds_up_no_message_and_repeats_no_reminder(start):
    talk = await start(model="none")
    await talk("/remind in 5 minutes to take the pills")
    assert "pills" in (await talk.wait(minutes=5)).text
    await talk.post("/list shopping: add milk")
    right_time = talk.clock.now()

    behind = await (await start(model="none"))(at=right_time - timedelta(hours=1))

    assert "milk" in behind.text and behind.reminders == {}
    assert (await talk(at=right_time + timedelta(minutes=1)))["sent"] == []


async def test_a_clock_that_falls_behind_after_a_nights_stop_repeats_no_reminder(start):
    await (await start(model="none"))("/remind every day at 8am to take the pills")
    morning, eight = await start(model="none"), datetime(2027, 3, 11, 8, tzinfo=UTC)
    await morning(at=eight - timedelta(seconds=100))
    assert "pills" in (await morning(at=eight)).text

    assert (await morning(at=eight - timedelta(hours=1)))["sent"] == []
    assert (await morning(at=eight + timedelta(minutes=10)))["sent"] == []


async def test_talk_that_waits_while_the_clock_is_ahead_is_still_read(start, model):
    talk = await start()
    model.down = True
    await talk("I'll send the slides.", room="team")
    model.down = False
    tracks_once(model, {"commitments": [{"lines": [1], "task": "send the slides", "owner": "ana"}]})
    await talk.wait(days=30)

    assert "send the slides" in (await talk("/todo", room="team")).text


async def test_facts_that_ended_by_the_wrong_clock_hold_again(talk, model):
    learns(model, Antibiotikum={"until": "2027-03-20"}, dentist={"kind": "event", "when": "2027-03-15T10:00"})
    await talk("Ich nehme ein Antibiotikum.")
    before = await talk("I see the dentist on Monday.")
    right_time = talk.clock.now()

    assert sorted((await talk.wait(days=60)).facts.values()) == ["archived", "expired"]
    assert (await talk(at=right_time)).facts == before.facts
