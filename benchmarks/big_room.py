"""How soon a question in a very large room reaches the model, and whether loading that room holds up anyone else."""

import argparse
import asyncio
import itertools
import random
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

from benchmarks.overheard import listened_to
from benchmarks.serving import Rig, serving, with_checkouts
from benchmarks.support import locomo, open_memory, spread
from memory import Scope
from memory.search.store import HEAD
from memory.storage.schema import CATALOGUE, LOG
from memory.types import new_id

_MEMBERS = 200
_QUESTIONS = 100


async def fill(rig: Rig, texts: list[str], messages: int) -> Any:
    """The texts are said and embedded once. Copies of them, each an earlier week's, make up the rest.

    A new epoch then makes Kith load the room afresh.
    """
    chance, members = random.Random(1), rig.people[:_MEMBERS]
    room = await listened_to(rig, members)
    for text in texts:
        await rig.telegram.say(chance.choice(members), text, room, mention=False)
    await rig.ask(members[0], "/listen", room)
    await rig.until_done("learn")
    scope, log, catalogue = Scope("anyone", f"telegram:{room.id}"), rig.store[LOG], rig.store[CATALOGUE]
    async with open_memory(rig.store) as memory:
        await memory.index_pending(scope)
    unmarked = {"_id": 0, "unsummarised": 0, "untracked": 0}
    entries = {entry["id"]: entry async for entry in log.find({"space": scope.space, "addressed": False}, unmarked)}
    rows = await catalogue.find({"space": scope.space, "key": {"$in": list(entries)}}, {"_id": 0}).to_list()
    for week in range(1, -(-messages // len(rows))):
        copies = [(row, new_id(), row["listing"]["at"] - timedelta(weeks=week)) for row in rows]
        await log.insert_many(entries[row["key"]] | {"id": id, "message_id": id, "at": at} for row, id, at in copies)
        await catalogue.insert_many(
            row | {"key": id, "listing": row["listing"] | {"key": id, "id": id, "at": at}} for row, id, at in copies
        )
    await catalogue.update_one({"space": scope.space, "revision": HEAD}, {"$set": {"epoch": new_id()}})
    return room


async def measure(checkout: Path, texts: list[str], questions: list[str], messages: int) -> None:
    async with serving(_MEMBERS + 1, checkout) as rig:
        room, bystander = await fill(rig, texts, messages), rig.people[-1]
        await rig.until_done("team.track")
        await rig.ask(bystander, "I like long walks.")
        answers = {chat.id: asyncio.Queue[float]() for chat in (room, bystander.chat)}
        rig.on_message = lambda chat, _, at: answers[chat.id].put_nowait(at)

        started, others = time.time(), []
        await rig.telegram.say(rig.people[0], questions[0], room)
        while answers[room.id].empty():
            asked = time.time()
            await rig.telegram.say(bystander, texts[len(others) % len(texts)])
            others.append(1000 * (await answers[bystander.chat.id].get() - asked))
            await asyncio.sleep(1)  # the limit on one person's messages
        cold = await answers[room.id].get() - started
        print(f"cold: {cold:.0f} s; meanwhile a private chat's answers: {spread(others)}")

        reached: list[float] = []
        rig.model.default = lambda _: reached.append(time.time()) or "Noted."  # type: ignore[func-returns-value]
        times = []
        for person, question in zip(itertools.cycle(rig.people[:_MEMBERS]), questions[1:_QUESTIONS]):
            asked = time.time()
            await rig.ask(person, question, room)
            times.append(1000 * (reached[-1] - asked))
        print(f"warm, until the model is asked: {spread(times)}; {rig.megabytes} MB resident", flush=True)


async def main(data: Path, checkouts: list[Path], messages: int) -> None:
    talks = list(locomo(data).values())[:2]
    texts = [said["text"] for each in talks for said in each["messages"]]
    questions = [case["question"] for each in talks for case in each["questions"]]
    random.Random(1).shuffle(questions)
    for checkout in checkouts:
        print(checkout.resolve().name)
        await measure(checkout, texts, questions, messages)


if __name__ == "__main__":
    parser = with_checkouts(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("data", type=Path)
    parser.add_argument("--messages", type=int, default=500_000)
    asyncio.run(main(**vars(parser.parse_args())))
