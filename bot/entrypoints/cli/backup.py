"""kith backup"""

from datetime import date
from pathlib import Path

from bot.infra.backup.archive import back_up
from bot.infra.backup.encryption import SUFFIX
from bot.infra.backup.making import origin_now
from bot.infra.database import open_store
from bot.infra.keyring import Keyring
from bot.infra.settings import Settings


async def backup(settings: Settings, file: Path | None) -> None:
    passphrase = settings.backup_passphrase
    name = f"kith-{date.today()}.zip{SUFFIX if passphrase else ''}"
    file = file / name if file and file.is_dir() else file or Path(name)  # noqa: ASYNC240
    async with open_store(settings) as store:
        count = await back_up(store, file, Keyring(settings), passphrase, origin_now(settings))
    advice = (
        "It is encrypted, and nothing but KITH_BACKUP_PASSPHRASE opens it."
        if passphrase
        else "It holds everyone's memories and opens their secrets: keep it private."
    )
    print(f"Saved {count:,} records in {file}. {advice}")
