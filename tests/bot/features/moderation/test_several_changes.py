"""All that one turn wants changed in a thing is one offer, or one request."""

import pytest

from tests.stand_ins.model import call


def correction(*, together):
    rename = call("change_reminder", which="Ramipril", action="rename", what="Ramipril 2.5mg", more=True)
    move = call("change_reminder", which="Ramipril", action="move", when="9:00", more=False)
    return [rename + move] if together else [rename, move]


@pytest.fixture
async def family(talk):
    await talk.room("family", "ana", "tom", "mia", admins=["ana"])
    await talk.room("parents", "ana", "tom", admins=["ana"])
    await talk("/remind me every day at 8:00 Ramipril 5mg", "mia", room="family")


async def is_corrected(talk):
    listed = (await talk("/reminders", "mia")).text
    return "Ramipril 2.5mg" in listed and "every day at 09:00" in listed


@pytest.mark.parametrize("together", [True, False])
async def test_one_offer_passes_on_both_halves_of_a_correction(talk, model, family, together):
    model.chat = correction(together=together)
    [offer] = (await talk("the pill reminder is wrong, its 2.5mg now and at 9", "tom", room="parents"))["sent"]
    assert "2.5mg" in offer["text"] and "09:00" in offer["text"]
    report = await talk.press("Pass it on", "tom")
    [said] = [each["text"] for each in report["sent"] if each["room"] == "family"]
    assert said.startswith("From tom: ") and "08:00" not in said and await is_corrected(talk)


@pytest.mark.parametrize("room", ["family", "parents"])
async def test_one_request_has_both_halves_of_a_correction(talk, model, family, room):
    await talk("/moderate on", room="family")
    model.chat = correction(together=True)
    await talk("the pill reminder is wrong, its 2.5mg now and at 9", "tom", room=room)
    report = await talk.press("Approve", "tom")
    if room == "parents":
        report = await talk.press("Pass it on", "tom")
    assert [place for place in sorted(report.places, key=str) if place[1] != "parents"] == [
        ("ana", None),
        ("mia", None),
        ("tom", "family"),
    ]
    assert all("2.5mg" in each["text"] and "09:00" in each["text"] for each in report["sent"] if not each["room"])
    await talk.press("Apply", "mia")
    assert await is_corrected(talk)


async def test_lines_that_the_model_adds_to_a_note_one_by_one_are_one_offer(talk, model, family):
    await talk("/wiki note Wifi: in the hall", room="family")
    model.chat = [call("write_note", title="Wifi", text=text) for text in ("channel 6", "über the door")] + ["✓"]
    assert len((await talk("note channel 6 and über the door for the wifi", "tom", room="parents"))["sent"]) == 1
    await talk.press("Only here", "tom")
    note = (await talk("/wiki Wifi", room="parents")).text
    assert note.count("channel 6") == note.count("über the door") == 1 and "hall" not in note
