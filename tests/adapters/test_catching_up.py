"""What is said while Kith is away, on the platforms that do not keep it for Kith."""

import asyncio
from unittest.mock import AsyncMock

import pytest
from discord.gateway import DiscordWebSocket

from adapters.common import catch_up
from adapters.events import Account, Outgoing, TryLater
from tests.stand_ins.discord import BOT_ROLE
from tests.stand_ins.platform import Fault

both = pytest.mark.parametrize("platform", ["discord", "slack"], indirect=True)
discord, slack = (pytest.mark.parametrize("platform", [name], indirect=True) for name in ("discord", "slack"))


@pytest.fixture
def heard_once(platform, ana, inbox, listening):
    async def hear():
        async with listening():
            await platform.say(ana, "before")
            await inbox.first(1)

    return hear


@pytest.fixture
def after_restart(platform, inbox, listening):
    """The first messages that are stored, once a new process listens."""

    async def restart(count, **options):
        platform.give_up()
        channel = platform.channel(**options)
        await channel.open()
        try:
            async with listening(channel):
                return await inbox.first(count)
        finally:
            await channel.close()

    return restart


def texts(events):
    return [event.text for event in events]


@both
async def test_pages_of_history_come_in_order_and_before_live_messages(platform, ana, inbox, listening, heard_once):
    await heard_once()
    for number in range(130):
        await platform.say(ana, str(number))
    platform.give_up()
    async with listening():
        await platform.say(ana, "130")
        assert texts(await inbox.first(132)) == ["before", *map(str, range(131))]


@both
async def test_a_room_that_was_silent_before_is_caught_up(platform, ana, heard_once, after_restart):
    await heard_once()
    await platform.say(ana, "meanwhile", platform.room(ana))
    _, missed = await after_restart(2)
    assert (missed.text, missed.place.private, missed.addressed) == ("meanwhile", False, True)


@both
@pytest.mark.parametrize("kind", ["say", "command"])
async def test_a_kill_just_after_a_chats_first_message_loses_no_later_one(
    platform, ana, inbox, listening, after_restart, monkeypatch, kind
):
    store = inbox.store

    async def store_and_hang(event):
        await store(event)
        await killed.wait()
        raise ConnectionError

    killed = asyncio.Event()
    with monkeypatch.context() as patch:
        patch.setattr(inbox, "store", store_and_hang)
        async with listening():
            await getattr(platform, kind)(ana, "first")
            await inbox.first(1)
    killed.set()
    await platform.say(ana, "second")
    first, second = await after_restart(2)
    assert (first.text if kind == "say" else first.name, second.text) == ("first", "second")


@both
async def test_live_messages_pass_a_gap_that_cannot_be_read_yet_and_do_not_close_it(
    platform, ana, inbox, listening, heard_once, after_restart
):
    await heard_once()
    await platform.say(ana, "missed")
    platform.give_up()
    platform.history_faults += [Fault.SERVER_ERROR] * 100
    async with listening():
        for text in ("live", "live too"):
            await platform.say(ana, text)
        await inbox.first(3)
    platform.history_faults.clear()
    assert texts(await after_restart(4)) == ["before", "live", "live too", "missed"]


@both
async def test_history_is_asked_for_until_it_comes(platform, ana, heard_once, after_restart, monkeypatch):
    monkeypatch.setattr(catch_up, "_RETRY_SECONDS", (0, 0))
    await heard_once()
    await platform.say(ana, "missed")
    platform.history_faults += [*[Fault.SERVER_ERROR] * 7, Fault.RATE_LIMIT]
    assert texts(await after_restart(2)) == ["before", "missed"]


@both
async def test_a_connection_that_is_not_resumed_loses_nothing(platform, ana, inbox, listening, monkeypatch):
    monkeypatch.setattr("discord.Client.before_identify_hook", AsyncMock())  # it waits five seconds
    async with listening():
        await platform.say(ana, "before")
        await inbox.first(1)
        await platform.drop_connections()
        platform.give_up()
        await platform.say(ana, "between")
        platform.give_up()
        assert texts(await inbox.first(2)) == ["before", "between"]


@discord
async def test_discord_knows_a_private_chat_from_a_command_alone(platform, ana, inbox, listening, after_restart):
    async with listening():
        await platform.command(ana, "help")
        await inbox.first(1)
    await platform.say(ana, "missed")
    assert (await after_restart(2))[1].text == "missed"


@discord
async def test_discord_misses_no_newcomer_after_its_first_command_met_an_outage(
    platform, ana, inbox, listening, eventually, monkeypatch
):
    monkeypatch.setattr("discord.Client.before_identify_hook", AsyncMock())  # it waits five seconds
    bo = platform.person("Bo")
    async with listening():
        await eventually(lambda: platform.menu)
        inbox.broken = True
        await platform.command(ana, "help")
        await eventually(lambda: platform.ephemeral)
        inbox.broken = False
        await platform.command(ana, "help")
        await inbox.first(1)
        await platform.drop_connections(resumable=False)
        await platform.say(bo, "first")
        await platform.say(ana, "later")
        await inbox.first(2)
    async with listening():
        await platform.say(bo, "second")
        assert texts((await inbox.first(4))[1:]) == ["later", "first", "second"]


