"""A new question never silently replaces an open one, and each is answered once."""

from tests.stand_ins.model import call


async def test_kith_returns_to_a_question_that_another_interrupted(offline):
    await offline("remind me to call mum")
    await offline("remind me to buy milk")

    report = await offline("tomorrow at 5pm")
    assert report.reminders == {"buy milk": ["2027-03-11T17:00"]}
    assert report["sent"][-1]["text"] == "Back to “call mum”: When shall I remind you?"

    report = await offline("friday at 9am")
    assert report.reminders == {"buy milk": ["2027-03-11T17:00"], "call mum": ["2027-03-12T09:00"]}
    assert "Back to" not in report.text


async def test_a_confirmation_leaves_an_earlier_question_open(offline):
    await offline("/remember I keep axolotls")
    await offline("remind me to call mum")
    await offline("/forget axolotls")

    report = await offline("yes")
    assert (report.facts, "Back to “call mum”" in report.text) == ({}, True)
    assert list((await offline("tomorrow at 9")).reminders) == ["call mum"]


async def test_an_answer_goes_to_the_question_that_it_fits(offline):
    await offline("/remember I keep axolotls")
    await offline("/forget axolotls")
    await offline("remind me to call mum")

    report = await offline("tomorrow at 9")
    assert (list(report.reminders), list(report.facts)) == (["call mum"], ["I keep axolotls"])
    assert (await offline("yes")).facts, "a yes after other talk must not erase"
    assert (await offline.press("Forget")).facts == {}


async def test_asking_about_the_same_thing_twice_leaves_one_question(offline):
    await offline("remind me to call mum")
    await offline("remind me to call mum")

    assert "Back to" not in (await offline("tomorrow at 9")).text
    assert (await offline.person()).open_questions == []


async def test_a_question_that_was_passed_over_takes_no_later_message(offline):
    await offline("remind me to call mum")
    await offline("I like trains")

    assert (await offline("tomorrow at 9")).reminders == {}


async def test_a_question_answered_in_words_spends_its_buttons(offline):
    await offline("/remember I keep axolotls")
    await offline("/forget axolotls")
    await offline("no")

    assert list((await offline.press("Forget")).facts) == ["I keep axolotls"]


async def test_a_question_in_a_room_and_one_in_private_are_both_open(offline):
    await offline("remind me to call the clinic")
    await offline("remind me to bring cake", room="family")

    report = await offline("tomorrow at 9", room="family")
    assert "clinic" not in report.text
    assert set((await offline("friday at 9")).reminders) == {"bring cake", "call the clinic"}


async def test_the_agents_question_takes_the_answer_before_an_older_one(talk, model):
    await talk("/remind me to call mum")
    model.chat = [call("ask_person", question="Which day?"), "Noted."]
    await talk("book a hotel")

    report = await talk("tomorrow")
    assert (report.reminders, report["sent"][0]["text"]) == ({}, "Noted.")
    assert "Back to “call mum”" in report.text


async def test_erasing_a_request_closes_its_question(offline, store):
    await offline("remind me to collect the zolpidem")
    await offline("/forget zolpidem")

    assert "Back to" not in (await offline("yes")).text
    assert "zolpidem" not in repr(await store.database.offers.find().to_list() + [await offline.person()])
