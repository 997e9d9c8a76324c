"""What every adapter must do with what people do, through the real SDKs."""

import asyncio
import logging

import pytest

from adapters.channel import Membership, Misconfigured, TooLarge
from adapters.events import Button, Outgoing, TryLater
from tests.stand_ins.platform import File


async def test_messages_arrive_as_typed_with_their_place(platform, ana, inbox, listening):
    room = platform.room(ana)
    thread = platform.thread(room)
    text = "1 < 2 & 😀 *so* https://example.org/a_b"
    async with listening():
        for count, chat in enumerate((ana.chat, room, thread), 1):
            await platform.say(ana, text, chat)
            await inbox.first(count)
    assert {(event.text, event.sender.key, event.sender.name, event.addressed) for event in inbox.events} == {
        (text, ana.key, "Ana", True)
    }
    places = [(event.place.chat, event.place.thread, event.place.private) for event in inbox.events]
    assert places == [(ana.chat.id, None, True), (room.id, None, False), (room.id, thread.thread, False)]


async def test_only_a_mention_or_a_reply_addresses_kith(platform, channel, ana, inbox, listening):
    room = platform.room(ana)
    async with listening():
        await platform.say(platform.person("Robot", is_bot=True), "beep", room)
        await platform.say(ana, "among ourselves", platform.thread(room), mention=False)
        overheard = next(event for event in await inbox.first(2) if event.kind == "message")
        await channel.send(Outgoing(key="k", to=overheard.place, text="Hello"))
        await platform.say(ana, "and you", platform.sent[0].chat, reply_to=platform.sent[0])
        events = [event for event in await inbox.first(3) if event.kind == "message"]
    assert [(event.text, event.addressed) for event in events] == [("among ourselves", False), ("and you", True)]


async def test_native_and_typed_commands(platform, ana, inbox, listening):
    room = platform.room(ana)
    async with listening():
        await platform.command(ana, "remind", "me at 5 & 6", room)
        await inbox.first(1)
        await platform.say(ana, "/Memory kids", room)
        await platform.say(ana, "/etc/hosts is a file", room, mention=False)
        native, typed, path = await inbox.first(3)
    assert (native.name, native.arguments, native.concealed) == ("remind", "me at 5 & 6", platform.name != "telegram")
    assert (typed.name, typed.arguments, typed.concealed) == ("memory", "kids", False)
    assert path.kind == "message"


async def test_edits_and_deletions_name_their_message(platform, ana, inbox, listening):
    async with listening():
        said = await platform.say(ana, "two kids")
        await inbox.first(1)
        await platform.edit(said, "three kids")
        await platform.delete(said)
        await platform.say(ana, "end")
        kinds = ["message", "edit", *["deletion"] * (platform.name != "telegram"), "message"]
        events = await inbox.first(len(kinds))
    assert [event.kind for event in events] == kinds
    assert {event.message_id for event in events[:-1]} == {said.id}
    assert events[1].text == "three kids"


async def test_a_button_works_for_a_process_that_did_not_send_it(platform, channel, ana, inbox, listening):
    bo = platform.person("Bo")
    thread = platform.thread(platform.room(ana, bo))
    async with listening():
        await platform.say(ana, "hello", thread)
        [hello] = await inbox.first(1)
    sent = await channel.send(
        Outgoing(key="k", to=hello.place, text="Sure?", buttons=[Button(label="Yes", data="y:1")])
    )
    restarted = platform.channel()
    await restarted.open()
    async with listening(restarted):
        await platform.press(bo, platform.sent[0], "Yes")
        _, press = await inbox.first(2)
    await restarted.close()
    assert (press.sender.id, press.data, press.message_id, press.place.conversation) == (
        bo.id,
        "y:1",
        sent,
        hello.place.conversation,
    )


