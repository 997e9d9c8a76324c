"""Running the server beside the rest of Kith, and telling other processes where it is."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib import import_module
from urllib.parse import urlsplit

from pymongo.errors import PyMongoError

from adapters.channel import Inbox
from bot.core.container import Core
from bot.infra.errors import SetupError
from memory.storage.store import Collection

WEB_ADDRESS = Collection("web_address", None)

log = logging.getLogger(__name__)


async def serve_web(core: Core, inbox: Inbox, *, probes_only: bool) -> None:
    """Until cancelled. Only a port that was asked for by number is worth stopping the platforms for."""
    host, port = core.settings.web_host, core.settings.web_port
    chosen = "web_port" in core.settings.model_fields_set
    if probes_only and not chosen:
        return
    async with AsyncExitStack() as stack:
        try:
            url = await stack.enter_async_context(serving(core, host, port, inbox, probes_only=probes_only))
        except SetupError as error:
            if chosen:
                raise
            log.warning("%s Taking a free port for now.", error)
            url = await stack.enter_async_context(serving(core, host, 0, inbox))
        log.info("%s at %s.", "Health and metrics are" if probes_only else "The web page is", url)
        if not probes_only:
            await core.store[WEB_ADDRESS].replace_one({"_id": "latest"}, {"url": url}, upsert=True)
            stack.push_async_callback(_withdraw, core, url)
        await asyncio.Future()


@asynccontextmanager
async def serving(
    core: Core, host: str, port: int, inbox: Inbox | None = None, *, probes_only: bool = False
) -> AsyncIterator[str]:
    """Yields its address. Webhooks are taken only if there is an inbox for them."""
    with await asyncio.to_thread(_listen, host, port) as listener:
        site = await asyncio.to_thread(import_module, "bot.entrypoints.web.site")
        server = await asyncio.to_thread(site.server, core, inbox, probes_only=probes_only)
        running = asyncio.ensure_future(server.serve([listener]))
        try:
            yield _url(host, listener.getsockname()[1])
        finally:
            server.should_exit = True
            await asyncio.wait([running])


async def address(core: Core) -> str:
    """What links begin with."""
    settings = core.settings
    if settings.web_url:
        return settings.web_url.rstrip("/")
    running = await core.store[WEB_ADDRESS].find_one()
    return running["url"] if running else _url(settings.web_host, settings.web_port)


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise SetupError(
            f"The web page cannot listen on {host}:{port} ({cause}). Set KITH_WEB_HOST or KITH_WEB_PORT."
        ) from None


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def _withdraw(core: Core, url: str) -> None:
    with suppress(PyMongoError, TimeoutError):
        await asyncio.wait_for(core.store[WEB_ADDRESS].delete_one({"url": url}), 2)
