"""Work that meets a platform which does not say who is in its rooms."""

from contextlib import contextmanager

import pytest

from adapters.events import TryLater
from bot.core.services.people import platform_cache, readers
from tests.talking import use_tool


@contextmanager
def outage(talk):
    async def down(*_):
        raise TryLater("the platform is away")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(talk.session.channel, "readers", down)
        patch.setattr(readers, "_LONGEST_LIFETIME", 0)
        yield
    talk.kith.get(platform_cache.PlatformCache)._calls.clear()


async def test_a_tool_reports_the_outage_to_the_model(talk, model):
    await talk.room("family", "ana", "bo", admins=["ana"])
    await talk("/moderate on", room="family")
    await talk("/remember the piano", room="family")
    model.structured["check_request"] = {"asked_for": True}
    with outage(talk):
        report, result = await use_tool(talk, model, "pin_share_or_dispute_fact", "family", action="pin", fact="piano")
    assert "who is in the room" in result and "broke" not in report.text


async def test_reminders_go_out_a_digest_says_what_it_lacks_and_a_check_in_comes_later(offline):
    talk = offline
    await talk.room("family", "ana", "oma")
    await talk("/remind us tomorrow at 7:30 pills", room="family")
    await talk("/remind oma tomorrow at 7:30 drops", room="family")
    await talk("/todo add book the taxi by tomorrow", "oma", room="family")
    await talk("/digest 8:00", "oma")
    with outage(talk):
        text = (await talk(at="2027-03-11T09:05:00+00:00")).text
    assert "pills" in text and "drops" in text and "left out rooms" in text and "taxi" not in text
    assert "taxi" in (await talk.wait(hours=1)).text
