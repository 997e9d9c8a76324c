"""The model's tools for reminders, the agenda, quiet hours and calendars."""

import json

import pytest

from tests.bot.household.conftest import family_of
from tests.bot.household.test_calendars import serve
from tests.stand_ins.model import call


@pytest.fixture
async def family(start):
    return await family_of(await start(allowed_hosts=["127.0.0.1"]))


async def read(talk, model, tool, user, **where):
    """Returns the data that the model gets from a tool."""
    model.chat = [tool, "I have looked."]
    await talk("have a look, please", user, **where)
    result = model.asked()[-1].last
    return json.JSONDecoder().raw_decode(result, result.index("{"))[0]


async def test_reminders_are_read_as_data_and_a_room_is_given_only_its_own(family, model):
    await family("/timezone Berlin", "Sarah")
    await family("/remind every day at 8 Schilddrüse", "Sarah")
    await family("/remind on Friday at 17:00 买菜", "Sarah", room="family")
    await family("/remind in 2 hours golf", "Tom")

    listed = await read(family, model, call("list_reminders"), "Sarah")
    assert [(each["text"], each["next"], each["repeats"]) for each in listed["items"]] == [
        ("Schilddrüse", "2027-03-11T08:00+01:00", True),
        ("买菜", "2027-03-12T17:00+01:00", False),
    ]
    two_days = call("read_agenda", first_day="2027-03-11", last_day="2027-03-12")
    agenda = await read(family, model, two_days, "Sarah")
    assert [(each["kind"], each["start"][8:16], each.get("repeats")) for each in agenda["items"]] == [
        ("reminder", "11T08:00", "every day at 08:00"),
        ("reminder", "12T17:00", None),
    ]

    model.requests.clear()
    for tool in (call("list_reminders"), two_days):
        assert [each["text"] for each in (await read(family, model, tool, "Sarah", room="family"))["items"]] == ["买菜"]
    model.chat = [call("list_reminders", show=True), "Sent."]
    shown = await family("show me my list", "Sarah", room="family")
    assert {each["room"]: each["text"][:14] for each in shown["sent"]} == {None: "1. Schilddrüse", "family": "Sent."}
    model.chat = [call("cancel_all_reminders", more=False)]
    asked = await family("drop every one of them", "Sarah", room="family")
    assert (asked.places, asked.text) == ([("Sarah", None)], "Cancel all your reminders (2)?")
    assert "Schilddr" not in repr(model.requests) and "reminders (2)" not in repr(model.requests)
    assert (await family.press("Cancel all", "Sarah")).reminders == {}
    assert "golf" in (await family("/reminders", "Tom")).text


async def test_quiet_hours_suggestions_and_the_digest_are_set_by_tools(family, model):
    for tool, arguments, answer in [
        ("set_quiet_hours_or_suggestions", {"quiet_from": "21:30", "quiet_until": "06:00"}, "from 21:30 to 06:00"),
        ("set_quiet_hours_or_suggestions", {"suggestions": "off"}, "won't speak first"),
        ("set_quiet_hours_or_suggestions", {"suggestions": "on", "quiet_until": "09:00"}, "from 21:30 to 09:00"),
        ("set_daily_digest", {"action": "on"}, "this room's day here at 08:00"),
        ("set_daily_digest", {"action": "off"}, "No more morning digest"),
    ]:
        model.chat = [call(tool, **arguments, more=False)]
        report = await family("change that, please", "Sarah", room="family")
        assert answer in report.text
        assert report.places == [("Sarah", "family" if tool == "set_daily_digest" else None)]


async def test_calendars_change_only_after_approval_and_free_time_names_no_event(family, model, site):
    async def change(action):
        model.chat = [call("share_or_stop_calendar", action=action, more=False)]
        assert (await family(f"{action} it, please", "Tom")).buttons == ["Approve", "Decline"]
        return (await family.press("Approve", "Tom")).text

    await family(f"/calendar {serve(site, '/t', ('Golf', '13T0700', '13T1200'))}", "Tom")
    saturday = call("find_free_time", others=["Tom"], first_day="2027-03-13", last_day="2027-03-13")
    assert (await read(family, model, saturday, "Mia", room="family"))["free"] == "unknown"
    assert "family may now know when you are busy" in await change("share")
    found = await read(family, model, saturday, "Mia", room="family")
    assert (found["counted"], found["without_a_shared_calendar"]) == (["Tom"], ["Mia"])
    assert found["free"]["items"] == [{"day": "2027-03-13 Saturday", "from": "12:00", "to": "22:00"}]

    model.chat = [call("show_calendars", more=False)]
    shown = await family("which calendars have I given you?", "Tom", room="family")
    assert shown.places == [("Tom", None)] and "events to come: 1" in shown.text
    assert "family no longer knows" in await change("unshare")
    assert "I no longer follow" in await change("stop")
    assert "Golf" not in repr(model.requests) and "events to come" not in repr(model.requests)
