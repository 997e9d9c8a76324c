"""The model's typed tools for a person's own facts."""

import json

from tests.talking import learns, use_tool


async def test_the_tools_read_and_change_the_facts_of_the_person_who_asks(talk, model):
    learns(model)
    for user, fact in (("ana", "I keep bees"), ("ana", "Ich wohne in Köln"), ("ben", "I play the oboe")):
        await talk(f"/remember {fact}", user)

    _, told = await use_tool(talk, model, "list_facts")
    listed = json.loads(told)
    assert (listed["total"], [fact["text"] for fact in listed["items"]]) == (2, ["Ich wohne in Köln", "I keep bees"])

    report, _ = await use_tool(talk, model, "explain_fact", view="why", fact="bees", more=True)
    assert "“I keep bees”" in report.text

    for _ in range(2):  # Unlike /pin, the tool does not toggle.
        await use_tool(talk, model, "pin_share_or_dispute_fact", action="pin", fact="I keep bees", more=True)
        facts = await talk.kith.memory.facts.list(await talk.scope())
        assert [fact.text for fact in facts if fact.pinned] == ["I keep bees"]


async def test_in_a_room_they_answer_in_private_and_tell_the_model_nothing(talk, model):
    learns(model)
    await talk("/remember I keep bees")
    await talk("hello", room="family")
    calls = [
        ("list_facts", {}),
        ("explain_fact", {"view": "history", "fact": "keep", "more": True}),
        ("pin_share_or_dispute_fact", {"action": "pin", "fact": "keep", "more": True}),
    ]
    for tool, arguments in calls:
        report, told = await use_tool(talk, model, tool, "family", **arguments)
        assert report.places == [("ana", None)]
        assert "bees" in report.text
        assert "bees" not in told
    report, told = await use_tool(talk, model, "undo", "family", more=True)
    assert (report.places, "Undone" in report.text, "Undone" in told) == ([("ana", None)], True, False)


async def test_sharing_and_unsharing_wait_for_a_press(talk, model):
    learns(model)
    await talk("/remember I keep bees")
    await talk("hello", room="family")

    async def rooms():
        return len((await talk.kith.memory.facts.list(await talk.scope()))[0].rooms)

    for action, before in (("share", 0), ("unshare", 1)):
        report, _ = await use_tool(talk, model, "pin_share_or_dispute_fact", action=action, fact="bees", more=True)
        assert await rooms() == before
        await talk.press(report.buttons[0])
        assert await rooms() == 1 - before
