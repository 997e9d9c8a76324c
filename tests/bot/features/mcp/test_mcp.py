import asyncio
import json
import subprocess
import sys

import pytest

from bot.features.mcp.models import read_servers
from bot.infra.embedded.shared import free_port
from bot.infra.errors import SetupError
from tests.stand_ins import mcp_server
from tests.stand_ins.model import call

STDIO = {"command": sys.executable, "args": ["-P", mcp_server.__file__]}


@pytest.fixture
def with_servers(start, tmp_path):
    def begin(**servers):
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        return start(owners="replay:ana")

    return begin


async def test_a_stdio_server_adds_tools_for_those_permitted_and_a_dead_one_costs_only_its_own(
    with_servers, model, monkeypatch
):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "kiths-own")
    talk = await with_servers(house=STDIO | {"read_only": ["temperature"]}, dead={"command": "no-such-program"})
    model.chat = [call("house_temperature", room="attic"), call("house_heat", room="attic"), "Warm soon."]
    await talk("check the temperature in the attic and heat it")
    assert '{\\"result\\": 5}' in model.asked()[1].text
    await talk.press("Approve")
    assert "Heating the attic. Token: None" in model.asked()[-1].text

    for asker in ({"user": "bo"}, {"room": "family"}):
        await talk("check the temperature in the house", **asker)
        assert not [name for name in model.asked()[-1].tools if name.startswith("house")]

    model.chat = [call("house_heat", room="cellar")]
    await talk("heat the cellar of the house")
    assert "don't know whether it went through" in (await talk.press("Approve")).text
    assert (await talk("hello")).text == "Noted."


async def test_an_http_server(with_servers, model):
    port = free_port()
    with subprocess.Popen([STDIO["command"], *STDIO["args"], str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            while free_port(port) == port and process.poll() is None:
                await asyncio.sleep(0.2)
            talk = await with_servers(house={"url": f"http://127.0.0.1:{port}/mcp", "read_only": ["temperature"]})
            model.chat = [call("house_temperature", room="hall"), "Four."]
            assert "Four." in (await talk("what is the temperature in the hall?")).text
            assert '{\\"result\\": 4}' in model.asked()[1].text
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "not valid JSON"), ('{"mcpServers": {"a": {}}}', "command or a url")]
)
def test_a_wrong_file_is_one_clear_line(tmp_path, text, cause):
    (tmp_path / "mcp.json").write_text(text)
    with pytest.raises(SetupError, match=cause):
        read_servers(tmp_path / "mcp.json")
