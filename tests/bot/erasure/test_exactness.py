"""Erasure finds the words in any script, takes only what its preview named, and never another person's."""

import json
import re
from unittest.mock import AsyncMock

import pytest

from bot.core.services.personal_data.repository import OwnedRecords
from bot.infra.keyring import Keyring
from bot.runtime.migrations import stored_format
from memory.erasure.eraser import Eraser
from tests.stand_ins.model import call
from tests.talking import finds_repeats, learns, tracks_once

AXOLOTLS = "I keep axolotls"


async def forget(talk, words, user="ana"):
    await talk(f"/forget {words}", user)
    return await talk.press("Forget", user)


async def note(talk, title, user="ana", room=None):
    return (await talk(f"/wiki {title}", user, room=room)).text


@pytest.mark.parametrize(
    ("words", "said", "trace"),
    [
        ("my mum", ["my mum likes tea", "Mum lives in Leeds", "my mother is 80"], "mum"),
        ("Straße", ["Ich wohne in der Langen Straße", "die STRASSE ist laut"], "langen"),
        ("Jose Nunez", ["My therapist is José Núñez", "Núñez, José: Tuesdays"], "núñez"),
        ("カステラ", ["母はカステラが好きです", "ｶｽﾃﾗを買う"], "好き"),
        ("बेटी", ["मेरी बेटी दिल्ली में है"], "बेटी"),
    ],
)
async def test_everything_with_the_words_goes(offline, everything_stored, words, said, trace):
    staying = [AXOLOTLS, "मेरा बेटा दिल्ली में है"]
    for text in [*said, *staying]:
        await offline(f"/remember {text}")
    await offline(f"/recall {words}")
    report = await forget(offline, words)
    assert (list(report.facts), report.text[:9]) == (staying, "Forgotten")
    assert trace not in await everything_stored()


async def test_a_fact_goes_though_the_model_left_out_one_of_the_words(talk, model):
    said = "Meine Mutter wohnt in Köln, und ich esse vegan."
    facts = [{"quote": said, "text": text} for text in ("Mutter wohnt in Köln", "Isst vegan")]
    model.structured["extract"] = [{"facts": facts}]
    await talk(said)
    assert list((await forget(talk, "meine Mutter")).facts) == ["Isst vegan"]


async def test_a_fact_that_only_resembles_the_words_goes_only_if_it_is_chosen(talk):
    await talk("/remember I am allergic to peanuts")
    await talk("is a shellfish allergy common?")
    preview = await talk("/forget shellfish allergy")
    assert "will stay:\n\n1. I am allergic to peanuts" in preview.text
    assert list((await talk.press("Forget")).facts) == ["I am allergic to peanuts"]
    assert "Nothing of yours has those words" in (await talk("/forget food allergies")).text
    assert (await talk.press("Forget")).facts == {}


async def test_anothers_note_stays_and_only_a_quotation_in_it_is_blanked(talk, model, everything_stored):
    await talk("/remember I am allergic to shellfish", room="family")
    await talk("hello", "gus", room="family")
    model.chat = [
        call("write_note", title="Fish pie", text="Poach the cod and prawns\nAna is allergic to shellfish"),
        "✓",
    ]
    await talk("write down my fish pie recipe", "gus")
    model.chat = [call("change_list", action="add", items=["shellfish stock"], more=False)]
    await talk("add shellfish stock to my list", "gus")

    assert "Poach" not in (await talk("/forget shellfish")).text
    [told] = [each["text"] for each in (await talk.press("Forget"))["sent"] if each["user"] == "gus"]
    assert "blanked" in told and "allergic" not in await everything_stored()
    assert "Poach the cod and prawns\nAna is […] to […]" in await note(talk, "Fish pie", "gus")
    assert "shellfish stock" in (await talk("/list", "gus")).text


async def test_ones_own_notes_on_other_things_stay(talk, model):
    await talk("/remember I am seeing a therapist for anxiety")
    for title, text in [("Sleep", "No screens after ten, it helps me calm down"), ("Vet", "See Dr Lee about Rex")]:
        model.chat = [call("write_note", title=title, text=text), "✓"]
        await talk(f"make a note on {title}")
    await forget(talk, "therapist")
    assert "No screens" in await note(talk, "Sleep") and "Rex" in await note(talk, "Vet")


