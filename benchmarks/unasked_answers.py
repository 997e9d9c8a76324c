"""How well Kith answers unasked from an FAQ of 40 entries, on a support channel's log and on single questions.

With no option, the configured model decides. A reader can stand in for it, in two runs:

    python -m benchmarks.unasked_answers FOLDER --requests requests.txt    # writes what the model would be asked
    python -m benchmarks.unasked_answers FOLDER --choices choices.jsonl    # plays it again with the reader's choices

The talk is not read for facts or questions, since no figure here depends on that.
"""

import argparse
import asyncio
import json
import re
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.support import json_lines, scratch_store, spread
from bot.core import PersonRepository
from bot.core.identity.repository import RoomRepository
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.replay.channel import account, place
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import ReplaySession, open_replay
from bot.features.answers import signals
from bot.features.answers.replying import ReplyHandlers, SourceChoice
from bot.features.answers.sources import SourceFinder
from bot.infra.prompts import prompt
from bot.infra.settings import load_settings
from tests.stand_ins.model import ModelServer

_DATA = Path(__file__).parent / "data" / "answers"
_LOGS = {"tuning": "2011-11-13.json", "check": "2016-12-19.json"}
_BETWEEN_QUESTIONS = timedelta(minutes=6)
_SOURCE_TEXT = re.compile(r'\(\d{4}-\d\d-\d\d\) Text: (".*")$', re.MULTILINE)
_HOW_TO_ANSWER = """Treat each request below by itself. Its sources name their texts, which come first, as T1 and so on.
"source" is the number before that name in the request. For each request, write one line of JSON:
{"request": NUMBER, "source": 0} or
{"request": NUMBER, "source": 2, "quote": "...", "reply": "...", "needs_earlier_talk": false}"""


@dataclass
class Case:
    number: int
    room: str
    speaker: str
    at: datetime
    text: str
    entries: Sequence[int]
    is_optional: bool = False
    # The rest is what happened.
    requests: list[str] = field(default_factory=list)
    is_left_to_a_person: bool = False
    closeness: float = 0
    nearest: Sequence[int] = ()
    was_chosen: bool = False
    reply: str = ""
    milliseconds: float = 0

    @property
    def is_covered(self) -> bool:
        return bool(self.entries) and not self.is_optional

    @property
    def is_right(self) -> bool:
        return bool(self.reply) and _entry_in(self.reply.rpartition("faq.md")[2]) in self.entries


def _entry_in(name: str) -> int:
    found = re.search(r"(\d+)\. ", name)
    return int(found[1]) if found else 0


def load_cases(folder: Path, name: str) -> list[Case]:
    labels = {each["id"]: each for each in json_lines(_DATA / f"log-{name}.jsonl")}
    cases = []
    for number, said in enumerate(json.loads((folder / _LOGS[name]).read_text(encoding="utf-8"))["messages"]):
        label, at = labels.get(said["id"], {}), datetime.fromisoformat(said["at"])
        known = label.get("entries", ()), label.get("optional", False)
        cases.append(Case(number, "log", said["speaker"], at, said["text"], *known))
    for each in json_lines(_DATA / f"questions-{name}.jsonl"):
        number, at = len(cases), cases[-1].at + _BETWEEN_QUESTIONS
        cases.append(Case(number, "questions", f"asker{number}", at, each["text"], each["entries"]))
    return cases


class Player:
    """Plays cases through a whole Kith, and notes on each what became of it."""

    def __init__(self, session: ReplaySession, choices: dict[int, SourceChoice] | None) -> None:
        self._session, self._kith, self._choices = session, session.kith, choices
        self._case: Case | None = None
        self._model_seconds = 0.0
        service: Any = self._kith.get(ReplyHandlers)
        self._ask, self._is_taken = service.models.ask, service._is_taken
        service.models.ask, service._is_taken = self._noting_ask, self._noting_is_taken

    async def open_room(self, room: str, cases: Sequence[Case]) -> None:
        members = ["faq-keeper", *{case.speaker for case in cases if case.room == room}]
        lines = [ScriptLine(room=room, members=members, admins=members[:1])]
        lines += [ScriptLine(user=members[0], room=room, file=_DATA / "faq.md", id="faq")]
        lines += [ScriptLine(user=members[0], room=room, text="/answers on", id="on")]
        for line in lines:
            await self._session.play(line, 0)

    async def play(self, case: Case) -> None:
        session, self._case, self._model_seconds = self._session, case, 0
        session.clock.move_to(max(case.at, session.clock.now()))
        line = ScriptLine(user=case.speaker, room=case.room, text=case.text, addressed=False)
        event, started = session.event_of(line, case.number), time.perf_counter()
        assert event
        await self._kith.inbox.store(event)
        await self._kith.worker.drain(background=False)
        sent, session.channel.sent = session.channel.sent, []
        for each in (each for each in sent if each.message.reply_to):
            case.reply = each.message.text.replace("\\", "")
            case.milliseconds = 1000 * (each.at - started - self._model_seconds)

    async def measure_closeness(self, case: Case) -> None:
        kith, finder = self._kith, self._kith.get(SourceFinder)
        person = await kith.get(PersonRepository).by_account(account("faq-keeper").key)
        room = await kith.get(RoomRepository).get(place("", case.room).key)
        assert person and room
        turns = kith.get(TurnFactory)
        turn = turns.without_job(turns.user(person)).in_room(room)
        approved = await finder.approved(turn, room)
        matches = await finder.nearest(approved, case.text)
        case.closeness = matches[0].closeness if matches else 0
        case.nearest = [_entry_in(source.name) for source in await finder.read(turn, approved, matches)]

    async def _noting_ask(self, instructions: str, request: str, answer: Any, **options: Any) -> Any:
        if self._case is None or options["purpose"] != "faq":
            return await self._ask(instructions, request, answer, **options)
        case, started = self._case, time.perf_counter()
        case.requests.append(request)
        is_batch = self._choices is not None
        choice = (self._choices or {}).get(case.number) if is_batch else None
        choice = choice if is_batch else await self._ask(instructions, request, answer, **options)
        self._model_seconds += time.perf_counter() - started
        case.was_chosen = bool(choice and choice.source)
        return choice

    async def _noting_is_taken(self, *arguments: Any) -> bool:
        assert self._case
        self._case.is_left_to_a_person = bool(await self._is_taken(*arguments))
        return self._case.is_left_to_a_person


