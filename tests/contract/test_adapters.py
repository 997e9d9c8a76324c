"""What every adapter must do, through its real SDK: against a stand-in, or for Matrix against a real Synapse."""

import pytest

from adapters.channel import Audience, Membership, Misconfigured, StartsThreads, TooLarge
from adapters.common.markdown import literal
from adapters.events import Account, Button, Upload
from tests.adapters.conftest import until
from tests.stand_ins.platform import File


async def test_what_people_do_arrives_with_its_place(scene):
    platform, ana, text = scene.platform, scene.ana, "1 < 2 & 😀 *so* https://example.org/a_b"
    thread = platform.thread(scene.room)
    async with scene.listening():
        for chat in (ana.chat, scene.room, thread):
            event = await scene.hears(platform.say(ana, text, chat))
            assert (event.text, event.sender.key, event.sender.name, event.addressed) == (text, ana.key, "Ana", True)
            assert (event.place.chat, event.place.thread, event.place.private) == (chat.id, chat.thread, chat.private)
        said = scene.last_act
        edit = await scene.hears(platform.edit(said, "changed"))
        assert (edit.kind, edit.text, edit.message_id) == ("edit", "changed", event.message_id)
        assert edit.place.conversation == event.place.conversation
        if platform.name != "telegram":  # which tells a bot of no deletion
            deletion = await scene.hears(platform.delete(said))
            assert (deletion.kind, deletion.message_id, deletion.place.key) == (
                "deletion",
                event.message_id,
                event.place.key,
            )
        assert not (await scene.hears(platform.say(scene.bo, "among ourselves", scene.room, mention=False))).addressed
        command = await scene.hears(platform.command(ana, "remind", "me at 5 & 6", scene.room))
        assert (command.name, command.arguments) == ("remind", "me at 5 & 6")
        for file in (File("a.txt", b"\0\xffabc"), File("a.ogg", b"OggS", "audio/ogg", voice=True)):
            [attachment] = (await scene.hears(platform.say(ana, "", file=file))).attachments
            assert (await scene.channel.download(attachment, 100), attachment.kind == "voice") == (
                file.content,
                file.voice,
            )
            with pytest.raises(TooLarge):
                await scene.channel.download(attachment, 3)
        standing = [
            await scene.channel.membership(event.place, Account(platform=platform.name, id=one.id))
            for one in (ana, scene.bo, platform.person("Cy"))
        ]
        assert standing == [Membership.ADMIN, Membership.MEMBER, Membership.ABSENT]


async def test_what_kith_says_arrives_as_text_and_its_buttons_work(scene):
    platform, ana, words = scene.platform, scene.ana, "@room @everyone <b>a</b> *b* & 😀"
    thread = platform.thread(scene.room)
    async with scene.listening():
        private = await scene.hears(platform.say(ana, "hello"))
        threaded = await scene.hears(platform.say(ana, "hello", thread))
        await scene.send(
            threaded.place, literal(words), buttons=[Button(label="Yes", data="y"), Button(label="No", data="n")]
        )
        sent = await platform.wait_for(words, thread)
        assert (sent.text, sent.pings, list(sent.buttons)) == (words, set(), ["Yes", "No"])
        press = await scene.hears(platform.press(ana, sent, "No"))
        assert (press.kind, press.data, press.place.conversation) == ("press", "n", threaded.place.conversation)
        await scene.send(threaded.place, "Look", ping=private.sender)
        assert (await platform.wait_for("Look", thread)).pings == {ana.id}
        [id] = await scene.send(private.sender, "Secret")
        await platform.wait_for("Secret", ana.chat)
        await scene.send(private.place, "Changed", replaces=id)
        await platform.wait_for("Changed", ana.chat)
        await scene.channel.delete(private.place, id)
        await until(lambda: not [each for each in platform.sent if each.chat is ana.chat])
        lines = [f"line {number} 很长" for number in range(1500)]
        await scene.send(private.place, literal("\n".join(lines)), upload=Upload(name="a.md", content=b"\0\xff"))
        await platform.wait_for(lines[-1], ana.chat)
        file, *parts = (each for each in platform.sent if each.chat is ana.chat)
        assert (file.file.content, [line for part in parts for line in part.text.splitlines()]) == (b"\0\xff", lines)


