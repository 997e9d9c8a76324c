"""What erasure, newcomers and a handover do to the journal and to the things in it."""

from bot.core.services.shared.repository import JOURNAL
from bot.features.reminders.models import Reminder
from tests.stand_ins.model import call


async def holding(talk, *words):
    database = talk.store.database
    rows = [(name, row) for name in await database.list_collection_names() async for row in database[name].find()]
    return [(name, row) for name, row in rows if any(word in str(row).lower() for word in words)]


async def test_erasure_takes_a_persons_words_from_others_entries_and_the_makers_wording_holds(talk, model, in_room):
    await talk.room("home", "ana", "bo", "cy", admins=["cy"])
    home = in_room(talk, "home")
    await home("ana", "/remind us tomorrow at 9 to feed the cat")
    model.chat = [call("change_reminder", which="cat", action="rename", what="feed Zwiebelchen", more=False)]
    await talk("call it feed Zwiebelchen", "bo")
    await home("cy", "/reminders move feed to 10")
    entry = await talk.store[JOURNAL].find_one({"action": "move"})
    assert [Reminder.model_validate(entry[state]).next_at.hour for state in ("before", "after")] == [9, 10]
    await home("ana", "/list shopping: add azafrán", id="m1")
    await talk("/list home shopping: add quinces", "bo")
    await home("cy", "/list shopping: clear")

    await talk("/forget azafrán")
    await talk.press("Forget")
    assert not await holding(talk, "azafr") and "quinces" in (await home("cy", "/audit")).text
    await talk("/forget everything", "bo")
    await talk.press("Forget", "bo")
    assert not await holding(talk, "zwiebelchen", "quinces")
    audit = await home("ana", "/audit")
    assert "cy moved the reminder (its words are erased)" in audit.text and "bo " not in audit.text
    assert audit.reminders == {"feed the cat": ["2027-03-11T10:00"]}


async def test_the_audit_starts_where_a_newcomers_history_does(offline, in_room):
    await offline.room("home", "ana", "bo", admins=["ana"], history=False)
    home = in_room(offline, "home")
    await home("ana", "/list codes: add 4711")
    await home("ana", "/list codes: done 4711")
    await offline.wait(hours=1)
    await offline.room("home", "ana", "bo", "carer", admins=["ana"], history=False)
    await home("bo", "/list shopping: add tea")
    for report in (await home("ana", "/audit"), await offline("/audit", "carer")):
        assert "tea" in report.text and "4711" not in report.text
    assert "4711" in (await offline("/audit home")).text


async def test_what_is_handed_over_outlives_the_leavers_erasure(offline, home, tmp_path):
    (runbook := tmp_path / "runbook.md").write_text("Restart the Überwachung first.")
    await home("ana", file=runbook)
    for said in ("/watch runbook", "/remind us every day at 9 to rotate keys", "/list ops: add renew certs"):
        await home("ana", said)
    await home("troll", "/list ops: add mine")
    await offline.room("home", "mod", "bo", "troll", admins=["mod"])

    assert "don't know a member" in (await home("mod", "/handover troll to ana")).text
    preview = await home("mod", "/handover ana to bo")
    assert (
        all(words in preview.text for words in ("runbook", "rotate keys", "renew certs")) and "mine" not in preview.text
    )
    assert ("bo", None) in (await offline.press("Hand over", "mod")).places
    await offline("/forget everything")
    await offline.press("Forget")
    assert await offline.person() is None

    assert "renew certs" in (await home("bo", "/list ops")).text and "runbook" in (await home("bo", "/watch")).text
    assert "Überwachung" in (await home("bo", "/recall restart")).text
    assert "from bo: rotate keys" in (await offline.wait("bo", days=1)).text
