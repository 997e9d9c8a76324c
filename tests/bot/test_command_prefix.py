"""Kith names its commands as they are typed on each platform, and leaves people's own slashes alone."""

import re

import pytest

from bot.core.registry import PluginRegistry
from bot.features.accounts.repository import CodeRepository
from bot.infra.i18n import LANGUAGES, Translator, wording
from tests.bot.features.accounts.test_access import Platform


@pytest.mark.parametrize(("platform", "prefix"), [("matrix", "!"), ("slack", "/kith ")])
async def test_people_and_the_model_are_told_the_prefix_that_works(talk, model, platform, prefix):
    chat = Platform(talk, platform)
    assert f"{prefix}help shows" in await chat("zoë", await talk.kith.get(CodeRepository).issue("invite"))
    assert f"{prefix}memory" in await chat("zoë", "/help")
    assert f"{prefix}retract vegetarian" in await chat("zoë", "/retract")
    assert "are in /home and /memory" in await chat("zoë", "/remember the photos are in /home and /memory")

    await chat("zoë", "how do I tell the family of my allergy?")
    told = model.asked()[-1].text
    assert (f"{prefix}share lets" in told, f"typed as {prefix}help" in told, "/share" in told) == (True, True, False)

    slashed = re.compile(rf"/(?:{'|'.join(talk.kith.get(PluginRegistry).commands)})\b|/\{{")
    for language in LANGUAGES:
        t = Translator(language, platform)
        texts = (t.with_command_prefix(each[language]) for table in wording().values() for each in table.values())
        assert [text for text in texts if slashed.search(text)] == []
