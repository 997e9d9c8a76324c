from datetime import timedelta

import pytest

from bot.features.memory.phrases import as_command
from tests.stand_ins.model import call
from tests.talking import judges, learns


@pytest.fixture
async def three_kids(talk, model):
    learns(model)
    judges(model, "replaces", "two kids")
    await talk("I have two kids.")
    await talk.wait(weeks=3)
    return await talk("I have three kids now.")


async def test_a_change_leaves_one_current_fact_with_its_past_and_its_evidence(start, three_kids):
    talk = await start(model="none")
    assert three_kids.facts == {"I have two kids.": "replaced", "I have three kids now.": "current"}
    assert "Updated: I have three kids now (before: I have two kids)." in three_kids.text
    for command in ("/history kids", "/why kids", "how do you know I have three kids?"):
        answer = (await talk(command)).text
        assert "“I have two kids.”" in answer
        assert "“I have three kids now.”" in answer
    assert "three kids" in (await talk("what has changed since March?")).text


async def test_undo_brings_the_old_fact_back(talk, model, three_kids):
    model.chat = [call("undo", more=False)]
    report = await talk("undo that")
    assert "holds again: I have two kids." in report.text
    assert [text for text, status in report.facts.items() if status == "current"] == ["I have two kids."]


async def test_a_doubtful_change_is_asked_about(talk, model):
    learns(model)
    await talk("I live in Leeds.")
    model.structured["judge"] = {"verdicts": [{"known": 1, "relation": "replaces", "sure": False}]}
    asked = await talk("I live in Porto.")
    assert set(asked.facts.values()) == {"disputed"}
    assert (await talk.press("The new one")).facts["I live in Porto."] == "current"
    assert "used already" in (await talk.press("The old one")).text


async def test_a_move_told_to_a_room_names_the_old_home_only_in_private(talk, model):
    learns(model)
    judges(model, "replaces", "Leeds")
    await talk("I live in Leeds.")
    report = await talk("I moved to Porto.", room="family")
    assert report.facts["I live in Leeds."] == "replaced"
    assert {each["room"] for each in report["sent"] if "Leeds" in each["text"]} == {None}


async def test_learning_catches_up_after_an_outage(talk, model):
    learns(model)
    model.down = True
    report = await talk("I keep axolotls.")
    assert ("can't reach my model" in report.text, report.facts) == (True, {})
    assert "Reminder set" in (await talk("remind me in 2 hours to feed them")).text
    model.down = False
    assert (await talk.wait(minutes=10)).facts["I keep axolotls."] == "current"


async def test_what_was_said_with_no_model_is_learned_once_there_is_one(start, offline, model):
    await offline("I keep axolotls.")
    learns(model)
    talk = await start()
    await talk.kith.queue.hurry("background")
    assert (await talk.wait(minutes=1)).facts == {"I keep axolotls.": "current"}


async def test_with_no_model_a_question_is_answered_from_recall(offline):
    await offline("My dentist is Dr Okafor.")
    assert "Dr Okafor" in (await offline("who is my dentist?")).text
    assert "don't know" in (await offline("which submarine do I own?")).text


async def test_malformed_extraction_changes_nothing(talk, model):
    model.structured["extract"] = "I think they keep axolotls"
    assert (await talk("I keep axolotls.")).facts == {}
    assert ["axolotls." in request.text for request in model.asked("extract")] == [True, True, False, False]


async def test_a_taste_in_style_holds_from_the_next_reply(talk, model):
    await talk("shorter, please")
    await talk("tell me about Lisbon", room="family")
    assert "Style:" in model.asked()[-1].text


async def test_personal_commands_in_a_room_answer_in_private(offline):
    await offline("/remember I take lithium")
    for command in ("/memory", "/recall lithium", "/why lithium", "/history lithium", "/forget lithium", "/reminders"):
        assert set((await offline(command, room="family")).places) == {("ana", None)}


async def test_a_room_cannot_tell_whether_a_private_fact_exists(offline):
    await offline("/remember I take lithium")
    for words in ("I take lithium", "I own a submarine"):
        assert (await offline(f"how do you know {words}?", room="family")).places == [("ana", None)]


async def test_sharing_shows_a_room_the_fact_once_the_person_confirms(offline):
    async def room_finds():
        return [found["text"] for found in (await offline(user="bo", room="family", recall="vegetarian"))["found"]]

    await offline("/remember I am vegetarian")
    assert (await offline("/share vegetarian", room="family")).buttons == ["Share with family", "Cancel"]
    assert await room_finds() == []
    await offline.press(0)
    assert await room_finds() == ["I am vegetarian"]
    await offline("/unshare vegetarian")
    assert await room_finds() == []


async def test_why_explains_the_last_answer(talk):
    await talk("/remember my dentist is Dr Okafor")
    await talk("who is my dentist?")
    assert "my dentist is Dr Okafor" in (await talk("/why")).text


async def test_forget_shows_what_will_go_and_then_leaves_nothing_of_it(talk, model, everything_stored):
    learns(model)
    model.chat = ["Lithium, noted.", "You take lithium."]
    await talk("I take lithium for my mood.")
    await talk("which medicine do I take for my mood?")
    await talk("/remind me every day at 8 to take lithium")
    await talk("/remember I keep axolotls")
    model.chat = [call("forget", about="the lithium", more=False)]
    preview = await talk("forget about the lithium")
    assert "reminders: take lithium" in preview.text
    assert "lithium" in await everything_stored()
    report = await talk.press("Forget")
    assert (list(report.facts), report.reminders) == (["I keep axolotls"], {})
    assert (await talk.wait(days=2)).text == ""
    assert "lithium" not in await everything_stored()


