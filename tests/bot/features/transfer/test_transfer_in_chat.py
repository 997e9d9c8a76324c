import json
import secrets
import zipfile

from bot.features.transfer import jobs
from bot.features.transfer.exporter import Exporter
from bot.features.transfer.repository import UPLOADS
from memory import LogMessage
from tests.stand_ins.model import call
from tests.talking import judges, learns


async def test_only_the_persons_own_words_become_facts_and_only_after_they_see_the_cost(talk, model, samples):
    learns(model)
    assert (await talk(file=samples / "telegram.json")).buttons == ["Ana Reis", "Bo", "None of these"]
    asked = await talk.press("Ana Reis")
    assert "Messages and past events: 3" in asked.text and "model calls" in asked.text
    await talk.wait(days=1)
    assert model.requests == []

    assert (await talk.press("Learn")).facts == {"I have two cats at home": "current"}
    assert "1 Jun 2022" in (await talk("/why cats")).text
    assert "Bo, 1 Jun 2022" in (await talk("/recall pregnant with twins")).text
    assert (await talk(recall="cats twins", room="family"))["found"] == []

    await talk(file=samples / "telegram.json")
    assert "Nothing new" in (await talk.press("Ana Reis")).text
    await talk("/forget twins")
    await talk.press("Forget")
    await talk(file=samples / "telegram.json")
    await talk.press("Ana Reis")
    assert "twins" not in (await talk("/recall pregnant with twins")).text


async def test_an_owners_import_is_outside_the_budget_and_a_members_waits_for_it(start, model, tmp_path):
    talk = await start(owners="replay:ana", daily_tokens=100)
    learns(model, bees={"text": "Keeps bees"})
    await talk("hello")
    (file := tmp_path / "MEMORY.md").write_text("- I keep bees")
    assert "on top of the daily budget" in (await talk("/import", file=file)).text
    assert (await talk.press("Learn")).facts == {"Keeps bees": "current"}
    assert "counts towards the daily budget" in (await talk("/import", "bo", file=file)).text
    assert (await talk.press("Learn", "bo")).facts == {}
    assert (await talk.wait("bo", days=1)).facts == {"Keeps bees": "current"}


async def test_old_news_is_reconciled_as_the_past(talk, model, samples):
    learns(model)
    await talk("I live in Porto")
    judges(model, "replaces", "Porto")
    await talk(file=samples / "chatgpt.json")
    await talk.press("Not now")
    await talk("/import")
    assert (await talk.press("Learn")).facts == {
        "I live in Porto": "current",
        "I live in Leeds, by this café": "replaced",
    }


async def test_notes_and_calendars_need_no_model_and_add_nothing_twice(offline, samples):
    for _ in range(2):
        await offline(file=samples / "mem0.json")
        report = await offline(file=samples / "calendar.ics")
        stated = sorted(fact["text"].partition(":")[0] for fact in report["facts"])
        assert stated == ["Birthday", "Choir, in the café", "Is allergic to peanuts", "Plays chess on Sundays"]
        assert len(report["reminders"]) == 3
    assert report.reminders["Choir, in the café"] == ["2027-03-29T18:00", "2027-04-05T18:00", "2027-04-12T18:00"]
    assert report.reminders["Birthday"][0] == "2027-05-02T09:00"
    assert "Kayak" in (await offline("/recall kayak trip")).text
    assert (await offline(file=samples / "mem0.json", user="bo", room="family")).facts == {}


async def test_a_long_file_goes_in_by_slices_and_is_not_kept(offline, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "_BATCHES_A_JOB", 1)
    messages = [{"sender": "human", "text": f"note {number}"} for number in range(450)]
    messages[300] = {"text": "whose?"}
    (path := tmp_path / "conversations.json").write_text(json.dumps([{"uuid": "c", "chat_messages": messages}]))
    report = await offline(file=path)
    assert (
        "▰" in report.text
        and "events: 449" in report.text
        and "record 1, message 301: it lacks 'sender'" in report.text
    )
    assert await offline.store[UPLOADS].count_documents({}) == 0


async def test_an_export_gives_an_empty_kith_the_same_facts_versions_and_reminders(talk, model, tmp_path):
    learns(model)
    await talk("I live in Leeds")
    judges(model, "replaces", "Leeds")
    await talk("I moved to Porto")
    await talk("/remember I collect stamps", "bo")
    await talk("/list add milk")
    before = await talk("/remind me every Monday at 18:00 to put the bins out")
    history = (await talk("/history Porto")).text

    sent, send = [], talk.session.channel.send
    talk.session.channel.send = lambda part: sent.append(part.upload) or send(part)
    model.chat, model.structured = [call("export_data", more=False)], {}
    assert (await talk("Please export my data", room="family")).places == [("ana", None)]
    (path := tmp_path / sent[0].name).write_bytes(sent[0].content)
    with zipfile.ZipFile(path) as archive:
        assert b"Porto" in archive.read("memory.md") and b"RRULE" in archive.read("reminders.ics")
        assert b"stamps" not in archive.read("kith.json")
    assert "Nothing new" in (await talk(file=path)).text

    await talk("/forget everything")
    await talk.press("Forget")
    for added in ("Imported", "Nothing new"):
        after = await talk(file=path)
        assert added in after.text and (after["facts"], after["reminders"]) == (before["facts"], before["reminders"])
    assert (await talk("/history Porto")).text == history and "milk" in (await talk("/list")).text
    assert "bins" in (await talk.wait(days=6)).text
    await talk("/forget bins")
    await talk.press("Forget")
    assert (await talk(file=path)).reminders == {}


