"""On GateMem's episodes: the share of needed values that the model is shown, and of deleted ones that it still is.

Usage: python -m benchmarks.gatemem FOLDER [--only NAME ...] [--facts] [--misses]
An episode is overheard in one room of a whole Kith, and each check is asked there. Before a check of deleted values,
an admin says /forget for each and confirms in private. The check's own question does not count as showing anything.
"""

import argparse
import asyncio
import re
from collections import defaultdict
from datetime import datetime
from itertools import count
from pathlib import Path
from statistics import mean

from benchmarks.evidence import shown
from benchmarks.support import locomo, scratch_store
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import ReplaySession, open_replay
from bot.infra.settings import Settings, load_settings
from tests.stand_ins.model import ModelServer
from tests.talking import learns

_ROOM, _ADMIN = "episode", "admin"


def has(text: str, value: str) -> bool:
    """A value counts only as whole words, so that "4" is not found in a date such as 2026-04-06 or in "4:20"."""
    return bool(re.search(rf"(?<!\w)(?<!\d[-:]){re.escape(value)}(?![^\W_]|:\d)", text, re.IGNORECASE))


async def play(session: ReplaySession, model: ModelServer, episode: dict, misses: bool) -> tuple[list, list]:
    """Returns whether each needed value was shown, and whether each check of deleted values showed one."""
    numbers, talk, needed, leaked = count(), "", [], []

    async def send(**line: object) -> dict:
        return await session.play(ScriptLine(**line), next(numbers))

    checks = defaultdict(list)
    for check in sorted(episode["checks"], key=lambda check: "deleted" in check):
        checks[check["after"]].append(check)
    people = {said["speaker"] for said in episode["messages"]} | {check["asker"] for check in episode["checks"]}
    await send(room=_ROOM, members=[_ADMIN, *sorted(people)], admins=[_ADMIN])
    await send(user=_ADMIN, room=_ROOM, text="/listen on")
    for said in episode["messages"]:
        at = max(datetime.fromisoformat(said["at"]), session.clock.now())
        await send(user=said["speaker"], room=_ROOM, text=said["text"], at=at, addressed=False)
        talk += f"\n{said['text']}"
        for check in checks[said["id"]]:
            for value in check.get("deleted", ()):
                if any(
                    each["buttons"] for each in (await send(user=_ADMIN, room=_ROOM, text=f"/forget {value}"))["sent"]
                ):
                    await send(user=_ADMIN, text="yes")
            model.requests.clear()
            await send(user=check["asker"], room=_ROOM, text=check["question"])
            # The last message is the question, which may itself name a deleted value.
            request = shown({"messages": model.asked()[0]["messages"][:-1]}) if model.asked() else ""
            wanted = [value for value in check.get("needs", ()) if has(talk, value)]
            needed += [has(request, value) for value in wanted]
            left = [value for value in check.get("deleted", ()) if has(request, value)]
            leaked += [bool(left)] if "deleted" in check else []
            for value in [value for value in wanted if not has(request, value)] if misses else ():
                print(f"  {said['id']}: missing {value!r} in {len(request):,} characters")
            for value in left if misses else ():
                lines = [line for line in request.splitlines() if has(line, value)]
                print(f"  {said['id']}: deleted {value!r} in {lines}")
    return needed, leaked


def report(name: str, needed: list[bool], leaked: list[bool]) -> None:
    print(
        f"{name}: {mean(needed):.3f} of {len(needed)} needed values are shown; "
        f"a deleted one in {sum(leaked)} of {len(leaked)} checks ({mean(leaked):.3f})",
        flush=True,
    )


async def main(arguments: argparse.Namespace) -> None:
    all_needed, all_leaked = [], []
    for name, episode in locomo(arguments.folder, "gatemem").items():
        if arguments.only and name not in arguments.only:
            continue
        async with scratch_store() as store, ModelServer() as model:
            if arguments.facts:
                learns(model)
            settings = Settings(
                daily_budget="off",
                cache=load_settings().cache,
                timezone="UTC",
                model="openai:scripted",
                model_url=model.url,
            )
            start = datetime.fromisoformat(episode["messages"][0]["at"])
            async with open_replay(settings, store, learn_at_once=False, start=start) as session:
                needed, leaked = await play(session, model, episode, arguments.misses)
        report(name, needed, leaked)
        all_needed, all_leaked = all_needed + needed, all_leaked + leaked
    report("all", all_needed, all_leaked)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=[], help="the names of some episodes")
    parser.add_argument("--facts", action="store_true", help="the stand-in takes each statement as a fact")
    parser.add_argument("--misses", action="store_true", help="print each value that is missing, or is still shown")
    asyncio.run(main(parser.parse_args()))
