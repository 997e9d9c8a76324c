from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import pytest

from bot.infra.models import Tier, open_models
from bot.infra.models.reader import ModelReader
from bot.infra.settings import Settings
from memory import LearningStuck, LogMessage, Memory, ModelUnavailable, Scope

ANA = Scope("ana")


@pytest.fixture
async def memory(store, cache, clock):
    memory = await Memory.open(store, cache=cache, clock=clock, patience=None)
    yield memory
    await memory.close()


@pytest.fixture
def reading(memory, model, store, clock):
    @asynccontextmanager
    async def reading(tier):
        settings = Settings(model="none") if tier is Tier.NONE else Settings(model="openai:x", model_url=model.url)
        async with open_models(settings, store, clock) as models:
            memory.reader = ModelReader(models)
            yield

    return reading


@pytest.fixture
def say(memory, clock):
    async def say(text, scope=ANA, after=timedelta(days=1)):
        clock.advance(after)
        message = LogMessage(
            conversation="chat", message_id=str(clock.now()), text=text, speaker="Ana", zone="Asia/Tokyo"
        )
        await memory.log.observe(scope, message)
        return await memory.learn(scope, "chat")

    return say


async def test_a_full_model_extracts_a_dated_fact_and_moves_it(reading, say, model):
    dentist = {"attribute": "dentist", "kind": "event", "details": [{"name": "with", "value": "Lee"}]}
    answers = iter(
        [
            {"quote": "dentist on Friday at 3", "text": "Dentist on 12 March", "when": "2027-03-12T15:00", **dentist},
            {"quote": "moved to Monday", "text": "Dentist on 15 March", "sentiment": -7, **dentist},
        ]
    )
    model.structured["extract"] = lambda _: {"facts": [next(answers)]}
    model.structured["judge"] = lambda _: {"verdicts": [{"known": n, "relation": "replaces"} for n in (0, 1, 9)]}
    async with reading(Tier.FULL):
        [added] = await say("I see the dentist on Friday at 3")
        [moved] = await say("It's moved to Monday", after=timedelta(minutes=1))

    assert (added.new.event_at, added.new.details) == (datetime(2027, 3, 12, 6, tzinfo=UTC), {"with": "Lee"})
    assert (moved.kind, moved.old.id, moved.new.sentiment) == ("replaced", added.new.id, -1)
    asked = model.asked("extract")[-1].last
    assert "[Thursday 2027-03-11, Asia/Tokyo]\n2. 23:21" in asked
    assert "Dentist on 12 March" in asked


async def test_a_malformed_judgment_changes_nothing(reading, say, model, memory):
    model.structured["extract"] = lambda request: {
        "facts": [{"quote": city, "text": f"Lives in {city}"} for city in ("Leeds", "Porto")]
    }
    model.structured["judge"] = lambda _: {"verdicts": "who knows"}
    async with reading(Tier.FULL):
        await say("I live in Leeds")

        with pytest.raises(LearningStuck):
            await say("I moved to Porto")
    assert [fact.text for fact in await memory.facts.list(ANA)] == ["Lives in Leeds"]


async def test_a_full_model_sums_up_a_stretch(reading, model, memory, clock):
    model.structured["summarise"] = lambda _: {"summary": "Ana planned a garden.", "key_events": ["Chose roses"]}
    talk = [LogMessage(conversation="chat", message_id=str(row), text=f"Row {row} gets roses.") for row in range(8)]
    await memory.log.observe(ANA, *talk)
    clock.advance(timedelta(hours=1))
    async with reading(Tier.FULL):
        await memory.upkeep(ANA)

    [episode] = await memory.episodes.latest(ANA, "chat")
    assert (episode.summary, episode.key_events) == ("Ana planned a garden.", ("Chose roses",))


async def test_with_no_model_learning_waits(reading, say):
    async with reading(Tier.NONE):
        with pytest.raises(ModelUnavailable):
            await say("I live in Leeds.")
