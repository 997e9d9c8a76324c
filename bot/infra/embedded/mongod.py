"""A private MongoDB: a one-node replica set on loopback, behind a password that only this user can read."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from pymongo import AsyncMongoClient
from pymongo.errors import OperationFailure, PyMongoError

from bot.infra.embedded.programs import Program, locate
from bot.infra.embedded.shared import SharedServer, count_users, server_lock
from bot.infra.errors import SetupError
from bot.infra.files import is_same_path
from memory.storage.store import Document

MONGOD = Program("mongod", "mongodb 8.0.*", "Install MongoDB 8 so that mongod is on PATH, or set KITH_MONGODB_URL.")
_SET_NAME = "kith"
_ELECTION_SECONDS = 60


@asynccontextmanager
async def private_mongodb(home: Path, cache: Path) -> AsyncIterator[str]:
    """Run the database under `home`, or join the one that runs there, and give its URL."""
    folder = _own_folder(home)
    password, mongod = _secret(folder / "password"), Path(MONGOD.command)

    async def before_start() -> None:
        nonlocal mongod
        # The program is located at each start, since the cache may have been deleted.
        mongod = await locate(MONGOD, cache, show_progress=True)
        # A copy's replica set names the original's port. With a key of its own, neither server can join the other.
        (folder / "keyfile").unlink(missing_ok=True)
        _secret(folder / "keyfile")

    server = SharedServer(
        "MongoDB",
        folder,
        lambda port: _command(mongod, folder, port),
        partial(_make_ready, password),
        before_start=before_start,
    )
    async with server.use() as port:
        yield _url(port, password)


async def has_other_users(home: Path) -> bool:
    """Whether another process has the private database open. Call it inside `private_mongodb`."""
    async with server_lock(home / "mongodb"):
        return count_users(home / "mongodb") > 1


def _own_folder(home: Path) -> Path:
    """Refuses a copy of a home whose database lies behind a link, since the copy has only the link."""
    home = home.resolve()
    folder, data = home / "mongodb", home / "mongodb" / "data"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    data.mkdir(exist_ok=True)
    mark = data / "kith-home"
    owner = Path(os.fsdecode(mark.read_bytes())) if mark.exists() else None
    if owner and not is_same_path(owner, home) and is_same_path(owner / "mongodb" / "data", data):
        raise SetupError(
            f"{data} is a link to the database of the Kith in {owner}. "
            "To make a separate Kith, copy that folder with `cp -aL`. Nothing was changed."
        )
    if owner != home:
        mark.write_bytes(os.fsencode(home))
    return folder


def _secret(path: Path) -> str:
    if not path.exists():
        draft = path.with_name(f"{path.name}.{os.getpid()}")
        draft.touch(mode=0o600)
        draft.write_text(secrets.token_hex(32))
        try:
            path.hardlink_to(draft)  # unlike a rename, this loses to a process that got there first
        except FileExistsError:
            pass
        finally:
            draft.unlink()
    path.chmod(0o600)  # mongod refuses a key file that a copy has opened up
    return path.read_text().strip()


def _command(mongod: Path, folder: Path, port: int) -> list[str]:
    return [
        str(mongod),
        f"--dbpath={folder / 'data'}",
        f"--keyFile={folder / 'keyfile'}",
        f"--replSet={_SET_NAME}",
        f"--port={port}",
        "--bind_ip=127.0.0.1",
        *(["--nounixsocket"] if os.name == "posix" else []),
        "--wiredTigerCacheSizeGB=1",
        "--oplogSize=128",
        "--quiet",
        "--slowOpSampleRate=0",  # a logged query would hold what people said
        "--setParameter=diagnosticDataCollectionEnabled=false",
        "--setParameter=shutdownTimeoutMillisForSignaledShutdown=0",
    ]


def _url(port: int, password: str) -> str:
    """A retryable write costs MongoDB a second one, which helps only where another node can take over."""
    return f"mongodb://kith:{password}@127.0.0.1:{port}/?directConnection=true&authSource=admin&retryWrites=false"


async def _make_ready(password: str, port: int) -> None:
    config = {"_id": _SET_NAME, "version": 1, "members": [{"_id": 0, "host": f"127.0.0.1:{port}"}]}
    try:
        async with AsyncMongoClient[Document](_url(port, password)) as client:
            try:
                stored = await client.local["system.replset"].find_one()
            except OperationFailure:
                await _initialise(port, password, config)
                return
            if stored and stored["members"][0]["host"] != f"127.0.0.1:{port}":  # its old port was taken
                await _move(client, config)
            await _until_primary(client)
    except PyMongoError as error:
        raise SetupError(
            f"The private MongoDB could not be opened: {str(error).partition(', full error')[0]}"
        ) from None


async def _initialise(port: int, password: str, config: Document) -> None:
    """MongoDB lets a local client create the set and its first user, and nothing after that."""
    async with AsyncMongoClient[Document]("127.0.0.1", port, directConnection=True) as client:
        if "setName" not in await client.admin.command("hello"):
            try:
                await client.admin.command("replSetInitiate", config)
            except OperationFailure as error:
                if error.code != 23:  # AlreadyInitialized: an earlier start was killed here
                    raise
        await _until_primary(client)
        await client.admin.command("createUser", "kith", pwd=password, roles=["root"])


async def _move(client: AsyncMongoClient[Document], config: Document) -> None:
    for _ in range(_ELECTION_SECONDS * 10):
        try:
            await client.admin.command("replSetReconfig", config, force=True)
        except OperationFailure as error:
            if error.code != 94:  # NotYetInitialized: it is still looking for itself at the old port
                raise
            await asyncio.sleep(0.1)
        else:
            return


async def _until_primary(client: AsyncMongoClient[Document]) -> None:
    for _ in range(_ELECTION_SECONDS * 20):
        if (await client.admin.command("hello"))["isWritablePrimary"]:
            return
        await asyncio.sleep(0.05)
    raise SetupError("The private MongoDB started but does not accept writes. Run `kith doctor`.")
