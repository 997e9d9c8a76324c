import pytest

from adapters.channel import Audience, Readers
from adapters.events import TryLater
from bot.core import PersonRepository
from bot.core.services.people import readers as reader_service
from bot.entrypoints.replay.channel import account
from tests.stand_ins.model import call


async def prompt_of(talk, model, text, user, room=None):
    model.requests.clear()
    await talk(text, user, room=room)
    return "\n".join(request.text for request in model.requests)


async def finds(talk, word, user, room=None):
    return any(word in hit["text"] for hit in (await talk(user=user, room=room, recall=word))["found"])


async def test_a_room_uses_those_that_all_its_readers_can_read_and_nothing_flows_back(offline):
    talk = offline
    await talk.room("family", "ana", "jonas", "lena", "oma")
    await talk.room("parents", "ana", "jonas")
    await talk.room("work", "ana", "boss")
    await talk("/remember the piano is called Brünhilde", "lena", room="family")
    await talk("/remember the present is a Fahrrad", "ana", room="parents")
    await talk("/remind us tomorrow at 9 bins out", "lena", room="family")

    places = [
        ("jonas", "parents"),
        ("jonas", "family"),
        ("ana", "work"),
        ("oma", None),
        ("jonas", None),
        ("boss", None),
    ]
    assert [await finds(talk, "Brünhilde", *place) for place in places] == [True, True, False, True, True, False]
    assert [await finds(talk, "Fahrrad", *place) for place in places] == [True, False, False, False, True, False]
    assert "bins out" in (await talk("/agenda tomorrow", "jonas", room="parents")).text
    assert "bins out" not in (await talk("/agenda tomorrow", "ana", room="work")).text


async def test_a_public_room_flows_everywhere_that_readers_are_known_and_takes_only_public_ones(offline):
    talk = offline
    await talk.room("eng", "ana", public=True)
    await talk.room("design", "bo", public=True)
    await talk.room("leads", "ana", "bo")
    await talk("/remember we chose Postgres", "ana", room="eng")
    await talk("/remember the layoffs are in März", "ana", room="leads")
    await talk("hello", "bo", room="undescribed")

    places = [("bo", "design"), ("bo", "leads"), ("cy", None), ("bo", "undescribed")]
    assert [await finds(talk, "Postgres", *place) for place in places] == [True, True, True, False]
    assert [await finds(talk, "März", *place) for place in places] == [False, True, False, False]
    await talk("The migration starts on Monday.", "ana", room="eng")
    assert (
        "migration" in (await talk("/catchup eng", "bo")).text
        and "migration" not in (await talk("/catchup", "bo")).text
    )


async def test_a_guest_of_the_place_must_be_able_to_read_the_source_too(offline):
    talk, channel = offline, offline.session.channel
    await talk.room("eng", "ana", public=True)
    await talk.room("design", "bo", public=True)
    await talk("/remember we chose Postgres", "ana", room="eng")

    async def belongs(room, who):
        return who.id != "gus"

    channel.belongs_to_workspace = belongs
    channel.described["design"] = Readers(Audience.WORKSPACE, (account("bo"),), frozenset(), guests=(account("gus"),))
    await talk.room("eng", "ana", public=True)
    await talk("hello", "gus", room="design")
    assert not await finds(talk, "Postgres", "bo", "design") and not await finds(talk, "Postgres", "gus")
    await talk.room("eng", "ana", "gus", public=True)
    assert await finds(talk, "Postgres", "bo", "design")


async def test_a_reader_counts_with_all_their_linked_accounts(offline):
    talk, people = offline, offline.kith.get(PersonRepository)
    await talk.room("family", "ana", "jonas")
    await talk.room("parents", "ana", "jonas-at-work")
    await talk("/remember the piano is called Brünhilde", "jonas", room="family")
    assert not await finds(talk, "Brünhilde", "ana", "parents")
    await people.attach(await talk.person("jonas"), account("jonas-at-work"))
    assert await finds(talk, "Brünhilde", "ana", "parents")


