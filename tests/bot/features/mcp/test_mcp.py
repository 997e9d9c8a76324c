import asyncio
import json
import subprocess
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bot.entrypoints.cli import checks
from bot.features.mcp.models import ServerConfig, read_servers
from bot.features.mcp.service import McpConnection, McpService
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


async def test_a_usual_configuration_works_and_every_kind_of_result_reaches_the_model(
    with_servers, model, monkeypatch, tmp_path
):
    monkeypatch.setenv("MY_KEY", "clé")
    (tmp_path / "plans").mkdir()
    usual = {"type": "stdio", "cwd": "${NOT_SET:-plans}", "env": {"HOUSE_KEY": "a ${env:MY_KEY}", "SIZE": 3}}
    (tmp_path / "house.env").write_text("PORT=3000\r\n", encoding="utf-8-sig")
    usual["envFile"] = "house.env"
    usual |= {"read_only": ["manuals", "whereabouts", "read_resource"], "disabledTools": ["heat"]}
    talk = await with_servers(house=STDIO | usual)
    assert "house_heat" not in [tool.name for tool in talk.kith.get(McpService).servers[0].tools]
    model.chat = [
        call("house_whereabouts"),
        call("house_manuals"),
        call("house_read_resource", uri="house://fuses"),
        "Ok.",
    ]
    await talk("find the manuals of the house, read the resource, and say where its server runs")
    for _ in range(2):  # Each later fetch follows outside text.
        await talk.press("Approve")
    shown = model.asked()[-1].text.replace("\\", "")
    assert '{"folder": "plans", "key": "a clé", "port": "3000"}' in shown
    for said in ("Bleed the Heizkörper", "house://fuses: Fuse box", "image of type image/png", "under the stairs"):
        assert said in shown


@pytest.mark.parametrize(
    ("transport", "path", "type"), [("streamable-http", "mcp", "streamableHttp"), ("sse", "sse", "sse")]
)
async def test_an_http_server_is_reached_with_or_without_its_type(with_servers, model, transport, path, type):
    port = free_port()
    with subprocess.Popen(
        [STDIO["command"], *STDIO["args"], transport, str(port)], stderr=subprocess.DEVNULL
    ) as process:
        try:
            while free_port(port) == port and process.poll() is None:
                await asyncio.sleep(0.2)
            house = {"url": f"http://127.0.0.1:{port}/{path}", "read_only": ["temperature"]}
            talk = await with_servers(house=house, flat=house | {"type": type})
            model.chat = [call("house_temperature", room="hall"), call("flat_temperature", room="attic"), "Four."]
            await talk("what is the temperature in the hall?")
            assert "Four." in (await talk.press("Approve")).text  # The second fetch follows outside text.
            assert all(f'{{\\"result\\": {degrees}}}' in model.asked()[-1].text for degrees in (4, 5))
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"command": "no-such-program"}, "command cannot be started"),
        ({"command": "x", "env": {"KEY": "${NOT_SET}"}}, "{NOT_SET} is not set"),
        ({"command": sys.executable, "args": ["no-such-script.py"]}, "Run it by hand"),
        (STDIO | {"read_only": ["haet"]}, "names haet, but its tools are temperature, heat"),
        ({"command": "x", "cwd": "nowhere"}, "nowhere, is not a folder"),
        (STDIO | {"readonly": ["heat"], "autoApprove": []}, "does not use readonly\\."),
    ],
)
async def test_doctor_names_what_is_wrong_with_a_server(tmp_path, config, cause):
    with pytest.raises(SetupError, match=cause):
        await checks.mcp_server(McpConnection("house", ServerConfig(**config), tmp_path))


@pytest.mark.parametrize(("status", "cause"), [(401, "Put a token in its headers"), (404, "answers HTTP 404")])
async def test_doctor_names_an_http_servers_refusal(tmp_path, status, cause):
    async def refuse(_):
        return web.Response(status=status)

    async with RawTestServer(refuse) as server:
        with pytest.raises(SetupError, match=cause):
            await checks.mcp_server(McpConnection("house", ServerConfig(url=str(server.make_url("/mcp"))), tmp_path))


def test_a_file_may_have_comments_and_trailing_commas(tmp_path):
    (file := tmp_path / "mcp.json").write_text('{\n // Mine\n "servers": {"a": {"url": "https://a.example//,}",},},\n}')
    assert read_servers(file)["a"].url == "https://a.example//,}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not valid JSON"),
        ('{"mcpServers": {"a": {}}}', "command or a url"),
        ('{"servers": {"a": {"type": "sse", "command": "x"}}}', "the type sse needs a url"),
        ('{"mcpServers": {"a": {"type": "websocket", "url": "x"}}}', "'stdio', 'http' or 'sse'"),
    ],
)
def test_a_wrong_file_is_one_clear_line(tmp_path, text, cause):
    (tmp_path / "mcp.json").write_text(text)
    with pytest.raises(SetupError, match=cause):
        read_servers(tmp_path / "mcp.json")
