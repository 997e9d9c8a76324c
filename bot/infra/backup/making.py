"""Makes and checks a daily backup. It runs in a process of its own, since compressing and encrypting would block."""

import asyncio
import sys
from pathlib import Path

from bot.infra.backup.archive import BackupFile, BackupOrigin, back_up
from bot.infra.backup.encryption import SUFFIX, encrypt
from bot.infra.backup.folder import BackupFolder
from bot.infra.database import DatabaseError, open_store
from bot.infra.disk import free_bytes
from bot.infra.errors import SetupError
from bot.infra.files import partial_file, publish, write_whole
from bot.infra.keyring import Keyring
from bot.infra.ledger.erasures import copy_erasures
from bot.infra.ledger.installation import Installation, ledger_lock
from bot.infra.settings import Settings
from memory.clock import SystemClock
from memory.storage.store import Store, StoreError

LOCK = "backup"  # Only one process at a time makes or checks a backup.

_RESERVED_BYTES = 256 * 2**20


def origin_now(settings: Settings) -> BackupOrigin:
    return BackupOrigin(
        installation=Installation.at(settings.home),
        backup_folder=settings.backups,
        made_at=SystemClock().now(),
        is_database_shared=bool(settings.mongodb_url),
    )


def scratch_database(store: Store) -> str:
    """Returns a name that is always the same, so that the next check drops what a killed one has left."""
    return f"{store.database.name}_backup_check"


async def check_restores(store: Store, settings: Settings, path: Path) -> int:
    """Restores a backup into a scratch database, and returns the number of documents. The caller holds `LOCK`."""
    backup = await asyncio.to_thread(BackupFile, path, settings.backup_passphrase)
    scratch = Store(store.client, scratch_database(store), sharded=False)
    try:
        await backup.load(scratch, [])
        return sum([await scratch.database[name].count_documents({}) for name in backup.manifest.collections])
    finally:
        await store.client.drop_database(scratch.database)


async def make_daily(store: Store, settings: Settings) -> None:
    """Makes a backup, and names it and prunes older ones only after a trial restore. The caller holds `LOCK`."""
    folder, origin = BackupFolder(settings), origin_now(settings)
    await store.client.drop_database(scratch_database(store))
    copy_erasures(settings)
    folder.remove_drafts()
    await _check_disk_space(store, settings)
    target = folder.next_path(origin.made_at)
    draft = partial_file(target)
    try:
        saved = await back_up(store, draft, Keyring(settings), settings.backup_passphrase, origin)
        if (restored := await check_restores(store, settings, draft)) != saved:
            raise SetupError(f"Only {restored:,} of its {saved:,} records could be restored.")
        publish(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    folder.prune()
    for old in folder.backups():
        if settings.backup_passphrase and not old.is_encrypted:
            encrypted = encrypt(old.path.read_bytes(), settings.backup_passphrase)
            write_whole(old.path.with_name(old.path.name + SUFFIX), encrypted)
            old.path.unlink()


async def _check_disk_space(store: Store, settings: Settings) -> None:
    """Raises `SetupError` unless twice the data's size is free, for the file and the scratch database."""
    needed = 2 * int((await store.database.command("dbStats"))["dataSize"]) + _RESERVED_BYTES
    for folder in (settings.backups, *([] if settings.mongodb_url else [settings.home])):
        if (free := free_bytes(folder)) < needed:
            raise SetupError(f"It needs {needed >> 20:,} MB free under {folder}, which has {free >> 20:,} MB.")


async def _main(settings: Settings, newest_seen: int) -> None:
    with ledger_lock(settings.home, LOCK):
        if BackupFolder(settings).newest_number() <= newest_seen:  # Another process may just have made the backup.
            async with open_store(settings) as store:
                await make_daily(store, settings)


if __name__ == "__main__":
    try:
        asyncio.run(_main(Settings.model_validate_json(sys.stdin.buffer.read()), int(sys.argv[1])))
    except (SetupError, StoreError) as error:
        sys.exit(str(error))
    except DatabaseError as error:  # The error's message may quote a record.
        sys.exit(f"MongoDB failed ({type(error).__name__}).")
    except OSError as error:
        sys.exit(f"{error.filename or 'The backup folder'} cannot be used: {error.strerror}.")
    except Exception as error:
        sys.exit(f"It ended with {type(error).__name__}.")
