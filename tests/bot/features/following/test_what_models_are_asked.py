"""What the models are shown around a change, and what is not raised twice."""

from tests.bot.features.following.conftest import FRIDAY, MONDAY, OWN, SARAHS, assesses, sent_to
from tests.talking import judges, learns


async def test_a_new_fact_is_shown_as_new_and_a_date_is_not_taken_for_a_dose(family, model):
    talk = await family()
    learns(model, pregnant={"kind": "safety"}, Friday=FRIDAY)
    await talk("/remind Oma every day at 8 to take Ramipril 5 mg", "Sarah")
    await talk("The dentist is on Friday at 15:00", "Sarah")
    assesses(model)
    await talk("I am pregnant", "Sarah")
    [asked] = model.asked("follow")
    assert 'Newly learned: "I am pregnant"' in asked.last and "Ramipril" in asked.last and "dentist" not in asked.last


async def test_a_replaced_date_is_no_news_and_an_event_is_not_its_reporters(family, model):
    talk = await family(daily_nudges=3)
    learns(model, Monday=MONDAY | SARAHS, Friday=FRIDAY | OWN, cancelled={"kind": "safety"})
    await talk("My dentist is on Friday at 15:00", "Sarah", room="family")
    judges(model, "replaces", "Friday")
    await talk("Sarah's dentist is now on Monday at 11:00", "Tom", room="family", addressed=False)
    before = len(model.asked("notice"))
    await talk.press("Tom is right", "Sarah")
    assert not any("NEW: My dentist is on Friday" in each.last for each in model.asked("notice")[before:])

    assesses(model)
    await talk("The dentist cancelled my painkillers", "Oma", room="family")
    assert "(event about Sarah, told by Tom;" in model.asked("follow")[-1].last


async def test_a_bare_warning_is_not_raised_once_the_owner_has_been_asked(family, model):
    talk = await family(daily_nudges=3)
    learns(model, fee={"subject": "fee", "communal": True})
    await talk("The fee is 40 euros", "Sarah", room="family")
    await talk("/todo add print posters with the fee of 40 euros by Friday", "Sarah", room="family")
    warning = {"kind": "proposal", "topic": "posters", "message": "The posters are wrong.", "evidence": [0, 1]}
    model.structured["notice"] = {"ideas": [warning]}
    assesses(model, posters={"text": "print posters with the fee of 45 euros"})
    report = await talk("/edit The fee is 40: The fee is 45 euros", "Sarah", room="family")
    assert "1. Sarah is to do this" in model.asked("notice")[-1].last
    assert "Shall I change it" in sent_to(report, "Sarah") and "posters are wrong" not in report.text
