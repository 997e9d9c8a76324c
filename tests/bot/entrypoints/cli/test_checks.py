import pytest

from bot.entrypoints.cli import checks
from bot.infra.errors import SetupError
from bot.infra.settings import Settings


async def test_a_platform_that_never_answers_is_said_to_have_timed_out(monkeypatch):
    class Silent:
        async def open(self):
            raise TimeoutError

    async def channel_for(name, settings):
        return Silent()

    monkeypatch.setattr(checks, "channel_for", channel_for)
    with pytest.raises(SetupError, match=r"cannot be reached \(timed out\)"):
        await checks.platform(Settings(), "telegram")
