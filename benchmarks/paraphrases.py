"""Scores how erasure tells a reply that repeats an erased statement from one that was only shown it.

Usage: python -m benchmarks.paraphrases. It scores the model that KITH_MODEL names, or with "none" the rule for no
model, for replies that no search recalled the statement for. The cases are model-written and model-labelled.
"""

import asyncio
from pathlib import Path

from benchmarks.support import json_lines, open_memory, scratch_store
from bot.features.memory.repeats import ModelRepeatJudge
from bot.infra.models.models import open_models
from bot.infra.settings import load_settings
from memory.clock import SystemClock
from memory.erasure.repeats import Doubt, RepeatDetector

DATA = Path(__file__).with_name("data")


async def main() -> None:
    async with (
        scratch_store() as store,
        open_memory(store) as memory,
        open_models(load_settings().model_copy(update={"daily_budget": "off"}), store, SystemClock()) as models,
    ):
        await models.ready()
        for name in ("paraphrases-tuning", "paraphrases-check"):
            right, total = {True: 0, False: 0}, {True: 0, False: 0}
            for case in json_lines(DATA / f"{name}.jsonl"):
                replies = sorted([*case["repeats"], *case["unrelated"]])
                doubts = [Doubt(reply, "", (case["erased"],), (), was_recalled=False) for reply in replies]
                verdicts = await RepeatDetector(memory.encoder, ModelRepeatJudge(models), "anyone").repeats(doubts)
                for reply, goes in zip(replies, verdicts, strict=True):
                    should_go = reply in case["repeats"]
                    right[should_go] += goes == should_go
                    total[should_go] += 1
            print(f"{name}: {right[True]} of {total[True]} erased, {right[False]} of {total[False]} unrelated kept")


if __name__ == "__main__":
    asyncio.run(main())
