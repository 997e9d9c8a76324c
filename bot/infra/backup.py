"""A backup is a zip file: a manifest, the keys, and each collection's BSON documents, as of one instant."""

import asyncio
import json
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import bson
from bson.codec_options import CodecOptions
from bson.raw_bson import RawBSONDocument
from pymongo.errors import OperationFailure
from pymongo.read_concern import ReadConcern

from bot.infra.errors import SetupError
from bot.infra.jobs.exclusive import EXCLUSIVE_JOBS, ExclusiveJobs
from bot.infra.keyring import Keyring
from memory.storage.store import FORMATS, Format, Store

_MANIFEST = "kith-backup.json"
_KEYS = "keys.txt"
_RAW = CodecOptions(document_class=RawBSONDocument)
_BATCH = 500
_SNAPSHOT_TOO_OLD = 239


async def back_up(store: Store, target: Path, keyring: Keyring | None = None) -> int:
    """Safe while Kith runs. Without a `keyring`, it holds only the database. Returns the number of documents."""
    draft = target.with_name(f"{target.name}.partial")
    names = sorted(await _collections(store) - {EXCLUSIVE_JOBS.name})
    await asyncio.to_thread(draft.touch, 0o600)
    try:
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            count = await _write(store, names, archive)
            # The keys come last, so that one which was made for a value in the snapshot is among them.
            archive.writestr(_KEYS, "\n".join(await keyring.keys() if keyring else ()))
        await asyncio.to_thread(draft.replace, target)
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


async def _write(store: Store, names: list[str], archive: zipfile.ZipFile) -> int:
    count = 0
    # A server that has just started has no snapshot until a write is committed. A linearizable read makes such
    # a write and waits for it, so the snapshot also holds everything that was acknowledged before the backup.
    await store.database.get_collection(FORMATS, read_concern=ReadConcern("linearizable")).find_one({"_id": "bot"})
    async with store.client.start_session(snapshot=True) as snapshot:
        formats = {each["_id"]: each["version"] async for each in store.database[FORMATS].find(session=snapshot)}
        archive.writestr(_MANIFEST, json.dumps({"formats": formats, "collections": names}))
        for name in names:
            with archive.open(f"{name}.bson", "w", force_zip64=True) as member:
                async for document in store.database.get_collection(name, _RAW).find(session=snapshot):
                    member.write(bson.encode(document))
                    count += 1
    return count


async def restore(
    store: Store, source: Path, readable: list[Format], keyring: Keyring | None = None, *, replace: bool
) -> int:
    """Nothing is touched until the whole file has been checked. Returns the number of documents."""
    with await asyncio.to_thread(_checked, source) as archive:
        manifest = json.loads(archive.read(_MANIFEST))
        if any(manifest["formats"].get(format.name, 1) > format.version for format in readable):
            raise SetupError(f"{source} was made by a newer Kith. Upgrade Kith. Nothing was changed.")
        if await ExclusiveJobs(store).running():
            raise SetupError("A Kith is running on this database. Stop it first. Nothing was changed.")
        if not replace and await store.database["people"].find_one():
            raise SetupError("This database is in use. Add --replace to discard what it holds. Nothing was changed.")
        if keyring and _KEYS in archive.namelist():
            await keyring.add(archive.read(_KEYS).decode().split())
        # Until the last step, the mark keeps Kith from opening half a database.
        for format in readable:
            mark = {"version": manifest["formats"].get(format.name, 1), "restoring": True}
            await store.database[FORMATS].replace_one({"_id": format.name}, mark, upsert=True)
        for name in await _collections(store):
            await store.database.drop_collection(name)
        count = 0
        for name in manifest["collections"]:
            for batch in _batches(archive, name):
                await store.database[name].insert_many(batch)
                count += len(batch)
        await store.database[FORMATS].update_many({}, {"$unset": {"restoring": ""}})
    return count


async def _collections(store: Store) -> set[str]:
    """Without views or MongoDB's own collections, such as the profiler's, which cannot be written back."""
    names = await store.database.list_collection_names(filter={"type": "collection"})
    return {name for name in names if name != FORMATS and not name.startswith("system.")}


def _checked(source: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(source)
        if _MANIFEST in archive.namelist() and archive.testzip() is None:
            return archive
        archive.close()
    except (zipfile.BadZipFile, zlib.error, EOFError):
        pass
    raise SetupError(f"{source} is damaged, or was not made by `kith backup`. Nothing was changed.")


def _batches(archive: zipfile.ZipFile, name: str) -> Iterator[list[RawBSONDocument]]:
    with archive.open(f"{name}.bson") as member:
        documents = bson.decode_file_iter(member, _RAW)
        while batch := list(islice(documents, _BATCH)):
            yield batch
