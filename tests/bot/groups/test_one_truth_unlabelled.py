"""With no model, Kith cannot tell whom a fact is about, and still keeps one truth."""

import pytest

from tests.bot.groups.test_one_truth import ROOM, sent_to

OLD = "Oma takes Ramipril 5 mg"


@pytest.fixture
async def family(offline):
    await offline.room(ROOM, "ana", "tom", admins=["ana"])
    await offline(f"/remember {OLD}", room=ROOM)
    return offline


async def test_a_members_edit_is_put_to_the_speaker_as_a_disagreement(family):
    asked = await family("/edit ramipril: Oma takes Candesartan", user="tom", room=ROOM)

    assert sent_to(asked, "ana")[0]["buttons"] == ["tom is right", "Both"]
    assert f"{OLD} (ana, disputed" in (await family("/recall Oma takes", user="tom")).text
    assert (await family.press("tom is right")).facts[OLD] == "replaced"
    listed = (await family("/memory", user="tom")).text
    assert "Candesartan" in listed and "disputed" not in listed and "Ramipril" not in listed


async def test_a_members_retraction_is_put_to_the_speaker(family):
    asked = await family("/retract ramipril", user="tom", room=ROOM)

    assert "I've asked them" in asked.text and not asked.facts
    assert (await family.press(sent_to(asked, "ana")[0]["buttons"][0])).facts == {OLD: "retracted"}


@pytest.mark.parametrize(
    ("words", "is_asked"),
    [
        ("omas ramipril is 2,5mg now", True),
        ("GP cut the ramipril to 2.5mg", True),
        ("Oma takes Metformin 500 mg", False),
    ],
)
async def test_another_dose_of_one_medicine_in_other_words_is_asked_about(family, words, is_asked):
    said = await family(f"/remember {words}", user="tom", room=ROOM)

    assert bool(sent_to(said, "ana")) == is_asked
    assert (f"{OLD} (ana, disputed" in (await family("/recall ramipril", user="tom")).text) == is_asked


async def test_a_fact_belongs_to_the_known_person_whom_it_names(family):
    await family("/remember I am allergic to Oma's cat", room=ROOM)
    await family("/wiki", room=ROOM)
    await family("/dream", room=ROOM)

    await family("/who Oma = Helga", user="tom", room=ROOM)

    for command in ("/who Oma", "/profile Helga", "/wiki oma"):
        assert "takes Ramipril 5 mg" in (await family(command, user="tom", room=ROOM)).text, command
    anas = (await family("/profile ana", user="tom", room=ROOM)).text
    assert "allergic" in anas and "Ramipril" not in anas
