"""A person gets one message for a change, and in private is spoken to as "you"."""

import pytest

from tests.bot.features.following.conftest import DOSE, NEW, OLD, assesses, sent_to
from tests.talking import judges, learns


def private(report, user):
    return [each for each in report["sent"] if (each["user"], each["room"]) == (user, None)]


@pytest.fixture
async def talk(family, model):
    """Sarah has told the room of the dose, and keeps a reminder and a list item with it."""
    talk = await family()
    await talk(OLD, "Sarah", room="family", addressed=False)
    await talk("/remind me every day at 8 to give Ramipril 5 mg", "Sarah")
    await talk("/list pharmacy: add Ramipril 5mg", "Sarah", room="family")
    judges(model, "replaces", OLD)
    assesses(model, give={"text": "give Ramipril 2.5 mg"}, **{"5mg": {"text": "Ramipril 2.5mg"}})
    return talk


async def test_a_change_and_all_that_followed_come_together_and_each_can_be_put_back(talk):
    [told] = private(await talk(NEW, "Tom", room="family", addressed=False), "Sarah")
    assert told["text"].count(NEW) == 1 and told["buttons"] == ["1: Put it back", "2: Put it back"]
    buttons = talk.session.channel.last_buttons["Sarah"]
    await talk.press("1: Put it back", "Sarah")
    talk.session.channel.last_buttons["Sarah"] = buttons
    assert list((await talk.press("2: Put it back", "Sarah")).reminders) == ["give Ramipril 5 mg"]
    assert "Ramipril 5mg" in (await talk("/list pharmacy", "Sarah")).text


async def test_the_facts_maker_is_told_even_if_nothing_of_theirs_is_affected(talk, model):
    assesses(model)
    [told] = private(await talk(NEW, "Tom", room="family", addressed=False), "Sarah")
    assert told["text"] == f"Tom said: “{NEW}”. Before, it was: “{OLD}”."


async def test_the_facts_maker_is_told_while_the_model_is_down(talk, model):
    model.down = True
    [told] = private(await talk("/edit Oma takes: Oma takes Ramipril 2.5 mg", "Tom", room="family"), "Sarah")
    assert told["text"].startswith("Tom said:") and told["text"].count("Shall I change it") == 2


async def test_ones_own_correction_is_not_reported_in_the_third_person(talk):
    report = await talk("/edit Oma takes: Oma takes Ramipril 2.5 mg", "Sarah", room="family")
    assert sent_to(report, "Sarah").startswith("You said: “Oma takes Ramipril 2.5 mg”")


async def test_a_side_of_a_dispute_gets_only_the_question_and_another_owner_one_notice(talk, model):
    await talk("/remind me every day at 9 to give Ramipril 5 mg", "Oma")
    await talk("/list pharmacy: add spare Ramipril 5mg", "Oma", room="family")
    learns(model, **{"2.5": DOSE | {"confidence": 0.6, "origin": "third_party"}})
    report = await talk(NEW, "Tom", room="family")
    [asked], [told] = private(report, "Sarah"), private(report, "Oma")
    assert asked["text"] == f"You said “{OLD}”, but Tom said “{NEW}”. Which is right?"
    assert asked["buttons"] == ["Tom is right", "I am right", "Both"]
    assert told["text"].count(NEW) == 1 and told["text"].count("may be out of date") == 2
    assert "⚠️" in sent_to(await talk(user="Sarah", at="2027-03-11T08:00:00Z"), "Sarah")
