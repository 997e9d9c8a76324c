"""A backup is a zip file: a manifest, the keys, and each collection's BSON documents, as of one instant."""

import asyncio
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

import bson
from bson.codec_options import CodecOptions
from bson.raw_bson import RawBSONDocument
from filelock import Timeout
from pydantic import BaseModel, SecretStr, ValidationError
from pymongo.errors import OperationFailure
from pymongo.read_concern import ReadConcern

from bot.infra.backup.encryption import decrypt, encrypt, is_encrypted
from bot.infra.errors import SetupError
from bot.infra.files import partial_file, publish
from bot.infra.jobs.exclusive import EXCLUSIVE_JOBS
from bot.infra.keyring import Keyring
from bot.infra.ledger.installation import Installation, ledger_lock
from memory.storage.store import FORMATS, Format, Store

RESTORE_LOCK = "restore"

_MANIFEST = "kith-backup.json"
_KEYS = "keys.txt"
_RAW = CodecOptions(document_class=RawBSONDocument)
_BATCH = 500
_SNAPSHOT_TOO_OLD = 239
_UNFINISHED = {"_id": "restore"}  # This row is in the formats collection from a restore's first change until its last.


class BackupOrigin(BaseModel):
    """Tells a restore where to find the ledger of the Kith that made the backup."""

    installation: Installation
    backup_folder: Path
    made_at: datetime
    is_database_shared: bool  # Processes with other homes, and so other ledgers, may have used the database.


class BackupManifest(BaseModel):
    formats: dict[str, int]
    collections: list[str]
    origin: BackupOrigin | None = None  # Backups of formats 1 and 2 have no origin.


async def back_up(
    store: Store,
    target: Path,
    keyring: Keyring | None = None,
    passphrase: SecretStr | None = None,
    origin: BackupOrigin | None = None,
) -> int:
    """Writes a backup and returns its number of documents. Kith may keep running. No `keyring` means no keys."""
    await refuse_unfinished_restore(store)
    draft, in_memory = partial_file(target), io.BytesIO()
    names = sorted(await _collections(store) - {EXCLUSIVE_JOBS.name})
    await asyncio.to_thread(draft.touch, 0o600)
    try:
        with zipfile.ZipFile(in_memory if passphrase else draft, "w", zipfile.ZIP_DEFLATED) as archive:
            count = await _write_snapshot(store, names, archive, origin)
            # The keys come last, so that one which was made for a value in the snapshot is among them.
            archive.writestr(_KEYS, "\n".join(await keyring.keys() if keyring else ()))
        if passphrase:
            await asyncio.to_thread(draft.write_bytes, encrypt(in_memory.getvalue(), passphrase))
        await asyncio.to_thread(publish, draft, target)
    except OperationFailure as error:
        if error.code != _SNAPSHOT_TOO_OLD:
            raise
        raise SetupError(
            "The backup took longer than MongoDB keeps a snapshot. "
            "Raise its minSnapshotHistoryWindowInSeconds, or use mongodump."
        ) from None
    finally:
        await asyncio.to_thread(draft.unlink, True)
    return count


async def _write_snapshot(store: Store, names: list[str], archive: zipfile.ZipFile, origin: BackupOrigin | None) -> int:
    count = 0
    # A server that has just started has no snapshot until a write is committed. A linearizable read makes such
    # a write and waits for it, so the snapshot also holds everything that was acknowledged before the backup.
    await store.database.get_collection(FORMATS, read_concern=ReadConcern("linearizable")).find_one({"_id": "bot"})
    async with store.client.start_session(snapshot=True) as snapshot:
        formats = {row["_id"]: row["version"] async for row in store.database[FORMATS].find(session=snapshot)}
        manifest = BackupManifest(formats=formats, collections=names, origin=origin)
        archive.writestr(_MANIFEST, manifest.model_dump_json())
        for name in names:
            with archive.open(f"{name}.bson", "w", force_zip64=True) as member:
                async for document in store.database.get_collection(name, _RAW).find(session=snapshot):
                    member.write(bson.encode(document))
                    count += 1
    return count


