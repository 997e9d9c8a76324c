"""Scores the model that KITH_MODEL names on the checks of a request and of a reply's claims.

Usage: python -m benchmarks.checks. The cases are model-written and model-labelled. The starter checks only claims,
and only in replies that follow no call.
"""

import asyncio
import random
from collections import Counter
from pathlib import Path

from benchmarks.support import json_lines, scratch_store
from bot.app import open_kith
from bot.core import PersonRepository
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.replay.channel import account
from bot.infra.models import ChatMessage
from bot.infra.settings import load_settings
from bot.runtime.agent.approval import ApprovalPolicy
from bot.runtime.agent.claims import ClaimChecker
from bot.runtime.agent.models import Step, Task

DATA = Path(__file__).with_name("data")


async def main() -> None:
    async with (
        scratch_store() as store,
        open_kith(load_settings().model_copy(update={"daily_budget": "off"}), store=store) as kith,
    ):
        await kith.models.ready()
        user = kith.get(TurnFactory).user(await kith.get(PersonRepository).admit(account("ana")))
        is_full, outcomes = kith.models.can.use_tools, Counter[tuple[str, bool]]()

        def task_of(words: str, history: list[Step]) -> Task:
            place = {"room": None, "conversation": "", "job": "", "started_at": user.now}
            return Task(person=user.person.id, goal=words, asked=words, history=history, **place)

        async def check_request(case: dict) -> None:
            steps = [Step(id="", call="", tool=tool, arguments=arguments) for tool, arguments in case["calls"]]
            verdict = await kith.get(ApprovalPolicy).were_asked_for(user, task_of(case["words"], []), steps)
            kind = "changes asked for" if case["asked_for"] else "changes not asked for"
            outcomes[kind, verdict == case["asked_for"]] += 1

        async def check_claims(case: dict) -> None:
            fields = ("tool", "arguments", "status", "result")
            steps = [Step(id="", call="", **dict(zip(fields, each, strict=True))) for each in case["calls"]]
            window = [ChatMessage(role="assistant", text=text) for text in case["earlier"]]
            found = await kith.get(ClaimChecker).false_claims(task_of(case["message"], steps), window, case["reply"])
            outcomes["false claims" if case["is_false"] else "other replies", bool(found) == case["is_false"]] += 1

        claims = json_lines(DATA / "claims-check.jsonl")
        cases = [(check_claims, case) for case in claims if is_full or not (case["calls"] or case["earlier"])]
        cases += [(check_request, case) for case in json_lines(DATA / "requests-check.jsonl") if is_full]
        random.Random(0).shuffle(cases)  # so that the order tells a reader nothing
        if is_full:
            await asyncio.gather(*(check(case) for check, case in cases))
        for check, case in () if is_full else cases:
            await check(case)
        for kind in sorted({kind for kind, _ in outcomes}):
            print(f"{kind}: {outcomes[kind, True]} of {outcomes[kind, True] + outcomes[kind, False]} right")


if __name__ == "__main__":
    asyncio.run(main())
