"""Backups from earlier releases. Every later one must open them whole, so they are never made again."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from adapters.events import Press
from bot.entrypoints.replay.channel import account, place
from bot.infra.keyring import Keyring
from bot.runtime.agent.repository import TaskRepository
from bot.runtime.migrations import FORMAT, stored_format
from memory import FORMAT as MEMORY_FORMAT
from tests.backups import restore
from tests.stand_ins.model import call
from tests.talking import finds_repeats, tracks_once

FIRST_RELEASE = Path(__file__).parents[1] / "fixtures" / "format-1.zip"
IN_FLIGHT = FIRST_RELEASE.with_name("format-1-in-flight.zip")
FORMAT_2 = FIRST_RELEASE.with_name("format-2.zip")
STOPPED_AT = datetime(2027, 3, 10, 14, 23, 25, tzinfo=UTC)


async def test_what_the_first_release_stored_still_works(start, store, model):
    await restore(store, FIRST_RELEASE, [FORMAT, MEMORY_FORMAT], replace=True)
    talk = await start(timezone=None)

    report = await talk("/history kids", at="2027-04-02T07:00:00Z")
    assert report.facts == {
        "I have two kids.": "replaced",
        "I have three kids now.": "current",
        "I am vegan.": "current",
    }
    assert "“I have two kids.”" in report.text
    assert (await talk(at="2027-04-02T08:00:00Z")).text == "⏰ water the plants"
    assert "book a hotel (waiting for you)" in (await talk("/tasks")).text
    assert (await talk.press("Go on")).text == "Which city?"
    assert "milk" in (await talk("/list", "bo", room="family")).text

    found = (await talk(user="bo", room="family", recall="vegan kids lease notice"))["found"]
    assert [word for word in ("vegan", "kids", "sixty days") if word in repr(found)] == ["vegan", "sixty days"]
    assert not await talk.kith.queue.dead()


@pytest.fixture
async def upgraded(start, store, clock):
    """The first release was stopped with jobs waiting, buttons live, questions open and a task paused."""
    await restore(store, IN_FLIGHT, [FORMAT, MEMORY_FORMAT], replace=True)
    clock.move_to(STOPPED_AT)
    talk = await start(timezone=None)
    talk.on_start = await talk.wait("gus", seconds=1)
    yield talk
    assert not await talk.kith.queue.dead()


async def press_stored(talk, user, data):
    where = {"place": place(user, None), "sender": account(user), "at": talk.clock.now()}
    await talk.kith.inbox.store(Press(id=f"{data} {talk.clock.now()}", message_id="old", data=data, **where))
    return await talk.wait(user, seconds=1)


async def test_waiting_jobs_run(upgraded):
    assert "milk" in upgraded.on_start.text and "Gustav" in upgraded.on_start.text

    assert list((await upgraded.wait("cy", hours=2)).reminders) == ["pay the rent"]
    assert "water the plants: every day at 09:00" in (await upgraded(at="2027-03-11T08:00:00Z")).text
    assert "⏰ water the plants" in (await upgraded(at="2027-03-11T09:00:00Z")).text


@pytest.mark.parametrize(
    ("user", "data", "reply"),
    [
        ("ana", "c2366519c6f4cb9c:0", "Done"),
        ("ana", "c2366519c6f4cb9c:1", "14:33"),
        ("di", "c9b9f112d2dfc9a3:0", "Forgotten"),
        ("di", "c9b9f112d2dfc9a3:1", "changed nothing"),
        ("ed", "5593caa547d1c3c1:0", "register"),
        ("flo", "a9857ba4ac89d8ad:0", "Porto"),
    ],
)
async def test_a_live_button_works_once(upgraded, user, data, reply):
    assert reply in (await press_stored(upgraded, user, data)).text
    assert (await press_stored(upgraded, user, data)).text == (await upgraded.context(user)).t("turn.button_spent")


async def test_open_questions_take_their_answers(upgraded):
    assert (await upgraded("tomorrow at 5pm", "bo")).reminders == {"call mum": ["2027-03-11T17:00"]}
    assert (await upgraded("Tokyo", "cy")).reminders == {"pay the rent": ["2027-03-11T09:00"]}
    assert list((await upgraded(user="di")).facts) == ["I keep axolotls"]
    assert (await upgraded("yes", "di")).facts == {}


async def test_a_paused_task_goes_on(upgraded, model):
    [task] = await upgraded.kith.get(TaskRepository).latest((await upgraded.person()).id)
    model.chat = [call("resume_task", id=task.id), "Booked."]

    assert (await upgraded("Porto")).text == "Booked."
    assert "they answered: Porto" in model.asked()[-1].text


async def test_a_migration_that_was_cut_short_can_run_again(upgraded, store):
    await FORMAT.migrations[0](store)

    assert len((await upgraded.person("bo")).open_questions) == 1
    assert await store.database.people.count_documents({"awaited": {"$exists": True}}) == 0


async def test_replies_of_the_first_release_get_a_provenance(start, store, model, everything_stored):
    await restore(store, FIRST_RELEASE, [FORMAT, MEMORY_FORMAT], replace=True)
    said = await store.database.log.find_one(
        {"text": {"$regex": "vegan"}, "space": {"$regex": "^person"}, "role": {"$ne": "assistant"}}
    )
    [fact] = await store.database.facts.find({"space": said["space"], "text": {"$regex": "vegan"}}).to_list()
    # The first release stored no window, and put what was only recalled beside the request.
    for order, (text, recalled) in enumerate([("You are vegan.", []), ("Rain falls on the harbour.", [fact["id"]])], 1):
        reply = {name: value for name, value in said.items() if name not in ("_id", "unread")}
        changes = {"id": f"reply{order}", "role": "assistant", "text": text, "order": said["order"] + order}
        await store.database.log.insert_one(reply | changes | {"rests_on": recalled})
    talk = await start(timezone=None)
    await MEMORY_FORMAT.migrations[0](store)  # as after a crash

    replies = await store.database.log.find({"id": {"$in": ["reply1", "reply2"]}}).sort("id").to_list()
    assert [(said["id"] in reply["shown"], reply["recalled"]) for reply in replies][1] == (
        said["role"] == "person",
        [fact["id"]],
    )
    assert (await store.database.facts.find_one({"_id": fact["_id"]}))["shared_with"] == [
        room for room in fact["rooms"] if room not in [source.get("room") for source in fact["sources"]]
    ]
    finds_repeats(model, "vegan")
    await talk("/forget vegan", at="2027-04-02T07:00:00Z")
    await talk.press("Forget")
    stored = await everything_stored()
    assert ("vegan" in stored, "rain falls" in stored) == (False, True)


@pytest.fixture
async def format_2(start, store, clock):
    await restore(store, FORMAT_2, [FORMAT, MEMORY_FORMAT], replace=True)
    clock.move_to(datetime(2027, 3, 10, 16, 25, tzinfo=UTC))
    talk = await start()
    yield talk
    assert not await talk.kith.queue.dead()


async def test_the_dated_facts_of_format_2_become_events(start, store, clock):
    await restore(store, FORMAT_2, [FORMAT, MEMORY_FORMAT], replace=True)
    # The fixture's only dated fact is a commitment, and an appointment was stored with the same fields.
    midnight_in_tokyo = datetime(2027, 3, 11, 15, tzinfo=UTC)
    appointment = {"kind": "event", "event_at": midnight_in_tokyo, "details": {"title": "Gutters", "place": "Garage"}}
    await store.database["facts"].update_many({"event_at": {"$ne": None}}, {"$set": appointment})
    await store.database["log"].update_many({}, {"$set": {"zone": "Asia/Tokyo"}})
    clock.move_to(datetime(2027, 3, 10, 16, 25, tzinfo=UTC))
    talk = await start()
    assert "Fri 12 Mar\n\n• Gutters (at Garage)" in (await talk("/agenda", room="family")).text
    assert "Sat, 13 Mar 2027; " in (await talk("/event move gutters to Saturday", room="family")).text


async def test_format_2_is_searched_by_todays_terms(format_2):
    for words, text in [("しりとり", "週末にしりとり"), ("बेटी", "मेरी बेटी"), ("Nunez", "Mein Therapeut")]:
        assert (await format_2(f"/recall {words}")).text.startswith(f"• {text}")
    assert "Die Kinder" in (await format_2(user="bo", room="family", recall="Kindern"))["found"][0]["text"]


async def test_the_birthdays_of_format_2_are_raised(format_2):
    await format_2("hello")
    await format_2.wait(hours=2)
    assert "Mum's birthday" in (await format_2(at="2027-04-26T09:01:00+01:00")).text
    assert "Oma" in (await format_2(at="2027-06-02T09:01:00+01:00")).text


async def test_the_facts_of_format_2_have_their_entities(format_2):
    assert "Mein Therapeut" in (await format_2("/who Jose Nunez")).text
    await format_2("/who Großmutter = Oma")
    assert "9. Juni" in (await format_2("/who Großmutter")).text
    assert "José" not in (await format_2("/who Jose Nunez", room="family")).text


async def test_the_buttons_of_format_2_work(format_2):
    assert "Forgotten" in (await press_stored(format_2, "cy", "2ae7b10e2c9cefe9:0")).text
    assert "The ferry is late" in (await press_stored(format_2, "bo", "34cc14b01e9e30bb:0")).text


async def test_a_question_that_format_2_passed_on_can_be_declined(offline, store):
    await offline.room("team", "ana", "bo")
    await offline("/tell bo dinner?")
    as_stored = {"choices.0.action": "message.decline", "choices.0.label": "No thanks"}
    await store.database.offers.update_many({}, {"$set": as_stored})

    await stored_format(offline.kith.get(Keyring)).migrations[1](store)
    assert "From bo: “No thanks”" in (await offline.press(0, "bo")).text


async def test_talk_that_format_2_had_yet_to_track_is_read(start, store, model):
    talk = await start(real_waits=True)
    await talk("/listen on", room="team")
    await talk("I'll send the slides", room="team", addressed=False)
    await store.database.log.update_many({}, {"$unset": {"unread": ""}})
    await store.database.jobs.update_many({"kind": "learn"}, {"$set": {"kind": "team.track"}})

    await stored_format(talk.kith.get(Keyring)).migrations[1](store)
    tracks_once(model, {"commitments": [{"lines": [1], "task": "send the slides", "owner": "ana"}]})
    assert "send the slides" in "".join((await talk.wait(minutes=2)).facts)
