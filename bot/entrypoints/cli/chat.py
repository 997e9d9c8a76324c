"""kith chat"""

import asyncio
import sys

from adapters.events import Account
from adapters.terminal import TerminalChannel
from adapters.terminal.channel import PLACE
from bot.app import Kith, open_kith
from bot.entrypoints.cli.acting import local_account
from bot.entrypoints.cli.downloads import Downloads, about_model
from bot.features.help.handlers import menu
from bot.infra import logs
from bot.infra.jobs import pools
from bot.infra.settings import Settings
from memory import Scope
from memory.storage.store import Store

_HISTORY = 200


async def chat(settings: Settings, store: Store) -> None:
    downloads = Downloads()
    async with open_kith(settings, store=store, progress=downloads.progress) as kith:
        logs.configure(settings, to_file=True)
        core, account = kith.core, local_account(settings)

        async def answered() -> None:
            while not await core.queue.is_idle([pools.turns("terminal"), pools.sends("terminal")]):  # noqa: ASYNC110
                await asyncio.sleep(0.02)

        channel = TerminalChannel(
            account,
            settings.home / "downloads",
            history=await _history(kith, account),
            status=lambda: downloads.status(core.models) or "/help for commands · /attach FILE · Ctrl-D to leave",
            answered=answered,
        )
        kith.attach(channel)
        print(f"Kith is listening. {about_model(core.models)}", file=sys.stderr)
        working = asyncio.create_task(kith.work())
        try:
            await channel.listen(kith.inbox, menu(core))
        finally:
            working.cancel()
            await asyncio.wait([working])


async def _history(kith: Kith, account: Account) -> list[str]:
    """From the log, so that there is no file for /forget to miss."""
    person = await kith.core.people.by_account(account.key)
    entries = await kith.core.memory.log.recent(Scope(person.id), PLACE.conversation, _HISTORY) if person else []
    return [entry.text for entry in entries if entry.role == "person"]
