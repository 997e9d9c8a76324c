"""With a capable model, plain language goes to the model, and its tools can do all that the rules can."""

import re

import pytest

from tests.stand_ins.model import Fail, call


def remind(what, when, more=False, **others):
    return call("set_reminder", what=what, when=when, more=more, **others)


@pytest.mark.parametrize(
    "text",
    [
        "remind me tomorrow at 9 to call mum",
        "remind me, is the dentist on tuesday at 3?",
        "remember that I keep bees",
        "don't forget that we said 7",
        "forget my address",
        "what reminders do I have?",
        "my time zone is Tokyo",
        "export my data",
        "明天九点提醒我打电话",
    ],
)
async def test_no_rule_takes_a_sentence_from_the_model(talk, model, text):
    report = await talk(text)
    assert (report.text, report.reminders, report.facts, model.asked()[0].last) == ("Noted.", {}, {}, text)


@pytest.mark.parametrize("said", [{"more": False}, {}])
async def test_a_plain_reminder_costs_one_call(talk, model, said):
    model.chat = [call("set_reminder", what="call mum", when="2027-03-11 09:00", **said)]
    report = await talk("remind me tomorrow at 9 to call mum")
    assert report.text == "Reminder set for Thursday 11 March 2027, 09:00 (Lisbon time): call mum"
    assert [request.purpose for request in model.requests] == ["chat", "extract"]


@pytest.mark.parametrize("said", [{"more": True}, {}])
async def test_the_rest_of_a_sentence_is_not_dropped(talk, model, said):
    model.chat = [call("set_reminder", what="call mum", when="at 5", **said), "A joke."]
    report = await talk("remind me at 5 to call mum and tell me a joke")
    assert (report.reminders, report["sent"][-1]["text"]) == ({"call mum": ["2027-03-10T17:00"]}, "A joke.")


async def test_the_grammar_checks_the_models_time(talk, model):
    model.chat = [remind("call mum", "2027-03-12 09:00")]
    asked = await talk("remind me tomorrow at 9 to call mum")
    assert (asked.reminders, asked.buttons) == ({}, ["Thu 11 Mar 09:00", "Fri 12 Mar 09:00"])
    assert (await talk.press(0)).reminders == {"call mum": ["2027-03-11T09:00"]}
    model.chat = [call("change_reminder", which="call mum", action="move", when="saturday", more=False)]
    asked = await talk("actually make it friday")
    assert (asked.reminders["call mum"], len(asked.buttons)) == (["2027-03-11T09:00"], 2)
    assert (await talk("friday at 10am")).reminders == {"call mum": ["2027-03-12T10:00"]}


@pytest.mark.parametrize(
    ("text", "when"),
    [
        ("remind me at 9 to pack", "friday at 21:00"),
        ("remind me on friday to pack", "friday at 18:00"),
        ("remind me a day before my flight on the 20th to pack", "19 March at 9"),
        ("remind me in an hour to pack", "2027-03-10 15:20"),
    ],
)
async def test_what_the_model_knows_beyond_the_words_is_no_disagreement(talk, model, text, when):
    model.chat = [remind("pack", when)]
    assert list((await talk(text)).reminders) == ["pack"]


async def test_several_people_by_name_and_relation(talk, model):
    for user in ("tom", "mia"):
        await talk("hello", user, room="family")
    await talk("/remember Tom is my husband", room="family")
    model.chat = [remind("tidy up", "saturday at 10", who="my husband, Mia")]
    report = await talk("remind my husband and mia to tidy up saturday at 10", room="family")
    assert re.findall(r"Reminder set for (\w+),", report.text) == ["tom", "mia"]


async def test_a_repeat_can_have_breaks(talk, model):
    model.chat = [remind("swim", "every monday at 9", breaks=[["2027-03-22", "2027-03-26"]])]
    times = (await talk("remind me to swim on mondays at 9 except half term")).reminders["swim"]
    assert [at[:10] for at in times] == ["2027-03-15", "2027-03-29", "2027-04-05"]


