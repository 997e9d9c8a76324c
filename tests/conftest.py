import asyncio
import gc
import os
import shutil
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from pymongo import AsyncMongoClient, DeleteMany, monitoring

from bot.entrypoints.cli.running import tune_interpreter
from bot.infra.embedded.mongod import private_mongodb
from memory.clock import SimulatedClock
from memory.storage.store import Store
from tests.prepare import CACHE
from tests.stand_ins.model import ModelServer
from tests.synapse import running_synapse

tune_interpreter()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


# These files have few tests but take minutes, so one that started last would keep the run waiting for it alone.
_STARTED_FIRST = ("test_every_command.py", "test_faults.py", "test_sharding.py", "test_against_a_reference.py")


def pytest_collection_modifyitems(items):
    """The other files follow, the largest first."""
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda item: (item.path.name not in _STARTED_FIRST, -sizes[item.path], item.path))


def pytest_collection_finish():
    """The modules that are loaded by now stay to the end, so the collector need not look through them again."""
    gc.freeze()


def pytest_asyncio_loop_factories():
    """Tests run on the loop that `kith` runs on."""
    if sys.platform == "win32":
        return {"asyncio": asyncio.new_event_loop}
    return {"uvloop": _new_uvloop}


def _new_uvloop():
    """uvloop only logs what a signal handler raises, so a test that hangs would outlive its time limit."""
    import uvloop

    def stop_at_time_limit(loop, context):
        loop.default_exception_handler(context)
        if isinstance(context.get("exception"), pytest.fail.Exception):
            loop.stop()

    loop = uvloop.new_event_loop()
    loop.set_exception_handler(stop_at_time_limit)
    return loop


class _CallRecorder(monitoring.CommandListener):
    names = None

    def started(self, event):
        if self.names is not None:
            self.names.append(event.command_name)

    def succeeded(self, event):
        pass

    failed = succeeded


_recorder = _CallRecorder()


@contextmanager
def in_background(manager):
    """Hold an async context manager open on a loop of its own, since each test gets a new loop."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        value = asyncio.run_coroutine_threadsafe(manager.__aenter__(), loop).result()
        try:
            yield value
        finally:
            asyncio.run_coroutine_threadsafe(manager.__aexit__(None, None, None), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


@pytest.fixture(scope="session")
def cache():
    return CACHE


@pytest.fixture(scope="session")
def database_folder(tmp_path_factory):
    """Makes a scratch folder for a database. It is in memory where there is plenty, since each commit waits for it."""
    memory = Path("/dev/shm")
    has_room = memory.is_dir() and shutil.disk_usage(memory).free > 8 * 2**30
    return partial(TemporaryDirectory, prefix="kith-tests-", dir=memory if has_room else tmp_path_factory.getbasetemp())


@pytest.fixture(scope="session")
def mongodb_url(database_folder, cache):
    with database_folder() as home, in_background(private_mongodb(Path(home), cache)) as url:
        yield url


@pytest.fixture(scope="session")
def synapse_url(tmp_path_factory):
    with running_synapse(tmp_path_factory.mktemp("synapse")) as url:
        yield url


_indexed = set()  # Each entry is a collection's id, which changes if it is dropped, and the indexes that it was given.


async def _prepare_what_is_new(store, format):
    """Asking again for all the indexes that exist would take a third of the time that a Kith takes to start."""

    async def keys():
        ids = {each["name"]: each["info"]["uuid"] async for each in await store.database.list_collections()}
        return [(ids.get(each.name), str([index.document for index in each.indexes])) for each in format.collections]

    new = [each for each, key in zip(format.collections, await keys(), strict=True) if key not in _indexed]
    await Store.prepare(store, replace(format, collections=new))
    if new:
        _indexed.update(key for key in await keys() if key[0] or key[1] == "[]")


_deleted = Counter()  # This counts the documents that each collection has lost since it was last dropped.
_MOST_DELETED = 200


async def _empty(store):
    """Queries step over deleted documents for five minutes, so a collection that has had many is dropped."""
    if names := await store.database.list_collection_names():
        deletions = [DeleteMany({}, namespace=f"{store.database.name}.{name}") for name in names]
        results = (await store.client.bulk_write(deletions, verbose_results=True)).delete_results
        for number, name in enumerate(names):
            _deleted[name] += results[number].deleted_count
            if _deleted[name] > _MOST_DELETED:
                await store.database.drop_collection(name)
                del _deleted[name]


@pytest.fixture
async def store(mongodb_url):
    """One database, emptied after each test, since making its indexes takes longer than most tests do."""
    store = await Store.connect(mongodb_url, f"test_{os.getpid()}")
    store.prepare = partial(_prepare_what_is_new, store)
    yield store
    await _empty(store)
    await store.close()


@pytest.fixture(autouse=True)
def _listen_if_calls_are_counted(request, monkeypatch):
    """A listener slows every call, and must be there before the client is made."""
    if "calls" in request.fixturenames:
        listening = partial(AsyncMongoClient, event_listeners=[_recorder])
        monkeypatch.setattr("memory.storage.store.AsyncMongoClient", listening)


@pytest.fixture
def calls():
    """The names of the calls that are made to MongoDB."""
    _recorder.names = []
    yield _recorder.names
    _recorder.names = None


@pytest.fixture
def everything_stored(store):
    """The whole database as text. A number sought in it needs eight digits: shorter ones turn up in times and ids."""

    async def dump():
        rows = [await store.database[name].find().to_list() for name in await store.database.list_collection_names()]
        return repr(rows).lower()

    return dump


@pytest.fixture
def clock():
    return SimulatedClock(datetime(2027, 3, 10, 14, 20, tzinfo=UTC))


@pytest.fixture
async def model():
    async with ModelServer() as server:
        yield server


@pytest.fixture(autouse=True)
def _no_real_services(monkeypatch):
    """A developer's own tokens and settings must never reach a test."""
    # No test has a use for the public certificates, and each HTTP client would take 30 ms to load them.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", os.devnull)
    for name in list(os.environ):
        theirs = name.endswith(("_API_KEY", "_BASE_URL")) or name.startswith(
            ("KITH_", "TELEGRAM_", "DISCORD_", "SLACK_", "MATRIX_")
        )
        if theirs and name != "KITH_CACHE":
            monkeypatch.delenv(name)
