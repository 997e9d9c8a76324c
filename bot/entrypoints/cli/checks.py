"""Checks each thing that Kith depends on. A check returns what it found, or raises `SetupError` with the fix."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from adapters.channel import Misconfigured
from adapters.events import DeliveryError
from bot.core import Person
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.cli.acting import local_account, without_model
from bot.features.mcp.service import McpConnection
from bot.infra.database import StoreError
from bot.infra.disk import LEAST_FREE, free_bytes
from bot.infra.embedded.starter import is_prepared
from bot.infra.errors import SetupError
from bot.infra.extras import missing_extras
from bot.infra.models import ChatMessage, CompletionRequest, Declined, Tier, reader
from bot.infra.models.choice import ModelChoice, main_choice
from bot.infra.models.errors import NoCredit
from bot.infra.models.exchange import ToolSpec
from bot.infra.models.loader import ModelLoader
from bot.infra.models.reader.answers import Extraction
from bot.infra.models.schemas import strict_schema
from bot.infra.prompts import prompt
from bot.infra.settings import Settings, suggestion, unknown_variables
from bot.runtime.agent.toolbox import Toolbox
from bot.runtime.gateway import channel_for
from memory import ModelUnavailable

_TIMEOUT_SECONDS = 45
_STARTER_BYTES = 5 * 2**30
_CHECKED_MESSAGE = 'NEW MESSAGES, in private:\nAna: "I live in Porto."'


async def platform(settings: Settings, name: str, *, needs_cross_signing: bool = True) -> str:
    channel = await channel_for(name, settings)
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            found = f"signed in as {await channel.open()}"
            try:
                if name == "matrix":
                    from bot.entrypoints.cli.matrix_setup import describe_device  # It imports Matrix's SDK.

                    found += await describe_device(channel, needs_cross_signing=needs_cross_signing)
            finally:
                await channel.close()
    except Misconfigured as error:
        raise SetupError(str(error)) from None
    except (DeliveryError, TimeoutError) as error:
        cause = str(error) or "timed out"
        raise SetupError(f"It cannot be reached ({cause}). Check the network and any proxy.") from None
    return found


async def model(settings: Settings, choice: ModelChoice, tools: Sequence[ToolSpec] = ()) -> str:
    """Sends a greeting, and then Kith's tools and schema, since a model that chats may still refuse those."""
    if choice.tier is Tier.NONE:
        return "none; commands, reminders and recall work without one"
    if choice.tier is Tier.STARTER:
        return _starter(settings)
    loader = ModelLoader(choice, settings)
    hello = CompletionRequest("Reply with one word.", [ChatMessage(role="user", text="Hello")], "", "check")
    message = [ChatMessage(role="user", text=_CHECKED_MESSAGE)]
    extraction = CompletionRequest(
        prompt(reader.__name__, "extract"), message, "", "extract", schema=strict_schema(Extraction)
    )
    step = "answer"
    try:
        await loader.ready()
        await loader.complete(hello)
        if tools:
            step = "take Kith's tools"
            await loader.complete(replace(hello, tools=tools))
        step = "take the schema by which Kith learns facts"
        await loader.complete(extraction)
    except NoCredit as error:
        raise SetupError(f"{choice.name} does not answer: {error}. Add credit at its provider.") from None
    except (ModelUnavailable, Declined) as error:
        raise SetupError(
            f"{choice.name} does not {step}: {error}. Check KITH_MODEL, its key and KITH_MODEL_URL."
        ) from None
    finally:
        await loader.close()
    return f"{choice.name} answers, and takes Kith's {'tools and ' * bool(tools)}schemas"


async def main_model(settings: Settings) -> str:
    choice, tools = main_choice(settings), list[ToolSpec]()
    if choice.tier is Tier.FULL:
        with suppress(SetupError, StoreError):  # Another check reports what is wrong with the database.
            tools = await _all_tools(settings)
    return await model(settings, choice, tools)


async def _all_tools(settings: Settings) -> list[ToolSpec]:
    async with without_model(settings) as kith:
        user = kith.get(TurnFactory).user(Person(name="Ana", accounts=[local_account(settings)]))
        tools = [*kith.get(Toolbox).usual_tools(user), *kith.get(Toolbox).permitted(user)]
        return list({tool.name: tool.spec for tool in tools}.values())


def _starter(settings: Settings) -> str:
    if is_prepared(settings.starter_model, settings.cache):
        return "the small local starter; `kith setup` connects a better one"
    if free_bytes(settings.cache) < _STARTER_BYTES:
        raise SetupError("Preparing the starter needs 5 GB free. Make room, or set KITH_CACHE or KITH_MODEL.")
    return "the small local starter, which is downloaded (1.9 GB) at the next start"


async def variables() -> str:
    if unknown := unknown_variables():
        raise SetupError(f"{unknown[0]} is not a setting, so it has no effect.{suggestion(unknown[0])}")
    return "all understood"


async def extras() -> str:
    if missing := missing_extras():
        return f"not installed: {', '.join(missing)}; `kith setup` offers to add what is missing"
    return "ocr and voice are installed"


async def disk(settings: Settings) -> str:
    if (free := free_bytes(settings.home)) < LEAST_FREE:
        raise SetupError(f"Only {free >> 20} MB are free under {settings.home}. Make room, or move KITH_HOME.")
    return f"{free >> 30} GB free under {settings.home}"


async def mcp_server(server: McpConnection) -> str:
    connecting = asyncio.create_task(server.stay_connected())
    await server.tried.wait()
    problem, config = server.problem, server.config
    found = f"its tools are {', '.join(filter(config.offers, server.own_names)) or 'none'}"
    connecting.cancel()
    await asyncio.wait([connecting])
    if problem:
        raise SetupError(problem)
    if unknown := config.unknown_keys:
        raise SetupError(f"It works, but Kith does not use {', '.join(unknown)}. See docs/tasks.md.")
    named = (*config.read_only, *config.hidden_tools, *(config.only_tools or ()))
    if missing := [name for name in named if name not in server.own_names]:
        raise SetupError(f"mcp.json names {', '.join(missing)}, but {found}.")
    return found
