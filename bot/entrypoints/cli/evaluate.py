"""kith eval"""

import asyncio
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from genai_prices import Usage, calc_price

from bot.entrypoints.cli.downloads import Downloads
from bot.entrypoints.evaluation.cases import EvalJob, load_jobs
from bot.entrypoints.evaluation.runner import JobResult, open_evaluation, run_job
from bot.infra.errors import SetupError
from bot.infra.models import Tier
from bot.infra.models.choice import ModelChoice, main_choice
from bot.infra.settings import Settings

_GOOD_ENOUGH = 0.8
_TOKENS_READ, _TOKENS_WRITTEN = 5000, 200  # A message that is no command takes about these, with its learning.


async def evaluate(settings: Settings, as_json: bool, full: bool) -> int:
    choice, jobs = main_choice(settings), load_jobs(full=full)
    if choice.tier is Tier.NONE:
        raise SetupError("There is no model to score, since KITH_MODEL is none. Run `kith setup`.")
    write = partial(print, file=sys.stderr if as_json else sys.stdout, flush=True)
    write(await asyncio.to_thread(_estimate, choice, jobs))
    results = []
    with TemporaryDirectory(prefix="kith-eval-") as folder:
        async with open_evaluation(settings, Path(folder)) as session:
            models = session.kith.models
            narrating = asyncio.create_task(Downloads().narrate(models, write))
            try:
                await session.kith.ready()
                await session.kith.memory.encoder.ready()
            finally:
                narrating.cancel()
            for job in jobs:
                results.append(result := await run_job(session, job, Path(folder)))
                if models.outage:
                    raise SetupError(f"{choice.name} cannot be scored: {models.outage}. Run `kith doctor`.")
                if not as_json:
                    print(_row(result), flush=True)
            rejected = await models.rejections.recent()
    advice = {job.name: job.advice for job, result in zip(jobs, results, strict=True) if result.score < _GOOD_ENOUGH}
    if as_json:
        scored = [asdict(result) | {"score": result.score, "advice": advice.get(result.job)} for result in results]
        print(json.dumps({"model": choice.name, "jobs": scored, "rejected": rejected}, ensure_ascii=False))
    else:
        notes = [f"{job.capitalize()}: {text}" for job, text in advice.items()]
        notes += [f"{count} × {what}" for what, count in rejected.items()]
        print("", *(notes or ["This model is good enough for all of Kith's jobs."]), sep="\n")
    return 0


def _estimate(choice: ModelChoice, jobs: Sequence[EvalJob]) -> str:
    cases = [case for job in jobs for case in job.cases]
    messages = sum(not text.startswith("/") for case in cases for text in case.say)
    head, (provider, _, name) = f"{len(cases)} cases on {choice.name}.", choice.name.partition(":")
    if choice.tier is Tier.STARTER or provider == "ollama":
        return f"{head} On a local model the cost is nothing, but it may take ten minutes or more."
    usage = Usage(input_tokens=messages * _TOKENS_READ, output_tokens=messages * _TOKENS_WRITTEN)
    tokens = f"about {messages * (_TOKENS_READ + _TOKENS_WRITTEN):,} tokens"
    try:
        price = calc_price(usage, name, provider_id=provider).total_price
        return f"{head} The likely cost is {tokens}, or ${price:.2f}."
    except LookupError:
        return f"{head} The likely cost is {tokens}. This model's price is not known."


def _row(result: JobResult) -> str:
    cost = "price unknown" if result.cost is None else f"${result.cost:.3f}"
    spent = f"{result.seconds:6.1f} s  {result.tokens:7,} tokens  {cost}"
    missed = "".join(f"\n    missed: {messages}" for messages in result.missed)
    return f"{result.job:20} {result.right:2} of {result.cases:2}  {result.score:4.0%}  {spent}{missed}"
