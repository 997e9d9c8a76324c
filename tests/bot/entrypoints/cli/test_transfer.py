import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.talking import learns

SAMPLES = Path(__file__).parents[2] / "features" / "transfer" / "samples"


async def test_import_learns_without_asking_a_script_and_export_writes_it_out(kith, model, tmp_path):
    learns(model)
    scripted = {"KITH_MODEL": "openai:gpt-4o-mini", "KITH_MODEL_URL": model.url}
    unsure = await kith("import", SAMPLES / "telegram.json")
    assert unsure.status == 1 and "--me" in unsure.err and "Ana Reis (11)" in unsure.err
    done = await kith("import", SAMPLES / "telegram.json", "--me", "ana reis", **scripted)
    assert (done.status, "roughly $" in done.out, "Facts now held: 1." in done.out) == (0, True, True), done

    assert (await kith("export", "out")).status == 0
    records = json.loads((tmp_path / "out" / "kith.json").read_bytes())
    assert [(each["text"], each["valid_from"][:10]) for each in records if each["type"] == "fact"] == [
        ("I have two cats at home", "2022-06-01")
    ]


async def test_another_tool_remembers_and_sets_reminders_over_mcp(tmp_path, cache, mongodb_url, store):
    settings = {
        "KITH_HOME": str(tmp_path),
        "KITH_CACHE": str(cache),
        "KITH_MODEL": "none",
        "KITH_TIMEZONE": "Asia/Tokyo",
    }
    settings["KITH_MONGODB_URL"] = mongodb_url.replace("/?", f"/{store.database.name}?")
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "bot", "mcp"], env=os.environ | settings, cwd=tmp_path
    )
    async with Client(server) as client:

        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments)).structured_content["result"]

        assert await call("remember", text="I keep bees") == "Remembered: I keep bees"
        assert await call("list_facts") == ["I keep bees"]
        assert (await call("recall", query="bees"))[0]["text"] == "I keep bees"
        assert (await client.call_tool("set_reminder", {"what": "honey", "when": "some day"})).is_error
        await call("set_reminder", what="check the hive", when="every Sunday at 10:00")
        [reminder] = await call("list_reminders")
        assert (reminder["text"], reminder["next"][0][10:]) == ("check the hive", "T10:00:00+09:00")
        await call("cancel_reminder", id=reminder["id"])
        assert await call("list_reminders") == []


async def test_a_script_is_told_when_the_order_of_a_chats_dates_is_open(kith, tmp_path):
    (file := tmp_path / "_chat.txt").write_text("03/02/2026, 09:14 - Ana: the boiler was serviced\n")
    stopped = await kith("import", file, "--me", "Ana", KITH_TIMEZONE="Asia/Tokyo")
    assert stopped.status == 1 and "Which day is 03/02/2026" in stopped.err and "Nothing was imported" in stopped.err
    assert "--date-order dmy for Tue, 3 Feb 2026 or mdy for Mon, 2 Mar 2026" in stopped.err
    done = await kith("import", file, "--me", "Ana", "--date-order", "MDY", KITH_TIMEZONE="Europe/London")
    assert done.status == 0 and "2 Mar 2026" in done.out
