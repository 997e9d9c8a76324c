import json
import zipfile

import pytest

from adapters.channel import Membership
from bot.core.registry import PluginRegistry
from bot.features.transfer.exporter import Exporter
from memory.storage.schema import FORMAT

EXPORTED_BY_CODE = {"log", "facts", "questions", "episodes", "documents", "passages", "pages", "revisions"}
EXPORTED_BY_CODE |= {"people", "accounts", "usage"}
NOT_EXPORTED = {
    "made again from what is exported": {"catalogue", "spaces", "dreams", "dream_steps", "journal"},
    "copies of what the log has": {"sent_messages", "web_messages", "waiting_notes"},
    "work in progress": {"jobs", "exclusive_jobs", "holds", "offers", "uploads", "web_files", "sent_forms", "contacts"},
    "buttons that lapse in a week, about what the log has": {"overheard_offers"},
    "a room's setting, and counts that name nobody": {"offer_states"},
    "a way to sign in": {"web_keys", "codes", "links"},
    "about no one person": {"rooms", "workspaces", "cursors", "web_address", "model_rejections", "alerts", "timeline"},
    "the daily budget, and sums that name nobody": {"budget"},
    "marks on a room's things, which name nobody": {"locks"},
    "when a hashed account joined a room": {"members"},
    "hashes of the events that were linked": {"synced_events"},
    "marks of erasures, which a restore needs": {"applied_erasures"},
}


async def test_every_collection_is_exported_or_has_a_reason_not_to_be(offline):
    registry = offline.kith.get(PluginRegistry)
    stored = {collection.name for collection in (*registry.collections, *FORMAT.collections)}
    exported = EXPORTED_BY_CODE | {data.collection.name for data in registry.personal_data if data.export_as}
    assert stored - exported == set().union(*NOT_EXPORTED.values())


@pytest.fixture
def export(offline, tmp_path):
    async def export(user):
        (folder := tmp_path / user).mkdir(exist_ok=True)
        [path] = await offline.kith.get(Exporter).export(await offline.context(user), folder)
        with zipfile.ZipFile(path) as archive:
            return path, {name: archive.read(name).decode() for name in archive.namelist()}

    return export


@pytest.fixture
async def family(offline, tmp_path):
    for user in ("ana", "bo", "cy"):
        await offline("/timezone Europe/Berlin", user)
        await offline("/name", user, room="family")
    for user, name in (("ana", "Mietvertrag"), ("bo", "Zeugnis")):
        (file := tmp_path / f"{name}.txt").write_text(f"Der Text von {name}.")
        await offline(user=user, file=file, room="family")
    for user, room, said in [
        ("bo", None, "/remind ana tomorrow at 9 to fetch 包裹"),
        ("bo", "family", "/remind ana tomorrow at 10 to water the Bäume"),
        ("bo", None, "/remind cy tomorrow at 9 to hide the present"),
        ("ana", None, "/remind bo tomorrow at 11 to take his pills"),
        ("ana", "family", "/list shopping: add azafrán"),
        ("bo", "family", "/list shopping: add liquorice"),
        ("bo", "family", "/todo add ana: paint the забор by Friday"),
        ("bo", "family", "/todo add cy: mow the lawn by Friday"),
        ("ana", "family", "/wiki note Boiler: red switch"),
        ("bo", "family", "/wiki note Boiler: blue valve"),
        ("bo", None, "/tell ana the keys are outside"),
        ("ana", None, "/tell cy dinner is late"),
    ]:
        await offline(said, user, room=room)
    return offline


async def test_an_export_has_what_concerns_the_person_and_nothing_of_others(family, export):
    _, files = await export("ana")
    records = json.loads(files["kith.json"])

    def of(kind):
        return json.dumps([one for one in records if kind in (one["type"], one.get("collection"))], ensure_ascii=False)

    wanted = [("reminder", words) for words in ("包裹", "Bäume", "pills")]
    wanted += [("document", "Der Text von Mietvertrag"), ("list_items", "azafrán"), ("commitments", "забор")]
    wanted += [("room_pages", "red switch"), ("entry", "keys are outside"), ("passed_message", "dinner is late")]
    assert [pair for pair in wanted if pair[1] not in of(pair[0])] == []
    assert [word for word in ("present", "Zeugnis", "liquorice", "lawn", "valve") if word in str(files)] == []
    assert "from bo" in files["memory.md"] and "for bo" in files["memory.md"]
    assert "包裹" in files["reminders.ics"] and "pills" not in files["reminders.ics"]


async def test_after_leaving_a_room_only_ones_own_things_from_it_are_exported(family, export):
    async def has_left(room, account):
        return Membership.ABSENT

    family.session.channel.membership = has_left
    _, files = await export("ana")
    assert "Der Text von Mietvertrag" in files["kith.json"] and '"commitments"' not in files["kith.json"]


async def test_an_import_brings_reminders_for_the_person_but_not_those_for_others(family, export):
    path, _ = await export("ana")
    assert "Nothing new" in (await family(file=path)).text
    told = await family(user="dee", file=path)
    assert set(told.reminders) == {"fetch 包裹", "water the Bäume"} and "for other people" in told.text
    assert "Mietvertrag" in (await family("/documents", "dee")).text


async def test_a_long_imported_note_goes_in_whole(offline, tmp_path):
    words = [f"слово{number}" for number in range(1000)]
    (file := tmp_path / "MEMORY.md").write_text(f"- {' '.join(words)}\n")
    await offline(file=file)
    people, ana = offline.kith.memory.people, await offline.person()
    logged = " ".join([one["text"] async for one in people.export(ana.id) if one["type"] == "entry"])
    assert set(words) <= set(logged.split())


async def test_an_import_keeps_both_texts_of_pages_with_one_name(offline, export, monkeypatch):
    monkeypatch.setattr("bot.features.transfer.jobs.BATCH", 3)
    for said in ("Meds: aspirin", "Meds: statin", "Доза: 5 мг", "Same: tea", "MEMORY: bins on Monday"):
        await offline(f"/wiki note {said}")
    for said in ("Meds: penicillin allergy", "Доза: 1 мг", "Доза: 2 мг", "Same: tea", "MEMORY: gate code"):
        await offline(f"/wiki note {said}", "bo")
    for user in ("ana", "bo"):
        await offline(f"/skills new haiku: as {user} likes", user)

    async def pages():
        return {page.title: page.text for page in await offline.kith.memory.pages.list(await offline.scope("bo"))}

    before, (path, _) = await pages(), await export("ana")
    told, after = (await offline(user="bo", file=path)).text, await pages()
    copies = {f"{title} (imported)" for title in ("Meds", "Доза", "MEMORY", "haiku")}
    assert before.items() <= after.items() and after.keys() - before.keys() == copies
    assert all(title in told for title in copies)
    assert after["Meds (imported)"] == "# Meds (imported)\n- aspirin\n- statin\n"
    assert "Monday" in after["MEMORY (imported)"] and "as ana likes" in after["haiku (imported)"]
    assert "Nothing new" in (await offline(user="bo", file=path)).text and await pages() == after

    await offline("/wiki note Meds: cy's insulin", "cy")
    await offline("/wiki note Meds: iron")
    for user in ("cy", "ana"):
        await offline(user="bo", file=(await export(user))[0])
    after = await pages()
    assert after["Meds (imported)"].endswith("statin\n- iron\n") and "insulin" in after["Meds (imported 2)"]
    assert after["Meds"] == before["Meds"]
