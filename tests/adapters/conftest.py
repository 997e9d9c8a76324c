import asyncio
from contextlib import asynccontextmanager

import pytest

from adapters.channel import MenuEntry
from tests.stand_ins.discord import DiscordServer
from tests.stand_ins.slack import SlackServer
from tests.stand_ins.telegram import TelegramServer

SERVERS = {"telegram": TelegramServer, "discord": DiscordServer, "slack": SlackServer}
MENU = [MenuEntry("help", {"en": "What Kith can do", "zh": "帮助"})]


async def until(holds):
    async with asyncio.timeout(20):
        while not holds():
            await asyncio.sleep(0.01)


class Inbox:
    """Keeps one event for each id, as Kith's does."""

    def __init__(self):
        self.broken = False
        self.attempts = 0
        self.changes = []  # of readers, which are kept apart from what people do
        self._stored, self._positions = {}, {}

    @property
    def events(self):
        return list(self._stored.values())

    async def store(self, event):
        self.attempts += 1
        if self.broken:
            raise ConnectionError("the database is down")
        if event.kind == "readers":
            self.changes.append(event)
        else:
            self._stored.setdefault((event.place.conversation, event.id), event)

    async def cursors(self, platform):
        return dict(self._positions)

    async def save_cursor(self, platform, name, position):
        if self.broken:
            self.attempts += 1
            raise ConnectionError("the database is down")
        self._positions[name] = position

    async def first(self, count):
        await until(lambda: len(self._stored) >= count)
        return self.events


@pytest.fixture(params=SERVERS)
async def platform(request):
    async with SERVERS[request.param]() as server:
        yield server
        assert server.violations == []


@pytest.fixture
async def channel(platform):
    channel = platform.channel()
    await channel.open()
    yield channel
    await channel.close()


@pytest.fixture
def ana(platform):
    return platform.person("Ana")


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture
def eventually():
    return until


@pytest.fixture
def listening(platform, channel, inbox):
    @asynccontextmanager
    async def listen(channel=channel):
        platform.connected.clear()
        task = asyncio.create_task(channel.listen(inbox, MENU))
        try:
            await until(lambda: platform.connected.is_set() or (task.done() and task.result()))
            yield task
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    return listen
