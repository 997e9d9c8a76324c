import asyncio
from datetime import timedelta

import numpy as np
import pytest

from memory import LogMessage
from memory.encoder.network import WordTable
from memory.text.terms import tokens

LIFE = [
    "I have three kids.",
    "My sister lives in Lisbon.",
    "I drive a red Mazda.",
    "I work as a nurse at the children's hospital.",
    "The spare key is under the flowerpot.",
    "We spent last summer hiking through Norway, and it rained on every single day of the three weeks.",
    "我的猫叫团子。",
    "我最喜欢吃火锅。",
    "我每周二晚上去游泳。",
]


@pytest.fixture
async def known(ana, clock):
    for text in LIFE:
        await ana.writes(text)
        clock.advance(timedelta(days=1))
    return ana


async def test_a_question_finds_its_answer_in_either_language(known):
    answers = {
        "How many children do I have?": 0,
        "我姐姐住在哪里？": 1,
        "What car do I have?": 2,
        "What's my job?": 3,
        "备用钥匙在哪？": 4,
        "What is my cat called?": 6,
        "我喜欢吃什么？": 7,
        "When do I go swimming?": 8,
    }
    found = {question: (await known.recalls(question))[:1] for question in answers}

    assert found == {question: [LIFE[place]] for question, place in answers.items()}


async def test_when_nothing_is_close_only_the_best_few_go_in_the_prompt(known):
    for question in ["What is my blood type?", "Explain quantum entanglement", "thanks!", "我的护照号码是多少？"]:
        context = await known.context(question, "new")
        assert ([item.relevant for item in context.recalled], context.derived_from) == ([False] * 3, ())


async def test_a_short_answer_is_found_through_the_question_before_it(talker, known):
    ana, bo = talker("ana", "home"), talker("bo", "home")
    for text in LIFE:
        await ana.writes(text)
    await ana.writes("Bo, which instrument did you play at school?")
    await bo.writes("The oboe, badly.")

    assert (await ana.recalls("Which instrument did Bo play?"))[0] == "The oboe, badly."


async def test_a_request_does_not_grow_with_the_history(memory, ana, clock):
    def size(context):
        texts = [one.text for one in (*context.window, *context.recalled)] + [one.summary for one in context.episodes]
        return sum(map(tokens, texts))

    for day in range(6):
        talk = [ana.message(f"On day {day} I planted row {row} of the garden.") for row in range(20)]
        await memory.log.observe(ana.scope, *talk)
        clock.advance(timedelta(days=1))
    await ana.writes("How is the garden? " + "word " * 12_000)
    assert (await memory.upkeep(ana.scope)).episodes == 6

    context = await ana.context("How is the garden?", budget=1500)

    assert context.window[-1].text.startswith("How is the garden?")
    assert context.episodes
    assert len(context.recalled) == 5
    assert size(context) <= 1500


async def test_why_names_what_the_last_reply_drew_on(memory, ana):
    [added] = await ana.says("I drive a red Mazda.")
    asked = await ana.writes("What car do I drive?")
    await ana.hears("A red Mazda.", [asked.id, added.new.id])

    assert [(item.kind, item.text) for item in await memory.why(ana.scope, ana.conversation)] == [
        ("fact", "I drive a red Mazda.")
    ]


async def test_a_message_logged_twice_is_there_once(memory, ana):
    first = await ana.writes("I keep bees.", message_id="m")
    again = await ana.writes("Something else entirely.", message_id="m")

    assert again == first
    assert len(await memory.recall(ana.scope, "bees")) == 1


async def test_what_a_failed_transaction_wrote_is_never_recalled(memory, store, ana):
    async def turn():
        await ana.writes("I keep bees.")
        assert [entry.text for entry in (await ana.context("bees")).window] == ["I keep bees."]
        raise RuntimeError

    with pytest.raises(RuntimeError):
        await store.transaction(turn)

    assert await memory.recall(ana.scope, "bees") == []


