"""The typed tools for what a person can also set by command."""

import json

from bot.core import Scheduler
from bot.core.identity.repository import RoomRepository
from bot.core.payloads import ScheduledTask
from tests.stand_ins.model import call
from tests.talking import use_tool


async def test_the_model_sees_only_the_names_of_rare_tools_until_it_asks_for_them(talk, model):
    model.chat = [call("find_tools", need="set_name"), call("set_name", name="Añita", more=False)]
    assert "Añita" in (await talk("call me Añita")).text
    first, second = model.asked()[-2:]
    assert ("set_name" in first.tools, "set_name" in json.dumps(first["tools"])) == (False, True)
    assert second.tools == [*first.tools, "set_name"]
    assert (await talk.person()).name == "Añita"


async def test_what_is_private_never_reaches_the_model_that_answers_a_room(talk, model):
    await talk("/listen on", room="family")
    await talk("Grüße: the boiler man comes on Friday at 9", "ben", room="family", addressed=False)
    for tool, arguments, private_words in [
        ("catch_up", {"more": True}, "boiler"),
        ("web_page", {"action": "link", "more": True}, "/enter/"),
        ("read_usage", {}, "tokens"),
        ("set_daily_digest", {"action": "on", "at": "07:30", "private": True, "more": True}, "07:30"),
        ("block_person", {"action": "block", "who": "ben", "more": True}, "Ben"),
        ("block_person", {"action": "unblock", "who": "ben", "more": True}, "Ben"),
        ("listening_status_or_opt_out", {"action": "opt_out", "more": True}, "stop overhearing"),
    ]:
        report, result = await use_tool(talk, model, tool, "family", **arguments)
        assert report.places == [("ana", None)], tool
        assert private_words.lower() in report.text.lower()
        assert private_words.lower() not in result.lower()
    assert "[Kith answered them in private.]" in model.asked()[-1].text
    assert not (await talk.person()).not_overheard
    await talk.press("Yes")
    assert (await talk.person()).not_overheard


async def test_a_tool_makes_the_checks_that_its_command_makes(start, model):
    talk = await start(owners="replay:ana")
    model.chat = [call("invite", action="admit", target="person", more=False)]
    await talk("invite my sister", "ben")
    assert "code" not in (refusal := (await talk("yes", "ben")).text)
    assert refusal == (await talk("/invite", "ben")).text

    model.chat = [call("listen_in_room", action="start", keep_hours=48, more=False)]
    assert "48 hours" in (await talk("listen here, and keep it two days", room="family")).text
    assert "2 days" in (await talk("yes", room="family")).text

    report, _ = await use_tool(talk, model, "set_language", language="zh", more=True)
    assert ((await talk.person()).language, report.text.isascii()) == ("zh", False)


async def test_each_step_of_a_task_sees_what_the_one_before_it_changed(start, model):
    talk = await start(owners="replay:ana")
    await talk("/listen on", room="family")
    model.chat = [call("invite", action="close", target="room") + call("listen_in_room", action="stop", more=False)]
    await talk("close this room and stop listening", room="family")
    await talk("yes", room="family")
    [room] = await talk.kith.get(RoomRepository).all()
    assert (room.admitted, room.listening) == (False, False)

    await talk("/remember I keep ferrets")
    await talk.wait(minutes=5)
    model.chat = [call("set_name", name="Bob", more=True), call("undo", more=False)]
    report = await talk("call me Bob. No, undo that")
    assert ((await talk.person()).name, report.facts) == ("ana", {"I keep ferrets": "current"})


async def test_a_scheduled_task_changes_no_setting(talk, model):
    await talk("hello")
    address, task = (await talk.context()).address, ScheduledTask(goal="tell me my day", derived_from=[])
    await talk.kith.get(Scheduler).enqueue(address, "task", task)
    model.chat = [call("set_name", name="Bob") + call("web_page", action="link") + call("undo"), "Nothing is on."]
    assert (await talk.wait(seconds=1)).text == "Nothing is on."
    assert model.asked()[-1].text.count("only in answer to a message") == 3
