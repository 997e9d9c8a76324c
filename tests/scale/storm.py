"""Two gateways, three workers and three MongoDB nodes carry traffic while one fault after another is dealt to them."""

import asyncio
import itertools
import random
import re
import signal
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress

from pymongo import AsyncMongoClient
from pymongo.errors import PyMongoError

from bot.infra.jobs.job import LEASE
from tests.contract.serving import Serving, with_new_database
from tests.scale.clusters import replica_set, step_down
from tests.scale.history import WORD, Delivery, History
from tests.stand_ins.discord import DiscordServer
from tests.stand_ins.model import ModelServer
from tests.stand_ins.platform import Fault
from tests.stand_ins.slack import SlackServer
from tests.stand_ins.telegram import TelegramServer

_MOST_WAITING = 150
_STALLED_SECONDS = 120


def script(model):
    """It names the words that it answers, and repeats every other that it was shown."""

    async def chat(request):
        await asyncio.sleep(0.2)  # so that a fault finds turns under way
        return f"Got {' '.join(WORD.findall(request.last))}. Seen {' '.join(sorted(set(WORD.findall(request.text))))}"

    def extract(request):
        said = re.finditer(r"I have (\d+) kids", request.last.partition("NEW MESSAGES")[2])
        return {"facts": [{"quote": each[0], "text": f"Has {each[1]} kids", "attribute": "kids"} for each in said]}

    def judge(request):
        return {
            "verdicts": [{"known": int(n), "relation": "replaces"} for n in re.findall(r"(?m)^(\d+)\. ", request.last)]
        }

    model.default, model.structured = chat, {"extract": extract, "judge": judge}


