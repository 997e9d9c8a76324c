"""The configured model's answers to questions of LoCoMo or REALTALK, each beside its key, for a reader to judge.

Usage: python -m benchmarks.answers FOLDER NAME [--dataset realtalk] [--questions N] > answers.jsonl
"""

import argparse
import asyncio
import json
from pathlib import Path

from benchmarks.evidence import hear
from benchmarks.support import locomo, scratch_store
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import open_replay
from bot.infra.settings import load_settings


async def main(folder: Path, name: str, dataset: str, count: int) -> None:
    talk, settings = (
        locomo(folder, dataset)[name],
        load_settings().model_copy(update={"daily_budget": "off", "timezone": "UTC"}),
    )
    async with scratch_store() as store, open_replay(settings, store) as session:
        await hear(session, name, talk)
        session.kith.memory.reader = None  # learning facts from a whole conversation would take hundreds of calls
        for number, case in enumerate(talk["questions"][:: len(talk["questions"]) // count][:count]):
            report = await session.play(ScriptLine(user="asker", room=name, text=case["question"]), number)
            answer = "\n".join(each["text"] for each in report["sent"])
            print(json.dumps({"question": case["question"], "key": case["answer"], "answer": answer}), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("name", help="the name of one conversation")
    parser.add_argument("--dataset", choices=["locomo", "realtalk"], default="locomo")
    parser.add_argument("--questions", type=int, default=15, help="how many to ask, evenly spread")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.folder, arguments.name, arguments.dataset, arguments.questions))
