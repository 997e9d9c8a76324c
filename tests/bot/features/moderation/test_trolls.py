"""What a member could still do to a moderated room, and what an admin can do about it."""

from bot.core import PersonRepository
from bot.entrypoints.replay.channel import account
from tests.bot.test_restoring import backups  # noqa: F401
from tests.talking import learns


async def test_only_admins_set_the_rooms_digest_and_weekly_summary(server):
    for command in ("/digest 8:00", "/weekly on", "/digest off", "/weekly off"):
        assert "moderated" in (await server("troll", command)).text
        assert "moderated" not in (await server("mod", command)).text


async def test_a_members_sealed_value_does_not_replace_anothers(server):
    await server("mod", "/secrets keep server password: good one")
    assert "replaces" not in (await server("troll", "/secrets keep server password: bad one")).text
    assert "good one" in (await server("ana", "/secrets server password")).text
    await server("mod", "/secrets keep server password: new one")
    assert "good one" not in (await server("ana", "/secrets server password")).text


async def test_what_members_said_before_moderation_becomes_their_claim(talk, model):
    learns(model, download={"subject": "the group", "communal": True}, rules={"subject": "rules", "communal": True})
    for room in ("switched", "grown"):
        await talk.room(room, "mod", "troll", room, admins=["mod"])
        await talk("/remember The download is at evil.example", "troll", room=room)
        await talk("/remember The rules are in the wiki", "mod", room=room)
    await talk("/moderate on", "mod", room="switched")
    await talk.room("grown", "mod", "troll", "grown", *map(str, range(20)), admins=["mod"])
    await talk("hello", "grown", room="grown")
    for room in ("switched", "grown"):
        known = (await talk("/memory", room, room=room)).text
        assert "evil.example (troll's claim)" in known and known.count("claim") == 1


async def test_an_admin_erases_what_a_member_added_from_a_private_chat(server, offline):
    await server("ana", "/list links: add the manual")
    await offline("/list links: add evil.example", "troll")
    assert "evil.example" in (await server("ana", "/list links")).text
    assert "evil.example" in (await server("mod", "/forget evil.example")).text
    await offline.press("Forget", "mod")
    shown = (await server("ana", "/list links")).text
    assert "manual" in shown and "evil" not in shown


async def test_a_restore_keeps_bans_and_erased_bots_messages_away(server, offline, backups, everything_stored):  # noqa: F811
    await offline.room("other", "ana", "bo", "troll", admins=["ana"])
    await server("mod", "/listen on")
    await server("spammer", "visit evil.example", bot=True)
    for user in ("troll", "bo"):
        await server(user, "/list")
    await server("mod", "/ban bo")
    await backups.make(offline)
    await server("mod", "/ban troll")
    await server("mod", "/ban off bo")
    await server("mod", "/forget evil.example")
    await offline.press("Forget", "mod")

    await backups.restore(offline)
    assert "evil.example" not in await everything_stored()
    assert not (await server("troll", "/list")).text and (await server("bo", "/list")).text


async def test_a_command_asks_before_it_changes_the_reminder_of_a_room_that_cannot_be_read(home, offline):
    await offline.room("leads", "ana", "bo")
    await offline("/remind us tomorrow at 9 standup", "bo", room="leads")
    asked = await home("ana", "/reminders cancel standup")
    assert asked.places == [("ana", None)] and "standup" in (await offline("/reminders", "bo")).text
    await offline.press(0, "ana")
    assert "standup" not in (await offline("/reminders", "bo")).text


async def test_listing_admins_stores_nobody(server, offline):
    await server("mod", "/forget everything")
    await offline.press(0, "mod")
    assert "mod" in (await server("ana", "/admin")).text
    assert await offline.kith.get(PersonRepository).by_account(account("mod").key) is None


async def test_a_member_whom_kith_has_only_written_to_is_a_leaver_too(offline):
    await offline.room("server", "mod", "ana", "bo", "cy", admins=["mod"])
    await offline("/tell cy hello", room="server")
    await offline.room("server", "mod", "ana", "bo", admins=["mod"])
    assert (await offline.person("cy")).left


async def test_a_banned_members_greeting_does_not_hold_up_their_leaving(server, offline):
    await offline.room("other", "ana", "troll", admins=["ana"])
    await server("mod", "/listen on")
    await server("mod", "/ban troll")
    for members in (["mod"], ["mod", "troll"]):
        await offline.room("server", *members, admins=["mod"])
    assert not (await offline.person("troll")).left
    await offline.room("other", "ana", admins=["ana"])
    assert (await offline.person("troll")).left
