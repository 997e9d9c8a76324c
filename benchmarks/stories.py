"""Plays a file of stories side by side on the model that KITH_MODEL names, and scores the last reply of each.

Usage: python -m benchmarks.stories FILE [ANSWERS]
FILE has the format of `kith eval`'s cases.toml. Each story and its reply are written to ANSWERS, to be read.
Without ANSWERS, the file is only checked.
"""

import argparse
import asyncio
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.entrypoints.evaluation.cases import EvalCase, holds, read_jobs, reply_in
from bot.entrypoints.evaluation.runner import open_evaluation, play
from bot.entrypoints.replay.session import Report
from bot.infra.settings import load_settings


async def reports_of(cases: list[EvalCase]) -> list[Report]:
    settings = load_settings().model_copy(update={"max_model_calls": len(cases)})
    with TemporaryDirectory() as folder:
        async with open_evaluation(settings, Path(folder)) as session:
            await session.kith.ready()
            await session.kith.memory.encoder.ready()
            stories = {f"group{number}": case for number, case in enumerate(cases, 1)}
            reports = await play(session, stories, Path(folder), learn_at_end=False)
            if outage := session.kith.models.outage:
                print(f"The scores are too low, since the model failed: {outage}")
            return reports


def write_up(number: int, job: str, case: EvalCase, report: Report) -> str:
    heading = f"## {number}. {job} ({case.language}): {'right' if case.is_met_by(report) else 'WRONG'}"
    expected = f"Expected one of {case.reply}, and none of {case.not_in_reply}."
    return "\n".join([heading, *(f"> {line}" for line in case.say), expected, reply_in(report), ""])


def main(stories: list[tuple[str, EvalCase]], answers: Path) -> None:
    reports = asyncio.run(reports_of([case for _, case in stories]))
    played, right, expected = Counter[str](), Counter[str](), Counter[str]()
    write_ups = []
    for number, ((job, case), report) in enumerate(zip(stories, reports, strict=True), 1):
        write_ups.append(write_up(number, job, case, report))
        for group in (job, f"{job}, {case.language}"):
            played[group] += 1
            right[group] += case.is_met_by(report)
            expected[group] += any(holds(reply_in(report), word) for word in case.reply)
    answers.write_text("\n".join(write_ups), encoding="utf-8")
    for group, count in sorted(played.items()):
        score = f"{right[group]:3} of {count:3}  {right[group] / count:4.0%}"
        print(f"{group:28} {score}   {expected[group]} have an expected string")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("answers", type=Path, nargs="?")
    arguments = parser.parse_args()
    jobs = read_jobs(arguments.file.read_text(encoding="utf-8"))
    if arguments.answers:
        main([(job.name, case) for job in jobs for case in job.cases], arguments.answers)
    else:
        print(*(f"{job.name}: {len(job.cases)} stories" for job in jobs), sep="\n")
