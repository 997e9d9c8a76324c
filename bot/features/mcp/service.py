"""Tools from the MCP servers that the owner configures. A dead server costs only its own tools."""

import asyncio
import logging
import os
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bot.core import Fault, Offered, Permission, Tool, ToolContext, ToolFailed, UserContext
from bot.core.tools import OutcomeUnknown
from bot.features.mcp.models import ServerConfig, read_servers
from bot.infra.i18n import shortened
from bot.infra.settings import Settings
from bot.infra.waiting import is_set_within

if TYPE_CHECKING:
    import mcp

_CONNECT_SECONDS = 60
_CHECK_EVERY_SECONDS = 60
_LONGEST_WAIT = 300
_MOST_PAGES = 20

log = logging.getLogger(__name__)


class McpConnection:
    def __init__(self, name: str, config: ServerConfig) -> None:
        self.name = name
        self.config = config
        self.tools: list[Tool] = []
        self.problem: str | None = None
        self.tried = asyncio.Event()
        self._call_failed = asyncio.Event()

    async def stay_connected(self) -> None:
        await asyncio.to_thread(import_module, "mcp")
        wait = 1.0
        while True:
            try:
                async with asyncio.timeout(_CONNECT_SECONDS) as deadline, self._connection() as client:
                    while True:
                        self.tools, self.problem, wait = await self._list(client), None, 1
                        self.tried.set()
                        deadline.reschedule(None)
                        await is_set_within(self._call_failed, _CHECK_EVERY_SECONDS)
                        self._call_failed.clear()
                        deadline.reschedule(asyncio.get_running_loop().time() + _CONNECT_SECONDS)
            except Exception as error:  # Each transport has its own errors, which often come inside a group.
                while isinstance(error, ExceptionGroup):
                    error = error.exceptions[0]
                if self.problem is None:
                    log.warning("The MCP server %s is not answering (%s).", self.name, type(error).__name__)
                self.tools, self.problem = [], type(error).__name__
                self.tried.set()
            await asyncio.sleep(wait)
            wait = min(wait * 2, _LONGEST_WAIT)

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator["mcp.Client"]:
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        config = self.config
        async with AsyncExitStack() as stack:
            if config.url:
                http = await stack.enter_async_context(
                    httpx2.AsyncClient(headers=config.headers, timeout=config.seconds)
                )
                transport = streamable_http_client(config.url, http_client=http)
            else:
                # It inherits none of Kith's tokens, and what it prints may hold what people said.
                parameters = StdioServerParameters(command=config.command or "", args=config.args, env=config.env)
                nowhere = stack.enter_context(Path(os.devnull).open("w"))  # noqa: ASYNC230, SIM115
                transport = stdio_client(parameters, nowhere)
            yield await stack.enter_async_context(Client(transport, cache=None))

    async def _list(self, client: "mcp.Client") -> list[Tool]:
        tools: list[Tool] = []
        cursor = None
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += [self._as_kith_tool(client, remote) for remote in page.tools]
            if not (cursor := page.next_cursor):
                break
        return tools

    def _as_kith_tool(self, client: "mcp.Client", remote: "mcp.Tool") -> Tool:
        return Tool(
            # Gemini also wants a letter or an underscore first.
            name=re.sub(r"[^A-Za-z0-9_-]|^(?=[0-9-])", "_", f"{self.name}_{remote.name}")[:64],
            description=shortened(remote.description or remote.name, 600),
            takes=remote.input_schema,
            gives=remote.output_schema,
            run=partial(self._call, client, remote),
            permission=Permission.FETCH if remote.name in self.config.read_only else Permission.ACT,
            seconds=self.config.seconds,
            untrusted=True,
            offered=Offered.IF_RELEVANT,
        )

    async def _call(self, client: "mcp.Client", remote: "mcp.Tool", call: ToolContext) -> Any:
        try:
            result = await client.call_tool(remote.name, call.arguments)
        except Exception as error:
            self._call_failed.set()
            if remote.name not in self.config.read_only:
                raise OutcomeUnknown from None
            raise ToolFailed(Fault.UNAVAILABLE, f"its server did not answer ({type(error).__name__})") from None
        text = "\n".join(part.text if part.type == "text" else f"[{part.type}]" for part in result.content)
        if result.is_error:
            raise ToolFailed(Fault.UNAVAILABLE, shortened(text, 500))
        return result.structured_content if remote.output_schema else text


class McpService:
    def __init__(self, settings: Settings) -> None:
        self.servers = [McpConnection(name, config) for name, config in read_servers(settings.mcp_file).items()]

    async def serve(self) -> None:
        await asyncio.gather(*(server.stay_connected() for server in self.servers))

    async def tried(self) -> None:
        for server in self.servers:
            await server.tried.wait()

    def tools_for(self, user: UserContext) -> list[Tool]:
        return [tool for server in self.servers if server.config.permits(user) for tool in server.tools]
