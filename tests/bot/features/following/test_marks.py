"""What is disputed, claimed or in doubt is never listed as plain fact."""

from bot.core.services.events.agenda import EventAgenda
from bot.core.turn_factory import TurnFactory
from tests.bot.features.following.conftest import DOSE, FRIDAY, MONDAY, NEW, OLD, OWN, SARAHS, assesses
from tests.stand_ins.model import call
from tests.talking import judges, learns


async def test_a_members_date_is_marked_and_the_admins_is_not(family, model):
    talk = await family()
    await talk("/moderate on", "Sarah", room="family")
    await talk("The meeting is on Friday at 15:00", "Sarah", room="family", addressed=False)
    judges(model, "replaces", "Friday")
    await talk("The meeting is on Monday at 11:00", "Tom", room="family", addressed=False)
    assert (await talk("/agenda", "Oma", room="family")).text.split("\n\n") == [
        "Fri 12 Mar",
        "• 15:00: The meeting (overheard)",
        "Mon 15 Mar",
        "• 11:00: The meeting (Tom; a member's word, not an admin's; overheard)",
    ]


async def test_a_disputed_appointment_is_marked_and_stays_its_patients(family, model):
    talk = await family()
    learns(model, Monday=MONDAY | SARAHS | {"text": "Dentist visit"}, Friday=FRIDAY | OWN)
    await talk("My dentist visit is on Friday at 15:00", "Sarah", room="family")
    judges(model, "replaces", "Friday")
    await talk("Sarah's dentist is now on Monday at 11:00", "Tom", room="family", addressed=False)
    assert (await talk("/agenda", "Oma", room="family")).text.split("\n\n") == [
        "Fri 12 Mar",
        "• 15:00: My dentist visit (Sarah; disputed)",
        "Mon 15 Mar",
        "• 11:00: Dentist visit (Sarah, told by Tom; disputed; overheard)",
    ]
    model.chat = [call("read_agenda", first_day="2027-03-12", last_day="2027-03-12"), "Perhaps."]
    await talk("is anyone busy at the end of this week?", "Oma")
    assert "disputed" in model.asked()[-1].last
    user = talk.kith.get(TurnFactory).without_job(await talk.context("Oma"))
    in_feed = await talk.kith.get(EventAgenda).for_other_programs(user)
    assert "Dentist visit (disputed; overheard)" in [event.title for event in in_feed.values()]

    await talk.press("Tom is right", "Sarah")
    assert (
        await talk("/agenda", "Sarah")
    ).text == "Mon 15 Mar\n\n• 11:00: Dentist visit (yours, told by Tom, in family)"
    assert (await talk("/agenda", "Tom")).text == "Mon 15 Mar\n\n• 11:00: Dentist visit (Sarah)"


async def test_things_are_marked_while_a_dose_is_disputed(family, model):
    talk = await family()
    await talk(OLD, "Sarah", room="family", addressed=False)
    await talk("/list pharmacy: add Ramipril 5 mg, plasters", "Sarah", room="family")
    await talk("/remind Oma every day at 8 to take Ramipril 5 mg", "Sarah", room="family")
    learns(model, **{"2.5": DOSE | {"confidence": 0.6, "origin": "third_party"}})
    judges(model, "replaces", OLD)
    assesses(model, Ramipril={})
    await talk(NEW, "Tom", room="family")
    listed = (await talk("/list pharmacy", "Oma", room="family")).text
    assert listed.endswith("• Ramipril 5 mg (may be out of date)\n• plasters")
    assert "; may be out of date)" in (await talk("/agenda tomorrow", "Oma", room="family")).text
    assert (await talk("/reminders", "Sarah")).text.endswith("(may be out of date)")
    model.chat = [call("list_reminders", show=False), "Here they are."]
    await talk("what is set for her?", "Sarah", room="family")
    assert "may be out of date" in model.asked()[-1].last


async def test_a_private_change_marks_an_item_only_for_whoever_made_it(family, model):
    talk = await family()
    await talk(OLD, "Tom", room="family", addressed=False)
    await talk("/list pharmacy: add Ramipril 5 mg", "Sarah", room="family")
    judges(model, "replaces", OLD)
    assesses(model, Ramipril={})
    await talk(NEW, "Tom")
    assert "out of date" in (await talk("/list pharmacy", "Tom")).text
    for room in ("family", None):
        assert "out of date" not in (await talk("/list pharmacy", "Sarah", room=room)).text
