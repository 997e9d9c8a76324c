"""Starts `kith chat` or `kith serve`. For a quick prompt, MongoDB starts while the chat's code is imported."""

import asyncio
from importlib import import_module

from bot.entrypoints.cli import ServerRole
from bot.infra.database import open_store
from bot.infra.settings import Settings


async def start_chat(settings: Settings) -> None:
    importing = asyncio.ensure_future(asyncio.to_thread(import_module, "bot.entrypoints.cli.chat"))
    async with open_store(settings) as store:
        await importing
        from bot.entrypoints.cli.chat import chat

        await chat(settings, store)


async def serve_or_chat(settings: Settings) -> None:
    if not settings.platforms:
        return await start_chat(settings)
    from bot.entrypoints.cli.serve import serve

    await serve(settings, set(ServerRole))
