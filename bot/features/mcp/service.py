"""Tools from the MCP servers that the owner configures. A dead server costs only its own tools."""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bot.core import Fault, Offered, Permission, Tool, ToolContext, ToolFailed, UserContext
from bot.core.tools import OutcomeUnknown, Schema
from bot.features.mcp.models import ServerConfig, read_servers
from bot.features.mcp.results import resource_text, result_text
from bot.infra.errors import SetupError
from bot.infra.i18n import shortened
from bot.infra.owned import fingerprint
from bot.infra.settings import Settings
from bot.infra.settings.loading import environment
from bot.infra.waiting import is_set_within

if TYPE_CHECKING:
    import mcp

_CONNECT_SECONDS = 60
_CHECK_EVERY_SECONDS = 60
_LONGEST_WAIT = 300
_MOST_PAGES = 20
_LONGEST_NAME = 64
_NOT_RUN = (-32601, -32602)  # With these errors a server says that it has no such method, or refuses the arguments.
_READ_RESOURCE = "read_resource"
_RESOURCE_INPUT = {"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]}

log = logging.getLogger(__name__)


class McpConnection:
    def __init__(self, name: str, config: ServerConfig, folder: Path) -> None:
        self.name = name
        self.config = config
        self.tools: list[Tool] = []
        self.problem: str | None = None  # It is one or more whole sentences, for the owner.
        self.own_names: list[str] = []  # These are the tools' names as mcp.json has them.
        self.tried = asyncio.Event()
        self._folder = folder
        self._call_failed = asyncio.Event()

    async def stay_connected(self) -> None:
        await asyncio.to_thread(import_module, "bot.features.mcp.connecting")
        from bot.features.mcp.connecting import connected

        if unknown := self.config.unknown_keys:
            log.warning("Kith does not use these keys of the MCP server %s: %s.", self.name, ", ".join(unknown))
        wait = 1.0
        while True:
            try:
                config = self.config.with_variables(environment())
                async with asyncio.timeout(_CONNECT_SECONDS) as deadline, connected(config, self._folder) as client:
                    while True:
                        self.tools, self.problem, wait = await self._list(client), None, 1
                        self.tried.set()
                        deadline.reschedule(None)
                        await is_set_within(self._call_failed, _CHECK_EVERY_SECONDS)
                        self._call_failed.clear()
                        deadline.reschedule(asyncio.get_running_loop().time() + _CONNECT_SECONDS)
            except Exception as error:  # Each transport has its own errors, which often come inside a group.
                if (task := asyncio.current_task()) and task.cancelling():  # A failure in closing hides a cancellation.
                    raise asyncio.CancelledError from None
                while isinstance(error, ExceptionGroup):
                    error = error.exceptions[0]
                silent = f"It does not answer ({type(error).__name__}). Check its command or url in mcp.json."
                problem = str(error) if isinstance(error, SetupError) else silent
                if self.problem is None:
                    log.warning("The MCP server %s cannot be used. %s", self.name, problem)
                self.tools, self.problem = [], problem
                self.tried.set()
            await asyncio.sleep(wait)
            wait = min(wait * 2, _LONGEST_WAIT)

    async def _list(self, client: "mcp.Client") -> list[Tool]:
        tools = {
            remote.name: self._tool(
                remote.name, remote.description, remote.input_schema, partial(self._call, client, remote.name)
            )
            for remote in (await _remote_tools(client) if client.server_capabilities.tools else ())
        }
        if client.server_capabilities.resources and _READ_RESOURCE not in tools:
            about = f"Read a resource that a result from {self.name} links to."
            tools[_READ_RESOURCE] = self._tool(_READ_RESOURCE, about, _RESOURCE_INPUT, partial(self._read, client))
        self.own_names = list(tools)
        uses = Counter(tool.name for tool in tools.values())  # Two long names may have been cut to the same.
        return [
            replace(tool, name=f"{tool.name[: _LONGEST_NAME - 7]}_{fingerprint(name)[:6]}")
            if uses[tool.name] > 1
            else tool
            for name, tool in tools.items()
            if self.config.offers(name)
        ]

    def _tool(
        self, name: str, description: str | None, takes: Schema, run: Callable[[ToolContext], Awaitable[str]]
    ) -> Tool:
        return Tool(
            # Gemini also wants a letter or an underscore first.
            name=re.sub(r"[^A-Za-z0-9_-]|^(?=[0-9-])", "_", f"{self.name}_{name}")[:_LONGEST_NAME],
            description=shortened(description or name, 600),
            takes=takes,
            run=run,
            permission=Permission.FETCH if name in self.config.read_only else Permission.ACT,
            seconds=self.config.seconds,
            untrusted=True,
            offered=Offered.IF_RELEVANT,
        )

    async def _call(self, client: "mcp.Client", name: str, call: ToolContext) -> str:
        with self._translating_errors(may_act=name not in self.config.read_only):
            result = await client.call_tool(name, call.arguments)
        if result.is_error:
            raise ToolFailed(Fault.UNAVAILABLE, shortened(result_text(result), 500))
        return result_text(result)

    async def _read(self, client: "mcp.Client", call: ToolContext) -> str:
        with self._translating_errors(may_act=False):
            found = await client.read_resource(call.arguments["uri"])
        return "\n".join(map(resource_text, found.contents))

    @contextmanager
    def _translating_errors(self, *, may_act: bool) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if getattr(error, "code", None) in _NOT_RUN:
                raise ToolFailed(Fault.LOGIC, shortened(str(error), 500)) from None
            self._call_failed.set()
            if may_act:
                raise OutcomeUnknown from None
            raise ToolFailed(Fault.UNAVAILABLE, f"its server did not answer ({type(error).__name__})") from None


async def _remote_tools(client: "mcp.Client") -> list["mcp.Tool"]:
    tools, cursor = list["mcp.Tool"](), None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise SetupError(f"Its list of tools is over {_MOST_PAGES} pages long, which is Kith's limit.")


class McpService:
    def __init__(self, settings: Settings) -> None:
        path = settings.mcp_file
        self.servers = [McpConnection(name, config, path.parent) for name, config in read_servers(path).items()]

    async def serve(self) -> None:
        await asyncio.gather(*(server.stay_connected() for server in self.servers))

    async def tried(self) -> None:
        for server in self.servers:
            await server.tried.wait()

    def tools_for(self, user: UserContext) -> list[Tool]:
        return [tool for server in self.servers if server.config.permits(user) for tool in server.tools]
