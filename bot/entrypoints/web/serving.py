"""Runs the web server beside the rest of Kith, and publishes its address for other processes."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib import import_module

from adapters.channel import Inbox
from bot.app import Kith
from bot.core import Container
from bot.features.web_access.repository import WebAddressRepository
from bot.features.web_chat.channel import WebChannel
from bot.infra.database import DatabaseError
from bot.infra.embedded.shared import free_port
from bot.infra.errors import SetupError
from bot.infra.http import listener_url
from bot.infra.settings import Settings

log = logging.getLogger(__name__)


async def serve_web(container: Container, inbox: Inbox, *, probes_only: bool) -> None:
    """Serves until cancelled. A busy port is an error if KITH_WEB_PORT named it, and otherwise a free one is taken."""
    settings = container[Settings]
    host, port = settings.web_host, settings.web_port
    is_port_set = "web_port" in settings.model_fields_set
    if probes_only and not is_port_set:
        return
    async with AsyncExitStack() as stack:
        try:
            url = await stack.enter_async_context(serving(container, host, port, inbox, probes_only=probes_only))
        except SetupError as error:
            if is_port_set:
                raise
            log.warning("%s Taking a free port for now.", error)
            url = await stack.enter_async_context(serving(container, host, 0, inbox))
        log.info("%s at %s.", "Health and metrics are" if probes_only else "The web page is", url)
        if not probes_only:
            await container[WebAddressRepository].publish(url)
            stack.push_async_callback(_withdraw, container, url)
        await asyncio.Future()


@asynccontextmanager
async def serving(
    container: Container, host: str, port: int, inbox: Inbox | None = None, *, probes_only: bool = False
) -> AsyncIterator[str]:
    """Runs the server, and yields its address. It accepts webhooks only if it is given an inbox."""
    with await asyncio.to_thread(_listen, host, port) as listener:
        site = await asyncio.to_thread(import_module, "bot.entrypoints.web.site")
        server = await asyncio.to_thread(site.server, container, inbox, probes_only=probes_only)
        running = asyncio.ensure_future(server.serve([listener]))
        try:
            yield listener_url(host, listener.getsockname()[1])
        finally:
            server.should_exit = True
            await asyncio.wait([running])


class LocalServer:
    """Serves the page on loopback from the first time that it is asked for, until `stack` closes."""

    def __init__(self, kith: Kith, stack: AsyncExitStack) -> None:
        self._kith = kith
        self._stack = stack
        self._url = ""

    async def url(self) -> str:
        """Returns the page's address. It prefers the usual port, so that a calendar feed's address works next time."""
        if not self._url:
            self._kith.attach(self._kith.get(WebChannel))
            port = free_port(self._kith.settings.web_port)
            self._url = await self._stack.enter_async_context(serving(self._kith.container, "127.0.0.1", port))
        return self._url


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise SetupError(
            f"The web page cannot listen on {host}:{port} ({cause}). Set KITH_WEB_HOST or KITH_WEB_PORT."
        ) from None


async def _withdraw(container: Container, url: str) -> None:
    with suppress(DatabaseError, TimeoutError):
        async with asyncio.timeout(2):
            await container[WebAddressRepository].withdraw(url)
