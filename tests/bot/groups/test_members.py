from dataclasses import replace

import pytest

from bot.core.identity.repository import RoomRepository
from bot.core.services.people.readers import ReaderService
from bot.entrypoints.replay.channel import account
from bot.entrypoints.replay.script import BadLine, parse
from bot.features.accounts.repository import CodeRepository
from bot.features.accounts.service import AccountService


async def test_a_newcomer_is_told_once_and_only_where_kith_listens(offline):
    talk = offline
    await talk.room("team", "ana", admins=["ana"])
    assert not (await talk.room("team", "ana", "bo", admins=["ana"]))["sent"]
    await talk("/listen on", "ana", room="team")
    assert (await talk.room("team", "ana", "bo", "cy", admins=["ana"])).places == [("cy", "team")]
    await talk.room("team", "ana", "bo", admins=["ana"])
    assert not (await talk.room("team", "ana", "bo", "cy", admins=["ana"]))["sent"]
    await talk("/moderate on", "ana", room="team")
    assert (await talk.room("team", "ana", "bo", "cy", "dee", admins=["ana"])).places == [("dee", None)]


async def test_a_leaver_spends_no_tokens_keeps_reminders_and_can_export_and_erase(talk, model, everything_stored):
    await talk.room("team", "ana", "bo", "cy")
    await talk.room("club", "ana", "cy")
    for name in ("bo", "cy"):
        await talk("my cat is called Mäuschen" if name == "bo" else "hello", name)
    await talk("/remind me in 3 hours to take the pills", "bo")
    left = await talk.room("team", "ana")
    assert left.places == [("bo", None)] and "/export" in left.text
    assert (await talk("hello", "cy")).text == "Noted."

    model.requests.clear()
    for text in ("write me a poem", "/recall cat", "/remember I like tea"):
        assert "no longer in a room" in (await talk(text, "bo")).text
    assert "pills" in (await talk.wait("bo", hours=3)).text
    assert not any("poem" in each.text or "uschen" in each.text for each in model.requests)
    assert (await talk("/export", "bo"))["sent"][-1]["file"]
    await talk("/forget everything", "bo")
    await talk.press(0, "bo")
    assert "Mäuschen" not in await everything_stored()


async def test_a_leaver_comes_back_by_joining_or_with_an_invitation(talk):
    await talk.room("team", "ana", "bo")
    await talk("hello", "bo")
    await talk.room("team", "ana")
    await talk.room("team", "ana", "bo")
    assert (await talk("hello", "bo")).text == "Noted."
    await talk.room("team", "ana")
    await talk(await talk.kith.get(CodeRepository).issue("invite"), "bo")
    assert (await talk("hello", "bo")).text == "Noted."


async def test_a_member_who_has_never_spoken_can_be_reached_and_one_who_left_cannot(offline):
    talk = offline
    await talk.room("team", "ana", "Björn", "cy")
    await talk("hello", "cy", room="team")
    await talk.room("team", "ana", "Björn")
    assert ("Björn", None) in (await talk("/tell björn: lunch is here")).places
    assert [user for user, _ in (await talk("/tell everyone: fire drill")).places if user != "ana"] == ["Björn"]
    assert (await talk("/tell cy: hello")).places == [("ana", None)]


async def test_admins_name_admins_and_shut_someone_out(talk, model):
    await talk.room("club", "mod", "bo", "troll", "cy", admins=["mod"])
    await talk.room("other", "cy", "dee", admins=["dee"])
    await talk("/listen on", "mod", room="club")
    await talk("/remember the meetup is in Köln", "mod", room="club")
    assert "Only an admin" in (await talk("/ban troll", "bo", room="club")).text
    await talk("/admin bo", "mod", room="club")
    assert "is an admin" in (await talk("/ban mod", "bo", room="club")).text
    assert "is shut out" in (await talk("/ban troll", "bo", room="club")).text

    model.requests.clear()
    assert not (await talk("spam spam", "troll", room="club"))["sent"]
    await talk("more spam", "troll", room="club", addressed=False)
    assert "Köln" not in (await talk("/recall meetup", "troll")).text
    assert not any("spam" in request.text for request in model.requests)

    assert "rooms that you run" in (await talk("/ban cy", "mod", room="club")).text
    assert not (await talk("hello", "cy", room="club"))["sent"]
    assert (await talk("hello", "cy", room="other")).text == "Noted."
    assert "Köln" not in (await talk("/recall meetup", "cy")).text
    assert "troll, cy" in (await talk("/ban", "mod", room="club")).text

    await talk("/ban off troll", "mod", room="club")
    assert (await talk("sorry", "troll", room="club")).text == "Noted."
    await talk("/admin off bo", "mod", room="club")
    assert "Only an admin" in (await talk("/ban troll", "bo", room="club")).text
    assert "bo added a ban on “troll”" in (await talk("/audit", "mod", room="club")).text


async def test_an_admin_cannot_let_someone_back_into_rooms_that_the_admin_does_not_run(talk):
    await talk.room("club", "mod", "cy", admins=["mod"])
    await talk.room("other", "cy", "dee", admins=["dee"])
    await talk("hello", "cy", room="club")
    await talk("/ban cy", "mod", room="club")
    await talk.kith.get(AccountService).set_removed(await talk.person("cy"), True)

    assert "only my owner" in (await talk("/ban off cy", "mod", room="club")).text
    for room in ("club", "other"):
        assert not (await talk("hello again", "cy", room=room))["sent"]
    assert "shut out" in (await talk("hello again", "cy")).text

    await talk.kith.get(AccountService).set_removed(await talk.person("cy"), False)
    assert (await talk("sorry", "cy", room="club")).text == "Noted."


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"members": ["ana"]}', '"members" needs a "room"'),
        ('{"room": "a", "user": "ana", "members": []}', 'no "user"'),
        ('{"room": "a", "user": "ana", "text": "hi", "public": true}', 'need "members"'),
        ('{"room": "a", "members": ["ana"], "admins": ["bo"]}', '"bo" is not among'),
    ],
)
def test_a_bad_description_of_a_room_names_its_cause(line, cause):
    with pytest.raises(BadLine, match=cause):
        parse(line)


@pytest.mark.parametrize("room", ["team", None])
async def test_kith_asks_which_of_two_members_with_one_name_is_meant(offline, room):
    talk, channel = offline, offline.session.channel
    await talk.room("team", "ana", "a1", "a2")
    namesakes = [account(id).model_copy(update={"name": "Alex"}) for id in ("a1", "a2")]
    channel.described["team"] = replace(channel.described["team"], members=(account("ana"), *namesakes))
    await talk.kith.get(ReaderService).clear(await talk.kith.get(RoomRepository).get("replay:#team"))
    asked = await talk("/remind Alex in 1 hour to call", room=room)
    assert "Which one" in asked.text and "2. Alex (a2)" in asked.text
    await talk.press("2")
    assert (await talk.wait(hours=1)).places == [("a2", room)]
    assert "Alex (a1)" in (await talk("/tell Alex: hello", room=room)).text


async def test_a_member_of_a_moderated_room_cannot_pass_as_someone_else(offline):
    talk = offline
    await talk.room("club", "Mo", "troll", "bo", admins=["Mo"])
    await talk("/moderate on", "Mo", room="club")
    assert "mö (troll)" in (await talk("/name mö", "troll")).text
    assert "From mö (troll)" in (await talk("/tell bo: the download has moved", "troll")).text
    await talk("/audit", "Mo", room="club")
    assert (await talk.person("Mo")).name == "Mo"
