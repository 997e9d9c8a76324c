import asyncio
from contextlib import asynccontextmanager

import pytest

from adapters.events import Outgoing, TryLater
from bot.infra.owned import new_id
from tests.adapters.conftest import MENU, SERVERS, Inbox, until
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
