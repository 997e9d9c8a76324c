"""kith backup and kith restore"""

from datetime import date
from pathlib import Path

from bot.app import open_kith
from bot.core import FORMAT
from bot.infra.backup import back_up, restore
from bot.infra.database import open_store
from bot.infra.keyring import Keyring
from bot.infra.settings import Settings
from memory import FORMAT as MEMORY_FORMAT


async def backup(settings: Settings, file: Path | None) -> None:
    name = f"kith-{date.today()}.zip"
    file = file / name if file and file.is_dir() else file or Path(name)  # noqa: ASYNC240
    async with open_store(settings) as store:
        count = await back_up(store, file, Keyring(settings))
    print(f"Saved {count:,} records in {file}. It holds everyone's memories and opens their secrets: keep it private.")


async def restore_from(settings: Settings, file: Path, replace: bool) -> None:
    async with open_store(settings) as store:
        count = await restore(store, file, [FORMAT, MEMORY_FORMAT], Keyring(settings), replace=replace)
        async with open_kith(settings.without_models(), store=store):  # migrates, and builds the indexes
            print(f"Restored {count:,} records.")
