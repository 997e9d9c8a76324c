"""/undo and the Undo button, on lists: steps, other people's changes, the room's rule and privacy."""

import pytest

from tests.stand_ins.model import call

ROOM = "family"


@pytest.fixture
async def home(offline):
    await offline.room(ROOM, "ana", "ben", "cy", admins=["cy"])
    await offline("/list shopping: add Äpfel, 牛奶", room=ROOM)
    await offline("/list shopping: add jalapeños", "ben", room=ROOM)
    return offline


async def shopping(talk):
    return [line[2:] for line in (await talk("/list shopping", room=ROOM)).text.splitlines() if line.startswith("•")]


async def test_each_undo_goes_one_step_back_and_the_maker_is_told(home):
    cleared = await home("/list shopping: clear", room=ROOM)
    assert [each["buttons"] for each in cleared["sent"]] == [["Undo"], ["Undo"]]

    back = await home("/undo", room=ROOM)
    assert set(back.places) == {("ana", ROOM), ("ben", None)} and "ana removed the list item “牛奶”" in back.text
    assert await shopping(home) == ["Äpfel", "牛奶", "jalapeños"]
    assert "ana undid a change to the list item “Äpfel”" in (await home("/audit", room=ROOM)).text

    await home("/undo", room=ROOM)
    assert await shopping(home) == ["jalapeños"]
    assert "no change of yours" in (await home("/undo", room=ROOM)).text
    assert await shopping(home) == ["jalapeños"]


async def test_a_makers_button_brings_back_their_own_things_once(home):
    await home("/list shopping: clear", room=ROOM)
    pressed = await home.press("Undo", "ben")
    assert set(pressed.places) == {("ana", None), ("ben", None)} and "ben undid a change" in pressed.text
    assert await shopping(home) == ["jalapeños"]
    await home("/undo", room=ROOM)
    assert await shopping(home) == ["jalapeños", "Äpfel", "牛奶"]


async def test_a_button_undoes_its_own_change_after_later_ones(talk, model):
    await talk("/list add Äpfel, Birnen")
    model.chat = [
        call("change_list", action="add", items=["Käse"], more=True),
        call("change_list", action="remove", items=["Äpfel"], more=False),
    ]
    await talk("Käse dazu, Äpfel weg")
    await talk("/list add Brot")
    assert (await talk.press("Undo")).text == "Undone: you ticked off the list item “Äpfel”"
    assert "Brot" in (await talk("/undo")).text
    assert (await talk("/undo")).text == "Undone: you added the list item “Käse”"


async def test_an_item_that_someone_has_added_again_is_not_doubled(home):
    await home("/list shopping: clear", room=ROOM)
    await home("/list shopping: add äpfel", "ben", room=ROOM)
    await home("/undo", room=ROOM)
    assert await shopping(home) == ["äpfel", "牛奶", "jalapeños"]


async def test_a_later_change_a_lock_and_the_rule_each_refuse(home):
    await home("/list shopping: done jalapeños", room=ROOM)
    assert "later change to the list item “jalapeños”" in (await home("/undo", "ben", room=ROOM)).text

    await home("/moderate on", "cy", room=ROOM)
    assert "only its maker or an admin" in (await home("/undo", room=ROOM)).text
    await home("/lock shopping", "cy", room=ROOM)
    refused = await home("/undo", room=ROOM)
    assert "has locked" in refused.text and await shopping(home) == ["Äpfel (ana)", "牛奶 (ana)"]


async def test_a_private_change_is_undone_from_a_room_without_showing_there(home):
    await home("/list my gifts: add Ring für Ben")
    undone = await home("/undo", room=ROOM)
    assert undone.places == [("ana", None)] and "Ring für Ben" in undone.text
    assert "Ring" not in (await home("/audit", room=ROOM)).text


async def test_nothing_erased_comes_back_and_a_change_expires(home, everything_stored):
    await home("/list shopping: clear", room=ROOM)
    await home.press((await home("/forget jalapeños", "ben")).buttons[0], "ben")
    back = await home("/undo", room=ROOM)
    assert "erased since" in back.text and await shopping(home) == ["Äpfel", "牛奶"]
    assert "jalape" not in await everything_stored()
    await home.wait(days=31)
    assert "last 30 days" in (await home("/undo")).text
