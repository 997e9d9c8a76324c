"""A real `kith serve` between the Telegram stand-in and an instant model, for the benchmarks that time all of Kith."""

import argparse
import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from bot.infra.embedded.mongod import private_mongodb
from bot.infra.jobs import JOBS
from bot.infra.settings import load_settings
from memory.storage.store import Store
from tests.contract.serving import CHECKOUT, Serving, with_new_database
from tests.stand_ins.model import ModelServer
from tests.stand_ins.telegram import TelegramServer

_SOON = timedelta(minutes=10)
_NOT_KITHS = ("hello", "isMaster", "serverStatus")  # the driver's heartbeats, and this benchmark's own


@dataclass(frozen=True)
class Cost:
    """All that has been used since the start."""

    kith_seconds: float
    mongodb_seconds: float
    mongodb_calls: int

    @property
    def seconds(self) -> float:
        return self.kith_seconds + self.mongodb_seconds

    def each(self, before: "Cost", count: int) -> str:
        kith, mongodb = self.kith_seconds - before.kith_seconds, self.mongodb_seconds - before.mongodb_seconds
        return (
            f"each took {1000 * (kith + mongodb) / count:.1f} ms of processor "
            f"({1000 * mongodb / count:.1f} of it MongoDB's) "
            f"and {(self.mongodb_calls - before.mongodb_calls) / count:.1f} MongoDB calls"
        )


@dataclass
class Rig:
    telegram: Any
    model: Any
    people: list[Any]
    kith: Any
    mongod: psutil.Process
    store: Store
    home: Path
    on_message: Callable[[Any, str, float], None] = lambda chat, text, at: None
    _own_calls: int = 0

    @property
    def process(self) -> psutil.Process:
        return psutil.Process(self.kith.process.pid)

    @property
    def megabytes(self) -> int:
        return int(self.process.memory_info().rss) >> 20

    async def cost(self) -> Cost:
        commands = (await self.store.client.admin.command("serverStatus"))["metrics"]["commands"]
        calls = sum(each["total"] for name, each in commands.items() if name not in (*_NOT_KITHS, "<UNKNOWN>"))
        return Cost(sum(self.process.cpu_times()[:2]), sum(self.mongod.cpu_times()[:2]), calls - self._own_calls)

    async def until_done(self, *kinds: str) -> None:
        """Until no job of these kinds waits or runs."""
        waiting = {"pool": {"$gt": ""}, "due_at": {"$lt": datetime.now(UTC) + _SOON}, "kind": {"$in": kinds}}
        while await self.store[JOBS].find_one(waiting):
            self._own_calls += 1
            await asyncio.sleep(1)

    async def ask(self, person: Any, text: str, chat: Any = None) -> str:
        """Returns the next message that Kith sends anywhere."""
        answers = asyncio.Queue[str]()
        self.on_message = lambda chat, text, at: answers.put_nowait(text)
        await self.telegram.say(person, text, chat)
        return await answers.get()


def with_checkouts(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    help = "checkouts of Kith to measure in turn, with this one's packages"
    parser.add_argument("--checkouts", type=Path, nargs="+", default=[CHECKOUT], help=help)
    return parser


@asynccontextmanager
async def serving(people: int, checkout: Path = CHECKOUT, **settings: str) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory()))
        url = with_new_database(await stack.enter_async_context(private_mongodb(home, load_settings().cache)))
        store = await Store.connect(url)
        stack.push_async_callback(store.close)
        mongod = psutil.Process((await store.client.admin.command("serverStatus"))["pid"])
        model = await stack.enter_async_context(ModelServer(keep_requests=False))
        telegram = await stack.enter_async_context(TelegramServer())
        persons = [telegram.person(f"Person{number}") for number in range(people)]
        environment = {
            "KITH_MONGODB_URL": url,
            "KITH_MODEL": "openai:instant",
            "KITH_MODEL_URL": model.url,
            "KITH_OWNERS": ",".join(person.key for person in persons),
            "KITH_DAILY_BUDGET": "off",
            "KITH_TIMEZONE": "UTC",
        }
        kith = await stack.enter_async_context(
            Serving(home, [telegram], environment | settings, checkout=checkout.resolve())
        )
        rig = Rig(telegram, model, persons, kith, mongod, store, home)
        post = telegram._post

        def noting(chat: Any, **content: Any) -> Any:
            rig.on_message(chat, content["text"], time.time())
            return post(chat, **content)

        telegram._post = noting
        yield rig
