"""A narrower room reads a wider one's things, and changes them only by passing the change on."""

import pytest

from tests.talking import use_tool


@pytest.fixture
async def rooms(talk, in_room, tmp_path):
    await talk.room("family", "ana", "bo", "kid", admins=["ana"])
    await talk.room("parents", "ana", "bo", admins=["ana"])
    family, parents = in_room(talk, "family"), in_room(talk, "parents")
    (manual := tmp_path / "Heizung.txt").write_text("Turn the red valve.")
    await family("kid", file=manual)
    for said in ("/list shopping: add Käse", "/remind us tomorrow at 9 to swim", "/wiki note Wifi: in the hall"):
        await family("kid", said)
    for said in ("/persona name Robo", "/wiki note MEMORY: bins on Monday", "/skills new haiku: three lines"):
        await family("kid", said)
    for said in ("/list presents: add bike", "/remind us tomorrow at 10 to wrap", "/wiki note Party: Saturday"):
        await parents("ana", said)
    return family, parents


async def test_things_are_read_from_wider_rooms_by_name_and_never_the_other_way(talk, model, rooms):
    family, parents = rooms
    for command, words in [
        ("/list", "Käse"),
        ("/list shopping", "Käse"),
        ("/reminders", "swim"),
        ("/documents", "Heizung"),
        ("/documents Heizung", "red valve"),
        ("/wiki", "Wifi"),
        ("/wiki Wifi", "in the hall"),
    ]:
        text = (await parents("bo", command)).text
        assert words in text and "family" in text, command
    for tool, arguments, words in [
        ("show_lists", {}, "Käse"),
        ("list_reminders", {}, "swim"),
        ("read_document", {"title": "Heizung"}, "red valve"),
        ("read_wiki", {"title": "Wifi"}, "in the hall"),
    ]:
        _, result = await use_tool(talk, model, tool, "parents", **arguments)
        assert words in result and "family" in result, tool
    assert not any(word in model.asked()[-1].text for word in ("Robo", "bins on Monday", "haiku"))
    seen = [
        (await family("kid", command)).text for command in ("/list", "/reminders", "/wiki", "/wiki Party", "/audit")
    ]
    assert not any(word in str(seen) for word in ("bike", "wrap", "Saturday", "parents"))


async def test_a_change_in_a_narrower_room_waits_for_the_button_that_passes_it_on(talk, rooms):
    family, parents = rooms
    for command, passed_on in [
        ("/list shopping: add cake", "Added to shopping: cake"),
        ("/list done Käse", "Ticked off shopping: Käse"),
        ("/reminders move swim to 11", "11:00"),
        ("/wiki note Wifi: moved upstairs", "Wifi"),
        ("/documents move Heizung to House", "House"),
    ]:
        before = (await family("kid", "/audit")).text
        offer = await parents("ana", command)
        assert offer.places == [("ana", "parents")] and offer.buttons[0] == "Pass it on", command
        assert (await family("kid", "/audit")).text == before
        said = [each["text"] for each in (await talk.press("Pass it on"))["sent"] if each["room"] == "family"]
        assert passed_on in said[-1] and "parents" not in str(said), command
    await parents("ana", "/list shopping: add candles")
    await talk.press("Only here")
    assert "candles" in (await parents("bo", "/list shopping")).text
    assert "candles" not in (await family("kid", "/list")).text
