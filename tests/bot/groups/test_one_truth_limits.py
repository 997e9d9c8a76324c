"""What names and disagreements must not do: reach the wrong person, show a secret, or overrule someone."""

import pytest

from bot.features.transfer.exporter import Exporter
from memory import NotPermitted
from tests.bot.groups.test_one_truth import HELGA, ROOM, dose, notes, sent_to, unsure
from tests.talking import judges, learns


@pytest.fixture
async def family(talk):
    await talk.room(ROOM, "ana", "bo", "helga")
    for user in ("ana", "bo", "helga"):
        await talk("/listen on", user=user, room=ROOM)
    return talk


@pytest.fixture
async def disputed_note(family, model):
    """Ana's private note is contradicted by what Bo says in the room."""
    learns(model, takes=dose("Ramipril"), switched=dose("Candesartan"), gets=dose("Valsartan"))
    await family("Oma takes Ramipril")
    judges(model, "replaces", "takes")
    await family("Oma was switched to Candesartan", user="bo", room=ROOM)
    return family


def about(name, kind="person", **more):
    return {"subject": name, "entities": [{"name": name, "kind": kind, **more}]}


async def test_a_private_answer_does_not_end_what_another_said_of_themselves(family, model):
    learns(model, takes=dose("Ramipril", "Helga"), switched=dose("Candesartan", "self"))
    await family("Helga takes Ramipril")
    judges(model, "replaces", "takes")
    await family("I switched to Candesartan", user="helga", room=ROOM)

    assert (await family.press("I am right")).places == [("ana", None)]

    assert "Always keep in mind:\n- helga said: I switched" in await notes(family, model, "bo")
    assert "Always keep in mind:\n- ana said: Helga takes" in await notes(family, model, room=None)


async def test_a_fact_under_the_speakers_own_name_is_their_own_word(family, model):
    learns(model, Ramipril=dose("one", "Helga"))
    await family("I take Ramipril myself", user="helga", room=ROOM)
    judges(model, "replaces", "myself")

    assert "until helga settles it" in (await family("Helga's Ramipril was halved", user="bo", room=ROOM)).text


async def test_editing_either_side_of_a_private_question_asks_again_unnoticed(disputed_note, model):
    talk = disputed_note
    assert "Candesartan (disputed" in (await talk("/memory")).text

    edited = await talk("/edit Ramipril: Oma takes Ramipril at night")
    assert set(edited.places) == {("ana", None)} and "Which is right" in edited.text
    edited = await talk("/edit Candesartan: Oma was switched to Losartan", user="bo", room=ROOM)

    assert [(each["user"], each["room"]) for each in edited["sent"] if "Ramipril" in each["text"]] == [("ana", None)]
    assert "Always keep in mind:\n- bo said: Oma was switched to Losartan" in await notes(talk, model, "bo")
    assert "at night BUT bo said" in await notes(talk, model, room=None)


async def test_a_private_question_does_not_keep_a_rooms_fact_disputed(disputed_note, model):
    unsure(model, "switched")
    await disputed_note("Oma gets Valsartan", user="helga", room=ROOM)

    await disputed_note.press("I am right", user="bo")

    assert "Always keep in mind:\n- bo said: Oma was" in await notes(disputed_note, model, "bo")


@pytest.mark.parametrize(("subject", "is_settled"), [("Oma", True), ("self", False)])
async def test_editing_one_side_of_a_disagreement_never_leaves_both_current(family, model, subject, is_settled):
    learns(model, Ramipril=dose("Ramipril", "Helga"), Candesartan=dose("Candesartan", subject))
    await family("Helga takes Ramipril", room=ROOM)
    unsure(model, "Ramipril")
    await family("The pill is Candesartan", user="helga", room=ROOM)

    await family("/edit Ramipril: Helga takes Ramipril at night", room=ROOM)

    shown = await notes(family, model, "bo")
    assert "- helga said: The pill" not in shown and (" BUT " not in shown) == is_settled


async def test_a_member_can_neither_answer_for_an_admin_nor_link_names(talk, model):
    await talk.room("club", "Mo", "troll", admins=["Mo"])
    await talk("/moderate on", "Mo", room="club")
    learns(model, Leo=dose("one", "Leo"))
    await talk("Leo takes Ritalin", "troll", room="club")
    unsure(model, "Ritalin")
    told = await talk("Leo takes Concerta", "Mo", room="club")

    assert [each["user"] for each in told["sent"] if each["buttons"]] == ["Mo"]
    assert "Which is right" not in (await talk("/memory", "troll")).text
    await talk("/who self = Leo", "troll", room="club")

    assert "Updated" in (await talk.press("Mo is right", "Mo")).text
    assert "also" not in (await talk("/who", "Mo", room="club")).text


async def test_a_private_change_marks_no_rooms_fact_as_doubtful(family, model):
    learns(model)
    await family("I am going to Rome with Tom", room=ROOM)
    judges(model, "doubts", "Rome")
    await family.wait(minutes=1)

    await family("I broke up with Tom")

    assert "out of date" not in (await family("/recall Rome", user="bo", room=ROOM)).text


