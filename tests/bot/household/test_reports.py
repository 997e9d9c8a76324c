"""What is late and who is overloaded: across rooms, by person or project, and on a schedule."""

import json
from datetime import UTC, datetime

import pytest

from adapters.events import Refused
from bot.features.team.repository import ScheduledReportRepository
from bot.features.transfer.exporter import Exporter
from tests.talking import use_tool

MONDAY = "2027-03-15T09:00:00Z"


async def company(talk):
    """Everyone can read #general. Only ana and bo are in #leads. It is Sunday 14 March, and three things are late."""
    await talk.room("general", "ana", "bo", "cy", "李雷", admins=["ana"])
    await talk.room("leads", "ana", "bo", admins=["ana"])
    for user, room, task in [
        ("cy", "general", "ship the Atlas beta by 11 March"),
        ("cy", "general", "order Stühle by 30 March"),
        ("李雷", "general", "写测试计划 by 12 March"),
        ("bo", "leads", "plan the Zephyr layoffs by 13 March 17:00"),
        ("bo", "leads", "price Atlas"),
    ]:
        await talk(f"/todo add {task}", user, room=room)
    await talk(at="2027-03-14T12:00:00Z")
    return talk


@pytest.fixture
async def team(offline):
    return await company(offline)


def lines(report):
    return [line for line in report.text.splitlines() if line]


async def test_in_private_it_covers_every_room_by_person_and_by_project(team):
    assert lines(await team("/todo late")) == [
        "Late",
        "• cy: ship the Atlas beta (due Thu 11 Mar; 3 days late; general)",
        "• 李雷: 写测试计划 (due Fri 12 Mar; 2 days late; general)",
        "• bo: plan the Zephyr layoffs (due Sat 13 Mar 17:00; 19 hours late; leads)",
        "By person",
        "• bo: 2 open, 1 late",
        "• cy: 2 open, 1 late",
        "• 李雷: 1 open, 1 late",
    ]
    tasks = ["beta", "Stühle", "测试", "Zephyr", "price"]
    for words, wanted in {
        "/todo CY": ["beta", "Stühle"],
        "/todo late cy": ["beta"],
        "/todo 李雷 逾期": ["测试"],
        "/todo atlas": ["beta", "price"],
        "/todo late #leads": ["Zephyr"],
        "/todo atlas bo": ["price"],
        "/todo late mine": [],
        "what's overdue?": ["beta", "测试", "Zephyr"],
        "who is overloaded?": tasks,
    }.items():
        text = (await team(words)).text
        assert [task for task in tasks if task in text] == wanted, words
    assert (await team("/todo late ana")).text == "Nothing is late (ana)."
    assert "no person, room or project here that is called “Hermes”" in (await team("/todo late Hermes")).text
    assert "Zephyr" not in (await team("/todo late", "cy")).text


async def test_a_name_may_be_a_nickname_or_fit_several(team):
    await team.room("general", "ana", "bo", "cy", "李雷", "Sam Ñúñez", "Sam Lee")
    await team("/todo add paint the door", "Sam Lee", room="general")
    await team("/remember people call me Cyrano", "cy", room="general")
    assert "Stühle" in (await team("/todo Cyrano")).text
    asked = await team("/todo Sam")
    assert "Which one" in asked.text and "door" not in asked.text
    assert "paint the door" in (await team.press("2" if "2. Sam Lee" in asked.text else "1")).text


async def test_a_room_learns_nothing_of_what_the_asker_can_read_elsewhere(team):
    for words in ("/todo late", "/todo Zephyr", "/todo bo", "/todo leads"):
        by_lead, by_member = await team(words, room="general"), await team(words, "cy", room="general")
        assert by_member.places == [("cy", "general")]
        sent = {each["room"]: each["text"] for each in by_lead["sent"]}
        assert sent["general"] == by_member.text and "layoffs" in sent[None], words
    assert (await team("/todo late cy", room="general")).places == [("ana", "general")]
    assert (await team("/todo late", room="leads")).places == [("ana", "leads")]

    send = team.session.channel.send

    async def refuse_private(message):
        if "layoffs" in message.text:
            raise Refused("blocked")
        return await send(message)

    team.session.channel.send = refuse_private
    assert (await team("/todo late", room="general")).places == [("ana", "general")]


async def test_late_goes_by_the_owners_own_day(team):
    for user, zone in (("cy", "America/Los_Angeles"), ("李雷", "Asia/Shanghai"), ("ana", "Asia/Tokyo")):
        await team(f"/timezone {zone}", user)
        await team(f"/todo add sign for {user} by 15 March", user, room="general")
    await team(at="2027-03-15T20:00:00Z")
    for asker in ("ana", "cy"):
        text = (await team("/todo late sign", asker)).text
        assert "李雷 (due Mon 15 Mar; 1 day late" in text and "sign for cy" not in text
        assert "sign for cy (due Mon 15 Mar)" in (await team("/todo", asker, room="general")).text


