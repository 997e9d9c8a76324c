"""The share of a question's evidence that is in the first request to the model, on LoCoMo or REALTALK.

Usage: python -m benchmarks.evidence FOLDER [--dataset realtalk] [--every N] [--only NAME ...]
Each question is asked in the room, of a whole Kith. A message counts if its first 60 characters are shown.
"""

import argparse
import asyncio
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean

from benchmarks.support import as_message, locomo, scratch_store
from bot.core import PersonRepository
from bot.entrypoints.replay.channel import account, place
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import ReplaySession, open_replay
from bot.infra.settings import Settings, load_settings
from memory import Scope
from memory.storage.schema import LOG
from memory.storage.store import Store
from tests.stand_ins.model import ModelServer


def shown(request: dict) -> str:
    parts = [message["content"] for message in request["messages"]]
    return "\n".join(part if isinstance(part, str) else "".join(one["text"] for one in part) for part in parts)


async def hear(session: ReplaySession, name: str, talk: dict) -> None:
    """Log a whole conversation in the room of this name, as talk that has been read."""
    await session.kith.ready()
    room, memory = place("", name).key, session.kith.memory
    for said in talk["messages"]:
        person = await session.kith.get(PersonRepository).admit(account(said["speaker"]))
        await memory.log.observe(Scope(person.id, room), as_message(said, room))
    await session.kith.get(Store)[LOG].update_many({}, {"$unset": {"unread": "", "untracked": ""}})
    await memory.index_pending(Scope("anyone", room))


async def main(folder: Path, dataset: str, every: int, only: list[str]) -> None:
    async with scratch_store() as store, ModelServer() as model:
        settings = Settings(
            daily_budget="off",
            cache=load_settings().cache,
            timezone="UTC",
            model="openai:scripted",
            model_url=model.url,
        )
        everything = []
        for name, talk in locomo(folder, dataset).items():
            if only and name not in only:
                continue
            async with open_replay(settings, store) as session:
                await hear(session, name, talk)
                texts = {said["id"]: said["text"] for said in talk["messages"]}
                at, scores, sizes = datetime.fromisoformat(talk["messages"][-1]["at"]) + timedelta(days=1), [], []
                for number, case in enumerate([*talk["questions"][::every], {"question": "thanks!"}]):
                    model.requests.clear()
                    at += timedelta(seconds=5)
                    await session.play(ScriptLine(user="asker", room=name, text=case["question"], at=at), number)
                    request = shown(model.asked()[0])
                    sizes.append(len(request))
                    if evidence := set(case.get("evidence", ())):
                        scores.append(mean(id in texts and texts[id][:60] in request for id in evidence))
            everything += scores
            print(
                f"{name}: {mean(scores):.3f} of {len(scores)} questions; {mean(sizes[:-1]):,.0f} characters, "
                f"at most {max(sizes):,}; small talk {sizes[-1]:,}"
            )
        print(f"all: {mean(everything):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--dataset", choices=["locomo", "realtalk"], default="locomo")
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth question")
    parser.add_argument("--only", nargs="+", default=[], help="the names of some conversations")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.folder, arguments.dataset, arguments.every, arguments.only))
