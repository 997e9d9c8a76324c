"""A household in which several people talk about the same grandmother, under several names."""

import pytest

from tests.stand_ins.model import call
from tests.talking import judges, learns

ROOM = "family"
HELGA = {"name": "Helga", "kind": "person", "role": "mother", "aliases": ["Oma"]}


def dose(value, subject="Oma", **more):
    about = [] if subject == "self" else [{"name": subject, "kind": "person"}]
    return {
        "subject": subject,
        "attribute": "ramipril dose",
        "value": value,
        "kind": "safety",
        "entities": about,
    } | more


def unsure(model, old):
    judges(model, "replaces", old)
    sure = model.structured["judge"]
    model.structured["judge"] = lambda asked: {"verdicts": [each | {"sure": False} for each in sure(asked)["verdicts"]]}


def sent_to(report, user):
    return [each for each in report["sent"] if each["user"] == user and each["room"] is None]


@pytest.fixture
async def family(talk):
    await talk.room(ROOM, "ana", "bo", "helga")
    for user in ("ana", "bo", "helga"):
        await talk("/who", user=user, room=ROOM)
    await talk("/listen on", room=ROOM)
    return talk


async def notes(talk, model, user="ana", room=ROOM, text="what should be packed for the weekend?"):
    await talk(text, user=user, room=room)
    return next(
        message["content"] for message in reversed(model.asked()[-1]["messages"]) if "Now: " in message["content"]
    )


async def test_a_dose_that_another_parent_changes_under_another_name_is_replaced(family, model):
    learns(model, mother={"subject": "Helga", "entities": [HELGA]}, takes=dose("5 mg", "Helga"), GP=dose("2.5 mg"))
    await family("Helga is my mother, everyone calls her Oma", room=ROOM)
    await family("Helga takes Ramipril 5 mg", room=ROOM)
    judges(model, "replaces", "5 mg")

    changed = await family("GP changed omas ramipril to 2.5mg", user="bo", room=ROOM)

    assert "Helga = Oma" in model.asked("judge")[-1].last
    assert "2.5mg" in sent_to(changed, "ana")[0]["text"]
    safety = (await notes(family, model)).partition("Always keep in mind:\n")[2].splitlines()
    assert safety[0] == "- bo said: GP changed omas ramipril to 2.5mg" and not safety[1].startswith("- ")
    await family("/undo", user="bo", room=ROOM)
    assert "- ana said: Helga takes Ramipril 5 mg" in await notes(family, model)


async def test_any_member_sees_corrects_and_retracts_what_another_said_of_a_third(family, model):
    learns(model, Ramipril=dose("5 mg"))
    await family("Oma takes Ramipril 5 mg", room=ROOM)

    await family("/edit Ramipril: Oma takes Ramipril 2.5 mg", user="bo", room=ROOM)

    listed = (await family("/memory")).text
    assert "2.5 mg" in listed and " 5 mg" not in listed
    assert "ana" in (await family("/history Ramipril", user="helga", room=ROOM)).text
    await family("/retract Ramipril", room=ROOM)
    assert "Always keep in mind" not in await notes(family, model, "bo", None)


async def test_a_disagreement_has_both_names_and_either_side_settles_it(family, model):
    learns(model, fünf=dose("5 mg"), zehn=dose("10 mg"))
    await family("Oma nimmt fünf mg Ramipril", room=ROOM)
    unsure(model, "fünf")

    told = await family("Oma nimmt zehn mg Ramipril", user="bo", room=ROOM)

    question = " said “Oma nimmt fünf mg Ramipril”, but bo said “Oma nimmt zehn mg Ramipril”. Which is right?"
    asked = [(each["user"], each["room"], each["text"]) for each in told["sent"] if question in each["text"]]
    assert asked == [("ana", None, f"You{question}"), ("bo", ROOM, f"ana{question}")]
    shown = await notes(family, model, "helga")
    assert "fünf mg Ramipril BUT bo said" in shown and "Always keep in mind" not in shown
    await family.press("bo is right")
    assert "Always keep in mind:\n- bo said: Oma nimmt zehn" in await notes(family, model, "helga")
    assert "settled already" in (await family.press("ana is right", user="bo")).text