async def test_the_model_gets_the_same_filters_as_data(talk, model):
    await company(talk)
    report, result = await use_tool(talk, model, "list_commitments", "general", state="late")
    data = json.loads(result)
    assert [request.purpose for request in model.requests][:2] == ["chat", "chat"]  # Only the question was unread.
    assert [(item["owner"], item["late_by"], item["room"]) for item in data["items"]] == [
        ("cy", "3 days", "general"),
        ("李雷", "2 days", "general"),
    ]
    assert data["by_person"]["items"] == [
        {"owner": "cy", "open": 2, "late": 1},
        {"owner": "李雷", "open": 1, "late": 1},
    ]
    assert [each["room"] for each in report["sent"] if "Zephyr" in each["text"]] == [None]
    _, result = await use_tool(talk, model, "list_commitments", "general", owner="Hermes")
    assert "Hermes" in json.loads(result)["problem"] and "Zephyr" not in json.dumps(model.asked()[-1]["messages"])
    _, result = await use_tool(talk, model, "list_commitments", owner="bo", project="Atlas")
    assert [item["task"] for item in json.loads(result)["items"]] == ["price Atlas"]

    model.structured["check_request"] = {"asked_for": True}
    wish = {"action": "start", "when": "every Monday at 9", "privately": True, "more": False}
    assert (await use_tool(talk, model, "schedule_late_report", "general", **wish))[0].places == [("ana", None)]
    await talk(at="2027-03-15T08:59:00Z")
    calls = len(model.requests)
    assert "Zephyr" in (await talk(at=MONDAY)).text and len(model.requests) == calls


async def test_a_scheduled_report_is_listed_stopped_and_undone(team):
    assert (
        "every Monday at 09:00, starting Monday 15 March" in (await team("every Monday at 9 tell me what's late")).text
    )
    await team("/todo late cy every weekday 10:00")
    assert lines(await team("/todo reports"))[:2] == [
        "• what is late: every Monday at 09:00",
        "• what is late (cy): every weekday at 10:00",
    ]
    assert "weekday" in (await team("/todo late cy off")).text
    sent = await team(at="2027-03-15T11:00:00Z")
    assert sent.places == [("ana", None)] and "Zephyr" in sent.text
    await team("/todo late off")
    assert not (await team(at="2027-03-22T11:00:00Z"))["sent"]
    await team("/undo")
    await team("/timezone Asia/Tokyo")
    assert "Zephyr" in (await team(at="2027-03-29T00:00:00Z")).text
    for words, refusal in {
        "every 5 minutes": "at most once a day",
        "every blue moon": "can't tell which repeat",
    }.items():
        assert refusal in (await team(f"/todo late {words}")).text


async def test_a_rooms_report_has_what_it_may_use_when_it_is_posted(team):
    await team("/moderate on", room="leads")
    assert "admin" in (await team("/todo late every Monday 9:00", "bo", room="leads")).text
    await team("/todo late 每周一9点", room="leads")
    assert "admin" in (await team("/todo late off", "bo", room="leads")).text
    posted = await team(at=MONDAY)
    assert posted.places == [("ana", "leads")] and "beta" in posted.text
    await team.room("leads", "ana", "bo", "guest", admins=["ana"])
    posted = await team(at="2027-03-22T09:00:00Z")
    assert posted.places == [("ana", "leads")] and "Zephyr" in posted.text and "beta" not in posted.text


async def test_a_scheduled_report_is_exported_imported_and_erased(team, tmp_path, everything_stored):
    await team("/todo late Atlas every Monday 9:00")
    [export] = await team.kith.get(Exporter).export(await team.context(), tmp_path)
    await team("/todo off")
    for _ in range(2):
        await team("/import", file=export)
    assert (await team("/todo reports")).text.count("(Atlas)") == 1
    assert "beta" in (await team(at=MONDAY)).text
    assert "scheduled reports" in (await team("/forget Atlas")).text
    await team("yes")
    assert not (await team(at="2027-03-22T09:00:00Z"))["sent"]


async def test_a_weekly_summary_of_format_2_still_comes(team):
    await team("/weekly Monday 9:00", room="general")
    old = {"$unset": {"schedule": "", "kind": ""}, "$set": {"weekday": 0, "at": "09:00"}}
    await team.store[ScheduledReportRepository.collection].update_many({}, old)
    assert "Slipped" in (await team(at=MONDAY)).text
    assert "Slipped" in (await team(at=datetime(2027, 3, 22, 9, tzinfo=UTC))).text
