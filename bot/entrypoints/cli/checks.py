"""Trying each thing that Kith depends on. A check returns what it found, or raises `SetupError` with the fix."""

import asyncio
import shutil

from adapters.channel import Misconfigured
from adapters.events import DeliveryError
from bot.features.mcp.service import McpConnection
from bot.infra.embedded.starter import is_prepared
from bot.infra.errors import SetupError
from bot.infra.models import ChatMessage, CompletionRequest, Declined, Outage, Tier
from bot.infra.models.choice import ModelChoice
from bot.infra.models.loader import ModelLoader
from bot.infra.settings import Settings, suggestion, unknown_variables
from bot.runtime.gateway import channel_for

_SECONDS = 45
_LEAST_FREE = 2**30
_STARTER_NEEDS = 8 * 2**30


async def platform(settings: Settings, name: str) -> str:
    channel = await channel_for(name, settings)
    try:
        bot = await asyncio.wait_for(channel.open(), _SECONDS)
    except Misconfigured as error:
        raise SetupError(str(error)) from None
    except (DeliveryError, TimeoutError) as error:
        raise SetupError(f"It cannot be reached ({error or 'timed out'}). Check the network and any proxy.") from None
    await channel.close()
    return f"signed in as {bot}"


async def model(settings: Settings, choice: ModelChoice) -> str:
    if choice.tier is Tier.NONE:
        return "none; commands, reminders and recall work without one"
    if choice.tier is Tier.STARTER:
        if is_prepared(settings.starter_model, settings.cache):
            return "the small local starter; `kith setup` connects a better one"
        if _free(settings, "cache") < _STARTER_NEEDS:
            raise SetupError("Preparing the starter needs 8 GB free. Make room, or set KITH_CACHE or KITH_MODEL.")
        return "the small local starter, which is downloaded (3.4 GB) at the next start"
    source = ModelLoader(choice, settings)
    try:
        await source.ready()
        await source.complete(
            CompletionRequest("Reply with one word.", [ChatMessage(role="user", text="Hello")], "", "check")
        )
    except (Outage, Declined) as error:
        raise SetupError(
            f"{choice.name} does not answer: {error}. Check KITH_MODEL, its key and KITH_MODEL_URL."
        ) from None
    finally:
        await source.close()
    return f"{choice.name} answers"


async def variables() -> str:
    if unknown := unknown_variables():
        raise SetupError(f"{unknown[0]} is not a setting, so it has no effect.{suggestion(unknown[0])}")
    return "all understood"


async def disk(settings: Settings) -> str:
    if (free := _free(settings, "home")) < _LEAST_FREE:
        raise SetupError(f"Only {free >> 20} MB are free under {settings.home}. Make room, or move KITH_HOME.")
    return f"{free >> 30} GB free under {settings.home}"


async def mcp_server(server: McpConnection) -> str:
    connecting = asyncio.create_task(server.stay_connected())
    await server.tried.wait()
    problem, count = server.problem, len(server.tools)
    connecting.cancel()
    await asyncio.wait([connecting])
    if problem:
        raise SetupError(f"It does not answer ({problem}). Check its command or url in mcp.json.")
    return f"{count} tools"


def _free(settings: Settings, folder: str) -> int:
    path = getattr(settings, folder)
    return shutil.disk_usage(next(each for each in (path, *path.parents) if each.exists())).free