async def test_what_someone_says_of_themselves_is_only_theirs_to_change(family, model):
    learns(model, myself=dose("5 mg", "self"), halved=dose("2.5 mg", "Helga"), back=dose("10 mg", "self"))
    await family("I take Ramipril 5 mg myself", user="helga", room=ROOM)
    judges(model, "replaces", "5 mg")

    told = await family("Helga's Ramipril was halved to 2.5 mg", user="bo", room=ROOM)

    assert "I'm keeping both until helga settles it" in told.text
    assert [each["user"] for each in told["sent"] if each["buttons"]] == ["helga"]
    await family.press("bo is right", user="helga")
    assert "Always keep in mind:\n- bo said: Helga's" in await notes(family, model)
    own_word = await family("I am back on Ramipril, 10 mg", user="helga", room=ROOM)
    assert "Updated: I am back on Ramipril, 10 mg" in own_word.text


async def test_a_private_word_about_someone_reaches_neither_them_nor_the_room(family, model):
    learns(model, myself=dose("five", "self"), secretly=dose("none", "Helga"))
    await family("I take Ramipril myself", user="helga", room=ROOM)
    judges(model, "replaces", "myself")

    told = await family("Helga has secretly switched to Candesartan", user="bo")

    assert set(told.places) == {("bo", None)}
    assert "myself BUT bo said" in await notes(family, model, "bo", None)
    assert "Always keep in mind:\n- helga said: I take Ramipril myself\n" in await notes(family, model) + "\n"


async def test_a_members_private_note_is_disputed_by_the_room_which_notices_nothing(family, model):
    learns(model, takes=dose("Ramipril"), switched=dose("Candesartan"))
    await family("Oma takes Ramipril")
    judges(model, "replaces", "takes")

    told = await family("Oma was switched to Candesartan", user="bo", room=ROOM)

    assert [(each["user"], each["room"]) for each in told["sent"] if "Ramipril" in each["text"]] == [("ana", None)]
    assert "takes Ramipril BUT bo said" in await notes(family, model, room=None)
    assert "Always keep in mind:\n- bo said: Oma was" in await notes(family, model, "bo")
    before = (await family("/audit", user="bo", room=ROOM)).text
    assert (await family.press("bo is right")).places == [("ana", None)]
    assert "Unsettled" not in await notes(family, model, room=None)
    assert (await family("/audit", user="bo", room=ROOM)).text == before


async def test_another_dose_is_asked_about_when_the_judge_misses_it_and_another_medicine_is_not(family, model):
    learns(model, Metformin=dose("500 mg", attribute="metformin dose"), takes=dose("5 mg"), gets=dose("2,5 mg"))
    await family("Oma takes Ramipril 5 mg", room=ROOM)

    assert "Which is right" not in (await family("Oma takes Metformin 500 mg", user="bo", room=ROOM)).text
    assert "Which is right" in (await family("In the evening Oma gets 2,5 mg", user="bo", room=ROOM)).text
    await family.press("Both")
    assert "Unsettled" not in await notes(family, model)


async def test_two_doses_that_never_met_a_judge_are_not_both_current(offline):
    await offline.room(ROOM, "ana", "bo")
    await offline("/remember Бабушка принимает рамиприл 5 мг", room=ROOM)

    told = await offline("/remember Бабушка принимает рамиприл 10мг", user="bo", room=ROOM)

    assert told.facts == {"Бабушка принимает рамиприл 10мг": "disputed"}


async def test_a_move_makes_the_commute_doubtful_until_it_is_undone_or_said_again(talk, model):
    learns(model)
    await talk("I take the 56 bus to work")
    judges(model, "doubts", "56 bus")
    await talk.wait(days=1)
    await talk("I moved to Porto")

    assert "56 bus to work (may be out of date)" in (await talk("/memory")).text
    assert "doubtful since a later change] I take" in await notes(talk, model, room=None, text="which bus do I take?")
    await talk("/undo")
    assert "out of date" not in (await talk("/memory")).text
    await talk("I moved to Braga")
    assert "out of date" in (await talk("/memory")).text
    await talk("I take the 56 bus to work")
    assert "out of date" not in (await talk("/memory")).text


async def test_a_nickname_and_a_relation_reach_the_person_and_find_her_facts(family, model):
    hobby = {"subject": "Helga", "entities": [{"name": "Helga", "kind": "person"}]}
    learns(model, mother={"subject": "Helga", "entities": [HELGA]}, zither=hobby)
    await family("Helga is my mother, everyone calls her Oma", room=ROOM)
    await family("Helga plays the zither", room=ROOM)

    assert sent_to(await family("/tell Oma lunch is ready", user="bo"), "helga")
    assert sent_to(await family("/tell my mum lunch is ready"), "helga")
    assert not sent_to(await family("/tell my mother lunch is ready", user="bo"), "helga")
    await family("/remind Oma in 5 minutes to drink", user="bo")
    assert "drink" in sent_to(await family.wait(minutes=6), "helga")[-1]["text"]
    assert "zither" in (await family("/recall Oma", user="bo", room=ROOM)).text
    card = (await family("/who Oma", user="bo", room=ROOM)).text
    assert card.startswith("Helga (also Oma; ana's mother)") and "zither" in card