def share(some: Sequence[Case], all: Sequence[Case]) -> str:
    return f"{len(some)} of {len(all)}" + (f" ({len(some) / len(all):.1%})" if all else "")


def report(title: str, cases: Sequence[Case]) -> None:
    replied, covered = [case for case in cases if case.reply], [case for case in cases if case.is_covered]
    uncovered, left = [case for case in cases if not case.entries], [one for one in covered if one.is_left_to_a_person]
    unasked = [case for case in covered if not (case.requests or case.reply or case.is_left_to_a_person)]
    print(f"{title}: {len(cases)} messages, {sum(len(case.requests) for case in cases)} model calls")
    print(f"  answers from a right entry: {share([case for case in replied if case.is_right], replied)}")
    print(f"  covered questions answered: {share([case for case in covered if case.is_right], covered)}")
    print(f"    left to a person who was answering: {len(left)}")
    print(f"    no call, since they named someone or nothing was close: {len(unasked)}")
    print(f"  chosen by the model and not sent: {sum(case.was_chosen and not case.reply for case in cases)}")
    print(f"  uncovered messages that cost a call: {share([case for case in uncovered if case.requests], uncovered)}")
    if replied:
        times = [case.milliseconds for case in replied]
        print(f"  time to reply without the model: {spread(times)}, longest {max(times):.0f} ms")


def report_thresholds(cases: Sequence[Case]) -> None:
    """It counts every message, also those that Kith passes over because they are for a particular person."""
    for title, is_question in (("look like questions", True), ("do not", False)):
        some = [case for case in cases if signals.looks_like_a_question(case.text) == is_question]
        covered, uncovered = [one for one in some if one.is_covered], [one for one in some if not one.entries]
        print(f"Messages that {title}")
        for threshold in (step / 100 for step in range(30, 75, 5)):
            found = [one for one in covered if one.closeness >= threshold and set(one.nearest) & set(one.entries)]
            close = [one for one in uncovered if one.closeness >= threshold]
            print(f"  {threshold:.2f}: right entry shown {share(found, covered)}; uncovered {share(close, uncovered)}")


def for_a_reader(cases: Sequence[Case]) -> str:
    """Returns the instructions and all requests. Each source's text is given once, which saves four fifths."""
    labels: dict[str, str] = {}

    def labelled(found: re.Match[str]) -> str:
        return labels.setdefault(found[1], f"T{len(labels) + 1}")

    asked = [
        f"=== REQUEST {case.number} ===\n{_SOURCE_TEXT.sub(labelled, request)}".replace("\n\n", "\n")
        for case in cases
        for request in case.requests
    ]
    texts = "\n".join(f"{label}: {text}" for text, label in labels.items())
    return "\n\n".join([prompt("bot.features.answers", "reply"), _HOW_TO_ANSWER, texts, *asked])


async def main(
    folder: Path, cases: str, requests: Path | None, choices: Path | None, replies: Path | None, thresholds: bool
) -> None:
    played = load_cases(folder, cases)
    chosen = {each["request"]: SourceChoice(**each) for each in json_lines(choices)} if choices else None
    changes: dict[str, object] = {"daily_budget": "off", "timezone": "UTC"}
    async with AsyncExitStack() as stack:
        if requests or choices or thresholds:
            chosen, server = chosen or {}, await stack.enter_async_context(ModelServer())
            changes |= {"model": "openai:reader", "model_url": server.url, "memory_model": None, "fallback_model": None}
        store, settings = await stack.enter_async_context(scratch_store()), load_settings().model_copy(update=changes)
        session = await stack.enter_async_context(open_replay(settings, store, start=played[0].at - timedelta(hours=1)))
        await session.kith.ready()
        if not session.kith.models.can.reason:
            raise SystemExit("This needs a full model, or else --requests or --choices.")
        player = Player(session, chosen)
        for room in ("log", "questions"):
            await player.open_room(room, played)
        for case in played:
            await player.play(case)
            if thresholds:
                await player.measure_closeness(case)
    if thresholds:
        report_thresholds(played)
    if requests:
        requests.write_text(for_a_reader(played), encoding="utf-8")
    if replies:
        rows = [{"message": one.text, "reply": one.reply, "right_entry": one.is_right} for one in played if one.reply]
        replies.write_text("".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows), encoding="utf-8")
    report("The log", [case for case in played if case.room == "log"])
    report("Rewordings and near misses", [case for case in played if case.room == "questions"])
    report("Together", played)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder with the Ubuntu channel's logs")
    parser.add_argument("--cases", choices=list(_LOGS), default="tuning")
    parser.add_argument("--requests", type=Path, help="write the model's requests to this file, and ask no model")
    parser.add_argument("--choices", type=Path, help="take the model's answers from this file")
    parser.add_argument("--replies", type=Path, help="write each message and its reply to this file, to be judged")
    parser.add_argument("--thresholds", action="store_true", help="show what each threshold would save and lose")
    asyncio.run(main(**vars(parser.parse_args())))