async def test_only_the_matching_line_item_or_reminder_goes(talk, model, everything_stored):
    await talk("/wiki note Trip: pack the tent\nfeed the axolotl\nbook the ferry")
    await talk("/list shopping: add milk, axolotl food, eggs")
    model.chat = [
        call("set_reminder", what="axolotl vet", when="in 1 hour", more=False)
        + call("set_reminder", what="call Bo", when="in 1 hour", more=False)
    ]
    await talk("in an hour: axolotl vet\nand call Bo")

    preview = (await talk("/forget axolotl")).text
    assert all(
        each in preview for each in ("Trip: feed the axolotl", "shopping: axolotl food", "reminders: axolotl vet")
    )
    assert "ferry" not in preview
    await talk.press("Forget")
    assert "axolotl" not in await everything_stored()
    await talk("/wiki note Trip: bring boots")
    assert (await note(talk, "Trip")).count("the ") == 2 and "bring boots" in await note(talk, "Trip")
    assert (await talk("/list shopping")).buttons == ["✓ milk", "✓ eggs"]
    assert "and call Bo" in [each["text"] for each in (await talk(recall="call Bo"))["found"]]
    assert (await talk.wait(hours=1)).text == "⏰ call Bo"


async def test_a_line_that_outlived_its_message_goes_with_its_person(offline, everything_stored):
    await offline("/wiki note Trip: Bo brings the tent", "bo", room="family")
    await offline("/wiki note Trip: the ferry is at nine", room="family")
    await offline("/wiki note Trip: feed the axolotl", room="family")
    await forget(offline, "wiki Trip axolotl")
    await forget(offline, "everything")
    assert "ferry" not in await everything_stored() and "tent" in await note(offline, "Trip", "bo", "family")


async def test_what_has_come_to_match_since_gets_a_new_preview(offline):
    await offline(f"/remember {AXOLOTLS}")
    await offline("/forget axolotls")
    await offline("/remind in 2 hours feed the axolotls")
    again = await offline.press("Forget")
    assert "reminders: feed the axolotls" in again.text and (len(again.facts), len(again.reminders)) == (1, 1)
    done = await offline.press("Forget")
    assert (done.facts, done.reminders) == ({}, {})


async def test_kith_does_not_say_forgotten_while_something_is_left(offline, monkeypatch):
    async def nothing(*_):
        return []

    await offline("/remind in 2 hours feed the axolotls")
    await offline("/forget axolotls")
    monkeypatch.setattr(Eraser, "_own_records", nothing)
    assert "when I looked again I found more" in (await offline.press("Forget")).text


async def test_a_long_preview_names_the_rest_in_a_file(offline):
    await offline("/list tanks: add " + ", ".join(f"axolotl {number}" for number in range(45)))
    [file, _] = (await offline("/forget axolotl"))["sent"]
    assert file["file"] and "all 46 things" in file["text"]


async def test_shared_things_outlive_one_contributor(offline):
    in_team = {"room": "team"}
    await offline("/todo add clean the gutters by Friday", "tom", **in_team)
    await offline("/decisions add venue: the old mill", "tom", **in_team)
    await offline("/todo move gutters to Monday", "ann", **in_team)
    await offline("/todo add tom: paint the shed by Friday", "ann", **in_team)
    await offline("/todo take shed", "tom", **in_team)
    await offline("/decisions add venue: the town hall", "ann", **in_team)

    await forget(offline, "everything", "ann")
    todo, decisions = [(await offline(command, "tom", **in_team)).text for command in ("/todo", "/decisions")]
    assert "clean the gutters (due Fri 12 Mar)" in todo and "paint the shed" in todo
    assert "old mill" in decisions and "town hall" not in decisions


async def test_forgetting_ones_words_blanks_them_in_a_task_that_another_took(offline, everything_stored):
    await offline("/todo", "tom", room="team")
    await offline("/todo add tom: drive Zelda home by Friday", "ann", room="team")
    await offline("/todo take home", "tom", room="team")
    report = await forget(offline, "Zelda", "ann")
    assert ("tom", None) in report.places and "zelda" not in await everything_stored()
    assert "tom: " in (await offline("/todo", "tom", room="team")).text


@pytest.mark.parametrize("judged", [True, False])
async def test_a_paraphrase_goes_by_the_models_verdict_or_else_if_it_was_recalled(
    talk, model, everything_stored, judged
):
    await talk("/remember I have shingles")
    model.chat = ["It is a painful viral rash.", "Silver rain falls on the harbour."]
    await talk("how are you?" if judged else "what illness do I have?")
    await talk("a poem please")
    if judged:
        finds_repeats(model, "rash")
    await forget(talk, "shingles")
    stored = await everything_stored()
    assert [word for word in ("viral rash", "Silver") if word.lower() in stored] == ["Silver"]