async def test_a_name_that_was_given_in_private_is_unknown_in_the_room(family, model):
    await family("/who Dragon = Helga")

    assert sent_to(await family("/tell Dragon hello"), "helga")
    assert not sent_to(await family("/tell Dragon hello", room=ROOM), "helga")
    assert "I don't know anyone called Dragon" in (await family("/who Dragon", room=ROOM)).text
    assert "Dragon" not in (await family("/who Helga", room=ROOM)).text


async def test_an_unlabelled_nickname_is_asked_about(offline):
    await offline.room(ROOM, "ana", "helga")
    await offline("/remember Helga ist meine Mutter, alle nennen sie Omi")

    asked = await offline("/tell Omi Essen ist fertig")

    assert asked.places == [("ana", None)] and "helga" in asked.text and asked.buttons[0] == "Yes"


async def test_two_spellings_are_asked_about_and_share_a_page_until_that_is_undone(family, model):
    def about(name):
        return {"subject": name, "entities": [{"name": name, "kind": "pet"}]}

    learns(model, carrots=about("Hoppel"), vet=about("Hopel"), sleeps=about("Хоппел"))
    await family("Hoppel loves carrots", room=ROOM)
    assert "Is Hopel the same as Hoppel?" in (await family("Hopel was at the vet", user="bo", room=ROOM)).text
    await family("/dream", room=ROOM)

    await family.press("The same", user="bo")
    await family("/dream", room=ROOM)

    for name in ("Hoppel", "Hopel"):
        page = (await family(f"/wiki {name}", room=ROOM)).text
        assert "carrots" in page and "vet" in page
    assert "Hopel" not in (await family("/wiki", room=ROOM)).text
    await family("/undo", user="bo", room=ROOM)
    assert "vet" not in (await family("/wiki Hoppel", room=ROOM)).text
    assert "vet" in (await family("/wiki Hopel", room=ROOM)).text


async def test_names_are_separated_by_command_or_tool_and_bad_input_is_named(family, model):
    learns(model, mother={"subject": "Helga", "entities": [HELGA]})
    await family("Helga is my mother, everyone calls her Oma", room=ROOM)

    model.chat = [call("merge_or_split", name="Oma", other="Helga", same=False), "✓"]
    assert "Oma is not Helga" in (await family("no, Oma is someone else", user="bo", room=ROOM)).text
    assert not sent_to(await family("/tell Oma hello"), "helga")
    await family("/who Oma = Helga", room=ROOM)
    assert sent_to(await family("/tell Oma hello"), "helga")
    for words in ("= Helga", "Helga = helga", f"{'x' * 101} = Helga"):
        assert "two different names" in (await family(f"/who {words}")).text


async def test_erasing_a_name_takes_its_page_and_leaves_the_other_facts(talk, model, everything_stored):
    learns(model, knits={"subject": "Oma", "entities": [{"name": "Oma", "kind": "person"}]})
    await talk("Oma knits socks")
    await talk("/who Oma = Brunhilde")
    await talk("/dream")

    await talk("/forget Brunhilde")
    await talk("yes")

    assert "brunhilde" not in (await everything_stored()).lower()
    assert "socks" in (await talk("/wiki Oma")).text


@pytest.mark.parametrize(("relation", "noun"), [("meine Mutter", "Mutter"), ("моя мама", "мама"), ("私の母", "母")])
async def test_a_relation_works_in_the_words_of_its_speaker_and_only_for_them(family, model, relation, noun):
    learns(model, Helga={"subject": "Helga", "entities": [HELGA | {"role_as_said": relation}]})
    await family(f"Helga: {relation}", room=ROOM)

    for words in (relation, noun, "my mother"):
        assert (await family(f"/who {words}")).text.startswith("Helga (also Oma; ana's mother)")
    assert "“hallo”" in sent_to(await family(f"/tell {relation} hallo"), "helga")[0]["text"]
    assert "I don't know anyone" in (await family(f"/who {relation}", user="bo")).text
    assert not sent_to(await family(f"/tell {relation} hallo", user="bo"), "helga")


