import asyncio
from contextlib import asynccontextmanager

import pytest

from adapters.events import Outgoing, TryLater
from bot.entrypoints.replay.session import open_replay
from bot.infra.owned import new_id
from bot.infra.settings import Settings
from tests.adapters.conftest import MENU, SERVERS, Inbox, until
from tests.synapse import Homeserver


@asynccontextmanager
async def listening(platform, channel, inbox):
    platform.connected.clear()
    task = asyncio.create_task(channel.listen(inbox, MENU))
    try:
        await until(lambda: channel.is_listening or task.done())
        assert not task.done()
        if isinstance(platform, Homeserver):
            await platform.until_kith_is_in_every_room()
        else:
            await until(platform.connected.is_set)
        yield
    finally:
        if task.cancel():
            await asyncio.wait([task])
        assert not channel.is_listening
        if not task.cancelled():
            raise task.exception() or AssertionError("It stopped listening.")


class Scene:
    """Ana and Bo share a room with Kith, whose adapter is open."""

    def __init__(self, platform, channel):
        self.platform, self.channel, self.inbox = platform, channel, Inbox()
        self.ana, self.bo = platform.person("Ana"), platform.person("Bo")
        self.room = platform.room(self.ana, self.bo)

    def listening(self):
        return listening(self.platform, self.channel, self.inbox)

    @asynccontextmanager
    async def with_kith(self, store, **settings):
        """Puts a whole Kith, which Ana owns, behind the adapter."""
        async with open_replay(Settings(owners=[self.ana.key], **settings), store) as session, self.listening():
            self.session, self.kith = session, session.kith
            self.kith.attach(self.channel)
            await self.kith.ready()
            yield

    async def play(self, act):
        """Has that Kith handle the event that an act brings."""
        event = await self.hears(act)
        await self.kith.inbox.store(event)
        await self.kith.worker.drain(background=False)
        return event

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
