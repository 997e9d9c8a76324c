"""What every adapter must do, through its real SDK: against a stand-in, or for Matrix against a real Synapse."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from adapters.channel import Membership, Misconfigured, TooLarge
from adapters.common.markdown import literal
from adapters.events import Account, Button, Outgoing, TryLater, Upload
from bot.infra.owned import new_id
from tests.adapters.conftest import MENU, SERVERS, Inbox, until
from tests.stand_ins.platform import File
from tests.synapse import Homeserver


class Scene:
    """Ana and Bo share a room with Kith, whose adapter is open."""

    def __init__(self, platform, channel):
        self.platform, self.channel, self.inbox = platform, channel, Inbox()
        self.ana, self.bo = platform.person("Ana"), platform.person("Bo")
        self.room = platform.room(self.ana, self.bo)

    @asynccontextmanager
    async def listening(self):
        self.platform.connected.clear()
        task = asyncio.create_task(self.channel.listen(self.inbox, MENU))
        try:
            if isinstance(self.platform, Homeserver):
                await self.platform.until_kith_is_in_every_room()
            else:
                await until(self.platform.connected.is_set)
            await until(lambda: self.channel.is_listening)
            yield
        finally:
            task.cancel()
            [outcome] = await asyncio.gather(task, return_exceptions=True)
            assert isinstance(outcome, asyncio.CancelledError), outcome
            assert not self.channel.is_listening

    async def hears(self, act):
        """The event that an act brings."""
        count = len(self.inbox.events) + 1
        self.last_act = await act
        return (await self.inbox.first(count))[count - 1]

    async def send(self, to, text, **more):
        async def patiently(part):
            for _ in range(40):
                try:
                    return await self.channel.send(part)
                except TryLater as error:
                    await asyncio.sleep(error.seconds)
            raise AssertionError("It was never sent.")

        return [await patiently(part) for part in self.channel.split(Outgoing(key=new_id(), to=to, text=text, **more))]


@pytest.fixture(params=[*SERVERS, "matrix", "matrix unencrypted"])
async def scene(request, tmp_path):
    if request.param in SERVERS:
        platform = SERVERS[request.param]()
    else:
        platform = Homeserver(request.getfixturevalue("synapse_url"), tmp_path, encrypted=request.param == "matrix")
    async with platform:
        channel = platform.channel()
        await channel.open()
        yield Scene(platform, channel)
        await channel.close()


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
        platform.add(scene.bo, ana.chat)
        await scene.send(private.place, "Secret", addressee=private.sender)
        assert (await platform.wait_for("Secret")).chat.id not in (ana.chat.id, scene.room.id)
        assert not (await scene.hears(platform.say(ana, "hello again"))).place.private
