"""Each kind of change is made by its command and undone, and what is stored must then be as it was."""

import pytest

from bot.infra.jobs import JOBS

ROOM = "family"
RECORDS = ["list_items", "watches", "blocks", "room_digests", "weekly_summaries", "sealed_values", "locks", "budget"]
SETTINGS = {
    "people": ["name", "zone", "language", "not_overheard", "removed"],
    "rooms": ["admitted", "listening", "retention_hours", "moderated", "admins", "banned", "shares_history"],
    "documents": ["title", "version", "replaced_at"],
}

IN_PRIVATE = [
    "/list gifts: add Schal, 围巾",
    "/list gifts: clear",
    "/remember Ich bin allergisch gegen Nüsse",
    "/pin Nüsse",
    "/edit Ich bin allergisch gegen Nüsse: Ich bin allergisch gegen Sesam",
    "/retract Ich bin allergisch gegen Sesam",
    "/todo add clean the gutters",
    "/todo done gutters",
    "/timezone Tokyo",
    "/name Anna",
    "/quiet 21:00-07:30",
    "/quiet",
    "/digest 7:15",
    "/digest off",
    "/voice on",
    "/block ben",
    "/block off ben",
    "/secrets keep Fahrradschloss: 4711",
    "/wiki note Keys: under the mat",
    "/wiki note Keys: spare at Ben's",
    "/wiki revert Keys",
    "/wiki remove Keys",
    "/persona name Momo",
    "/persona base name Pip",
    "/persona reset",
    "/skills new Haiku: answer in three lines",
    "/skills remove haiku",
    "/budget $3",
    "/language zh",
]
IN_A_ROOM = [
    "/remember The bins go out on Monday",
    "/pin The bins go out on Monday",
    "/who Oma = Helga",
    "/decisions add venue: the old mill",
    "/decisions add venue: the barn",
    "/digest 7:00",
    "/digest 8:00",
    "/digest off",
    "/weekly friday 16:00",
    "/weekly off",
    "/wiki note Wifi: ask Ben",
    "/lock Wifi",
    "/unlock Wifi",
    "/lock Wifi",
    "/wiki remove Wifi",
    "/persona speech dry",
    "/listen 30 days",
    "/listen off",
    "/newcomers show",
    "/admin cy",
    "/admin off cy",
    "/ban cy",
    "/ban off cy",
    "/moderate on",
]


@pytest.fixture
async def home(offline):
    await offline.room(ROOM, "ana", "ben", "cy", admins=["ana"])
    for user in ("ana", "ben", "cy"):
        await offline("/help", user, room=ROOM)
    await offline.store.database.people.update_one({"name": "ana"}, {"$set": {"paired": True}})
    return offline


async def state(talk):
    database, found = talk.store.database, {}
    for name in RECORDS:
        found[name] = sorted([str(row) async for row in database[name].find({}, {"_id": 0})])
    for name, fields in SETTINGS.items():
        found[name] = sorted([str([row.get(field) for field in fields]) async for row in database[name].find()])
    pages = [(row["path"], [line["text"] for line in row["lines"]]) async for row in database.pages.find()]
    found["pages"] = sorted(page for page in pages if page[1])
    facts = database.facts.find({"status": {"$in": ["current", "disputed"]}})
    found["facts"] = sorted([(row["space"], row["text"], row["status"], row["pinned"]) async for row in facts])
    ana = await talk.context()
    usual = {"silent": False, "quiet_from": "22:00:00", "quiet_until": "08:00:00", "digest_at": None}
    found["preferences"] = (
        usual | ana.person.preferences.get("manners", {}),
        ana.person.preferences.get("voice", "auto"),
    )
    return found


@pytest.mark.parametrize(("changes", "room"), [(IN_PRIVATE, None), (IN_A_ROOM, ROOM)], ids=["private", "room"])
async def test_a_long_row_of_changes_is_undone_step_by_step(home, changes, room):
    earlier = []
    for change in changes:
        earlier.append((change, await state(home)))
        said = await home(change, room=room)
        assert await state(home) != earlier[-1][1], (change, said.text)
    for change, wanted in reversed(earlier):
        undone = await home("/undo", room=room)
        assert await state(home) == wanted, (change, undone.text)
        assert "can't" not in undone.text, change
    assert "no change of yours" in (await home("/undo", room=room)).text
    assert not await home.kith.queue.dead()