@discord
async def test_discord_knows_a_private_chat_that_a_worker_opened(platform, inbox, heard_once, after_restart):
    await heard_once()
    bo, worker = platform.person("Bo"), platform.channel(inbox=inbox)
    await worker.open()
    await worker.send(Outgoing(key="k", to=Account(platform="discord", id=bo.id), text="Call mum"))
    await worker.close()
    await platform.say(bo, "done")
    assert texts(await after_restart(2)) == ["before", "done"]


@discord
async def test_discord_finds_a_newcomers_first_message_with_their_second(platform, inbox, listening, heard_once):
    bo = platform.person("Bo")
    await platform.say(bo, "meant for an earlier bot")
    await heard_once()
    await platform.say(bo, "first")
    async with listening():
        await platform.say(bo, "second")
        assert texts(await inbox.first(3)) == ["before", "first", "second"]


@discord
async def test_discord_knows_its_role_in_what_it_missed(platform, ana, inbox, listening, after_restart):
    room = platform.room(ana)
    async with listening():
        await platform.say(ana, "before", room)
        await inbox.first(1)
    await platform.say(ana, f"<@&{BOT_ROLE}> missed", room, mention=False)
    assert [(event.text, event.addressed) for event in await after_restart(2)][1] == ("missed", True)


@discord
async def test_discord_does_not_spend_the_days_last_sessions(platform, channel, inbox):
    platform.sessions_left = 2
    with pytest.raises(TryLater) as later:
        await channel.listen(inbox, [])
    assert (later.value.seconds, platform.sessions_left) == (3600, 2)


@slack
async def test_slack_finds_new_private_chats_and_replies_in_old_threads(platform, ana, inbox, listening, after_restart):
    room = platform.room(ana)
    async with listening():
        thread = platform.thread(room, under=await platform.say(ana, "before", room))
        await inbox.first(1)
    await platform.say(ana, "in the thread", thread)
    await platform.say(platform.person("Bo"), "new here")
    assert {(event.text, event.place.thread, event.place.private) for event in (await after_restart(3))[1:]} == {
        ("in the thread", thread.thread, False),
        ("new here", None, True),
    }


@slack
async def test_slack_reads_nothing_from_before_kith_was_invited(platform, ana, heard_once, after_restart):
    await heard_once()
    room = platform.room(ana)
    await platform.say(ana, "among ourselves", room, mention=False)
    platform.invite(room)
    await platform.say(ana, "welcome", room)
    assert texts(await after_restart(2)) == ["before", "welcome"]


@slack
async def test_slack_over_http_catches_up_too(platform, ana, inbox, heard_once):
    await heard_once()
    await platform.say(ana, "missed")
    channel = platform.channel(app_token=None, signing_secret="signing")
    await channel.open()
    listening = asyncio.create_task(channel.listen(inbox, []))
    assert texts(await inbox.first(2)) == ["before", "missed"]
    listening.cancel()
    await asyncio.wait([listening])
    await channel.close()


@slack
async def test_slack_quotes_a_threads_opening_or_a_forwarded_message(platform, ana, inbox, listening):
    room = platform.room(ana)
    async with listening():
        opening = await platform.say(ana, "Tea & cake at 5", room, mention=False)
        await platform.say(ana, "remind me of this", platform.thread(room, under=opening))
        await platform.say(ana, "and this", room, attachments=[{"is_share": True, "text": "Choir at 7"}])
        assert [event.quoted for event in await inbox.first(3)] == [None, "Tea & cake at 5", "Choir at 7"]


@discord
@pytest.mark.parametrize("steps", range(4))
async def test_a_listener_stops_when_told_to_just_as_a_command_is_stored(platform, ana, inbox, listening, steps):
    async with listening() as listener:
        await platform.command(ana, "help")
        while not inbox.events:
            await asyncio.sleep(0)
        for _ in range(steps):
            await asyncio.sleep(0)
        listener.cancel()
        await asyncio.wait([listener], timeout=10)
        assert listener.cancelled()


@discord
@pytest.mark.parametrize("steps", range(4))
async def test_a_listener_stops_when_told_to_just_as_it_connects(channel, inbox, monkeypatch, steps):
    connect = DiscordWebSocket.from_client

    async def connect_and_cancel(*arguments, **options):
        socket = await connect(*arguments, **options)
        listener.cancel()
        for _ in range(steps):
            await asyncio.sleep(0)
        return socket

    monkeypatch.setattr(DiscordWebSocket, "from_client", connect_and_cancel)
    listener = asyncio.create_task(channel.listen(inbox, []))
    await asyncio.wait([listener], timeout=10)
    assert listener.cancelled()