async def test_the_words_of_a_relation_stay_private_and_go_with_their_fact(family, model, everything_stored):
    learns(model, Helga={"subject": "Helga", "entities": [HELGA | {"role_as_said": "meine Ziehmutter"}]})
    await family("Helga ist meine Ziehmutter")
    assert (await family("/who meine Ziehmutter")).text.startswith("Helga")
    assert "Helga" not in (await family("/who meine Ziehmutter", room=ROOM)).text

    await family("/forget Ziehmutter")
    await family("yes")

    assert "ziehmutter" not in (await everything_stored()).lower()
    assert "Helga" not in (await family("/who meine Ziehmutter")).text


async def test_an_unlabelled_relation_of_several_words_is_not_sent_as_part_of_the_message(offline):
    await offline.room(ROOM, "ana", "helga")
    await offline("/remember Helga ist meine Mutter")

    assert "Mutter" not in (await offline("/tell meine Mutter hallo")).text
    assert "“hallo”" in sent_to(await offline.press("Yes"), "helga")[0]["text"]


@pytest.mark.parametrize("command", ["/who Helga", "/recall Ramipril", "/profile Helga"])
async def test_no_lookup_gives_one_side_of_a_disagreement_as_current(family, model, command):
    kind = {"kind": "preference"} if command.startswith("/profile") else {}
    learns(model, myself=dose("5 mg", "self", **kind), halved=dose("2.5 mg", "Helga", **kind))
    await family("I take Ramipril 5 mg myself", user="helga", room=ROOM)
    judges(model, "replaces", "5 mg")
    await family("Helga's Ramipril was halved to 2.5 mg", user="bo", room=ROOM)

    lines = [line for line in (await family(command)).text.splitlines() if "disputed" in line]

    assert sorted("myself" in line for line in lines) == [False, True]


async def test_two_doses_from_rooms_that_cannot_read_each_other_are_marked_for_a_member_of_both(family, model):
    await family.room("carers", "ana", "cy")
    learns(model, **{"10 mg": dose("10 mg"), "5 mg": dose("5 mg")})
    await family("Oma takes Ramipril 5 mg", user="bo", room=ROOM)
    await family("Oma takes Ramipril 10 mg", user="cy", room="carers")

    for command in ("/who Oma", "/recall Ramipril"):
        assert (await family(command)).text.count("disputed") == 2
        assert "disputed" not in (await family(command, user="bo")).text


async def test_a_doubled_sign_joins_two_names_and_a_further_sign_is_refused(offline):
    for words in ("a = b = c", "Oma === Helga", "Oma = Helga != Ingrid", "Oma＝Helga≠Ingrid"):
        refused = await offline(f"/who {words}")
        assert "two names at a time" in refused.text and refused.facts == {}

    assert (await offline("/who Oma == Helga")).facts == {"Oma is Helga": "current"}
    assert (await offline("/who Oma")).text.startswith("Helga (also Oma)")
    assert "Oma is not Helga" in (await offline("/who Oma !== Helga")).text


async def test_two_speakers_mothers_of_one_name_are_asked_about_and_can_be_separated(family, model):
    def maria(**more):
        return {"subject": "María", "entities": [{"name": "María", "kind": "person", **more}]}

    async def cards(words, user="ana"):
        texts = [each["text"] for each in (await family(f"/who {words}", user=user, room=ROOM))["sent"]]
        return [[word for word in ("Porto", "Lima", "chess") if word in text] for text in texts]

    learns(model, mother=maria(role="mother"), chess=maria())
    await family("My mother María lives in Porto", room=ROOM)
    asked = await family("My mother María lives in Lima", user="bo", room=ROOM)
    assert "I take María (ana's mother; bo's mother) to be one person" in asked.text

    assert "bo's María is not the María whom others mean" in (await family.press("Different", "bo")).text
    await family("María plays chess", user="bo", room=ROOM)

    assert await cards("María") == [["Porto"], ["Lima", "chess"]]
    assert await cards("my mother") == [["Porto"]] and await cards("my mother", "bo") == [["Lima", "chess"]]
    assert "Only someone who has spoken of" in (await family("/who María = María", user="helga", room=ROOM)).text
    await family("/who María = María", room=ROOM)
    assert len(await cards("María")) == 2
    await family("/who María = María", user="bo", room=ROOM)
    assert await cards("María") == [["Porto", "Lima", "chess"]]
    assert "one person" not in (await family("My mother María is 80", user="bo", room=ROOM)).text
    await family("/who my mother != María", room=ROOM)
    assert await cards("María") == [["Porto"], ["Lima", "chess"]]
