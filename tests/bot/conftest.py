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


def _once_for_each(run):
    results = {}

    def run_once(network, inputs):
        if new := [each for each in inputs if each not in results]:
            results.update(zip(new, run(network, new), strict=True))
        return np.stack([results[each] for each in inputs]) if inputs else run(network, inputs)

    return run_once


_CACHED_RUNS = {name: _once_for_each(getattr(Network, name)) for name in ("embed", "classify")}


@pytest.fixture(autouse=True)
def _read_each_text_once(monkeypatch):
    """Tests say much the same, and the real models give the same result for the same text."""
    for name, run in _CACHED_RUNS.items():
        monkeypatch.setattr(Network, name, run)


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
