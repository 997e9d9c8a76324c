import json
import stat
import subprocess
import sys
import tomllib
from datetime import UTC, datetime

import pytest

from tests.stand_ins.model import Fail


async def test_replay_follows_its_format_reports_a_bad_line_and_leaves_nothing(kith, store, tmp_path):
    script = [
        {"user": "ana", "at": "2027-03-10T14:20:00+00:00", "text": "/remember Has three kids", "id": "m1"},
        {"user": "ana", "text": "remind me every day at 9 to call mum"},
        {"user": "ana", "at": "yesterday"},
        {"user": "ana", "recall": "children", "depth": "deep"},
        {"user": "ana", "at": "2027-03-11T09:00:00+00:00", "press": "Done"},
    ]
    (tmp_path / "script.jsonl").write_text("\r\n".join(map(json.dumps, script)), encoding="utf-16")
    ran = await kith("replay", "script.jsonl", KITH_TIMEZONE="Europe/London")
    remembered, reminded, bad, recalled, pressed = map(json.loads, ran.out.splitlines())

    assert remembered | {"ms": 0} == {
        "sent": [{"user": "ana", "room": None, "text": "Remembered: Has three kids", "buttons": []}],
        "facts": [{"text": "Has three kids", "status": "current", "sources": ["m1"]}],
        "reminders": [],
        "found": [],
        "ms": 0,
    }
    assert reminded["reminders"] == [
        {"text": "call mum", "next": [f"2027-03-{day}T09:00:00+00:00" for day in (11, 12, 13)]}
    ]
    assert (ran.status, ran.err.startswith("kith: line 3: at:"), bad["sent"]) == (1, True, [])
    assert recalled["found"][0] == {"text": "Has three kids", "sources": ["m1"]}
    assert [each["text"][:6] for each in pressed["sent"]] == ["⏰ call", "Done: "]
    assert not [name for name in await store.client.list_database_names() if "scratch" in name]


async def test_with_nothing_set_up_it_chats_on_a_private_database_and_remembers(kith, tmp_path):
    first = await kith(stdin="/remember I keep axolotls\n/forget axolotls\n2\n", KITH_MONGODB_URL=None)
    assert (first.status, "[1] Forget   [2] Cancel" in first.out, "changed nothing" in first.out) == (0, True, True)
    assert "axolotls" in (await kith("chat", stdin="/memory\n", KITH_MONGODB_URL=None)).out


async def test_doctor_names_each_problem_and_no_secret(kith, model, tmp_path):
    (tmp_path / "broken.json").write_text("{")
    model.default = Fail(401, "invalid_api_key", "Incorrect API key: sk-very-secret")
    settings = {"KITH_MODEL": "openai:x", "KITH_MODEL_URL": model.url, "KITH_MODEL_KEY": "sk-very-secret"}
    ran = await kith("doctor", KITH_TIMEZON="Europe/Lisbon", KITH_MCP_CONFIG="broken.json", **settings)
    problems = [line for line in ran.out.splitlines() if line.startswith("PROBLEM")]
    assert (ran.status, len(problems), "very-secret" in ran.out + ran.err) == (1, 3, False)
    assert "broken.json is not valid JSON" in problems[0] and "ok       MongoDB" in ran.out
    assert "Did you mean KITH_TIMEZONE?" in problems[1]
    assert "refused the API key" in problems[2]


async def test_setup_saves_only_what_it_has_checked(kith, model, tmp_path):
    answers = ["no such model", model.url, "scripted", "sk-key", "", "", "", "Atlantis", "Lisbon"]
    ran = await kith("setup", stdin="\n".join(answers) + "\n", KITH_MODEL=None)
    config = tmp_path / "home" / "config.toml"
    assert (ran.status, ran.out.count("Not saved"), stat.S_IMODE(config.stat().st_mode)) == (0, 2, 0o600)
    saved = {"model": "openai:scripted", "model_url": model.url, "model_key": "sk-key", "timezone": "Europe/Lisbon"}
    assert tomllib.loads(config.read_text()) == saved
    assert "The daily budget for the model is $5.00" in ran.out


async def test_people_and_stats(kith, talk):
    await talk("hello")
    assert "shut out" in (await kith("people", "remove", "ana")).out
    assert "removed  ana  (replay:ana)" in (await kith("people")).out
    await talk("hello", user="bo", room="kitchen")
    room = (await kith("people")).out.partition("\nroom ")[2].split()[0]
    assert "kitchen is closed" in (await kith("people", "remove", room)).out
    assert (await talk.store.database.rooms.find_one())["admitted"] is False
    assert "kitchen is let in" in (await kith("people", "admit", room)).out
    await talk.store.database.usage.update_many({}, {"$set": {"day": datetime.now(UTC).date().isoformat()}})
    stats = (await kith("stats")).out
    assert [word for word in ("Total", " ana ", "Private chats", "Answers", "price unknown") if word not in stats] == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"KITH_TIMEZONE": "Mars/Olympus"}, "KITH_TIMEZONE is wrong"),
        ({"KITH_MONGODB_URL": "postgres://user:hunter2@db"}, "MongoDB URL is not valid"),
        ({"KITH_HOME": __file__}, "KITH_HOME is wrong"),
    ],
)
async def test_a_wrong_setting_is_one_line(kith, settings, cause):
    ran = await kith("stats", **settings)
    assert (ran.status, ran.err.count("\n"), cause in ran.err, "hunter2" in ran.err) == (1, 1, True, False)


def test_help_imports_nothing_heavy():
    code = "import sys, bot.entrypoints.cli; print({'pymongo', 'pydantic', 'numpy', 'asyncio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