async def test_without_the_embedder_words_still_find_and_vectors_follow_later(open_memory, known, talker, tmp_path):
    bare = await open_memory(embedder=str(tmp_path), cache=tmp_path)
    assert not await bare.encoder.ready()
    await bare.index_pending(known.scope)

    assert await talker("ana", on=bare).recalls("Where is the spare key?") == [LIFE[4]]
    assert (await known.recalls("备用钥匙在哪？"))[0] == LIFE[4]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many kids do I have?", "I have three kids."),
        ("How much is the rent?", "The rent is 900 euros."),
        ("How often do I swim?", "I swim on Tuesdays."),
        ("How old is Mia?", "Mia is seven."),
    ],
)
async def test_without_the_embedder_the_way_of_asking_hides_no_answer(open_memory, talker, tmp_path, question, answer):
    ana = talker("ana", on=await open_memory(embedder=str(tmp_path), cache=tmp_path))
    await ana.writes(answer)
    await ana.writes(question)
    assert answer in await ana.recalls(question)


async def test_a_change_of_model_embeds_again_instead_of_mixing(memory, store, known, open_memory, talker):
    await memory.index_pending(known.scope)
    search_store, listed = store.database["catalogue"], {"listing": {"$exists": True}}
    await search_store.update_many(listed, {"$set": {"model": "an older one", "vector": b"\1" * 8}})
    restarted = await open_memory()

    assert (await talker("ana", on=restarted).recalls("备用钥匙在哪？"))[0] == LIFE[4]
    await restarted.index_pending(known.scope)
    assert await search_store.distinct("model", listed) == [memory.encoder.name]


async def test_indexes_stay_within_their_bytes(open_memory, talker):
    memory = await open_memory(index_bytes=20_000)
    people = [talker(f"person{number}", on=memory) for number in range(8)]
    for person in people:
        await person.writes("I keep bees.")
        await person.recalls("bees")

    assert 0 < memory.index_bytes <= 20_000
    assert await people[0].recalls("bees") == ["I keep bees."]


@pytest.mark.parametrize("text", ["", "   ", "\ud83d", "\0", "?!", "$where", "🙂" * 3000, "(" * 64_000])
async def test_odd_text_breaks_nothing(memory, ana, text):
    await memory.log.observe(ana.scope, LogMessage.model_construct(conversation="c", message_id="1", text=text))
    await ana.writes("I keep bees.")

    assert (await ana.context(text)).derived_from == ()
    assert not (await memory.eraser.preview(ana.scope, text)).facts


@pytest.mark.parametrize(
    ("message", "about"),
    [
        ("I was hiking in Norway again last week.", "Norway"),
        ("Where did we hike last summer", "Norway"),
        ("Wo waren wir letzten Sommer wandern", "Norway"),
        ("Thanks. Remind me where we were hiking last summer.", "Norway"),
        ("上次说的我的猫叫什么", "团子"),
    ],
)
async def test_a_turn_finds_the_same_for_a_statement_and_a_question_in_any_language(known, message, about):
    assert about in (await known.context(message, "elsewhere")).recalled[0].text


async def test_closing_gives_up_on_filing_that_hangs_and_loses_nothing(known, memory, open_memory, talker, monkeypatch):
    monkeypatch.setattr("memory.search.cache._CLOSING_SECONDS", 0.05)
    monkeypatch.setattr("memory.search.cache._FILE_AT", 8)
    hung = asyncio.Event()

    async def hang(space, batch):
        hung.set()
        await asyncio.Future()

    monkeypatch.setattr(memory.search_store, "file", hang)
    await known.recalls("car")
    await hung.wait()
    await asyncio.wait_for(memory.close(), 30)
    assert (await talker("ana", on=await open_memory()).recalls("What car do I drive?"))[0] == "I drive a red Mazda."


def test_a_word_table_gives_the_rows_of_its_file(tmp_path):
    table = np.arange(60, dtype=np.float16).reshape(12, 5)
    np.save(tmp_path / "words.npy", table)
    ids = np.array([[11, 0, 3], [3, 3, 7]])
    assert np.array_equal(WordTable(tmp_path / "words.npy")[ids], table[ids])
