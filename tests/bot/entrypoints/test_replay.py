from bot.entrypoints.replay.session import open_replay
from bot.infra.settings import Settings
from tests.talking import Talk, learns


async def test_with_real_waits_learning_waits_and_each_timer_runs_at_its_own_time(store, cache, clock, model):
    settings = Settings(cache=cache, timezone="UTC", model="openai:scripted", model_url=model.url)
    learns(model)
    async with open_replay(settings, store, learn_at_once=False, start=clock.now()) as session:
        talk = Talk(session)
        await talk("/remind every day at 9 to feed the cat")
        await talk("/remind tomorrow at 12 to call mum")
        assert (await talk("I keep bees")).facts == {}
        later = await talk.wait(days=3)

    assert later.facts == {"I keep bees": "current"}
    reminded = [sent["text"] for sent in later["sent"] if sent["text"].startswith("⏰")]
    assert reminded == ["⏰ feed the cat", "⏰ call mum", "⏰ feed the cat", "⏰ feed the cat"]
