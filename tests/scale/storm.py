"""Two gateways, three workers and a MongoDB cluster carry traffic while one fault after another is dealt to them."""

import asyncio
import itertools
import random
import re
import signal
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

from pymongo import AsyncMongoClient
from pymongo.errors import PyMongoError

from bot.infra.jobs.job import LEASE
from tests.contract.serving import Serving, with_new_database
from tests.scale.clusters import replica_set, sharded_cluster, step_down
from tests.scale.history import SECRET, WORD, Delivery, History, Secret
from tests.stand_ins.discord import DiscordServer
from tests.stand_ins.model import ModelServer, Slowly
from tests.stand_ins.platform import Fault
from tests.stand_ins.slack import SlackServer
from tests.stand_ins.telegram import TelegramServer

_MOST_WAITING = 150
_STALLED_SECONDS = 120


def script(model):
    """It names the words that it answers, and repeats every other that it was shown."""

    async def chat(request):
        await asyncio.sleep(0.2)  # so that a fault finds turns under way
        got, seen = WORD.findall(request.last), sorted({*WORD.findall(request.text), *SECRET.findall(request.text)})
        pieces = f"Got {' '.join(got)}. ", f"Seen {' '.join(seen)}"
        is_streamed = not got or got[0].endswith(("0x", "5x"))
        return Slowly(*pieces, pause=0.5) if is_streamed else "".join(pieces)

    def extract(request):
        said = re.finditer(r"I have (\d+) kids", request.last.partition("NEW MESSAGES")[2])
        return {"facts": [{"quote": each[0], "text": f"Has {each[1]} kids", "attribute": "kids"} for each in said]}

    def judge(request):
        return {
            "verdicts": [{"known": int(n), "relation": "replaces"} for n in re.findall(r"(?m)^(\d+)\. ", request.last)]
        }

    model.default, model.structured = chat, {"extract": extract, "judge": judge}
    model.structured["check_request"] = {"asked_for": True}


