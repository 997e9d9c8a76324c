import asyncio
import time
from datetime import timedelta

from memory import Erasure

LEEDS, PORTO = "I live in Leeds.", "I moved to Porto."


async def test_forgetting_leaves_no_trace_in_any_collection_or_file(
    memory, ana, talker, reader, clock, everything_stored, cache, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    await memory.encoder.ready()
    started = time.time()
    in_room = talker("ana", "family")
    reader.finds(PORTO, "replaces", LEEDS)
    first = await ana.writes(LEEDS)
    await ana.hears("Yorkshire is lovely!", [first.id])
    await ana.says("I play chess.")
    [moved] = await in_room.says(PORTO)
    await ana.hears("Try the francesinha.", [moved.new.id])
    await ana.hears("By the way, how is Porto?")
    await ana.writes("weather", role="tool", details={"city": "Porto"})
    clock.advance(timedelta(hours=2))
    for place in (ana, in_room):
        assert (await memory.upkeep(place.scope)).episodes == 1
    await ana.writes("/forget Porto", role="command")

    preview = await memory.eraser.preview(ana.scope, "Porto")
    assert [fact.text for fact in preview.facts] == [LEEDS, PORTO]
    assert [entry.text for entry in preview.entries] == [LEEDS, PORTO, "/forget Porto"]
    assert "porto" in await everything_stored()
    await memory.eraser.erase(ana.scope, preview.erasure)

    files = [path for folder in (tmp_path, cache / "encoders") for path in folder.rglob("*") if path.is_file()]
    written = [
        path.read_bytes().lower() for path in files if path.stat().st_mtime > started and path.stat().st_size < 10**6
    ]
    stored = await everything_stored() + repr(written)
    assert not [word for word in ("leeds", "porto", "yorkshire", "francesinha") if word in stored]
    assert await ana.facts() == {"I play chess.": "current"}
    assert (await memory.upkeep(ana.scope)).episodes == 1


async def test_erasure_reaches_another_workers_index(memory, open_memory, ana, talker):
    elsewhere = talker("ana", on=await open_memory())
    await ana.says(LEEDS)
    await ana.says("I play chess.")
    await memory.index_pending(ana.scope)
    assert LEEDS in await elsewhere.recalls("Leeds")

    await ana.forgets("Leeds")
    assert await elsewhere.recalls("Leeds", "deep") == []
    assert await elsewhere.recalls("chess")

    await memory.eraser.erase_person("ana")
    assert await elsewhere.recalls("chess") == []


async def test_what_was_forgotten_is_not_learned_again(memory, ana):
    await ana.says(LEEDS, message_id="m")
    await ana.writes("Yes, home is still Leeds.")
    await ana.forgets("Leeds")

    await ana.says(LEEDS, message_id="m")

    assert await ana.facts() == {}
    assert await memory.log.recent(ana.scope, ana.conversation) == []


async def test_a_message_erased_while_it_is_being_learned_leaves_no_fact(memory, ana, reader, everything_stored):
    await ana.says("I play chess.")
    await ana.writes(LEEDS, message_id="m")
    reader.before_judging = lambda: memory.eraser.erase_message(ana.scope, ana.conversation, "m")

    await asyncio.wait_for(ana.learned(), 20)

    assert "leeds" not in await everything_stored()


async def test_another_fact_from_the_same_message_stays(ana):
    await ana.says(f"{LEEDS} I am allergic to nuts.")
    await ana.forgets("where I live")

    assert await ana.facts() == {"I am allergic to nuts.": "current"}


async def test_nothing_is_offered_for_words_that_were_never_said(memory, ana):
    await ana.says(LEEDS)
    await ana.writes("/forget my submarine", role="command")

    assert not await memory.eraser.preview(ana.scope, "my submarine")


async def test_nobody_can_erase_what_is_anothers(memory, talker):
    ana, bo = talker("ana", "family"), talker("bo", "family")
    [added] = await ana.says(LEEDS)

    gone = await memory.eraser.erase(bo.scope, Erasure(facts=(added.new.id,), entries=(added.new.sources[0].entry,)))

    assert gone == Erasure()
    assert await ana.facts() == {LEEDS: "current"}


async def test_deleting_a_message_takes_its_fact_and_brings_back_the_one_before(memory, talker, reader):
    ana = talker("ana", "family")
    reader.finds(PORTO, "replaces", LEEDS)
    await ana.says(LEEDS)
    await ana.says(PORTO, message_id="m")

    await memory.eraser.erase_message(talker("unknown", "family").scope, "family", "m")

    assert await ana.facts() == {LEEDS: "current"}


async def test_forgetting_everything_leaves_nothing_of_the_person(memory, talker, reader, clock, everything_stored):
    zora, in_room, bo = talker("zora"), talker("zora", "family"), talker("bo", "family")
    reader.finds(PORTO, "replaces", LEEDS, sure=False)
    [shared] = await zora.says("I keep bees.")
    await memory.facts.share(zora.scope, shared.new.id, "club")
    await zora.says(LEEDS)
    await in_room.says(PORTO)
    await bo.says("I play chess.")
    await talker("zora", member_of=("choir",)).recalls("anything")
    visitor = talker("bo", member_of=("family",))
    await visitor.hears("She is in Portugal.", (await visitor.context("Who moved to Porto?")).derived_from)
    clock.advance(timedelta(hours=2))
    await memory.upkeep(in_room.scope)

    await memory.eraser.erase_person("zora")

    stored = await everything_stored()
    assert not [word for word in ("zora", "leeds", "porto", "portugal", "bees") if word in stored]
    assert await bo.facts() == {"I play chess.": "current"}
