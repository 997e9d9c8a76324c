"""Sends keep to the published rates, on a clock that moves only by sleeping."""

from types import SimpleNamespace

import pytest

from adapters.common import rate_limits
from adapters.events import Outgoing, Place, TryLater

telegram = pytest.mark.parametrize("platform", ["telegram"], indirect=True)
both = pytest.mark.parametrize("platform", ["telegram", "slack"], indirect=True)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)

    async def sleep(seconds):
        clock.now += seconds

    monkeypatch.setattr(rate_limits, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(rate_limits, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.fixture
async def official(platform, monkeypatch):
    """A channel that takes the stand-in for the platform's own server."""
    monkeypatch.setattr(
        f"adapters.{platform.name}.channel._API", platform.environment[f"KITH_{platform.name.upper()}_API_URL"]
    )
    channel = platform.channel()
    await channel.open()
    yield channel
    await channel.close()


async def times_of(channel, chats, clock):
    times = []
    for chat in chats:
        to = Place(platform=channel.platform, chat=chat.id, private=chat.private)
        await channel.send(Outgoing(key="k", to=to, text="Hello"))
        times.append(clock.now)
    return times


@both
async def test_a_chat_gets_a_short_burst_and_then_one_message_a_second(platform, official, ana, clock):
    chats = [ana.chat] * 3 + [platform.person("Bo").chat] + [ana.chat] * 4
    assert await times_of(official, chats, clock) == [0, 0, 0, 0, 3, 3, 3, 6]


@telegram
async def test_a_telegram_groups_twenty_first_message_in_a_minute_is_put_off(platform, official, ana, clock):
    with pytest.raises(TryLater) as later:
        await times_of(official, [platform.room(ana)] * 21, clock)
    assert (len(platform.sent), clock.now + later.value.seconds) == (20, 60)


@telegram
async def test_telegram_gets_thirty_messages_a_second_in_all(platform, official, clock):
    assert await times_of(official, [platform.person("Bo").chat for _ in range(31)], clock) == [0] * 30 + [1]


@both
async def test_another_server_is_not_paced(channel, ana, clock):
    assert await times_of(channel, [ana.chat] * 31, clock) == [0] * 31
