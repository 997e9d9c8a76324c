import pytest

from tests.bot.features.following.conftest import FRIDAY, MONDAY, assesses, sent_to
from tests.stand_ins.model import call
from tests.talking import judges, learns

ENGLISH = "Dentist on Friday at 15:00, remind me an hour before"
GERMAN = "Zahnarzt am Freitag um 15 Uhr, erinnere mich eine Stunde vorher"


@pytest.mark.parametrize(
    ("message", "when"),
    [
        (ENGLISH, "an hour before the dentist"),
        (ENGLISH, "Friday 14:00"),
        (GERMAN, "an hour before"),
        (GERMAN, "an hour before Friday 15:00"),
        (GERMAN, "Friday 14:00"),
    ],
)
async def test_an_event_and_its_reminder_in_one_message_are_linked(family, model, message, when):
    talk, what = await family(), message.split()[0]
    learns(model, Monday=MONDAY, **{what: FRIDAY})
    model.chat = [call("set_reminder", what=what, when=when)]
    assert (await talk(message, "Sarah", room="family")).reminders == {what: ["2027-03-12T14:00"]}
    judges(model, "replaces", what)
    assesses(model, **{what: {"moves": True}})
    await talk(f"{what}: now Monday at 11", "Tom", room="family", addressed=False)
    assert (await talk(user="Sarah")).reminders == {what: ["2027-03-15T10:00"]}
    # Only a model can tell that a time which it worked out itself, from German, hangs on the event.
    assert len(model.asked("follow")) == ((message, when) == (GERMAN, "Friday 14:00"))


async def test_they_are_linked_with_no_model_too(family):
    talk = await family(model="none")
    assert (await talk(ENGLISH, "Sarah", room="family")).reminders == {"Dentist": ["2027-03-12T14:00"]}
    moved = await talk("/edit Dentist: Dentist on Monday at 11", "Tom", room="family")
    assert "now “Dentist”, Monday 15 March 2027, 10:00" in sent_to(moved, "Sarah")

    await talk("周五下午三点看牙医，提前一小时提醒我", "Oma")
    await talk("/remember 看牙医改到周六上午十点", "Oma")
    await talk.press("改时间", "Oma")  # The grammar cannot tell the new time from these words, so Kith has asked.
    assert (await talk("周六上午九点", "Oma")).reminders == {"看牙医": ["2027-03-13T09:00"]}

    report = await talk("I have the vet on Friday at 3pm. Remind me a day before and an hour before", "Tom")
    assert [each["next"][0][:16] for each in report["reminders"]] == ["2027-03-11T15:00", "2027-03-12T14:00"]
    assert sum("vet" in text for text in report.facts) == 1


async def test_a_booking_and_a_promise_are_asked_about_and_what_rests_on_them_follows(family, model):
    talk = await family()
    taxi = {"kind": "event", "when": "2027-03-12T14:30"}
    learns(model, Taxi=taxi, Monday=MONDAY, Friday=FRIDAY)
    await talk("Oma's cardiology is on Friday at 15:00", "Tom", room="family", addressed=False)
    await talk("Taxi is booked for Friday 14:30", "Sarah", room="family", addressed=False)
    await talk("/remind me an hour before the taxi to pack", "Sarah", room="family")
    await talk("/todo add bring the cardiology papers by Friday", "Oma", room="family")
    judges(model, "replaces", "cardiology is")
    assesses(model, Taxi={"moves": True, "text": "Taxi is booked for Monday 10:30"}, papers={"moves": True})
    report = await talk("Oma's cardiology is now on Monday at 11:00", "Tom", room="family", addressed=False)
    assert "Shall I change it to “Taxi is booked for Monday 10:30”?" in sent_to(report, "Sarah")
    assert "Shall I change it to “bring the cardiology papers”, 15 Mar 2027?" in sent_to(report, "Oma")
    assert "14:30" in (await talk("/agenda Friday", "Tom", room="family")).text

    assert (await talk.press("Change it", "Sarah")).reminders == {"pack": ["2027-03-15T09:30"]}
    await talk.press("Change it", "Oma")
    monday = (await talk("/agenda Monday", "Tom", room="family")).text
    assert "10:30" in monday and "papers" in monday
