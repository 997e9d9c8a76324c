import re
from pathlib import Path
from string import Formatter

import pytest

import bot
from bot.core.registry import PluginRegistry
from bot.features.help.service import HelpService
from bot.infra.i18n import LANGUAGES, wording

SOURCE = Path(bot.__file__).parent
TOPICS = sorted(wording())


@pytest.mark.parametrize("topic", TOPICS)
def test_each_wording_exists_in_every_language_with_the_same_blanks(topic):
    assert wording()[topic]
    for name, wordings in wording()[topic].items():
        blanks = [{field for _, field, _, _ in Formatter().parse(wordings[each]) if field} for each in LANGUAGES]
        assert blanks[0] == blanks[1], name


def test_each_wording_that_the_code_names_exists():
    code = "\n".join(path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py"))
    calls = re.findall(r"\bt\(([^()]*)", code)
    named = {found for call in calls for found in re.findall(r'(?<!f)"(\w+)\.(\w+)"', call)}
    assert len(named) > 100
    assert [(topic, name) for topic, name in named if name not in wording()[topic]] == []


async def test_help_lists_every_command_and_forget_can_name_every_kind_of_record(offline):
    features = offline.kith.get(PluginRegistry)
    assert {entry.name for entry in offline.kith.get(HelpService).menu()} == set(features.commands) - {"start"}
    assert {each.collection.name for each in features.personal_data} - {"offers", "sent_messages"} <= set(
        wording()["records"]
    )


async def test_every_command_answers_with_no_model_whatever_follows_it(offline):
    for name in offline.kith.get(PluginRegistry).commands:
        for words in ("", "zz ** 99:99 \\ 。"):
            assert (await offline(f"/{name} {words}")).text, name
    assert not await offline.kith.queue.dead()
