"""How soon a question that may use a whole workspace reaches the model, and its memory and platform calls.

Four in five rooms are public. Questions are asked in turn in a public room, in a private room and in a private chat.
Before each, someone says something in another room. The platform is replay's, whose calls are counted.
"""

import argparse
import asyncio
import random
import resource
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.support import as_message, locomo, open_memory, scratch_store, spread
from bot.core import PersonRepository
from bot.core.identity.repository import RoomRepository
from bot.entrypoints.cli.running import tune_interpreter
from bot.entrypoints.replay.channel import account, place
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import ReplaySession, open_replay
from bot.infra.settings import Settings, load_settings
from memory import Scope
from memory.scope import person_space, room_space
from memory.search.store import HEAD
from memory.storage.schema import CATALOGUE, LOG
from memory.storage.store import Store
from memory.types import new_id
from tests.stand_ins.model import ModelServer

_NOW = datetime(2027, 3, 10, tzinfo=UTC)
_ASKERS = 30
_QUESTIONS = 150


async def embedded_rows(store: Store, messages: list[dict[str, Any]]) -> list[tuple[dict, dict]]:
    """Logs and embeds the texts once. Returns each one's log entry and search row, to be copied."""
    scope = Scope("author", "originals")
    async with open_memory(store) as memory:
        await memory.log.observe(scope, *(as_message(said | {"id": str(n)}, "talk") for n, said in enumerate(messages)))
        await memory.index_pending(scope)
    unmarked = dict.fromkeys(("_id", "unsummarised", "untracked", "unread"), 0)
    entries = {entry["id"]: entry async for entry in store[LOG].find({"space": scope.space}, unmarked)}
    rows = store[CATALOGUE].find({"space": scope.space, "revision": {"$lt": HEAD}}, {"_id": 0})
    return [(entries[row["key"]], row) async for row in rows]


async def fill(store: Store, room: str, speakers: dict[str, str], originals: list, count: int, askers: set) -> None:
    """Only the people who will ask get their own copies of what they said, since nobody else's are read."""
    chance, entries, rows = random.Random(room), [], []
    first, names = chance.randrange(len(originals)), sorted(speakers)
    for number in range(count):
        entry, row = originals[(first + number) % len(originals)]
        id, name = new_id(), chance.choice(names)
        at = _NOW - timedelta(hours=3 * ((count - number) // 20 + 1), seconds=-(number % 20))
        said = {"id": id, "at": at, "person": speakers[name], "speaker": name, "room": room}
        listing = row["listing"] | said | {"key": id, "thread": room, "sources": [id]}
        for space in [room_space(room), *([person_space(speakers[name])] if name in askers else [])]:
            entries.append(entry | said | {"space": space, "conversation": room, "message_id": id})
            rows.append(row | {"space": space, "key": id, "listing": listing, "revision": 1})
    await store[LOG].insert_many(entries)
    await store[CATALOGUE].insert_many(rows)
    for space in {row["space"] for row in rows}:
        head = {"revision": HEAD, "filed": 1, "epoch": new_id()}
        await store[CATALOGUE].update_one({"space": space, "key": "head"}, {"$set": head}, upsert=True)


def count_platform_calls(session: ReplaySession) -> Counter[str]:
    calls = Counter[str]()

    def counted(name: str, method: Any) -> Any:
        async def call(*arguments: Any) -> Any:
            calls[name] += 1
            return await method(*arguments)

        return call

    for name in ("readers", "membership", "belongs_to_workspace"):
        setattr(session.channel, name, counted(name, getattr(session.channel, name)))
    return calls


async def main(data: Path, rooms: int, people: int, messages: int) -> None:
    chance, talks = random.Random(1), list(locomo(data).values())[:2]
    questions = [case["question"] for each in talks for case in each["questions"]]
    texts = [said for each in talks for said in each["messages"]]
    names = [f"Member{number:04}" for number in range(people)]
    askers, members = names[:_ASKERS], {"general": names}
    for number in range(1, rooms):
        is_public = number % 5 > 0
        chosen = {*chance.sample(names, people // 10 if is_public else people // 50), *chance.sample(askers, 3)}
        members[f"{'public' if is_public else 'private'}{number}"] = sorted(chosen)
    async with scratch_store() as store, ModelServer(keep_requests=False) as model:
        originals = await embedded_rows(store, texts)
        settings = Settings(
            daily_budget="off",
            cache=load_settings().cache,
            timezone="UTC",
            model="openai:scripted",
            model_url=model.url,
        )
        async with open_replay(settings, store, learn_at_once=False, start=_NOW) as session:
            await session.kith.ready()
            directory, stored_rooms = session.kith.get(PersonRepository), session.kith.get(RoomRepository)
            persons = {name: await directory.admit(account(name)) for name in names}
            for room, inside in members.items():
                await session.play(
                    ScriptLine(room=room, members=inside, admins=inside[:2], public="private" not in room), 0
                )
                await stored_rooms.update(await stored_rooms.get(key := place("", room).key), listening=True)
                speakers = {name: persons[name].id for name in inside}
                await fill(store, key, speakers, originals, messages // rooms, set(askers))
            for name, person in persons.items():
                await directory.update(person, rooms=[place("", room).key for room in members if name in members[room]])
            await measure(session, model, members, askers, questions, [said["text"] for said in texts])


async def measure(
    session: ReplaySession, model: ModelServer, members: dict, askers: list, questions: list, texts: list
) -> None:
    chance, calls, reached = random.Random(2), count_platform_calls(session), list[float]()
    model.default = lambda _: reached.append(time.perf_counter()) or "Noted."  # type: ignore[func-returns-value]
    numbers = iter(range(1, 10**6))

    async def ask(kind: str, name: str) -> float:
        room = (
            None
            if kind == "chat"
            else chance.choice([r for r in members if kind in r and name in members[r]] or [None])
        )
        line, number = ScriptLine(user=name, room=room, text=chance.choice(questions)), next(numbers)
        await session.kith.inbox.store(session.event_of(line, number))
        started = time.perf_counter()
        reached.clear()
        await session.kith.worker.drain()
        return 1000 * (reached[0] - started)

    print(f"cold: {await ask('public', askers[0]) / 1000:.0f} s", flush=True)
    for name in askers:
        await ask("chat", name)
    times: dict[str, list[float]] = {"public": [], "private": [], "chat": []}
    calls_by_turn = []
    for number in range(_QUESTIONS):
        room = chance.choice(list(members))
        overheard = ScriptLine(user=chance.choice(members[room]), room=room, text=chance.choice(texts), addressed=False)
        await session.play(overheard, next(numbers))
        calls.clear()
        kind = list(times)[number % 3]
        times[kind].append(await ask(kind, chance.choice(askers)))
        calls_by_turn.append(calls.total())
    for kind, values in times.items():
        print(f"{kind}: {spread(values)}")
    print(f"all, until the model is asked: {spread([value for values in times.values() for value in values])}")
    print(f"turns with a platform call: {sum(map(bool, calls_by_turn))} of {_QUESTIONS}; {sum(calls_by_turn)} calls")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB", end="; ")
    print(f"indexes: {session.kith.memory.index_bytes // 2**20} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rooms", type=int, default=200)
    parser.add_argument("--people", type=int, default=1000)
    parser.add_argument("--messages", type=int, default=500_000)
    tune_interpreter()
    asyncio.run(main(**vars(parser.parse_args())))
