"""Every command, on a private database that is stopped between commands or shared with a running bot."""

import asyncio
import json
import zipfile
from contextlib import AsyncExitStack
from functools import partial

import pytest
import typer

from bot import __version__
from bot.entrypoints.cli import app
from tests.contract.serving import Serving
from tests.stand_ins.telegram import TelegramServer

MCP_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
# The arguments, standard input, and something that the output must hold. Each builds on those before it.
COMMANDS = [
    (["--version"], "", f"Kith {__version__}"),
    (["chat"], "/remember I keep bees\n", "Remembered: I keep bees"),
    (["backup", "kith.zip"], "", "Saved"),
    (["doctor"], "", "records restore"),  # it tried the backup that the chat made
    (["setup"], "", "Done."),
    (["replay", "--real-waits", "-"], '{"user": "ana", "text": "/remember I row"}\n', "I row"),
    (["stats"], "", "Total"),
    (["import", "MEMORY.md"], "", "Facts now held: 2"),
    (["export", "out"], "", "out"),
    (["dream"], "", "pages"),
    (["mcp"], json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": MCP_HELLO}) + "\n", "kith"),
    (["web"], "", "/enter/"),
    (["people"], "", "terminal:local"),
    (["people", "invite"], "", "this code"),
    (["people", "admit", "telegram:7"], "", "let in"),
    (["people", "remove", "telegram:7"], "", "shut out"),
]


def test_the_list_covers_every_command():
    assert {arguments[0] for arguments, _, _ in COMMANDS} - {"--version"} | {"serve", "restore", "eval"} == set(
        typer.main.get_command(app).commands
    )


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
async def test_every_command_works(kith, tmp_path, cache, running):
    # In one of the two runs each command has a new process, and so must import all that it needs.
    kith = partial(kith, KITH_MONGODB_URL=None, fresh=running)
    (tmp_path / "home").mkdir()
    (tmp_path / "MEMORY.md").write_text("- I am vegan\n")
    async with AsyncExitStack() as stack:
        if running:
            telegram = await stack.enter_async_context(TelegramServer())
            settings = {"KITH_MODEL": "none", "KITH_CACHE": str(cache), "KITH_OWNERS": "telegram:1"}
            bot = await stack.enter_async_context(Serving(tmp_path / "home", [telegram], settings))
            stack.push_async_callback(stop, bot)

        for arguments, stdin, expected in COMMANDS:
            ran = await kith(*arguments, stdin=stdin)
            assert (ran.status, expected in ran.out) == (0, True), (arguments, ran)
        assert b"I keep bees" in zipfile.ZipFile(tmp_path / "kith.zip").read("facts.bson")

        restored = await kith("restore", "kith.zip", "--replace")
        facts = (await kith("chat", stdin="/memory\n")).out
        if running:
            assert ("Stop it first" in restored.err, "vegan" in facts, bot.process.returncode) == (True, True, None)
        else:
            assert (restored.status, "bees" in facts, "vegan" in facts) == (0, True, False)


async def stop(bot):
    """A kill would leave the private MongoDB running."""
    bot.process.terminate()
    await asyncio.wait_for(bot.process.wait(), 60)
