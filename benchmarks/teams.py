"""How well the configured model keeps a team's commitments and decisions, on a chat that Kith only overhears.

Usage: python -m benchmarks.teams benchmarks/data/teams/NAME.toml
"""

import argparse
import asyncio
import json
import tomllib
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.support import scratch_store
from bot.core import PersonRepository, Room
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.replay.channel import account, place
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import open_replay
from bot.features.team.models import Commitment, Decision
from bot.features.team.service import TeamService
from bot.infra.models.usage import Meter
from bot.infra.settings import load_settings

_ROOM = "team"


def scored(chat: dict[str, Any], commitments: list[Commitment], decisions: list[Decision]) -> dict[str, Any]:
    """Each owner, date, state and decision of the key is one answer. An item that fits no key counts as invented."""
    answers, wrong, unmatched = Counter[str](), [], list(commitments)
    for key in chat["commitments"]:
        found = next((one for one in reversed(unmatched) if _holds(one.task, key["words"])), None)
        unmatched = [one for one in unmatched if one is not found]
        given = {"owner": found.owner_name, "due": found.due[:10], "state": found.state} if found else {}
        for field in ("owner", "due", "state"):
            is_right = given.get(field) == key[field]
            answers.update({field: 1, f"{field} right": is_right})
            wrong += [] if is_right else [f"{key['task']}: {field} is {given.get(field)!r}, not {key[field]!r}"]
    for key in chat["decisions"]:
        matter = [one for one in decisions if _holds(f"{one.topic} {one.text}", key["words"])]
        decided = [one.text for one in matter if one.state == "decided"]
        holds = (len(decided) == 1 and _holds(decided[0], key["holds"])) if key["holds"] else not decided
        is_right = holds and key["disputed"] == any(one.state == "disagreement" for one in matter)
        answers.update({"decision": 1, "decision right": is_right})
        wrong += [] if is_right else [f"{key['topic']}: {[(one.state, one.text) for one in matter]}"]
    known = [word for key in chat["decisions"] for word in key["words"]]
    invented = [one.task for one in unmatched]
    invented += [one.text for one in decisions if not _holds(f"{one.topic} {one.text}", known)]
    return {**answers, "items": len(commitments) + len(decisions), "invented": invented, "wrong": wrong}


def _holds(text: str, alternatives: list[str]) -> bool:
    return any(word in text.lower() for word in alternatives)


async def main(path: Path) -> None:
    chat, usual = (
        tomllib.loads(path.read_text()),
        load_settings().model_copy(update={"daily_budget": "off", "timezone": "UTC"}),
    )
    lines = [(datetime.fromisoformat(at).replace(tzinfo=UTC), name, text) for at, name, text in chat["messages"]]
    people, unasked = list(dict.fromkeys(name for _, name, _ in lines)), Counter[tuple[str, date]]()
    async with scratch_store() as store, open_replay(usual, store, learn_at_once=False) as session:
        kith = session.kith

        async def run_until(moment: datetime) -> None:
            """In steps, so that each timer fires at about its own time."""
            while (now := session.clock.now()) < moment:
                step = timedelta(minutes=1 if moment - now < timedelta(minutes=10) else 60)
                count(await session.play(ScriptLine(at=min(now + step, moment)), 0))

        def count(report: dict[str, Any]) -> None:
            for sent in report["sent"]:
                print(f"{session.clock.now():%d %H:%M} to {sent['room'] or sent['user']}: {sent['text']!r}")
                unasked.update(
                    (name, session.clock.now().date()) for name in (people if sent["room"] else [sent["user"]])
                )

        await session.play(ScriptLine(user=people[0], room=_ROOM, text="/listen on", at=lines[0][0]), 0)
        for number, (at, name, text) in enumerate(lines, 1):
            await run_until(at)
            line = ScriptLine(user=name, room=_ROOM, text=text, addressed=False, at=max(at, session.clock.now()))
            count(await session.play(line, number))
        await run_until(lines[-1][0] + timedelta(hours=2))
        usage, room = await kith.get(Meter).total(60), Room.at(place(people[0], _ROOM))
        user = kith.get(TurnFactory).user(await kith.get(PersonRepository).admit(account(people[0])), room)
        commitments = [item.details for item in await kith.get(TeamService).commitments(user, [room])]
        decisions = [item.details for item in await kith.get(TeamService).decisions(user, [room])]
        costs = {"messages": len(lines), "calls": usage.calls, "tokens": usage.tokens}
        quiet = {"most unasked in a day": max(unasked.values(), default=0), "unasked": unasked.total()}
        print(json.dumps(scored(chat, commitments, decisions) | costs | quiet, ensure_ascii=False, indent=1))
        for command in ("/todo", "/decisions", "/weekly", "/wiki", "/wiki Decisions", f"/wiki {people[1]}"):
            for sent in (await session.play(ScriptLine(user=people[0], room=_ROOM, text=command), 0))["sent"]:
                print(f"\n> {command}\n{sent['text']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chat", type=Path)
    asyncio.run(main(parser.parse_args().chat))