async def test_files_are_fetched_up_to_a_limit(platform, channel, ana, inbox, listening):
    async with listening():
        await platform.say(ana, "look", file=File("a.png", b"x" * 100, "image/png"))
        await platform.say(ana, "", file=File("v.ogg", b"OggS", "audio/ogg", voice=True))
        [image], [voice] = (event.attachments for event in await inbox.first(2))
    assert (image.kind, image.name, voice.kind, voice.seconds) == ("image", "a.png", "voice", 2)
    assert platform.token not in image.reference
    assert await channel.download(image, 100) == b"x" * 100
    with pytest.raises(TooLarge):
        await channel.download(image, 99)


async def test_a_message_that_could_not_be_stored_comes_again(platform, ana, inbox, listening, eventually):
    async with listening():
        inbox.broken = True
        await platform.say(ana, "precious")
        await eventually(lambda: inbox.attempts)
    inbox.broken = False
    async with listening():
        assert [event.text for event in await inbox.first(1)] == ["precious"]


async def test_what_was_said_while_away_arrives_in_order(platform, ana, inbox, listening):
    room = platform.room(ana)
    async with listening():
        await platform.say(ana, "0", room)
        await inbox.first(1)
    for number in range(1, 130):
        await platform.say(ana, str(number), room)
    async with listening():
        await platform.say(ana, "130", room)
        events = await inbox.first(131)
    assert [event.text for event in events] == [str(number) for number in range(131)]
    assert not any(event.place.private for event in events)


async def test_a_dropped_connection_loses_nothing(platform, ana, inbox, listening):
    async with listening():
        await platform.say(ana, "before")
        await inbox.first(1)
        await platform.drop_connections()
        await platform.say(ana, "after")
        assert [event.text for event in await inbox.first(2)] == ["before", "after"]


async def test_messages_flow_when_every_extra_call_fails(platform, channel, ana, inbox, listening):
    platform.extras_fail = True
    async with listening():
        await platform.say(ana, "hello", platform.room(ana))
        [hello] = await inbox.first(1)
        await channel.show_typing(hello.place, hello.message_id)
        await channel.send(Outgoing(key="k", to=hello.sender, text="Hello"))
    assert [sent.chat for sent in platform.sent] == [ana.chat]


async def test_standing_is_what_the_platform_says(platform, channel, ana, inbox, listening):
    bo, cy = platform.person("Bo"), platform.person("Cy")
    async with listening():
        await platform.say(ana, "hello", platform.room(ana, bo))
        [hello] = await inbox.first(1)
    standings = [
        await channel.membership(hello.place, hello.sender.model_copy(update={"id": who.id})) for who in (ana, bo, cy)
    ]
    assert standings == [Membership.ADMIN, Membership.MEMBER, Membership.ABSENT]


async def test_a_wrong_token_names_its_setting_and_not_itself(platform):
    with pytest.raises(Misconfigured, match=f"{platform.name.upper()}_BOT_TOKEN") as failure:
        await platform.channel("1:mistyped").open()
    assert "mistyped" not in str(failure.value)


async def test_a_platform_that_is_down_is_tried_later(platform):
    await platform.__aexit__()
    with pytest.raises(TryLater):
        await platform.channel().open()


async def test_no_token_reaches_a_log(platform, ana, inbox, listening, caplog):
    caplog.set_level(logging.DEBUG)
    channel = platform.channel()
    await channel.open()
    async with listening(channel):
        await platform.say(ana, "hello")
        await inbox.first(1)
    await channel.close()
    assert caplog.records
    assert "secret" not in caplog.text


@pytest.mark.parametrize("platform", ["discord", "slack"], indirect=True)
async def test_a_chat_that_is_slow_to_store_keeps_its_order_and_holds_up_no_other(platform, ana, inbox, listening):
    bo, store, go_on = platform.person("Bo"), inbox.store, asyncio.Event()

    async def slowly(event):
        if event.text == "first":
            await go_on.wait()
        await store(event)

    inbox.store = slowly
    async with listening():
        for person, text in ((ana, "first"), (ana, "second"), (bo, "other")):
            await platform.say(person, text)
        await inbox.first(1)
        go_on.set()
        assert [event.text for event in await inbox.first(3)] == ["other", "first", "second"]
