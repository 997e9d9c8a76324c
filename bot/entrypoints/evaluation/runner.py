"""Plays the cases, each with people of its own."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.entrypoints.evaluation.cases import NOW, EvalCase, EvalJob
from bot.entrypoints.evaluation.filler import BETWEEN_MESSAGES, log_filler
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import ReplaySession, Report, open_replay
from bot.infra.database import open_store
from bot.infra.settings import Settings

# These settings keep limits, a fallback model and the owner's time zone out of a score.
_ISOLATED = {
    "daily_nudges": 0,
    "max_messages_per_minute": 1000,
    "daily_budget": "off",
    "daily_tokens": None,
    "person_daily_tokens": None,
    "timezone": "UTC",
    "fallback_model": None,
}


@dataclass(frozen=True)
class JobResult:
    job: str
    right: int
    cases: int
    seconds: float
    tokens: int
    cost: float | None  # It is None if the price is not known.
    missed: list[str]  # These are the messages of each case that failed.

    @property
    def score(self) -> float:
        return self.right / self.cases


@asynccontextmanager
async def open_evaluation(settings: Settings, folder: Path) -> AsyncIterator[ReplaySession]:
    """Opens a Kith on a scratch database, without other programs' tools."""
    isolated = settings.model_copy(update=_ISOLATED | {"mcp_config": folder / "none.json"})
    async with open_store(settings, scratch=True) as store, open_replay(isolated, store, start=NOW) as session:
        yield session


async def run_job(session: ReplaySession, job: EvalJob, folder: Path) -> JobResult:
    meter, started, missed = session.kith.models.meter, time.perf_counter(), []
    before = await meter.total(1)
    for number, case in enumerate(job.cases):
        [report] = await play(session, {f"{job.name} {number}": case}, folder)
        if not case.is_met_by(report):
            missed.append(" / ".join(case.say))
    used = (await meter.total(1)).minus(before)
    spent = time.perf_counter() - started, used.tokens, None if used.unpriced_tokens else used.cost
    return JobResult(job.name, len(job.cases) - len(missed), len(job.cases), *spent, missed)


async def play(
    session: ReplaySession, cases: Mapping[str, EvalCase], folder: Path, *, learn_at_end: bool = True
) -> list[Report]:
    """Plays cases side by side, so that they all end in one step, and returns the report of each one's last line.

    A case's key tells its people and its room from those of all other cases.
    """
    scripts = [await _begin(session, key, case, folder) for key, case in cases.items()]
    for steps_left in range(max(map(len, scripts)), 1, -1):
        await session.play_together([lines[-steps_left] for lines in scripts if len(lines) >= steps_left], steps_left)
    start = session.clock.now()
    for lines, case in zip(scripts, cases.values(), strict=True):
        await log_filler(session.kith, lines, case.filler, case.language, start)
    session.clock.move_to(start + max(case.filler for case in cases.values()) * BETWEEN_MESSAGES)
    return await session.play_together([lines[-1] for lines in scripts], 1, learn=learn_at_end)


async def _begin(session: ReplaySession, key: str, case: EvalCase, folder: Path) -> list[ScriptLine]:
    """Makes the case's room, if it has one, and returns its lines."""
    room, last = key if case.room else None, len(case.say) - 1
    lines = [
        ScriptLine(user=f"{name}#{key}", room=room, text=text, addressed=number == last)
        for number, (name, text) in enumerate(case.lines)
    ]
    if room:
        members = sorted({line.user for line in lines if line.user})
        await session.play(ScriptLine(room=room, members=members, admins=members), 0)
        await session.play(ScriptLine(user=members[0], room=room, text="/listen on"), 0)
    if case.document:
        await asyncio.to_thread((file := folder / key / "notice.txt").parent.mkdir)
        await asyncio.to_thread(file.write_text, case.document, encoding="utf-8")
        lines.insert(0, ScriptLine(user=lines[0].user, room=room, file=file))
    return lines