async def test_a_message_keeps_its_context(scene):
    platform, room, ana, bo = scene.platform, scene.room, scene.ana, scene.bo
    bot = platform.person("Deploy", is_bot=True)
    async with scene.listening():
        await platform.join(bot, room)
        file = await scene.hears(platform.say(bo, "the plan", room, mention=False, file=File("plan.txt", b"Go north")))
        shared = scene.last_act
        reply = await scene.hears(platform.say(ana, "summarise this", room, reply_to=shared))
        original = reply.reply_to
        assert (reply.text, reply.quoted, reply.attachments) == ("summarise this", "the plan", ())
        assert (original.message_id, original.author.key, original.author.name) == (file.message_id, bo.key, "Bo")
        assert (original.by, await scene.channel.download(original.attachments[0], 100)) == ("person", b"Go north")

        added = await scene.hears(platform.react(ana, shared, "👍"))
        assert (added.sender.name, added.message_id, added.place.key) == ("Ana", file.message_id, file.place.key)
        assert added.added == ((":+1:",) if platform.name == "slack" else ("👍",))
        removal = await scene.hears(platform.react(ana, shared, "👍", remove=True))
        if added.deleted_as:
            assert (removal.kind, removal.message_id) == ("deletion", added.deleted_as)
        else:
            assert (removal.sender.key, removal.added, removal.removed) == (ana.key, (), added.added)

        await scene.send(file.place, "Kith's own words")
        own = await platform.wait_for("own words")
        note = await scene.hears(platform.say(bot, "/forget v2 is out", room, mention=False))
        released = scene.last_act
        assert (note.kind, note.sender.name, note.text) == ("bot_message", "Deploy", "/forget v2 is out")
        edit = await scene.hears(platform.edit(released, "v3 is out"))
        assert (edit.kind, edit.edited, edit.message_id, edit.text) == (note.kind, True, note.message_id, "v3 is out")
        for earlier, by in ((released, "bot"), (own, "kith")):
            assert (await scene.hears(platform.say(ana, "why?", room, reply_to=earlier))).reply_to.by == by


async def test_a_reply_goes_under_its_message_and_can_be_deleted(scene):
    platform, channel = scene.platform, scene.channel
    async with scene.listening():
        asked = await scene.hears(platform.say(scene.bo, "Wo ist der Schlüssel?", scene.room, mention=False))
        other = await scene.hears(
            platform.say(scene.ana, "No idea", scene.room, mention=False, reply_to=scene.last_act)
        )
        assert asked.message_id == (other.place.thread or other.reply_to.message_id) and not other.addressed
        place = asked.place
        if isinstance(channel, StartsThreads):
            place = channel.thread_under(place, asked.message_id)
            assert channel.thread_under(place, other.message_id) == place
        [id] = await scene.send(place, "Unter der Matte", reply_to=asked.message_id)
        sent = await platform.wait_for("Unter der Matte")
        assert (sent.reply_to, sent.pings) == (asked.message_id, set())
        await channel.delete(place, id)
        await until(lambda: sent not in platform.sent)


async def test_what_was_said_while_kith_was_away_arrives_once_and_in_order(scene):
    async with scene.listening():
        await scene.hears(scene.platform.say(scene.ana, "0"))
    missed = [f"missed {number}" for number in range(105 if scene.platform.name == "matrix" else 5)]  # over one page
    for text in missed:
        await scene.platform.say(scene.ana, text)
    async with scene.listening():
        assert [event.text for event in (await scene.inbox.first(len(missed) + 1))[1:]] == missed


async def test_a_wrong_token_is_named(scene):
    with pytest.raises(Misconfigured, match="TOKEN"):
        await scene.platform.channel("123:wrong").open()


@pytest.mark.parametrize("scene", ["matrix"], indirect=True)
async def test_on_matrix_a_reaction_presses_and_a_private_chat_ends_when_someone_is_invited(scene):
    platform, ana = scene.platform, scene.ana
    async with scene.listening():
        private = await scene.hears(platform.say(ana, "hello"))
        await scene.send(private.place, "Which?", buttons=[Button(label="Tea", data="t")])
        assert (await scene.hears(platform.react(ana, await platform.wait_for("Which?"), "1️⃣"))).data == "t"
        await platform.join(scene.bo, ana.chat)
        await scene.send(private.place, "Secret", addressee=private.sender)
        assert (await platform.wait_for("Secret")).chat.id not in (ana.chat.id, scene.room.id)
        assert not (await scene.hears(platform.say(ana, "hello again"))).place.private


@pytest.mark.parametrize("scene", ["matrix"], indirect=True)
async def test_on_matrix_a_bridge_or_open_history_has_unnamed_readers_and_encryption_hides_the_past(scene):
    platform, room = scene.platform, scene.room
    async with scene.listening():
        place = (await scene.hears(platform.say(scene.ana, "hello", room))).place
    readers = await scene.channel.readers(place, [])
    assert (readers.audience, readers.shows_history) == (Audience.MEMBERS, False)
    for kind, opening, closing in [
        ("m.bridge", {"protocol": {"id": "whatsapp"}}, {}),
        ("m.room.history_visibility", {"history_visibility": "world_readable"}, {"history_visibility": "shared"}),
        ("m.room.join_rules", {"join_rule": "restricted", "allow": []}, {"join_rule": "knock"}),
    ]:
        for content, audience in ((opening, Audience.UNKNOWN), (closing, Audience.MEMBERS)):
            platform.set_state(room, kind, content)
            readers = await scene.channel.readers(place, [])
            assert (readers.audience, len(readers.members)) == (audience, 2), content
