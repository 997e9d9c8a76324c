"""Loads a backup exactly as its file holds it, without the ledger that `kith restore` also applies."""

from bot.infra.backup.archive import BackupFile, finish_restore


async def restore(store, source, readable, keyring=None, *, replace):
    backup = BackupFile(source)
    await backup.check_fits(store, readable, replace=replace)
    count = await backup.load(store, readable, keyring)
    await finish_restore(store)
    return count
