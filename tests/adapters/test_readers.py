"""Each platform's own ways to let someone read a room. tests/contract/test_readers.py has what they share."""

import asyncio

import pytest

from adapters.channel import Audience, Membership
from adapters.common.shared_lookups import SharedLookups
from adapters.discord import readers as discord_readers
from adapters.events import Account, Place, Refused, TryLater
from adapters.slack import readers as slack_readers
from tests.stand_ins.discord import GUILD, MANAGE_THREADS, READ_HISTORY, VIEW, overwrite
from tests.stand_ins.slack import TEAM

telegram, discord, slack = (
    pytest.mark.parametrize("platform", [name], indirect=True) for name in ("telegram", "discord", "slack")
)
with_workspaces = pytest.mark.parametrize("platform", ["discord", "slack"], indirect=True)


class Asking:
    def __init__(self, platform, channel):
        self.name, self.channel = platform.name, channel

    def place(self, room):
        workspace = {"discord": GUILD, "slack": TEAM}.get(self.name)
        return Place(platform=self.name, chat=room.id, private=False, workspace=workspace)

    def account(self, person):
        return Account(platform=self.name, id=person.id)

    async def readers(self, room, *known):
        return await self.channel.readers(self.place(room), [*map(self.account, known)])

    async def who(self, room, *known):
        readers = await self.readers(room, *known)
        return readers.audience, readers.members and sorted(member.name for member in readers.members)

    async def membership(self, room, person):
        return await self.channel.membership(self.place(room), self.account(person))

    async def belongs(self, room, person):
        return await self.channel.belongs_to_workspace(self.place(room), self.account(person))


@pytest.fixture
def ask(platform, channel):
    return Asking(platform, channel)


@telegram
async def test_telegram_lists_a_group_only_when_the_count_leaves_no_room_for_a_stranger(platform, ask, ana):
    bo, cy, bot = platform.person("Bo"), platform.person("Cy"), platform.person("Bot", is_bot=True)
    room = platform.room(ana, bo, bot)
    assert await ask.who(room, bo, cy) == (Audience.UNKNOWN, None)  # The bot could be a person.
    await platform.promote(bot, room)
    assert await ask.who(room, bo, cy) == (Audience.MEMBERS, ["Ana", "Bo"])
    assert await ask.who(room, cy) == (Audience.UNKNOWN, None)  # Cy is known, but it is Bo who is there.
    room.traits = {"linked_chat_id": -1000000000005}
    assert await ask.who(room, bo) == (Audience.UNKNOWN, ["Ana", "Bo"])
    room.traits, ana.traits = {}, {"is_anonymous": True}
    assert await ask.who(room, bo) == (Audience.UNKNOWN, None)
    ana.traits = {}
    assert await ask.who(room, bo) == (Audience.MEMBERS, ["Ana", "Bo"])
    platform.migrate(room)
    assert (await ask.readers(room, bo)).admins == {ana.id}
    assert ask.channel.link(Place(platform="telegram", chat="-100123", private=False), "5") is None  # a basic group


@telegram
async def test_telegram_tells_less_to_a_bot_that_is_no_admin(platform, ask, ana, inbox, listening, eventually):
    platform.is_admin, bo, room = False, platform.person("Bo"), platform.room(ana)
    async with listening():
        await platform.join(bo, room)
        await eventually(lambda: inbox.changes)
    readers = await ask.readers(room, bo)
    assert (inbox.changes[0].joined[0].name, readers.audience, readers.shows_history) == ("Bo", Audience.MEMBERS, False)
    room.traits = {"has_hidden_members": True}
    assert await ask.who(room, bo) == (Audience.UNKNOWN, None)


