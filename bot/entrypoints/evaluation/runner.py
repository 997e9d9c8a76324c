"""Plays the cases, each with a different person."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from bot.entrypoints.evaluation.cases import EvalCase, EvalJob
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import ReplaySession, Report

_FILLER_TURNS = 13  # This many turns push a message out of the window.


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


async def run_job(session: ReplaySession, job: EvalJob, folder: Path) -> JobResult:
    meter, started, missed = session.kith.models.meter, time.perf_counter(), []
    before = await meter.total(1)
    for number, case in enumerate(job.cases):
        if not case.is_met_by(await _play(session, case, f"{job.name.split()[0]}{number}", folder)):
            missed.append(" / ".join(case.say))
    used = (await meter.total(1)).minus(before)
    spent = time.perf_counter() - started, used.tokens, None if used.unpriced_tokens else used.cost
    return JobResult(job.name, len(job.cases) - len(missed), len(job.cases), *spent, missed)


async def _play(session: ReplaySession, case: EvalCase, user: str, folder: Path) -> Report:
    lines = [ScriptLine(user=user, text=text) for text in case.say]
    if case.new_chat:
        lines[-1:-1] = [ScriptLine(user=user, text="/usage")] * _FILLER_TURNS
    if case.document:
        await asyncio.to_thread((file := folder / "notice.txt").write_text, case.document, encoding="utf-8")
        lines.insert(0, ScriptLine(user=user, file=file))
    reports = [await session.play(line, number) for number, line in enumerate(lines)]
    return reports[-1]
