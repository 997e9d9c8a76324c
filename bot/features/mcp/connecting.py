"""Opens the connection to one MCP server. Import it off the event loop, since the SDK takes a second to load."""

import io
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import httpx2
from dotenv import dotenv_values
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from bot.features.mcp.models import ServerConfig
from bot.infra.errors import SetupError
from bot.infra.settings import read_text

# A tool whose result does not fit its own schema has still run, so the model gets the result.
_client = partial(Client, cache=None, validate_tool_results=False)
_NOT_STREAMABLE = (400, 404, 405)  # By the specification, a client then tries the older transport.


@asynccontextmanager
async def connected(config: ServerConfig, folder: Path) -> AsyncIterator[Client]:
    """A relative `cwd` starts from `folder`. Raises `SetupError` where the cause is known."""
    async with AsyncExitStack() as stack:
        yield await (_over_http(stack, config) if config.url else _over_stdio(stack, config, folder))


async def _over_stdio(stack: AsyncExitStack, config: ServerConfig, folder: Path) -> Client:
    """The program inherits none of Kith's tokens, and what it prints is dropped, since it may hold what people said."""
    parameters = _parameters(config, folder)
    nowhere = stack.enter_context(Path(os.devnull).open("w"))  # noqa: ASYNC230, SIM115
    try:
        return await stack.enter_async_context(_client(stdio_client(parameters, nowhere)))
    except OSError as error:
        advice = "Give the program's whole path, and its arguments in args."
        raise SetupError(f"Its command cannot be started: {error.strerror}. {advice}") from None
    except (MCPError, ExceptionGroup):
        raise SetupError("Its command ends, or does not speak MCP. Run it by hand to see what it prints.") from None


def _parameters(config: ServerConfig, folder: Path) -> StdioServerParameters:
    cwd = folder / Path(config.cwd).expanduser() if config.cwd else None
    if cwd and not cwd.is_dir():
        raise SetupError(f"Its cwd, {cwd}, is not a folder.")
    command = os.path.expanduser(config.command or "")  # noqa: PTH111 - A Path would drop a leading "./".
    env = _variables_in(folder / Path(config.env_file).expanduser()) if config.env_file else {}
    return StdioServerParameters(command=command, args=config.args, env=env | config.env, cwd=cwd)


def _variables_in(file: Path) -> dict[str, str]:
    if not file.is_file():
        raise SetupError(f"Its envFile, {file}, is not a file.")
    return {
        name: value or ""
        for name, value in dotenv_values(stream=io.StringIO(read_text(file)), interpolate=False).items()
    }


async def _over_http(stack: AsyncExitStack, config: ServerConfig) -> Client:
    url, status = config.url or "", None

    async def note_status(response: httpx2.Response) -> None:
        nonlocal status
        status = response.status_code

    def http_client(**options: object) -> httpx2.AsyncClient:
        timeout = options.get("timeout")
        return httpx2.AsyncClient(
            headers=config.headers,
            timeout=timeout if isinstance(timeout, httpx2.Timeout) else config.seconds,
            event_hooks={"response": [note_status]},
        )

    try:
        if config.type != "sse":
            http = await stack.enter_async_context(http_client())
            try:
                return await stack.enter_async_context(_client(streamable_http_client(url, http_client=http)))
            except Exception:  # The SDK's errors do not carry the status.
                if config.type or status not in _NOT_STREAMABLE:
                    raise
        events = sse_client(url, timeout=config.seconds, httpx_client_factory=http_client)  # type: ignore[arg-type]
        return await stack.enter_async_context(_client(events))
    except Exception:
        if status in (401, 403):
            advice = "Put a token in its headers. Kith cannot sign in through a browser."
            raise SetupError(f"It refuses Kith (HTTP {status}). {advice}") from None
        if status and status >= 400:
            raise SetupError(f"It answers HTTP {status}. Check its url and type.") from None
        raise