@discord
async def test_discord_applies_roles_and_overwrites_in_their_order(platform, ask, ana):
    team, muted, moderators = platform.role(), platform.role(), platform.role(MANAGE_THREADS)
    roles = {"Bo": [team], "Cy": [team, muted], "Di": [muted], "Ed": [team], "Flo": [team, moderators]}
    bo, _, di, ed, flo = (platform.person(name, traits={"roles": held}) for name, held in roles.items())
    platform.person("Bot", is_bot=True, traits={"roles": [team]})

    def room(*overwrites, **settings):
        return platform.room(ana, traits={"permission_overwrites": list(overwrites)}, **settings)

    private = room(overwrite(team, allow=VIEW), overwrite(muted, deny=VIEW), overwrite(ed.id, deny=VIEW, type=1))
    nearly_public = room(overwrite(muted, deny=VIEW), public=True)
    forgetful = room(overwrite(muted, deny=READ_HISTORY), public=True)
    voice = platform.room(ana, traits={"type": 2})
    thread = platform.private_thread(private, bo, di)
    assert await ask.who(private) == (Audience.MEMBERS, ["Ana", "Bo", "Cy", "Flo"])
    assert await ask.who(nearly_public) == (Audience.PART_OF_WORKSPACE, ["Ana", "Bo", "Ed", "Flo"])
    readers = await ask.readers(forgetful)
    assert (readers.audience, readers.shows_history) == (Audience.PART_OF_WORKSPACE, False)
    assert await ask.who(voice) == (Audience.UNKNOWN, ["Ana"])
    assert await ask.who(thread) == (Audience.MEMBERS, ["Bo", "Flo"])
    present = [await ask.membership(thread, one) is Membership.MEMBER for one in (bo, flo, di, ana)]
    assert present == [True, True, False, False]


@discord
@pytest.mark.parametrize("cause", ["no intent", "too large"])
async def test_discord_works_where_members_cannot_be_listed(
    platform, ask, ana, inbox, listening, caplog, monkeypatch, cause
):
    platform.may_list_members = cause == "too large"
    monkeypatch.setattr(discord_readers, "MOST_LISTED", 2 if cause == "too large" else 100)
    bo, private, public = platform.person("Bo"), platform.room(ana), platform.room(ana, public=True)
    async with listening():
        await platform.say(ana, "hello", private)
        await inbox.first(1)
    assert ("Server Members Intent" in caplog.text, "Content Intent" in caplog.text) == (cause == "no intent", False)
    assert await ask.who(private) == (Audience.PART_OF_WORKSPACE, None)
    assert await ask.who(public) == (Audience.WORKSPACE, None)
    assert await ask.who(platform.private_thread(public, ana)) == (Audience.PART_OF_WORKSPACE, None)
    assert [await ask.membership(private, one) for one in (ana, bo)] == [Membership.ADMIN, Membership.ABSENT]
    assert platform.calls["/guilds/{guild_id}/members"] == (cause == "no intent")


@discord
async def test_discord_tells_of_new_roles_and_thread_members_but_not_of_a_nickname(
    platform, ana, inbox, listening, eventually
):
    bo, thread = platform.person("Bo"), platform.private_thread(platform.room(ana), ana)
    async with listening():
        await platform.give_role(bo, platform.role())
        await platform.give_role(bo)
        await platform.join(bo, thread)
        await eventually(lambda: inbox.changes and inbox.changes[-1].joined)
    assert [(change.whole_workspace, change.place.chat) for change in inbox.changes] == [(True, ""), (False, thread.id)]


@slack
async def test_slack_names_guests_and_doubts_shared_channels(platform, ask, ana):
    platform.person("Bo")
    guest = platform.person("Guest", traits={"is_restricted": True, "is_ultra_restricted": True})
    partner = platform.person("Partner", traits={"team_id": "T2", "is_admin": True})
    gone, bot = platform.person("Gone", traits={"deleted": True}), platform.person("Bot", is_bot=True)
    public = platform.room(ana, guest, gone, bot, public=True)
    readers = await ask.readers(public)
    assert (readers.audience, [one.name for one in readers.guests], readers.count) == (Audience.WORKSPACE, ["Guest"], 3)
    assert await ask.who(public) == (Audience.WORKSPACE, ["Ana", "Guest"])
    assert [await ask.belongs(public, one) for one in (ana, guest, partner, gone)] == [True, False, False, False]
    for traits, is_public, audience in [
        ({"is_shared": True, "is_ext_shared": True}, False, Audience.UNKNOWN),
        ({"is_pending_ext_shared": True}, True, Audience.UNKNOWN),
        ({"is_shared": True, "is_org_shared": True}, True, Audience.UNKNOWN),
        ({"is_shared": True, "is_org_shared": True}, False, Audience.MEMBERS),
        ({"is_mpim": True, "is_ext_shared": True}, False, Audience.MEMBERS),
    ]:
        shared = platform.room(ana, partner, public=is_public, traits=traits)
        assert await ask.who(shared) == (audience, ["Ana", "Partner"]), traits
    assert ((await ask.readers(shared)).admins, await ask.membership(shared, partner)) == ({ana.id}, Membership.MEMBER)