class Storm:
    def __init__(self, seed, model, platforms, people):
        self.chance, self.model, self.platforms = random.Random(seed), model, platforms
        self.history, self.dealt, self.seats = History(), Counter(), []
        for platform in platforms:
            self._watch(platform)
            for _ in range(people // 6):
                pair = [platform.person("Ana"), platform.person("Bo")]
                room = platform.room(*pair)
                self.history.may_see[_name(platform, room)] = {_name(platform, room)}
                for person in pair:
                    self.seats += [(platform, person, person.chat), (platform, person, room)]
                    self.history.may_see[_name(platform, person.chat)] = {
                        _name(platform, c) for c in (person.chat, room)
                    }

    def _watch(self, platform):
        post, with_fault, losing = platform._post, platform._with_fault, set()

        async def noting_lost_answers(request, send):
            if platform.faults and platform.faults[0] is Fault.LOST_ANSWER:
                losing.add(asyncio.current_task())
            return await with_fault(request, send)

        def noting(chat, **content):
            lost = asyncio.current_task() in losing
            self.history.delivered.append(Delivery(_name(platform, chat), content["text"], time.monotonic(), lost))
            return post(chat, **content)

        platform._post, platform._with_fault = noting, noting_lost_answers

    async def greet(self):
        """Discord can catch up only on chats that it has heard from."""
        for _ in range(3):
            heard = {each.chat for each in self.history.delivered}
            for platform, person, chat in self.seats:
                if _name(platform, chat) not in heard:
                    await platform.say(person, "/timezone", chat)
            await self.index_pending(
                lambda: {each.chat for each in self.history.delivered} >= set(self.history.may_see)
            )

    async def traffic(self, messages, reminders, per_second):
        kinds = ["m"] * messages + ["r"] * reminders
        chance = random.Random(self.chance.random())
        chance.shuffle(kinds)
        for number, kind in enumerate(kinds):
            (platform, person, chat), word = chance.choice(self.seats), f"z{kind}{number}x"
            talk = f"I have {number} kids, {word}" if chat.private and chance.random() < 0.1 else f"about {word}"
            self.history.said[word] = _name(platform, chat)
            await platform.say(person, talk if kind == "m" else f"/remind me in 5 seconds to {word}", chat)
            await asyncio.sleep(1 / per_second)
            while number % 20 == 0 and await self._waiting({"pool": {"$regex": "^turns:"}}) > _MOST_WAITING:
                await asyncio.sleep(0.5)

    async def faults(self, every, traffic):
        """Each kind at least once, in a seeded order, and on until the traffic ends."""
        kinds = [self.kill_worker, self.kill_gateway, self.pause_worker, self.terminate_worker]
        kinds += [self.step_down, self.drop_sockets, self.spoil_sends, self.take_model_away]
        async with asyncio.TaskGroup() as dealing:
            for number in itertools.count():
                if number % len(kinds) == 0:
                    self.chance.shuffle(kinds)
                if traffic.done() and number >= len(kinds):
                    return
                await asyncio.sleep(every)
                self.dealt[kinds[number % len(kinds)].__name__] += 1
                dealing.create_task(kinds[number % len(kinds)]())

    async def kill_worker(self):
        await self._restart(self.workers, signal.SIGKILL)

    async def terminate_worker(self):
        await self._restart(self.workers, signal.SIGTERM)

    async def kill_gateway(self):
        """Both, so that the one with the connections is among them."""
        await asyncio.gather(*(self._restart(self.gateways, signal.SIGKILL) for _ in range(2)))

    async def pause_worker(self):
        worker = await self.workers.get()
        started = time.monotonic()
        worker.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(LEASE.total_seconds() + 4)
        worker.process.send_signal(signal.SIGCONT)
        self.history.disruptions.append((started, time.monotonic()))
        self.workers.put_nowait(worker)

    async def step_down(self):
        started = time.monotonic()
        await step_down(self.database.client)
        self.history.disruptions.append((started, time.monotonic()))

    async def drop_sockets(self):
        for platform in self.platforms:
            await platform.drop_connections()

    async def spoil_sends(self):
        for platform in self.platforms:
            platform.faults += [self.chance.choice([*Fault, None]) for _ in range(4)] + [*Fault]

    async def take_model_away(self):
        self.model.down = True
        await asyncio.sleep(3)
        self.model.down = False

    async def _restart(self, processes, how):
        serving = await processes.get()
        started = time.monotonic()
        serving.process.send_signal(how)
        await serving.process.wait()
        self.history.disruptions.append((started, time.monotonic()))
        await serving.start()
        processes.put_nowait(serving)

    async def _waiting(self, which):
        with suppress(PyMongoError):
            return await self.database.jobs.count_documents({"due_at": {"$exists": True}} | which)
        return _MOST_WAITING + 1

    async def index_pending(self, complete):
        """Until all is done, or nothing more happens."""
        progress, since = None, time.monotonic()
        while time.monotonic() - since < _STALLED_SECONDS:
            waiting = await self._waiting({"pool": {"$gt": ""}, "kind": {"$in": ["turn", "send", "remind", "learn"]}})
            if not waiting and (complete() or time.monotonic() - since > 20):
                return
            if progress != (progress := (waiting, len(self.history.delivered))):
                since = time.monotonic()
            await asyncio.sleep(0.5)

    async def read_database(self):
        history, database = self.history, self.database
        own = {"space": {"$regex": "^person:"}}
        entries = database.log.find(own | {"role": {"$in": ["person", "command"]}}).sort("order")
        history.logged = [word async for entry in entries for word in WORD.findall(entry["text"])]
        history.reminders = [reminder["text"] async for reminder in database.reminders.find()]
        history.current_facts = [
            (f["person"], f["attribute"]) async for f in database.facts.find(own | {"status": "current"})
        ]
        history.dead = [job["error"] async for job in database.jobs.find({"state": "dead"})]


def _name(platform, chat):
    return f"{platform.name}:{chat.id}"


async def run(folder, *, seed, messages, reminders, people, per_second, fault_every, without=None):
    """Returns the history, and how often each fault was dealt."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        url = with_new_database(await enter(replica_set(folder / "mongodb")))
        script(model := await enter(ModelServer(keep_requests=False)))
        platforms = [await enter(server()) for server in (TelegramServer, DiscordServer, SlackServer)]
        storm = Storm(seed, model, platforms, people)
        storm.database = (await enter(AsyncMongoClient(url))).get_default_database()
        environment = {name: value for platform in platforms for name, value in platform.environment.items()} | {
            "KITH_MONGODB_URL": url,
            "KITH_MODEL": "openai:scripted",
            "KITH_MODEL_URL": model.url,
            "KITH_OWNERS": ",".join({person.key for _, person, _ in storm.seats}),
            "KITH_MAX_MESSAGES_PER_MINUTE": "100000",
            "KITH_DAILY_NUDGES": "0",
        }
        storm.gateways, storm.workers = asyncio.Queue(), asyncio.Queue()
        everyone = []
        for role, processes in [("gateway", storm.gateways)] * 2 + [("worker", storm.workers)] * 3:
            serving = Serving(folder, [], environment, "--role", role)
            serving.program = ("tests.scale.sabotaged", without) if without else serving.program
            processes.put_nowait(await enter(serving))
            everyone.append(serving)
        await asyncio.wait_for(asyncio.gather(*(platform.connected.wait() for platform in platforms)), 180)
        await storm.greet()
        traffic = asyncio.create_task(storm.traffic(messages, reminders, per_second))
        await asyncio.gather(traffic, storm.faults(fault_every, traffic))
        await storm.index_pending(
            lambda: {w for each in storm.history.delivered for w in WORD.findall(each.text)} >= set(storm.history.said)
        )
        await storm.read_database()
        storm.history.log = "".join(serving.log for serving in everyone)
    return storm.history, storm.dealt