async def test_timers_come_back_with_their_digests(home):
    for room in (None, ROOM):
        await home("/digest 7:00", room=room)
        await home("/digest off", room=room)
        await home.wait(days=2)
        await home.press("Undo")
    assert await home.store[JOBS].count_documents({"kind": "digest", "state": "ready"}) == 2


async def test_a_digest_that_someone_has_set_since_stays(home):
    await home("/digest 7:00", room=ROOM)
    await home("/digest off", room=ROOM)
    await home("/digest 9:00", "ben", room=ROOM)
    assert "later change to the digest" in (await home("/undo", room=ROOM)).text
    assert [row["at"] async for row in home.store.database.room_digests.find()] == ["09:00"]


async def test_a_note_that_someone_has_added_to_keeps_their_line(home):
    await home("/wiki note Packing: Sonnencreme", room=ROOM)
    await home("/wiki note Packing: 护照", "ben", room=ROOM)
    assert "later change to the note “Packing”" in (await home("/undo", room=ROOM)).text
    assert "护照" in (await home("/wiki Packing", room=ROOM)).text


async def test_a_shared_fact_leaves_the_room_again_with_all_its_words(home):
    await home("/remember Ich bin schwanger")
    await home("/share schwanger")
    await home.press(0)
    undone = await home("/undo", room=ROOM)
    assert undone.places == [("ana", None)] and undone.facts == {"Ich bin schwanger": "current"}
    for look in ("/audit", "/recall schwanger"):
        assert "Ich bin schwanger" not in (await home(look, "ben", room=ROOM)).text


async def test_a_hand_over_is_given_back(home):
    for change in (
        "/list add Äpfel",
        "/todo add mow the lawn",
        "/decisions add venue: the mill",
        "/wiki note Wifi: ask",
    ):
        await home(change, "ben", room=ROOM)
    await home("/handover ben to cy", room=ROOM)
    await home.press(0)
    assert "can't" not in (await home("/undo", room=ROOM)).text
    assert "Nobody called cy has anything" in (await home("/handover cy to ben", room=ROOM)).text
    offered = (await home("/handover ben to cy", room=ROOM)).text
    assert all(title in offered for title in ("Äpfel", "mow the lawn", "mill", "Wifi"))


async def test_only_an_admin_takes_back_an_admins_change(home):
    await home("/admin ben", room=ROOM)
    await home("/moderate on", "ben", room=ROOM)
    await home("/admin off ben", room=ROOM)
    before = await state(home)
    assert "admin" in (await home("/undo", "ben", room=ROOM)).text and await state(home) == before


async def test_a_document_is_unfiled_unversioned_and_unsaved(home, tmp_path, everything_stored):
    earlier = []
    text = "The school trip to Köln is on Monday.\n\nBring a packed lunch and a raincoat.\n\nIt costs {} euros."
    for price in (12, 15):
        (tmp_path / "letter.txt").write_text(text.format(price), encoding="utf-8")
        earlier.append(await state(home))
        await home(file=tmp_path / "letter.txt")
    await home("/watch letter")
    await home("/watch stop letter")
    assert "removed the watch" in (await home.press("Undo")).text and "letter" in (await home("/watch")).text
    await home("/undo")
    await home("/documents move letter to Schule")
    await home("/undo")
    assert "Schule" not in (await home("/documents")).text
    for wanted in reversed(earlier):
        assert "erased the document “letter.txt”" in (await home("/undo")).text
        assert await state(home) == wanted
    assert "raincoat" not in await everything_stored()


async def test_a_dispute_and_an_opt_in_are_taken_back(home):
    await home("/remember ben is moving to Porto", room=ROOM)
    await home("/listen me off", "ben")
    before = await state(home)
    await home("/dispute ben is moving to Porto", "ben")
    await home("/listen me on", "ben")
    assert (await state(home))["facts"] != before["facts"]
    assert "whether I overhear you" in (await home("/undo", "ben")).text
    assert "can't undo a message that has been sent" in (await home("/undo", "ben")).text
    assert await state(home) == before
    assert "can't undo an erasure" in (await home("/undo", "ben")).text


async def test_a_dream_that_was_asked_for_is_a_step(home):
    await home("/remember Oma nimmt Ramipril")
    before = await state(home)
    await home("/dream")
    assert await state(home) != before
    assert "what a dream had tidied" in (await home("/undo")).text and await state(home) == before


async def test_a_room_that_was_closed_is_let_in_again_from_private(home):
    before = await state(home)
    await home("/invite off", room=ROOM)
    assert await state(home) != before
    assert "a room's access" in (await home("/undo")).text and await state(home) == before