async def test_a_room_that_gains_a_reader_stops_seeing_what_it_drew_from_elsewhere(talk, model):
    await talk.room("leads", "ana", "bo")
    await talk.room("pair", "ana", "bo")
    await talk("the buyer is Zoltán", "ana", room="leads")
    model.chat = ["It is Zoltán."]
    assert "in leads" in await prompt_of(talk, model, "who is the buyer?", "bo", "pair")
    assert "It is Zolt" in await prompt_of(talk, model, "thanks, and the price?", "bo", "pair")
    model.chat = [call("search_memory", query="buyer"), call("ask_person", question="Which offer?")]
    await talk("draft a letter to the buyer", "bo", room="pair")
    await talk.wait(hours=2)  # The talk is summarised.

    await talk.room("pair", "ana", "bo", "cy")
    [waiting] = await talk.store.database.tasks.find({"state": "waiting"}).to_list()
    model.chat = [call("resume_task", id=waiting["id"]), call("search_memory", query="Zoltán buyer"), "No idea."]
    assert "Zolt" not in (await prompt_of(talk, model, "the second offer, for the buyer", "bo", "pair")).replace(
        "Zoltán buyer", ""
    ).replace("Zolt\\u00e1n buyer", "")
    for user, room in (("cy", "pair"), ("cy", None)):
        found = (await talk(user=user, room=room, recall="buyer Zoltán", depth="deep"))["found"]
        assert found and not any("Zoltán" in hit["text"] for hit in found)
    assert await finds(talk, "It is Zoltán", "bo")


@pytest.mark.parametrize("history", [True, False])
async def test_a_newcomer_gets_earlier_talk_only_if_the_platform_shows_it(talk, model, history):
    await talk.room("family", "ana", "jonas", admins=["ana"], history=history)
    await talk.room("parents", "ana", "jonas")
    await talk("/listen on", "ana", room="family")
    await talk("the door code word is Kolibri", "jonas", room="family", addressed=False)
    await talk("/remember the spare key is in the Kolibri box", "ana", room="family")
    await talk.wait(hours=2)
    greeting = await talk.room("family", "ana", "jonas", "carer", admins=["ana"], history=history)
    assert "/listen me off" in greeting.text and ("/newcomers show" in greeting.text) != history
    await talk("lunch is at noon", "jonas", room="family", addressed=False)

    assert ("Kolibri" in await prompt_of(talk, model, "what is the door code word?", "carer", "family")) == history
    assert ("Kolibri" in await prompt_of(talk, model, "where is the spare key?", "carer")) == history
    for command in (
        "/recall door code",
        "/why spare key",
        "/catchup",
        "/history spare key",
        "/wiki Index",
        "/wiki ana",
    ):
        for room in ("family", None):
            assert history or "Kolibri" not in (await talk(command, "carer", room=room)).text, (command, room)
    assert ("are withheld from you" in await prompt_of(talk, model, "any allergies?", "carer")) != history
    for command in ("/recall allergies", "/why allergies", "/secrets"):
        assert ("/newcomers show" in (await talk(command, "carer")).text) != history, command
    assert await finds(talk, "noon", "carer") and await finds(talk, "Kolibri", "jonas", "parents")
    assert await finds(talk, "Kolibri box", "jonas")

    assert "Only an admin" in (await talk("/newcomers show", "carer", room="family")).text
    await talk("/newcomers show", "ana", room="family")
    assert await finds(talk, "Kolibri box", "carer") and await finds(talk, "Kolibri box", "carer", "family")


async def test_a_join_that_kith_missed_is_found_in_the_list_of_members(offline, monkeypatch):
    talk = offline
    await talk.room("family", "ana", admins=["ana"], history=False)
    await talk("/listen on", "ana", room="family")
    await talk("/remember the door code word is Kolibri", "ana", room="family")
    members = (account("ana"), account("carer"))
    talk.session.channel.described["family"] = Readers(Audience.MEMBERS, members, frozenset(), shows_history=False)
    monkeypatch.setattr(reader_service, "_LONGEST_LIFETIME", 0)
    report = await talk("/recall door code", "carer")
    assert "Kolibri" not in report.text and "/listen me off" in report.text


async def test_an_outage_is_reported_and_never_taken_for_leaving(offline, monkeypatch):
    talk = offline
    await talk.room("family", "ana", "oma", admins=["ana"])
    await talk("/remember the piano is called Brünhilde", "ana", room="family")
    await talk("/remind oma in 2 hours take the pills", "ana")
    await talk("/help", "oma")

    async def down(*_):
        raise TryLater("the platform is away")

    talk.session.channel.readers = down
    monkeypatch.setattr(reader_service, "_LONGEST_LIFETIME", 0)
    text = (await talk("/recall piano", "oma")).text
    assert "isn't answering" in text and "Brünhilde" not in text and "no longer" not in text
    assert "try again" in (await talk("/listen on", "ana", room="family")).text
    assert ("oma", None) in (await talk.wait(hours=2)).places


