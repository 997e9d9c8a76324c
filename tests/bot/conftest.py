from contextlib import AsyncExitStack

import numpy as np
import pytest

from bot.entrypoints.replay.session import open_replay
from bot.infra.server_zone import server_zone
from bot.infra.settings import Settings
from memory.encoder.network import Network
from tests.stand_ins.site import Site
from tests.talking import Talk

_KEY = "k" * 43 + "="  # each replay has a scratch home, so a restart would not find a key file


_vectors = {}


@pytest.fixture(autouse=True)
def _embed_each_text_once(monkeypatch):
    """Tests say much the same, and the real model gives the same vector for the same text."""

    def embed_once(network, texts):
        if new := [text for text in texts if text not in _vectors]:
            _vectors.update(zip(new, embed(network, new), strict=True))
        return np.stack([_vectors[text] for text in texts]) if texts else embed(network, texts)

    embed = Network.embed
    monkeypatch.setattr(Network, "embed", embed_once)


@pytest.fixture(autouse=True)
def server_in(monkeypatch):
    """The server is on UTC, wherever the tests run, until this is called with another zone."""

    def move(zone):
        monkeypatch.setattr("bot.infra.server_zone.get_localzone_name", lambda: zone)
        server_zone.cache_clear()

    move("UTC")
    yield move
    server_zone.cache_clear()


@pytest.fixture
async def start(store, cache, clock, model, tmp_path):
    """Starts a Kith with the scripted model. A second call is a restart, or another worker, on the same database."""
    async with AsyncExitStack() as stack:

        async def start(real_waits=False, **settings):
            usual = {"home": tmp_path, "cache": cache, "timezone": "Europe/Lisbon"}
            usual |= {"model": "openai:scripted", "model_url": model.url, "secret_key": _KEY}
            replay = open_replay(Settings(**usual | settings), store, learn_at_once=not real_waits)
            session = await stack.enter_async_context(replay)
            session.clock.move_to(clock.now())
            await session.kith.ready()
            return Talk(session)

        yield start


@pytest.fixture
async def talk(start):
    """It is Wednesday 10 March 2027, 14:20 in Lisbon."""
    return await start()


@pytest.fixture
async def offline(start):
    return await start(model="none")


@pytest.fixture
async def site():
    async with Site() as site:
        yield site
