"""kith chat"""

import asyncio
import sys
from contextlib import AsyncExitStack

from adapters.events import Account
from adapters.terminal import TerminalChannel
from adapters.terminal.channel import PLACE
from bot.app import Kith, open_kith
from bot.core import PersonRepository
from bot.entrypoints.cli.acting import local_account
from bot.entrypoints.cli.downloads import Downloads, about_model
from bot.entrypoints.web.serving import LocalServer
from bot.features.help.service import HelpService
from bot.features.web_access.service import WebAccessService
from bot.infra import logs
from bot.infra.jobs import pools
from bot.infra.settings import Settings
from bot.runtime.backups import BackupScheduler
from memory import Scope
from memory.storage.store import Store

_HISTORY_ENTRIES = 200


async def chat(settings: Settings, store: Store) -> None:
    downloads = Downloads()
    async with open_kith(settings, store=store, progress=downloads.progress) as kith, AsyncExitStack() as stack:
        logs.configure(settings, to_file=True)
        account = local_account(settings)
        kith.get(WebAccessService).serve_locally = LocalServer(kith, stack).url

        async def wait_until_answered() -> None:
            answering = [pools.turns("terminal"), pools.DATA_CHANGES, pools.sends("terminal")]
            while not await kith.queue.is_idle(answering):  # noqa: ASYNC110
                await asyncio.sleep(0.02)

        channel = TerminalChannel(
            account,
            settings.home / "downloads",
            history=await _history(kith, account),
            status=lambda: downloads.status(kith.models) or "/help for commands · /attach FILE · Ctrl-D to leave",
            answered=wait_until_answered,
        )
        kith.attach(channel)
        print(f"Kith is listening. {about_model(kith.models)}", file=sys.stderr)
        working = asyncio.create_task(kith.work())
        try:
            await channel.listen(kith.inbox, kith.get(HelpService).menu())
        finally:
            working.cancel()
            await asyncio.wait([working])
        # A short chat may be all that this Kith ever runs.
        if settings.backs_up_daily and (failure := await kith.get(BackupScheduler).back_up_if_due()):
            print(f"kith: The daily backup failed. {failure}", file=sys.stderr)


async def _history(kith: Kith, account: Account) -> list[str]:
    """Returns the prompt's input history. It comes from the log, so that there is no file for /forget to miss."""
    person = await kith.get(PersonRepository).by_account(account.key)
    entries = await kith.memory.log.recent(Scope(person.id), PLACE.conversation, _HISTORY_ENTRIES) if person else []
    return [entry.text for entry in entries if entry.role == "person"]