class Storm:
    def __init__(self, seed, model, platforms, people):
        self.chance, self.model, self.platforms = random.Random(seed), model, platforms
        self.history, self.dealt, self.seats = History(), Counter(), []
        self.partners, self.erasers, self._posts = {}, [], []
        for platform in platforms:
            self._watch(platform)
            eraser, witness = platform.person("Cy"), platform.person("Di")
            self.erasers.append((platform, eraser, witness, platform.room(eraser, witness)))
            for _ in range(people // 6):
                pair = [platform.person("Ana"), platform.person("Bo")]
                room = platform.room(*pair)
                self.history.may_see[_name(platform, room)] = {_name(platform, room)}
                for person, partner in zip(pair, reversed(pair), strict=True):
                    self.partners[person.key] = partner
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
            self._posts.append(post(chat, **content))
            return self._posts[-1]

        platform._post, platform._with_fault = noting, noting_lost_answers

    @property
    def all_seats(self):
        of_erasers = [[(on, cy, cy.chat), (on, cy, room), (on, di, room)] for on, cy, di, room in self.erasers]
        return [*self.seats, *itertools.chain(*of_erasers)]

    async def greet(self):
        """Discord can catch up only on chats that it has heard from."""
        chats = {_name(platform, chat) for platform, _, chat in self.all_seats}
        for _ in range(3):
            heard = {each.chat for each in self.history.delivered}
            for platform, person, chat in self.all_seats:
                if _name(platform, chat) not in heard:
                    await platform.say(person, "/timezone", chat)
            await self.until_done(lambda: {each.chat for each in self.history.delivered} >= chats)

    async def traffic(self, messages, reminders, passed_on, per_second):
        kinds = ["m"] * messages + ["r"] * reminders + ["t"] * passed_on
        chance = random.Random(self.chance.random())
        chance.shuffle(kinds)
        for number, kind in enumerate(kinds):
            (platform, person, chat), word = chance.choice(self.seats), f"z{kind}{number}x"
            text = f"I have {number} kids, {word}" if chat.private and chance.random() < 0.1 else f"about {word}"
            if kind == "r":
                text = f"/remind me in 5 seconds to {word}"
            elif kind == "t":
                chat, partner = person.chat, self.partners[person.key]
                text, self.history.passed_to[word] = f"/tell {partner.name} {word}", _name(platform, partner.chat)
            self.history.said[word] = _name(platform, chat)
            await platform.say(person, text, chat)
            await asyncio.sleep(1 / per_second)
            while number % 20 == 0 and await self._waiting({"pool": {"$regex": "^turns:"}}) > _MOST_WAITING:
                await asyncio.sleep(0.5)

    async def erase_secrets(self, platform, eraser, witness, room, traffic):
        """Each is said in a room, found from a private chat, and erased. Then both people ask for it again."""

        async def ask(person, text, chat, *expected):
            """The first answer that has any of the expected words. A repeat of an earlier one may come before it."""
            earlier = len(self.history.delivered)
            await platform.say(person, text, chat)
            async with asyncio.timeout(2 * _STALLED_SECONDS):
                while True:
                    await asyncio.sleep(0.2)
                    for delivery, post in zip(self.history.delivered[earlier:], self._posts[earlier:], strict=True):
                        # The text is the post's, since a draft is edited into the answer.
                        if delivery.chat == _name(platform, chat) and any(words in post.text for words in expected):
                            return replace(delivery, text=post.text)

        question, answers = "what is my locker number?", ("Seen", "reach my model")
        with suppress(TimeoutError):  # the checker finds what was not done
            for _ in itertools.takewhile(lambda round: not (round and traffic.done()), itertools.count()):
                word = f"ze{len(self.history.secrets)}x"
                self.history.secrets.append(secret := Secret(word, {_name(platform, c) for c in (room, eraser.chat)}))
                await ask(eraser, f"my locker number is {word}", room, word, "reach my model")
                for _ in range(2):  # the first answer to come may be a repeat of an earlier one
                    secret.was_recalled |= word in (await ask(eraser, question, eraser.chat, word, *answers)).text
                await ask(eraser, f"/forget {word}", eraser.chat, "will be erased")
                secret.erased_at = (await ask(eraser, "yes", eraser.chat, "Forgotten")).at
                await ask(witness, "what is Cy's locker number?", room, *answers)
                await ask(eraser, question, eraser.chat, *answers)

    async def faults(self, every, traffic, sharded):
        """Each kind at least once, in a seeded order, and on until the traffic ends."""
        kinds = [self.kill_worker, self.kill_gateway, self.pause_worker, self.terminate_worker]
        kinds += [self.drop_sockets, self.spoil_sends, self.take_model_away]
        kinds += [] if sharded else [self.step_down]  # each shard has only one node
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
        worker = await self._take(self.workers)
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

    async def _take(self, processes):
        serving = await processes.get()
        if serving.process.returncode is not None:
            self.history.crashes += 1
            await serving.start()
        return serving

    async def _restart(self, processes, how):
        serving = await self._take(processes)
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

    async def until_done(self, complete):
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
        for name in await database.list_collection_names():
            history.stored_secrets |= {word async for row in database[name].find() for word in SECRET.findall(str(row))}
        for delivery, post in zip(history.delivered, self._posts, strict=True):
            if post.text != delivery.text:
                delivery.draft, delivery.text = delivery.text, post.text


def _name(platform, chat):
    return f"{platform.name}:{chat.id}"


async def run(
    folder, *, seed, messages, reminders, passed_on, people, per_second, fault_every, sharded=False, without=None
):
    """Returns the history, and how often each fault was dealt."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        url = with_new_database(await enter((sharded_cluster if sharded else replica_set)(folder / "mongodb")))
        script(model := await enter(ModelServer(keep_requests=False)))
        platforms = [await enter(server()) for server in (TelegramServer, DiscordServer, SlackServer)]
        storm = Storm(seed, model, platforms, people)
        storm.database = (await enter(AsyncMongoClient(url))).get_default_database()
        environment = {name: value for platform in platforms for name, value in platform.environment.items()} | {
            "KITH_MONGODB_URL": url,
            "KITH_MODEL": "openai:scripted",
            "KITH_DAILY_BUDGET": "off",
            "KITH_MODEL_URL": model.url,
            "KITH_OWNERS": ",".join({person.key for _, person, _ in storm.all_seats}),
            "KITH_MAX_INDEX_BYTES": str(people * 20_000),  # so that indexes are both kept and dropped
            "KITH_MAX_PASSED_ON_PER_HOUR": "100000",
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
        traffic = asyncio.create_task(storm.traffic(messages, reminders, passed_on, per_second))
        erasing = (storm.erase_secrets(*each, traffic) for each in storm.erasers)
        await asyncio.gather(traffic, storm.faults(fault_every, traffic, sharded), *erasing)
        await storm.until_done(
            lambda: {w for each in storm.history.delivered for w in WORD.findall(each.text)} >= set(storm.history.said)
        )
        await storm.read_database()
        storm.history.crashes += sum(serving.process.returncode is not None for serving in everyone)
        storm.history.log = "".join(serving.log for serving in everyone)
    return storm.history, storm.dealt