async def test_namesakes_do_not_dispute_what_each_says_of_themselves(family, model):
    await family("/who bo = helga", room=ROOM)
    learns(model, Ramipril=dose("Ramipril", "self"), Valsartan=dose("Valsartan", "self"))
    await family("I take Ramipril", user="helga", room=ROOM)
    judges(model, "replaces", "Ramipril")

    assert (await family("I take Valsartan", user="bo", room=ROOM)).facts["I take Valsartan"] == "current"


async def test_a_link_is_merged_away_neither_by_more_detail_nor_by_a_dream(offline, talk, model):
    await offline("/remember Helga is 84")
    await talk("/who Oma = Helga")
    judges(model, "same", "Oma")
    await talk("/dream")
    judges(model, "refines", "Oma")

    await talk("/remember Helga is small")

    assert "also Oma" in (await talk("/who Helga")).text


async def test_a_message_goes_whole_and_only_to_whom_a_relation_means(talk, model):
    await talk.room(ROOM, "ana", "Bob Jones", "Max", "helga")
    await talk("/who", room=ROOM)
    boss, dog = about("Robert Miller", role="boss", aliases=["Bob"]), about("Max", "pet", aliases=["Schnuffi"])
    learns(model, boss=boss, dog=dog, mother={"subject": "Helga", "entities": [HELGA]})
    await talk("My boss is Robert Miller, or Bob")
    await talk("Our dog Max also answers to Schnuffi")
    await talk("Helga is my mother")

    assert not sent_to(await talk("/tell my boss hello"), "Bob Jones")
    assert not sent_to(await talk("/tell Schnuffi sit"), "Max")
    assert "“I am not coming”" in sent_to(await talk("/tell my mum I am not coming"), "helga")[0]["text"]


async def test_a_disagreement_can_be_settled_after_one_side_has_linked_accounts(family, model):
    learns(model, Ramipril=dose("Ramipril"), Candesartan=dose("Candesartan"))
    await family("Oma takes Ramipril", room=ROOM)
    unsure(model, "Ramipril")
    await family("Oma gets Candesartan", user="bo", room=ROOM)
    await family.kith.memory.people.merge((await family.person("helga")).id, (await family.person("bo")).id)

    assert (await family.press("I am right")).facts["Oma takes Ramipril"] == "current"


async def test_export_and_import_keep_names_links_disagreements_and_doubts(talk, model, tmp_path):
    learns(model, mother={"subject": "Helga", "entities": [HELGA]}, takes=dose("Ramipril"), gets=dose("Valsartan"))
    await talk("Helga is my mother, everyone calls her Oma")
    await talk("/who Бабуля = Helga")
    await talk("Oma takes Ramipril")
    unsure(model, "Ramipril")
    await talk("Oma gets Valsartan")
    await talk("I take the 56 bus")
    judges(model, "doubts", "56 bus")
    await talk.wait(minutes=1)
    await talk("I moved to Porto")
    [path] = await talk.kith.get(Exporter).export(await talk.context(), tmp_path)

    await talk(user="bo", file=path)

    assert (await talk("/who Бабуля", user="bo")).text.startswith("Helga (also Бабуля, Oma;")
    assert "Ramipril BUT " in await notes(talk, model, "bo", None)
    listed = (await talk("/memory", user="bo")).text
    assert "may be out of date" in listed and "Which is right" in listed


async def test_a_members_claim_gives_a_name_to_nobody_but_that_member(talk, model):
    await talk.room("club", "mo", "bo", "troll", admins=["mo"])
    await talk("/moderate on", "mo", room="club")
    await talk("/who", "bo", room="club")
    names = {"Treasurer": "bo", "Тролль": "troll"}
    learns(model, **{alias: about(name, aliases=[alias]) | {"subject": "self"} for alias, name in names.items()})
    await talk("I call bo Treasurer", "troll", room="club")
    await talk("Меня зовут Тролль", "troll", room="club")

    assert not sent_to(await talk("/tell Treasurer the code is in the drawer", "mo"), "bo")
    assert sent_to(await talk("/tell Тролль hello", "mo"), "troll")


@pytest.mark.parametrize("words", ["Я принимаю Рамиприл {} мг", "Biorę Ramipril {} mg", "I take Ramipril {} mg"])
async def test_with_no_model_nobody_can_end_what_may_be_anothers_own_dose(offline, words):
    await offline.room(ROOM, "ana", "bo")
    await offline(f"/remember {words.format(5)}", room=ROOM)

    asked = await offline(f"/remember {words.format(10)}", user="bo", room=ROOM)

    buttons = {each["user"]: each["buttons"] for each in asked["sent"] if each["buttons"]}
    assert buttons == {"ana": ["bo is right", "Both"], "bo": ["ana is right", "Both"]}
    facts = offline.kith.memory.facts
    for user, choice in (("ana", "old"), ("bo", "new")):
        scope = (await offline.context(user)).scope
        [question] = await facts.questions(scope)
        with pytest.raises(NotPermitted):
            await facts.answer(scope, question.id, choice)
    assert (await offline.press("Both", "bo")).facts == {words.format(10): "current"}
    assert "disputed" not in (await offline("/recall Ramipril Рамиприл")).text


