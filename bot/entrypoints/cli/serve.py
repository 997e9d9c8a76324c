"""kith serve"""

import asyncio
import logging
import sys
from collections.abc import Collection

from adapters.channel import Misconfigured
from bot.app import Kith, open_kith
from bot.entrypoints.cli import Role
from bot.entrypoints.cli.downloads import Downloads, about_model
from bot.entrypoints.web.serving import serve_web
from bot.features.help.handlers import menu
from bot.infra.errors import SetupError
from bot.infra.models import Tier
from bot.infra.settings import Settings, suggestion, unknown_variables
from bot.runtime.gateway import Lease, channel_for, persist

log = logging.getLogger(__name__)


async def serve(settings: Settings, roles: Collection[Role]) -> None:
    for name in unknown_variables():
        log.warning("%s is not a setting.%s", name, suggestion(name))
    if Role.WORKER not in roles:
        settings = settings.without_models()
    if not settings.platforms:
        log.warning("No platform's token is set, so nobody can write to this Kith. Run `kith setup`.")
    downloads = Downloads()
    async with open_kith(settings, progress=downloads.progress) as kith:
        if Role.GATEWAY in roles and settings.platforms and await kith.core.people.needs_pairing():
            code = await kith.core.codes.issue("owner")
            print(
                f"To become this Kith's owner, send it this code in a private chat: {code}", file=sys.stderr, flush=True
            )
        parts = [_platforms(kith, roles), downloads.narrate(kith.core.models, log.info)]
        parts.append(serve_web(kith.core, kith.inbox, probes_only=Role.WEB not in roles))
        if Role.WORKER in roles:
            log.info(about_model(kith.core.models))
            parts += [kith.work(listening=Role.GATEWAY in roles), _check_model(kith)]
        try:
            async with asyncio.TaskGroup() as group:
                for part in parts:
                    group.create_task(part)
        except* SetupError as errors:
            raise errors.exceptions[0] from None


async def _check_model(kith: Kith) -> None:
    try:
        await kith.core.models.ready()
    except SetupError as error:
        if kith.core.models.tier is Tier.FULL:
            raise
        log.error("%s Commands and reminders go on.", error)


async def _platforms(kith: Kith, roles: Collection[Role]) -> None:
    """One that is set up wrongly leaves the others running. With none left, there is nothing to serve."""
    platforms = kith.core.settings.platforms
    if problems := await asyncio.gather(*(_platform(kith, platform, roles) for platform in platforms)):
        raise SetupError(problems[0])


async def _platform(kith: Kith, platform: str, roles: Collection[Role]) -> str:
    """Returns only to say what is wrong."""
    channel = await channel_for(platform, kith.core.settings, kith.inbox)

    async def sign_in() -> None:
        log.info("Signed in to %s as %s.", platform.title(), await channel.open())

    async def listen() -> None:
        await persist(platform, lambda: channel.listen(kith.inbox, menu(kith.core)))

    try:
        await persist(platform, sign_in)
        kith.attach(channel)
        if Role.GATEWAY in roles:
            await Lease(kith.core.store, platform).whenever_held(listen)
        return await asyncio.Future[str]()
    except Misconfigured as error:
        if len(kith.core.settings.platforms) > 1:
            log.error("%s is off: %s", platform.title(), error)
        return str(error)