class BackupFile:
    """A backup, checked whole on opening so that a damaged one changes nothing. Opening raises `SetupError`."""

    def __init__(self, path: Path, passphrase: SecretStr | None = None) -> None:
        self.path = path
        damaged = SetupError(f"{path} is damaged, or was not made by `kith backup`. Nothing was changed.")
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(decrypt(path, passphrase)) if is_encrypted(path) else path)
            self.manifest = BackupManifest.model_validate_json(self._archive.read(_MANIFEST))
            members = {f"{name}.bson" for name in self.manifest.collections}
            if self._archive.testzip() or not members <= set(self._archive.namelist()):
                raise damaged
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValidationError, NotImplementedError):
            raise damaged from None

    async def check_fits(self, store: Store, readable: Sequence[Format], *, replace: bool) -> None:
        if any(self.manifest.formats.get(format.name, 1) > format.version for format in readable):
            raise SetupError(f"{self.path} was made by a newer Kith. Upgrade Kith. Nothing was changed.")
        if not (replace or await _is_half_restored(store)) and await store.database["people"].find_one():
            raise SetupError("This database is in use. Add --replace to discard what it holds. Nothing was changed.")

    async def load(self, store: Store, readable: Sequence[Format], keyring: Keyring | None = None) -> int:
        """Replaces the database and returns the number of documents. Kith refuses it until `finish_restore`."""
        if keyring and _KEYS in self._archive.namelist():
            await keyring.add(self._archive.read(_KEYS).decode().split())
        formats = store.database[FORMATS]
        await formats.replace_one(_UNFINISHED, {}, upsert=True)
        # This mark also stops a program that opens only the memory library.
        for format in readable:
            mark = {"version": self.manifest.formats.get(format.name, 1), "restoring": True}
            await formats.replace_one({"_id": format.name}, mark, upsert=True)
        await _drop_collections(store)
        count = 0
        for name in self.manifest.collections:
            for batch in self._batches(name):
                await store.database[name].insert_many(batch)
                count += len(batch)
        await formats.update_many({}, {"$unset": {"restoring": ""}})
        return count

    def _batches(self, name: str) -> Iterator[list[RawBSONDocument]]:
        with self._archive.open(f"{name}.bson") as member:
            documents = bson.decode_file_iter(member, _RAW)
            while batch := list(islice(documents, _BATCH)):
                yield batch


async def finish_restore(store: Store) -> None:
    await store.database[FORMATS].delete_one(_UNFINISHED)


async def refuse_unfinished_restore(store: Store, private_home: Path | None = None) -> None:
    """Raises `SetupError` if a restore did not finish.

    In the private database of `private_home` it also drops what a killed restore left. In a shared database, the
    restore may still be running on another machine.
    """
    if await _is_half_restored(store):
        if private_home:
            with suppress(Timeout), ledger_lock(private_home, RESTORE_LOCK, timeout=0):
                await drop_unfinished_restore(store)
        raise SetupError("A restore into this database did not finish. Run `kith restore FILE --replace` again.")


async def drop_unfinished_restore(store: Store) -> None:
    """Drops an unfinished restore's data, which may include erased records. The database stays marked unfinished."""
    if await _is_half_restored(store):
        await _drop_collections(store)


async def _drop_collections(store: Store) -> None:
    for name in await _collections(store):
        await store.database.drop_collection(name)


async def _is_half_restored(store: Store) -> bool:
    return await store.database[FORMATS].find_one(_UNFINISHED) is not None


async def _collections(store: Store) -> set[str]:
    """Lists the collections, without views or MongoDB's own, which cannot be written back."""
    names = await store.database.list_collection_names(filter={"type": "collection"})
    return {name for name in names if name != FORMATS and not name.startswith("system.")}