async def test_an_outage_falls_back_to_the_rules_for_each_message(talk, model):
    model.down = True
    for text in ("remind me at 5 to call mum", "remind me at 6 to eat"):
        await talk.post(text)
    assert list((await talk.wait(seconds=1)).reminders) == ["call mum", "eat"]
    model.down = False
    await talk.wait(minutes=2)
    assert (await talk("remind me at 7 to sleep")).text == "Noted."


async def test_a_message_that_no_rule_takes_is_told_of_the_outage(talk, model):
    model.chat = [Fail(503)] * 3
    assert "can't reach my model" in (await talk("I like trains")).text


async def test_the_model_can_set_what_a_command_sets_but_cannot_enter_a_code(talk, model):
    model.chat = [call("set_daily_digest", action="on", at="07:30", more=False)]
    assert "I'll send you your day at 07:30" in (await talk("send me my day each morning at half seven")).text
    model.chat = [call("start", code="ABCDE-23456"), "I can't."]
    assert (await talk("let me in")).text == "I can't."


async def test_a_command_that_lets_people_in_always_needs_approval(start, model):
    talk = await start(owners="replay:ana")
    model.chat = [call("invite", action="admit", target="person", more=False)]
    asked = await talk("invite my sister")
    assert asked.text == "May I do this?\n\nInvite: person."
    assert (await talk("yes")).text.startswith("Give this code")
    await talk("thanks")
    assert "Give this code" not in model.asked()[-1].text


async def test_the_window_has_what_fired_and_what_commands_and_buttons_did(talk, model):
    await talk("/remind at 15:00 take my statin")
    await talk(at="2027-03-10T15:00:00Z")
    await talk.press("Snooze")
    await talk("/digest")
    await talk("hm")
    said = [(line["role"], line["content"]) for line in model.asked()[0]["messages"][1:-2]]
    assert [(role[0], text[:9]) for role, text in said] == [
        *(("u", "/remind a"), ("a", "Reminder "), ("a", "⏰ take my")),
        *(("u", "[Snooze]"), ("a", "Snoozed u"), ("u", "/digest"), ("a", "Today:\n\n-")),
    ]


async def test_a_fired_reminder_is_snoozed_and_done_in_words_even_in_a_busy_room(talk, model):
    await talk("/remind at 15:00 take my statin", room="family")
    await talk(at="2027-03-10T15:00:00Z")
    await talk("anyone seen my keys", "bo", room="family")
    model.chat = [call("change_reminder", which="statin", action="snooze", when="in 2 minutes", more=False)]
    assert (await talk("in a min", room="family")).reminders == {"take my statin": ["2027-03-10T15:02"]}
    model.chat = [call("change_reminder", which="statin", action="done", more=False)]
    assert (await talk("took it", room="family")).text == "Done: take my statin"


async def test_a_question_is_answered_in_words_or_by_button_but_once(talk, model):
    await talk("/remind at 15:00 stir")
    await talk(at="2027-03-10T15:00:00Z")

    def answer(request):
        question = re.search(r"id (\w+): ⏰ stir \[Done \| Snooze", request.text)[1]
        return call("answer_question", question=question, button="Snooze", more=False)

    model.chat = [answer]
    assert "Snoozed until" in (await talk("later pls")).text
    assert "used already" in (await talk.press("Snooze")).text


async def test_the_model_cannot_give_the_persons_consent(talk, model, store):
    await talk("hello", room="family")
    await talk("/remember I keep bees")
    await talk("/share bees")
    question = await store.database.offers.find_one()
    model.chat = [call("answer_question", question=question["id"], button="Share with family"), "No."]
    await talk("hm")
    assert (await talk.kith.memory.facts.list(await talk.scope()))[0].rooms == ()


async def test_the_same_reminder_is_not_set_twice(talk, model):
    await talk("/remind friday at 9 book the hall")
    model.chat = [remind("Book the hall", "friday at 9")]
    report = await talk("yes pls")
    assert (len(report["reminders"]), "set already" in report.text) == (1, True)


async def test_the_mark_for_nothing_is_never_posted(talk, model, tmp_path):
    (note := tmp_path / "note.txt").write_text("The boiler is serviced in May.")
    model.default = "✓"
    assert "✓" not in (await talk("for the record", file=note)).text
    assert (await talk("thanks")).text == "👍"
