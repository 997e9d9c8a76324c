"""Runs a database's due jobs, and is killed as soon as a calendar has stored an event."""

import asyncio
import json
import os
import signal
import sys
from datetime import datetime

from bot.entrypoints.replay.session import open_replay
from bot.features.calendars.dav import CalDavAccount
from bot.infra.settings import Settings
from memory.storage.store import Store


async def main(url, database, now, settings):
    put = CalDavAccount.put

    async def put_and_die(*arguments):
        await put(*arguments)
        os.kill(os.getpid(), signal.SIGKILL)

    CalDavAccount.put = put_and_die
    store = await Store.connect(url, database)
    async with open_replay(Settings(**json.loads(settings)), store, start=datetime.fromisoformat(now)) as session:
        await session.kith.worker.drain()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
