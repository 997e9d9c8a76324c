"""kith serve"""

import asyncio
import logging
import sys
from collections.abc import Collection, Sequence

from adapters.channel import Misconfigured
from bot.app import Kith, open_kith
from bot.entrypoints.cli import ServerRole
from bot.entrypoints.cli.downloads import Downloads, about_model
from bot.entrypoints.web.serving import serve_web
from bot.features.accounts.repository import CodeRepository
from bot.features.accounts.service import AccountService
from bot.features.help.service import HelpService
from bot.features.web_chat.channel import WebChannel
from bot.infra.errors import SetupError
from bot.infra.jobs.exclusive import ExclusiveJobs
from bot.infra.models import Tier
from bot.infra.settings import Settings, suggestion, unknown_variables
from bot.runtime.connections import Connection, ConnectionMonitor
from bot.runtime.gateway import channel_for, keep_trying

log = logging.getLogger(__name__)


async def serve(settings: Settings, roles: Collection[ServerRole]) -> None:
    for name in unknown_variables():
        log.warning("%s is not a setting.%s", name, suggestion(name))
    if ServerRole.WORKER not in roles:
        settings = settings.without_models()
    if not settings.platforms:
        log.warning("No platform's token is set. Run `kith setup` for one, or `kith web` to chat on the page.")
    downloads = Downloads()
    async with open_kith(settings, progress=downloads.progress) as kith:
        if ServerRole.GATEWAY in roles and settings.platforms and await kith.get(AccountService).needs_owner():
            code = await kith.get(CodeRepository).issue("owner")
            print(
                f"To become this Kith's owner, send it this code in a private chat: {code}", file=sys.stderr, flush=True
            )
        connections, monitor = [Connection(platform) for platform in settings.platforms], kith.get(ConnectionMonitor)
        monitor.connections = connections if ServerRole.GATEWAY in roles else []
        parts = [_serve_platforms(kith, connections, roles), monitor.watch(), downloads.narrate(kith.models, log.info)]
        parts.append(serve_web(kith.container, kith.inbox, probes_only=ServerRole.WEB not in roles))
        if ServerRole.WORKER in roles:
            log.info(about_model(kith.models))
            kith.attach(kith.get(WebChannel))
            parts += [kith.work(listening=ServerRole.GATEWAY in roles), _check_model(kith)]
        try:
            async with asyncio.TaskGroup() as group:
                for part in parts:
                    group.create_task(part)
        except* SetupError as errors:
            raise errors.exceptions[0] from None


async def _check_model(kith: Kith) -> None:
    try:
        await kith.models.ready()
    except SetupError as error:
        if kith.models.tier is Tier.FULL:
            raise
        log.error("%s Commands and reminders go on.", error)


async def _serve_platforms(kith: Kith, connections: Sequence[Connection], roles: Collection[ServerRole]) -> None:
    """Serves all platforms. A misconfigured one leaves the others running, and it is an error if all are."""
    await asyncio.gather(*(_serve_platform(kith, connection, roles) for connection in connections))
    if connections:
        raise SetupError(connections[0].problem)


async def _serve_platform(kith: Kith, connection: Connection, roles: Collection[ServerRole]) -> None:
    """Serves one platform until cancelled. Returns only if the platform is misconfigured."""
    platform = connection.platform
    channel = connection.channel = await channel_for(platform, kith.settings, kith.inbox)

    async def sign_in() -> None:
        log.info("Signed in to %s as %s.", platform.title(), await channel.open())

    async def listen() -> None:
        await keep_trying(
            platform, lambda: channel.listen(kith.inbox, kith.get(HelpService).menu()), connection.note_failure
        )

    try:
        await keep_trying(platform, sign_in, connection.note_failure)
        kith.attach(channel)
        if ServerRole.GATEWAY in roles:
            await kith.get(ExclusiveJobs).run(platform, listen, lambda: channel.is_listening)
        await asyncio.Future()
    except Misconfigured as error:
        if len(kith.settings.platforms) > 1:
            log.error("%s is off: %s", platform.title(), error)
        connection.problem, connection.is_hopeless = str(error), True
        await kith.get(ConnectionMonitor).check()
