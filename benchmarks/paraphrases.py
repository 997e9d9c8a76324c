"""Scores how erasure tells a reply that repeats an erased statement from one that was only shown it.

Usage: python -m benchmarks.paraphrases. The cases are model-written and model-labelled.
"""

import asyncio
import json
from pathlib import Path

from bot.infra.settings import load_settings
from memory.encoder import EMBEDDER, Encoder
from memory.erasure.repeats import RepeatDetector, clauses

DATA = Path(__file__).with_name("data")


async def main() -> None:
    encoder = Encoder(EMBEDDER, load_settings().cache, None, None)
    detector = RepeatDetector(encoder)
    for name in ("paraphrases-tuning", "paraphrases-check"):
        cases = [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]
        for label, should_go in (("repeats", True), ("unrelated", False)):
            pairs = [(case["erased"], reply) for case in cases for reply in case[label]]
            wrong = [pair for pair in pairs if await detector.repeats(pair[1], clauses(pair[0])) != should_go]
            print(f"{name}, {label}: {len(pairs) - len(wrong)} of {len(pairs)} {'erased' if should_go else 'kept'}")
            for erased, reply in wrong:
                print(f"  {erased!r} -> {reply!r}")
    await encoder.close()


if __name__ == "__main__":
    asyncio.run(main())