@slack
async def test_slack_still_finds_guests_past_its_limits(platform, ask, ana, monkeypatch):
    guest = platform.person("Guest", traits={"is_restricted": True})
    visited, public, private = (
        platform.room(ana, guest, public=True),
        platform.room(ana, public=True),
        platform.room(ana),
    )
    platform.rate_limited.add("conversations.members")
    for room, guests in ((visited, ["Guest"]), (public, [])):
        readers = await ask.readers(room)
        assert (readers.audience, readers.members, [one.name for one in readers.guests]) == ("workspace", None, guests)
    with pytest.raises(TryLater):
        await ask.readers(private)
    platform.rate_limited.clear()

    monkeypatch.setattr(slack_readers, "MOST_LISTED", 3)
    monkeypatch.setattr(slack_readers, "_MOST_LOOKED_UP", 2)
    await ask.channel.close()
    await ask.channel.open()
    assert await ask.who(private) == (Audience.MEMBERS, ["Ana"])
    assert await ask.who(visited) == (Audience.UNKNOWN, None)


@slack
async def test_slack_ignores_a_new_status_and_an_app_without_the_events_still_hears_of_a_join(
    platform, ask, ana, inbox, listening, eventually
):
    bo, room = platform.person("Bo"), platform.room(ana)
    await ask.readers(room)
    async with listening():
        await platform.change_user(bo, profile={"status_text": "At lunch"})
        await eventually(lambda: not platform.unacknowledged)
        platform.subscribed.clear()
        await platform.join(bo, room)
        await eventually(lambda: inbox.changes)
    assert {(change.place.chat, *(one.name for one in change.joined)) for change in inbox.changes} == {(room.id, "Bo")}


@with_workspaces
async def test_someone_who_leaves_the_workspace_is_told_of(platform, ask, ana, inbox, listening, eventually):
    bo = platform.person("Bo")
    room = platform.room(ana, bo, public=True)
    async with listening():
        assert (await ask.belongs(room, bo), (await ask.readers(room)).count) == (True, 2)
        await platform.leave_workspace(bo)
        await eventually(lambda: inbox.changes)
    [change] = inbox.changes
    assert (change.whole_workspace, change.place.workspace) == (True, ask.place(room).workspace)
    assert [one.id for one in change.left] == [bo.id]
    assert (await ask.belongs(room, bo), await ask.who(room)) == (False, (Audience.WORKSPACE, ["Ana"]))


@with_workspaces
async def test_the_rooms_of_a_workspace_share_their_calls(platform, ask, ana, monkeypatch):
    monkeypatch.setattr("adapters.common.shared_lookups._SHARED_SECONDS", 600)  # for a slow machine
    await ask.channel.close()
    await ask.channel.open()
    rooms = [platform.room(ana) for _ in range(40)]
    platform.calls.clear()
    for start in range(0, 40, 10):
        assert await asyncio.gather(*map(ask.who, rooms[start : start + 10])) == [(Audience.MEMBERS, ["Ana"])] * 10
    assert platform.calls.total() == {"discord": 4, "slack": 2 + 40}[platform.name]


async def test_a_refusal_is_no_absence(platform, ask, ana):
    platform.extras_fail = True
    with pytest.raises((Refused, TryLater)):
        await ask.readers(platform.room(ana))


async def test_a_lookup_that_began_before_a_change_is_not_used_after_it():
    lookups, answers = SharedLookups(), [asyncio.Future(), asyncio.Future()]
    unasked = iter(answers)

    async def look_up():
        return await next(unasked)

    impatient, early = (asyncio.create_task(lookups.get("key", look_up)) for _ in range(2))
    await asyncio.sleep(0)
    impatient.cancel()
    lookups.forget()
    answers[1].set_result("new")
    assert await lookups.get("key", look_up) == "new"
    answers[0].set_result("old")
    assert (await early, await lookups.get("key", look_up)) == ("old", "new")
