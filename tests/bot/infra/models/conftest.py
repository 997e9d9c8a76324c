from contextlib import asynccontextmanager

import pytest

from bot.infra.models import open_models
from bot.infra.settings import Settings


@pytest.fixture
def opened(model, store, clock):
    @asynccontextmanager
    async def opened(**settings):
        async with open_models(
            Settings(**{"model": "openai:x", "model_url": model.url} | settings), store, clock
        ) as it:
            yield it

    return opened


@pytest.fixture
def at_provider(opened, model, clock, monkeypatch):
    """Opens a model through its provider's own SDK, which is pointed at the stand-in."""
    model.now = clock.now

    def at_provider(name, **settings):
        for variable, value in model.as_provider(name.partition(":")[0]).items():
            monkeypatch.setenv(variable, value)
        return opened(model=name, model_url=None, **settings)

    return at_provider