async def test_with_no_model_a_private_dose_is_not_disputed_by_anothers_in_a_room(offline):
    await offline.room(ROOM, "ana", "bo")
    await offline("/remember Я принимаю Рамиприл 5 мг", room=ROOM)
    await offline("/remember Я принимаю Рамиприл 10 мг", user="bo")

    found = (await offline("/recall Рамиприл", user="bo")).text

    assert "5 мг" in found and "10 мг" in found and "disputed" not in found


@pytest.mark.parametrize("communal", [True, False])
async def test_a_declined_claim_ends(talk, model, communal):
    await talk.room("club", "mo", "bo", admins=["mo"])
    await talk("/moderate on", "mo", room="club")
    learns(model, fee={"subject": "fee", "attribute": "amount", "communal": communal})
    await talk("The fee is 40 euros", "mo", room="club")
    judges(model, "replaces", "40")
    await talk.wait(minutes=1)
    await talk("The fee went to 25 euros", "bo", room="club")

    await talk.press("Decline", "mo")

    assert (await talk("/memory", "bo")).facts["The fee went to 25 euros"] == "retracted"
    lines = (await talk("/recall fee", "mo")).text.splitlines()
    assert "40" in lines[0]
    assert all("outdated" in line or "no longer true" in line for line in lines if "25" in line), lines
    assert "member] bo] The fee went" not in await notes(talk, model, "mo", "club", "what is the fee?")


async def test_recall_puts_the_current_fact_before_a_message_that_it_outdates(family, model):
    said = "Oma takes a ramipril dose of 5 mg. Our dog is called Bruno"
    parts = zip(said.split(". "), (dose("5 mg"), about("Bruno", "pet")), strict=True)
    model.structured["extract"] = {"facts": [{"quote": words, "text": words, **labels} for words, labels in parts]}
    await family(said, room=ROOM)
    learns(model, halved=dose("2.5 mg"))
    judges(model, "replaces", "5 mg")
    await family.wait(minutes=1)
    await family("Oma's ramipril was halved", user="bo", room=ROOM)

    lines = (await family("/recall oma ramipril dose", user="helga")).text.splitlines()

    assert lines[0].startswith("• Oma's ramipril was halved (bo")
    assert any("Bruno” (partly outdated)" in line for line in lines)
    assert not any("halved” (" in line for line in lines)


@pytest.mark.parametrize("names", ["bo = ana", "Oma = bo"])
async def test_two_members_are_never_made_one(family, names):
    await family("/who Oma = helga", room=ROOM)

    refused = await family(f"/who {names}", room=ROOM)

    assert "/link" in refused.text and "bo" not in (await family("/memory")).text


async def test_a_pet_and_a_person_are_made_one_only_after_a_question(family, model):
    learns(model, mother={"subject": "Helga", "entities": [HELGA]}, dog=about("Bruno", "pet", role="dog"))
    await family("Helga is my mother, everyone calls her Oma", room=ROOM)
    await family("Our dog is Bruno", room=ROOM)

    asked = await family("/who bruno = oma", user="bo", room=ROOM)

    assert asked.text.startswith("Is Bruno (ana's dog) the same as Helga") and not asked.facts
    assert (await family.press("The same", "bo")).facts == {"bruno is oma": "current"}


async def test_an_unknown_name_gets_the_near_one_suggested(family):
    await family("/who Oma = Helga", room=ROOM)

    assert "Do you mean Helga?" in (await family("/who Хельга", room=ROOM)).text


async def test_a_members_own_profile_has_what_others_said_of_them(family, model):
    learns(model, takes=dose("5 mg", "Helga"))
    await family("Helga takes Ramipril 5 mg", room=ROOM)

    assert "Ramipril 5 mg" in (await family("/profile", user="helga", room=ROOM)).text
    assert "Ramipril" not in (await family("/profile", user="bo", room=ROOM)).text


async def test_the_model_cannot_dispute_a_fact_by_a_listings_button(family, model):
    learns(model, takes=dose("5 mg", "Helga"))
    await family("Helga takes Ramipril 5 mg", room=ROOM)
    assert ["1 is wrong"] in [each["buttons"] for each in (await family("/memory", user="helga"))["sent"]]

    assert "Open questions" not in await notes(family, model, "helga", None)


@pytest.mark.parametrize("line", [1, 2, 99])
async def test_a_fact_with_a_wrong_line_number_goes_to_whoever_wrote_its_quote(family, model, line):
    learns(model)
    await family("Good morning to you all", room=ROOM)
    model.structured["extract"] = {"facts": [{"line": line, "quote": "play the oboe", "text": "Plays the oboe"}]}

    await family("I play the oboe", user="bo", room=ROOM)

    assert "Plays the oboe" in (await family("/memory", user="bo")).text