async def test_a_german_reply_does_not_go_for_its_capitals_or_common_words(talk, model, everything_stored):
    learns(model, Therapeut={})
    await talk("Ich habe am Montag einen Termin bei der Therapeutin.")
    model.chat = ["Der Bus kommt am Abend, und ich habe einen Schirm."]
    await talk("ein Gedicht bitte")
    await forget(talk, "Therapeutin")
    assert "schirm" in await everything_stored()


async def test_imported_lines_are_their_speakers_to_erase(offline, everything_stored, tmp_path):
    said = [("ana", "The cabin is booked"), ("bo", "I play the theremin"), ("cy", "I breed quails"), ("Di", "I knit")]
    messages = [
        {"id": n, "type": "message", "date": "2022-06-01T11:02:00", "from": who, "from_id": f"user{n}", "text": text}
        for n, (who, text) in enumerate(said, 1)
    ]
    (file := tmp_path / "result.json").write_text(json.dumps({"name": "family", "id": 7, "messages": messages}))
    for user in ("bo", "cy"):
        await offline("/list", user, room="family")
    await offline("/import", file=file, room="family")
    await offline(press="ana")

    async def left():
        stored = await everything_stored()
        return [word for word in ("cabin", "theremin", "quails", "i knit") if word in stored]

    await forget(offline, "everything", "bo")
    assert await left() == ["cabin", "quails", "i knit"]
    await forget(offline, "everything")
    assert await left() == ["quails"]
    await forget(offline, "quails", "cy")
    assert await left() == []


@pytest.mark.parametrize(
    ("said", "words", "trace"),
    [
        (["/remember Will is my ex", "/remember Will's address is 4 Elm Road"], "Will", "elm road"),
        (["/remember Ali'lerin evi büyük"], "Ali", "büyük"),
        (["/list divorce: add call the solicitor"], "divorce", "divorce"),
        (["/wiki note Doctors: therapist\nJosé Núñez, Tuesdays\nvet Lee"], "therapist Nunez", "núñez"),
    ],
)
async def test_no_place_keeps_the_words(offline, everything_stored, said, words, trace):
    for text in said:
        await offline(text)
    assert "Forgotten" in (await forget(offline, words)).text
    assert "don't know anything" in (await offline(f"/recall {trace}")).text
    assert trace not in await everything_stored()


async def test_a_word_at_the_start_of_a_line_goes_from_a_tools_call(talk, model, everything_stored):
    model.chat = [call("write_note", title="Shop", text="Things to buy\naxolotl food"), "✓"]
    await talk("write that down")
    await forget(talk, "axolotl")
    assert "axolotl" not in await everything_stored()


async def test_the_other_lines_of_a_fact_stay(offline, everything_stored):
    await offline("/remember red car\nred bus\nblue car\nI am allergic to penicillin")
    report = await forget(offline, "red car")
    assert report.facts == {"red bus\nblue car\nI am allergic to penicillin": "current"}
    assert "Forgotten" in report.text and "red car" not in await everything_stored()


async def test_quotation_marks_leave_another_form_of_the_word(offline):
    for text in ("der Termin bei Frau Müller", "der Müll kommt am Freitag"):
        await offline(f"/remember {text}")
    assert '/forget "muller"' in (await offline("/forget muller")).text
    assert list((await forget(offline, '"muller"')).facts) == ["der Müll kommt am Freitag"]


async def test_a_fact_from_another_line_stays_though_it_has_one_of_the_words(talk, model):
    lines = ["termin bei dr weber am mittwoch", "reifen wechseln bei autohaus weber"]
    texts = ["Termin bei Dr. Weber am Mittwoch", "Reifen wechseln bei Autohaus Weber"]
    model.structured["extract"] = [{"facts": [{"quote": q, "text": t} for q, t in zip(lines, texts, strict=True)]}]
    await talk("\n".join(lines))
    assert list((await forget(talk, "dr weber")).facts) == texts[1:]


async def test_what_is_left_of_a_forward_is_still_a_forward(talk):
    await talk("Forwarded message:\nA message from Zelda.\nI am pregnant")
    await forget(talk, "the message from Zelda")
    [left] = await talk.kith.memory.log.recent(await talk.scope(), "replay:@ana")
    assert (left.text, left.untrusted) == ("Forwarded message:\nI am pregnant", True)


