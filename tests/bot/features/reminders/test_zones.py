"""A time is read in its speaker's zone, and from when it was said."""

from datetime import timedelta

import pytest

from tests.stand_ins.model import call
from tests.talking import learns


@pytest.fixture
async def letter(talk, tmp_path):
    (file := tmp_path / "letter.txt").write_text("The parents' evening is on 18 March at 19:00.")
    await talk("/timezone Berlin")
    await talk(file=file)


async def test_what_is_remembered_after_an_approval_has_its_speakers_zone_and_name(talk, model, letter):
    learns(model, Elternabend={"kind": "event", "when": "tomorrow at 19:00"})
    model.chat = [call("remember", text="Der Elternabend ist morgen um 19:00", more=False)]
    assert (await talk("what about the parents' evening?")).buttons == ["Approve", "Decline"]
    await talk.wait(hours=12)
    await talk.press("Approve")
    [fact] = await talk.kith.memory.facts.list(await talk.scope())
    assert (fact.event_at.isoformat(), fact.speaker) == ("2027-03-11T18:00:00+00:00", "ana")


@pytest.mark.parametrize(
    "change",
    [
        call("set_reminder", what="Kuchen", when="tomorrow at 17:00", more=False),
        call("change_reminder", which="Kuchen", action="move", when="tomorrow at 17:00", more=False),
    ],
)
async def test_tomorrow_counts_from_the_request_and_not_from_its_approval(talk, model, letter, change):
    await talk("/remind on Sunday at 9 Kuchen")
    model.chat = [change]
    await talk("what about the parents' evening?")
    await talk.wait(hours=12)
    assert (await talk.press("Approve"))["reminders"][0]["next"] == ["2027-03-11T17:00:00+01:00"]


async def test_tomorrow_counts_from_the_request_and_not_from_the_choice_of_reminder(offline):
    await offline("/remind on Sunday at 9 call mum")
    await offline("/remind on Sunday at 10 call dad")
    await offline("/reminders move call to tomorrow at 5pm")
    await offline.wait(hours=12)
    assert (await offline.press("2. call dad")).reminders["call dad"] == ["2027-03-11T17:00"]


@pytest.mark.parametrize(
    ("owners_city", "named", "at"),
    [("Tokyo", "Asia/Tokyo", "09:00:00+09:00"), ("", "America/Chicago", "09:00:00-06:00")],
)
async def test_with_no_answer_the_zone_is_an_owners_or_else_the_servers(start, server_in, owners_city, named, at):
    server_in("America/Chicago")
    talk = await start(model="none", timezone=None, owners=("replay:ana",))
    assert "which time zone" in (await talk("remind me on Friday at 9 to pay rent", "bo")).text
    await talk(f"/timezone {owners_city}")
    report = await talk.wait("bo", hours=2)
    assert f"I used {named}" in report.text and report["reminders"][0]["next"] == [f"2027-03-12T{at}"]


@pytest.mark.parametrize(("asked_in", "answered_in"), [("family", None), (None, "family"), (None, None)])
async def test_a_reminder_that_waits_for_a_zone_is_set_wherever_that_is_given(start, asked_in, answered_in):
    talk = await start(model="none", timezone=None)
    await talk.room("family", "ana", "bo")
    assert "which time zone" in (await talk("/remind me every day at 20:00 eye drops", room=asked_in)).text
    await talk("/list x: add gloves", room=asked_in)
    report = await talk("/timezone Tokyo", room=answered_in)
    assert [each["room"] for each in report["sent"] if "eye drops" in each["text"]] == [asked_in]
    assert report["reminders"][0]["next"][0].endswith("T20:00:00+09:00")
    assert not (await talk.wait(minutes=61))["sent"]


async def test_a_reminder_that_waits_for_a_zone_outlasts_its_question(start):
    talk = await start(model="none", timezone=None)
    await talk("/remind me on Friday at 20:00 eye drops")
    talk.clock.advance(timedelta(hours=13))  # Kith was down.
    assert "Reminder set" in (await talk.wait(minutes=1)).text
