"""What Kith knows reaches a request that shares no words with it, and so does a change that a request overlooks."""

from bot.entrypoints.replay.channel import place
from memory import LogMessage
from tests.talking import judges, learns

TASTE = {"kind": "preference"}
OMA = TASTE | {"subject": "Helga", "entities": [{"name": "Helga", "kind": "person", "aliases": ["Oma"]}]}
CHORES = [f"I repaired the {thing} in {month}" for thing in ("gate", "roof", "sink") for month in ("May", "June")]


async def notes(talk, model, text, user="ana", room=None):
    """Returns the notes that come with a message, without the window."""
    await talk(text, user, room=room)
    return next(each["content"] for each in reversed(model.asked()[-1]["messages"]) if "Now: " in each["content"])


def learns_nothing(model):
    model.structured["extract"] = {"facts": []}


def section(text, title):
    return text.partition(title)[2].partition("Remembered:")[0].partition("Talk that")[0]


async def test_tastes_limits_and_instructions_are_shown_200_messages_later_with_or_without_a_label(talk, model):
    learns(model, ceramics=TASTE, euros={}, Treppen={}, 辣={})
    standing = [
        "I am fascinated by ceramics",
        "Always give prices in euros",
        "Ich kann keine Treppen steigen",
        "我不吃辣",
    ]
    for text in (*standing, *CHORES):
        await talk(text)
    learns_nothing(model)
    memory, scope, chat = talk.kith.memory, await talk.scope(), place("ana", None).conversation
    for number in range(200):
        await memory.log.observe(scope, LogMessage(conversation=chat, message_id=f"later-{number}", text="Lunch time"))
    await memory.learn(scope, chat)
    shown = await notes(talk, model, "Plan a day at a museum, with lunch")
    assert [text for text in standing if f"- {text}" not in shown and f"] {text}" not in shown] == []
    assert sum(chore in section(shown, "Background.") for chore in CHORES) < 3
    assert "Background." not in await notes(talk, model, "thanks!")
    starters_context = await memory.context(scope, chat, "Plan a day at a museum", budget=600)
    assert starters_context.profiles == ()

    listed = (await talk("/profile")).text
    assert all(text in listed for text in standing)
    assert "repaired" not in listed
    await talk("/forget ceramics")
    await talk("yes")
    await talk("Plan a day at a museum, with lunch")
    assert "ceramics" not in model.asked()[-1].text


async def test_a_room_is_shown_what_it_may_know_of_whoever_is_named_or_talking(talk, model):
    await talk.room("family", "ana", "bo", "cy")
    learns(model, orchids=OMA, poker=OMA, leather=TASTE, French={"kind": "style"})
    await talk("Helga grows orchids", "bo", room="family")
    await talk("Helga secretly plays poker", "bo")
    await talk("I never buy leather", "cy", room="family")
    await talk("Answer me in French", "cy", room="family")
    for chore in CHORES:
        await talk(f"{chore} as a present for Oma", room="family")
    learns_nothing(model)

    shown = section(await notes(talk, model, "What present could we get Oma?", room="family"), "Background.")
    assert "From bo:\n- Helga grows orchids" in shown
    assert "From cy:\n- I never buy leather" in shown
    assert "French" not in shown
    assert "poker" not in model.asked()[-1].text
    in_room, in_private = [(await talk("/profile Oma", "bo", room=room)).text for room in ("family", None)]
    assert ("orchids" in in_room, "poker" in in_room, "poker" in in_private) == (True, False, True)


async def test_the_model_is_told_when_not_all_tastes_fit(talk, model):
    learns(model, enjoy=TASTE)
    for number in range(12):
        await talk(f"I enjoy walk number {number}, " + "which goes over the hills and far away, " * 4)
    assert "More are known" in await notes(talk, model, "Any ideas for Sunday?")


async def test_an_ended_premise_comes_with_what_holds_now_until_it_is_erased(talk, model):
    learns(model)
    await talk("I live in Leeds")
    judges(model, "replaces", "Leeds")
    await talk("Porto is home now")
    judges(model, "replaces", "Porto")
    await talk("Settled in Graz at last")
    learns_nothing(model)
    for number in range(13):
        await talk(f"counting sheep, now at {number}")

    shown = await notes(talk, model, "What's a good café near my flat in Leeds?")
    old, now = section(shown, "No longer true").splitlines()[1:3]
    assert ("replaced" in old, old.endswith("I live in Leeds")) == (True, True)
    assert (now.startswith("  Now "), now.endswith("Settled in Graz at last")) == (True, True)
    assert "No longer true" not in await notes(talk, model, "What is 17 times 23?")

    await talk("/forget Leeds")
    await talk("yes")
    await talk("What's a good café near my flat?")
    assert "Leeds" not in model.asked()[-1].text


async def test_after_a_change_back_the_value_in_between_is_the_one_that_ended(talk, model):
    learns(model)
    await talk("The launch is on 18 March")
    judges(model, "replaces", "18")
    await talk("Make that the 25th")
    judges(model, "replaces", "25")
    await talk("The launch is on 18 March after all, since the test was flaky")
    learns_nothing(model)
    old = section(await notes(talk, model, "Is the launch on 18 March?"), "No longer true").splitlines()[1]
    assert old.endswith("Make that the 25th")


async def test_a_fact_that_only_gained_a_detail_has_not_ended(talk, model):
    learns(model)
    await talk("I have a dog")
    judges(model, "refines", "dog")
    assert list((await talk("He is a beagle")).facts.values()).count("replaced") == 1
    assert "No longer true" not in await notes(talk, model, "Where can I walk my dog?")


async def test_a_room_learns_nothing_of_what_replaced_a_fact_elsewhere(talk, model):
    await talk.room("general", "ana", "bo")
    await talk.room("leads", "ana")
    learns(model, offsite={"communal": True, "subject": "offsite"})
    await talk("I live in Leeds", room="general")
    await talk("The offsite is in Brighton", room="general")
    judges(model, "replaces", "Leeds")
    await talk("I moved to Porto")
    judges(model, "replaces", "Brighton")
    await talk("The offsite is in Bath", room="leads")
    learns_nothing(model)

    ended = section(await notes(talk, model, "Is Ana in Leeds or Brighton?", "bo", "general"), "No longer true")
    assert ("Leeds" in ended, "Brighton" in ended) == (True, False)
    assert not any(word in model.asked()[-1].text for word in ("Porto", "Bath"))
    ended = section(await notes(talk, model, "How do I get to Brighton?", room="leads"), "No longer true")
    assert "Brighton\n  Now " in ended
    assert "Bath" in ended
