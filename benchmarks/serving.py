"""A real `kith serve` between the Telegram stand-in and an instant model, for the benchmarks that time all of Kith."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from bot.infra.embedded.mongod import private_mongodb
from bot.infra.settings import load_settings
from tests.contract.serving import Serving, with_new_database
from tests.stand_ins.model import ModelServer
from tests.stand_ins.telegram import TelegramServer


@dataclass
class Rig:
    telegram: Any
    people: list[Any]
    process: psutil.Process
    mongodb_url: str
    home: Path
    on_message: Callable[[Any, str, float], None] = lambda chat, text, at: None

    @property
    def megabytes(self) -> int:
        return int(self.process.memory_info().rss) >> 20

    @property
    def processor_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:2]))

    async def ask(self, person: Any, text: str) -> None:
        answered = asyncio.Event()
        self.on_message = lambda *_: answered.set()
        await self.telegram.say(person, text)
        await answered.wait()


@asynccontextmanager
async def serving(people: int, **settings: str) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory()))
        url = with_new_database(await stack.enter_async_context(private_mongodb(home, load_settings().cache)))
        model = await stack.enter_async_context(ModelServer(keep_requests=False))
        telegram = await stack.enter_async_context(TelegramServer())
        persons = [telegram.person(f"Person{number}") for number in range(people)]
        environment = {
            "KITH_MONGODB_URL": url,
            "KITH_MODEL": "openai:instant",
            "KITH_MODEL_URL": model.url,
            "KITH_OWNERS": ",".join(person.key for person in persons),
            "KITH_TIMEZONE": "UTC",
        }
        kith = await stack.enter_async_context(Serving(home, [telegram], environment | settings))
        rig = Rig(telegram, persons, psutil.Process(kith.process.pid), url, home)
        post = telegram._post

        def noting(chat: Any, **content: Any) -> Any:
            rig.on_message(chat, content["text"], time.time())
            return post(chat, **content)

        telegram._post = noting
        yield rig
