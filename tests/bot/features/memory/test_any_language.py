"""What is learned and shown does not depend on a message's language or punctuation."""

from datetime import timedelta

import pytest

from bot.entrypoints.replay.channel import place
from memory import LogMessage, Scope
from tests.talking import learns

CHATTER = ["the bus was late again", "lovely weather today", "who has the stapler", "lunch is at noon", "printer jam"]


def shown(model):
    return "\n".join(str(message["content"]) for message in model.asked()[-1]["messages"])


@pytest.mark.parametrize(
    "said",
    [
        "Mia is allergic to peanuts, what can she eat?",
        "If anything happens, my emergency contact is Tom.",
        "Ich bin allergisch gegen Nüsse, was kann ich kochen?",
        "¿Qué puede comer Mia, que es celíaca?",
        "Nice is lovely",
    ],
)
async def test_the_model_decides_whether_a_message_holds_a_fact(talk, model, said):
    learns(model, **{said[:4]: {"kind": "safety"}})
    assert (await talk(said)).facts == {said: "current"}
    assert [fact.kind for fact in await talk.kith.memory.facts.list(await talk.scope())] == ["safety"]


async def test_a_models_label_is_not_overruled(talk, model):
    learns(model, Mondays={"kind": "preference", "attribute": "least favourite day"})
    await talk("I am allergic to Mondays")
    assert [fact.kind for fact in await talk.kith.memory.facts.list(await talk.scope())] == ["preference"]


async def test_the_best_hits_are_shown_however_the_question_is_put(talk, model):
    await talk("/listen on", room="hall")
    lines = ["could we get a second-hand piano for the hall", "hmm", "only if under 350 quid"]
    await talk("hi", "bo", room="hall", addressed=False)
    hall, later = place("bo", "hall"), talk.clock.now() + timedelta(hours=1)
    said = [*lines, *(f"{CHATTER[number % 5]} {number}" for number in range(60))]
    history = [
        LogMessage(conversation=hall.conversation, message_id=text, text=text, speaker="bo", at=later, imported=True)
        for text in said
    ]
    await talk.kith.memory.log.observe(Scope((await talk.person("bo")).id, hall.key), *history)
    talk.clock.move_to(later + timedelta(hours=3))
    for number, question in enumerate(
        ["piano budget?", "what did we settle about the piano", "was darf das Klavier kosten", "presupuesto del piano"]
    ):
        await talk(question, room="hall", id=f"question {number}")
        assert lines[0] in shown(model) and lines[2] in shown(model), question
        await talk(room="hall", delete=f"question {number}")
    for thanks in ("thanks!", "vielen Dank", "ありがとう"):
        await talk(thanks, room="hall")
        assert len(shown(model)) < 5000


async def test_what_no_longer_holds_is_shown_as_such_in_any_language(talk, model):
    await talk("/remember I live in Leeds")
    memory, scope = talk.kith.memory, await talk.scope()
    [fact] = await memory.facts.list(scope)
    await memory.edit(scope, fact.id, "I live in Porto")
    await talk("in welcher Stadt habe ich früher gewohnt")
    [old] = [line for line in shown(model).splitlines() if line.startswith("- [") and "Leeds" in line]
    assert "replaced" in old


async def test_facts_that_differ_only_in_their_marks_are_two(offline):
    await offline("/remember मेरी बेटी दिल्ली में है")
    assert len((await offline("/remember मेरा बेटा दिल्ली में है")).facts) == 2


async def test_a_word_is_found_in_a_script_without_spaces(offline):
    await offline("/remember 週末にしりとりをして遊んだ")
    await offline("/remember 母はカステラが好きです")
    assert (await offline("/recall しりとり")).text.startswith("• 週末にしりとり")


async def test_a_search_shows_its_best_hit_even_if_it_is_not_close(offline):
    await offline("/remember the boiler was serviced in May")
    assert "The nearest:\n\n• the boiler" in (await offline("/recall zebra crossing")).text


async def test_a_near_match_is_asked_about_before_it_is_changed(offline):
    await offline("/remember I am a vegetarian")
    assert (await offline("/pin vegetarain")).buttons == ["Yes", "Cancel"]
    assert [fact.pinned for fact in await offline.kith.memory.facts.list(await offline.scope())] == [False]
    assert "Pinned" in (await offline.press("Yes")).text


@pytest.mark.parametrize(
    ("fields", "is_raised"),
    [
        ({"event": "birthday", "when": "2027-05-03"}, True),
        ({"attribute": "birthday", "value": "3 May"}, True),
        ({"event": "party", "attribute": "party", "when": "2027-05-03"}, False),
    ],
)
async def test_a_birthday_is_raised_each_year_by_its_fields(talk, model, fields, is_raised):
    learns(model, Oma={"subject": "Oma", **fields})
    await talk("Oma hat am 3. Mai Geburtstag")
    for year in (2027, 2028):
        await talk("hallo", at=f"{year}-04-25T12:00:00+01:00")
        assert ("Geburtstag" in (await talk(at=f"{year}-04-26T09:01:00+01:00")).text) == is_raised