async def test_forget_everything_leaves_nothing_of_the_person(talk, model, everything_stored):
    learns(model)
    await talk("I take lithium for my mood.", "zorblax")
    await talk("I keep axolotls at home.", "zorblax", room="family")
    await talk("remind me every day at 8 to floss", "zorblax")
    await talk("/list add marzipan", "zorblax")
    await talk("/link", "zorblax")
    await talk("I keep ferrets at home.", "bo", room="family")
    id = (await talk.person("zorblax")).id
    await talk("/forget everything", "zorblax")
    assert "Everything is erased" in (await talk.press("Forget", "zorblax")).text
    stored = await everything_stored()
    assert [
        word for word in ("zorblax", id, "lithium", "axolotl", "floss", "marzipan", "ferrets") if word in stored
    ] == ["ferrets"]


async def test_forget_reaches_what_was_entered_by_command(offline, everything_stored):
    await offline("/remind tomorrow at 9 to ring about the biopsy")
    await offline("/list add biopsy forms")
    await offline("/forget biopsy")
    await offline.press("Forget")
    assert "biopsy" not in await everything_stored()


async def test_forget_everything_reaches_other_peoples_tasks(talk, model, everything_stored):
    await talk("/remember I keep axolotls", room="family")
    model.chat = [call("ask_person", question="For how long?")]
    await talk("who keeps axolotls? find a sitter", "bo", room="family")
    await talk("/forget everything")
    await talk.press("Forget")
    assert "i keep axolotls" not in await everything_stored()


async def test_kith_speaks_chinese_to_those_who_do(offline):
    assert (await offline("记住：我对花生过敏")).text == "已记住：我对花生过敏"
    assert "花生" in (await offline("/recall allergy")).text


async def test_a_persons_words_never_become_markup(offline):
    said = "**bold** [x](https://example.org) @everyone <!channel> `tick`"
    assert (await offline(f"/remember {said}")).text == f"Remembered: {said}"


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Please remember that I'm vegan.", ("remember", "I'm vegan")),
        ("remember my sister is called Mia", ("remember", "my sister is called Mia")),
        ("What do you know about me?", ("memory", "")),
        ("forget what I said about Leeds", ("forget", "Leeds")),
        ("forget everything you know about me", ("forget", "everything")),
        ("share my diet with the family", ("share", "my diet")),
        ("忘掉我的地址", ("forget", "我的地址")),
        ("你记得我什么？", ("memory", "")),
        ("remember the spare key is with Mrs Costa", ("remember", "the spare key is with Mrs Costa")),
        ("don't forget that Dana is our contact", ("remember", "Dana is our contact")),
        ("share Leo's allergy with the family", ("share", "Leo's allergy")),
        ("remember the time we were in Rome", None),
        ("remember the milk", None),
        ("forget it", None),
        ("remember when we went to Rome?", None),
        ("remember to buy milk", None),
        ("I always forget my keys", None),
        ("忘记了带钥匙", None),
        ("how do you know when bread is done?", None),
    ],
)
def test_plain_language_forms(text, meant):
    assert as_command(text) == meant


@pytest.mark.parametrize(
    ("answer", "minutes", "kept"),
    [
        ("Yes!", 1, False),
        ("forget", 1, False),
        ("好的", 1, False),
        ("no", 1, True),
        ("yes, but why", 1, True),
        ("yes", 20, True),
    ],
)
async def test_a_typed_answer_settles_what_to_forget_while_the_question_is_fresh(offline, answer, minutes, kept):
    await offline("/remember I keep ferrets")
    await offline("/forget ferrets")
    await offline.wait(minutes=minutes)
    assert bool((await offline(answer)).facts) == kept


async def test_a_typed_yes_does_not_forget_everything_or_outlive_a_pressed_cancel(offline):
    await offline("/remember I keep ferrets")
    await offline("/forget everything")
    assert (await offline("yes")).facts
    await offline("/forget ferrets")
    await offline.press("Cancel")
    assert (await offline("yes")).facts


async def test_words_in_more_messages_than_a_batch_are_all_forgotten(offline, monkeypatch):
    monkeypatch.setattr("memory.erasure.eraser._BATCH", 2)
    for number in range(5):
        await offline(f"The ferret hid sock number {number}")
    await offline("/forget ferret")
    await offline.press("Forget")
    assert not await offline.store.database.log.count_documents({"text": {"$regex": "ferret"}})


async def test_a_typed_yes_also_answers_a_preview_that_the_model_asked_for(talk, model):
    await talk("/remember I keep ferrets")

    def later(_):
        talk.clock.advance(timedelta(seconds=3))
        return "Just confirm, and they are gone."

    model.chat = [call("forget", about="ferrets"), later]
    await talk("They have moved out, so wipe the ferrets from your mind")
    assert not (await talk("yes")).facts


async def test_in_a_room_what_changed_covers_everyone_there_and_nothing_private(talk, model):
    await talk("/remember The launch is in April", "bo", room="team")
    await talk("/remember I am job hunting", "bo")
    model.chat = [call("search_memory", query="news", changed_since="2027-03-08")]
    await talk("Sum up our week", room="team")
    assert "The launch is in April" in model.asked()[-1].last
    assert "job hunting" not in model.asked()[-1].text


async def test_a_date_with_no_time_is_given_none_in_another_zone(talk, model):
    learns(model, launch={"when": "2027-04-02"})
    await talk("The launch is on 2 April", "bo", room="team")
    await talk("/timezone New York")
    await talk("When is the launch?", room="team")
    assert "fact, from bo] The launch is on 2 April" in model.asked()[-1].text