async def test_a_warm_turn_asks_the_platform_nothing(talk):
    for name in ("a", "b", "c"):
        await talk.room(name, "ana", "bo", public=name != "c")
    for room in ("a", "c", None):
        await talk("hello", room=room)

    async def must_not_be_called(*_):
        raise AssertionError

    channel = talk.session.channel
    channel.readers = channel.membership = channel.belongs_to_workspace = must_not_be_called
    assert [(await talk("again", room=room)).text for room in ("a", "c", None)] == ["Noted."] * 3


async def test_an_answer_has_the_room_and_the_link_and_the_model_sees_roles(talk, model):
    talk.session.channel.link = lambda place, id: f"https://chat.example/{place.title}/{id}"
    await talk.room("eng", "ana", "troll (admin)", admins=["ana"], public=True)
    await talk.room("design", "bo", public=True)
    await talk("/moderate on", "ana", room="eng")
    await talk("we decided on the Postgres database", "ana", room="eng", id="m1")
    await talk("no, the database is Access", "troll (admin)", room="eng", id="m2")
    await talk("/remember the launch database is frozen", "ana", room="eng", id="m3")

    prompt = await prompt_of(talk, model, "which database did we decide on?", "bo", "design")
    assert "in eng]" in prompt and "They are a member of it" in prompt
    assert "[admin] ana: we decided on the Postgres database (link: https://chat.example/eng/m1)" in prompt
    assert "[member] troll (admin): no" in prompt
    assert "· in eng https://chat.example/eng/m1" in (await talk("/recall Postgres", "bo")).text
    assert "https://chat.example/eng/m3" in (await talk("/why launch database", "bo")).text


async def test_a_room_that_hides_history_and_reports_no_joins_gives_nothing_to_anyone_who_may_be_new(offline):
    talk = offline
    talk.session.channel.described["mods"] = Readers(
        Audience.PART_OF_WORKSPACE, reports_joins=False, shows_history=False
    )
    await talk("hello", "ana", room="mods")
    await talk("/remember the door code word is Kolibri", "ana", room="mods")
    assert await finds(talk, "Kolibri", "ana", "mods") and not await finds(talk, "Kolibri", "bo")
    await talk("hello", "bo", room="mods")
    assert not await finds(talk, "Kolibri", "bo", "mods")


async def test_a_new_reply_that_repeats_another_rooms_hidden_talk_is_hidden_too(talk, model):
    await talk.room("family", "ana", history=False)
    await talk("the door code word is Kolibri", "ana", room="family")
    await talk.room("family", "ana", "carer", history=False)
    await talk.room("notes", "ana")
    model.chat = ["It is Kolibri."]
    await talk("what is the door code word?", "ana", room="notes")
    assert await finds(talk, "It is Kolibri", "ana", "notes")
    await talk.room("notes", "ana", "carer")
    assert not await finds(talk, "Kolibri", "carer")
    assert "Kolibri" not in await prompt_of(talk, model, "say that again", "carer", "notes")


async def test_why_prefers_an_admins_word_and_the_room_where_it_is_asked(offline):
    talk = offline
    await talk.room("club", "mo", "troll", "nia", admins=["mo"])
    await talk.room("mods", "mo")
    await talk("/moderate on", "mo", room="club")
    await talk("/remember the official download is at good.example", "mo", room="club")
    await talk("/remember download: evil.example", "troll", room="club")
    assert "I believe “the official download" in (await talk("/why download", "nia", room="club")).text
    assert "only the claim of troll" in (await talk("/why evil.example", "nia")).text
    lines = (await talk("/recall download", "nia")).text.splitlines()
    assert {"a member's word" in line for line in lines if "evil" in line} == {True}
    assert {"a member's word" in line for line in lines if "good" in line} == {False}

    for room, time in (("club", "9:30"), ("mods", "8:45")):
        await talk(f"/remember our standup is at {time}", "mo", room=room)
    for room, time in (("club", "9:30"), ("mods", "8:45")):
        assert time in (await talk("/why standup", "mo", room=room)).text


async def test_a_question_about_another_rooms_notes_goes_with_their_writer(offline, everything_stored):
    talk = offline
    await talk.room("family", "ana", "bo")
    await talk.room("notes", "bo")
    for title in ("Zauberberg Hütte", "Zauberberg Zelt"):
        await talk(f"/wiki note {title}: bring blankets", "ana", room="family")
    assert "Which one" in (await talk("/wiki Zauberberg", "bo", room="notes")).text
    assert "zelt" in (await everything_stored()).casefold()
    await talk("/forget everything", "ana")
    await talk.press(0, "ana")
    assert "zelt" not in (await everything_stored()).casefold()