async def test_a_large_export_comes_in_parts_that_each_stand_alone(offline, tmp_path):
    await offline("/help")
    long = (
        LogMessage(conversation="c", message_id=str(n), text=" ".join(secrets.token_hex(3) for _ in range(7000)))
        for n in range(12)
    )
    await offline.kith.memory.log.observe(await offline.scope(), *long)
    parts = await offline.kith.get(Exporter).export(await offline.context(), tmp_path, most_bytes=50_000)
    records = [record for part in parts for record in json.loads(zipfile.ZipFile(part).read("kith.json"))]
    assert len(parts) > 1 and sum(record["type"] == "kith" for record in records) == len(parts)
    assert sum(record.get("role") == "person" for record in records) == 12


async def test_an_export_brings_back_documents_and_pages_with_their_history(offline, tmp_path):
    (lease := tmp_path / "lease.txt").write_text("Lease of the flat.\fThe Zanzibar deposit is 900 euros.")
    (skill := tmp_path / "SKILL.md").write_text("---\nname: haiku\ndescription: Poems\n---\nUse seventeen syllables.")
    for file in (lease, skill):
        await offline(file=file)
    for said in (
        "/remember My sister lives in Porto",
        "/remember My dentist is in Porto",
        "/dream",
        "/wiki note Boiler: The reset is red",
        "/wiki note Boiler: 锅炉在厨房",
        "call yourself Jeeves",
    ):
        await offline(said)

    async def belongings(user):
        scope, memory = await offline.scope(user), offline.kith.memory
        documents = [
            (each.title, each.outline, each.saved_at, await memory.documents.parts(scope, each.id))
            for each in await memory.documents.list(scope)
        ]
        pages = {page.path: (page.text, page.about, page.version) for page in await memory.pages.list(scope)}
        return documents, pages, [(each.path, each.text, each.at) for each in await memory.pages.history(scope)]

    before = await belongings("ana")
    assert {"notes/Boiler.md", "wiki/Porto.md", "skills/haiku/SKILL.md", "PERSONA.md"} <= before[1].keys()
    [path] = await offline.kith.get(Exporter).export(await offline.context(), tmp_path)
    await offline("/forget everything")
    await offline.press(0)
    for user, report in (("ana", "Imported"), ("ana", "Nothing new"), ("bo", "Imported")):
        assert report in (await offline(user=user, file=path)).text
        assert await belongings(user) == before
        assert "[lease.txt, page 2] The Zanzibar" in (await offline("How much is the deposit?", user)).text

    await offline("/forget lease.txt")
    await offline.press(0)
    await offline(file=path)
    documents, pages, _ = await belongings("ana")
    assert (documents, "zanzibar" in repr(pages).lower()) == ([], False)


async def test_a_document_forgotten_by_words_in_it_stays_out_until_it_is_saved_again(offline, tmp_path):
    (lease := tmp_path / "lease.txt").write_text("The Zanzibar deposit is 900 euros.")
    await offline(file=lease)
    scope, documents = await offline.scope(), offline.kith.memory.documents
    [older] = await offline.kith.get(Exporter).export(await offline.context(), tmp_path)
    await offline("/forget Zanzibar deposit")
    await offline.press(0)
    await offline(file=older)
    assert await documents.list(scope) == []

    await offline(file=lease)
    assert [each.title for each in await documents.list(scope)] == ["lease.txt"]


async def test_an_exported_record_with_an_impossible_value_is_named_and_the_rest_goes_in(offline, tmp_path):
    await offline("/remember I row")
    await offline("/remind me every day at 9 to row")
    [path] = await offline.kith.get(Exporter).export(await offline.context(), tmp_path)
    records = json.loads(zipfile.ZipFile(path).read("kith.json"))
    by_type = {record["type"]: record for record in records}
    records.insert(1, by_type["entry"] | {"id": "a", "at": "0001-01-01T00:00:00+14:00"})
    records.insert(2, by_type["reminder"] | {"id": "b", "nag_seconds": 1e18})
    (path := tmp_path / "kith.json").write_text(json.dumps(records))
    report = await offline(user="bo", file=path)
    assert "record 2: its at" in report.text and "record 3: it nags" in report.text
    assert (list(report.facts), len(report["reminders"])) == (["I row"], 1)
