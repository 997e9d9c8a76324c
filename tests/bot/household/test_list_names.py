"""The model knows the names of the lists, and a name that it makes up starts no twin."""

import re

from tests.stand_ins.model import call
from tests.talking import use_tool


async def names_shown(talk, model, user="ana", room=None):
    await talk("Wie geht's?", user, room=room)
    return re.findall(r"new list\): ([^\\]*)", model.asked()[-1].text)


async def test_each_place_is_shown_the_names_that_it_can_see_until_they_are_erased(talk, model):
    await talk.room("family", "ana", "ben")
    assert await names_shown(talk, model, room="family") == []
    await talk("/list shopping: add Milch", "ben", room="family")
    await talk("/list my geschenke: add Schal")
    assert await names_shown(talk, model) == ["geschenke, shopping"]
    assert await names_shown(talk, model, room="family") == await names_shown(talk, model, "ben") == ["shopping"]
    await talk("/undo")
    await talk.press((await talk("/forget Milch", "ben")).buttons[0], "ben")
    assert await names_shown(talk, model) == []


async def test_a_new_name_is_asked_about_unless_a_new_list_was_wanted(talk, model):
    await talk.room("family", "ana", "ben")
    await talk("/list shopping: add Milch", "ben", room="family")
    model.chat = [call("change_list", action="add", items=["Kaffee"], name="Einkaufsliste", more=False)]
    asked = await talk("Kaffee bitte auf die Einkaufsliste", room="family")
    assert asked.buttons == ["New list: einkaufsliste", "shopping", "Cancel"]
    assert (await talk.press("shopping")).text == "Added to shopping: Kaffee"

    made, _ = await use_tool(
        talk, model, "change_list", "family", action="create", items=["帐篷"], name="camping", more=False
    )
    assert made.text == "Added to camping: 帐篷"