async def test_a_commitment_stays_when_another_from_its_message_goes(talk, model):
    tasks = ["book the venue", "ring the plumber"]
    tracks_once(model, {"commitments": [{"task": task, "owner": "ann", "lines": [1]} for task in tasks]})
    await talk("I will book the venue\nI will ring the plumber", "ann", room="team")
    await talk("/todo move venue to Monday", "tom", room="team")
    await forget(talk, "plumber", "ann")
    todo = (await talk("/todo", "tom", room="team")).text
    assert "book the venue (due Mon 15 Mar" in todo and "plumber" not in todo


async def test_a_reply_that_repeats_a_leavers_task_goes_though_another_had_moved_it(talk, model, everything_stored):
    await talk("/todo add ann: drive Zephyrine home by Friday", "ann", room="team")
    await talk("/todo move home to Monday", "tom", room="team")
    model.chat = ["Zephyrine comes to mind."]
    await talk("anything else?", "tom", room="team")
    await forget(talk, "everything", "ann")
    assert "zephyrine" not in await everything_stored()


@pytest.mark.parametrize("linked_in_format_2", [False, True])
async def test_a_task_follows_its_owner_to_a_linked_account(
    offline, store, everything_stored, monkeypatch, linked_in_format_2
):
    await offline("/todo add ann: drive Zephyrine home by Friday", "ann", room="team")
    await offline("/todo move home to Monday", "tom", room="team")
    if linked_in_format_2:
        monkeypatch.setattr("memory.transfer.merging.reassign_commitments", AsyncMock())
    await offline(re.search(r"/link \S+", (await offline("/link", "cy")).text)[0], "ann")
    await offline.press("Link", "cy")
    await offline.press("Link", "ann")
    if linked_in_format_2:
        await stored_format(offline.kith.get(Keyring)).migrations[1](store)

    assert "Zephyrine" in (await offline("/todo", "ann")).text
    await forget(offline, "everything", "ann")
    assert "zephyrine" not in await everything_stored()


async def test_a_leaver_is_warned_of_a_rooms_safety_facts_and_their_task_is_not_reopened(offline):
    await offline("/remember Mia is allergic to hazelnuts", "tom", room="family")
    await offline("/todo add tom: fix the bike by Friday", room="family")
    await offline("/todo done bike", "tom", room="family")
    assert "safety facts" in (warning := (await offline("/forget everything", "tom")).text) and "hazelnuts" in warning
    await offline.press("Forget", "tom")
    assert "bike" not in (await offline("/todo", room="family")).text


async def test_the_model_is_told_of_a_preview_but_not_its_words(talk, model):
    await talk("/remember I keep axolotls")
    await talk("/forget everything")
    await talk("ja")
    assert model.asked()[-1]["messages"][-3]["content"].startswith("[A preview of an erasure.")


async def test_words_from_ones_own_file_are_not_blanked(talk, model, tmp_path):
    await talk("/remember I am allergic to shellfish", room="family")
    await talk("hello", "gus", room="family")
    (file := tmp_path / "recipe.txt").write_text("For the soup you need shellfish stock and leeks.")
    await talk(user="gus", file=file)
    model.structured["check_request"] = {"asked_for": True}
    model.chat = [call("change_list", action="add", items=["shellfish stock"], more=False)]
    await talk("put what the soup needs on my list", "gus")
    await forget(talk, "shellfish")
    assert "shellfish stock" in (await talk("/list", "gus")).text


async def test_blanking_is_done_after_a_crash_and_a_new_watch_gets_a_new_preview(talk, model, tmp_path, monkeypatch):
    (file := tmp_path / "letter.txt").write_text("Ana's oncology appointment is on 3 May.")
    await talk(file=file, room="family")
    model.structured["check_request"] = {"asked_for": True}
    model.chat = [call("set_reminder", what="drive Ana to oncology", when="3 May at 9", more=False)]
    await talk("remind me of the appointment", "gus", room="family")
    await talk("/forget oncology")
    await talk("/watch letter.txt", room="family")
    assert "watches: letter.txt" in (await talk.press("Forget")).text

    async def crash_once(*_):
        monkeypatch.undo()
        raise OSError

    monkeypatch.setattr(OwnedRecords, "reword", crash_once)
    await talk.press("Forget")
    assert list((await talk.wait("gus", minutes=5)).reminders) == ["drive Ana to […]"]
