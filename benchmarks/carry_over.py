"""Whether a turn's context has the preference that bears on a request, or the change that its premise overlooks.

Usage: python -m benchmarks.carry_over FOLDER [--cases tuning] [--misses]
One person states the cases' facts, 60 other tastes and 300 sentences of LoCoMo as facts, and then sends 200 messages.
The reader is scripted, so this measures what a model is shown, and not what it does with that.
The cases are model-written and model-labelled.
"""

import argparse
import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from statistics import mean

from benchmarks.support import json_lines, locomo, open_memory, scratch_store
from memory import Context, LogMessage, Memory, Scope, Statement, Verdict
from memory.clock import SimulatedClock
from memory.search.profiles import characters_of
from memory.text.speech import assertions, is_personal

_DATA = Path(__file__).with_name("data")
_BUDGET, _CHARACTERS = 1100, 12_800  # These are what a turn with a full model has.
_OTHER_FACTS, _LATER_MESSAGES = 300, 200


class ScriptedReader:
    """Takes the texts in `kinds` as facts of those kinds, and those in `replaces` as replacing another."""

    def __init__(self, kinds: dict[str, str], replaces: dict[str, str]) -> None:
        self.kinds, self.replaces = kinds, replaces

    async def extract(self, passage) -> list[Statement]:
        texts = [entry.text for entry in passage.messages if entry.text in self.kinds]
        return [Statement(text=text, quote=text, kind=self.kinds[text]) for text in texts]

    async def judge(self, new, quote, candidates) -> list[Verdict]:
        old = [place for place, fact in enumerate(candidates) if fact.text == self.replaces.get(new.text)]
        return [Verdict(candidate=place, relation="replaces", sure=True) for place in old]

    async def summarise(self, entries) -> None:
        return None


class Person:
    def __init__(self, memory: Memory, clock: SimulatedClock, name: str) -> None:
        self.memory, self.clock, self.scope, self.numbers = memory, clock, Scope(name), count()

    async def says(self, texts: Sequence[str]) -> None:
        for text in texts:
            self.clock.advance(timedelta(seconds=5))
            message = LogMessage(conversation="chat", message_id=str(next(self.numbers)), text=text, speaker="Ana")
            await self.memory.log.observe(self.scope, message)
        await self.memory.learn(self.scope, "chat")
        await self.memory.index_pending(self.scope)

    async def asks(self, text: str) -> Context:
        return await self.memory.context(self.scope, "chat", text, budget=_BUDGET, characters=_CHARACTERS)


def report(title: str, shown: dict[str, bool], misses: bool) -> None:
    print(f"{title}: {sum(shown.values())} of {len(shown)}", flush=True)
    for case in (case for case, is_shown in shown.items() if misses and not is_shown):
        print(f"  {case}")


async def main(arguments: argparse.Namespace) -> None:
    cases, premises = (json_lines(_DATA / f"{name}-{arguments.cases}.jsonl") for name in ("carry-over", "premises"))
    tastes = (_DATA / "carry-over-others.txt").read_text(encoding="utf-8").splitlines()
    talk, later, *_ = ([said["text"] for said in each["messages"]] for each in locomo(arguments.folder).values())
    plain = [each for text in talk for each in assertions(text) if is_personal(each) and 25 < len(each) < 100]
    clock = SimulatedClock(datetime(2027, 3, 10, tzinfo=UTC))
    async with scratch_store() as store, open_memory(store, clock=clock) as memory:
        for labels in ("labelled", "unlabelled"):
            kinds = {case["fact"]: case["kind"] for case in cases} | dict.fromkeys(tastes, "preference")
            kinds = kinds if labels == "labelled" else dict.fromkeys(kinds, "other")
            kinds |= dict.fromkeys(plain[:_OTHER_FACTS], "other")
            memory.reader, person = ScriptedReader(kinds, {}), Person(memory, clock, labels)
            await person.says([*kinds, *later[:_LATER_MESSAGES]])
            shown, sizes = {}, []
            for case in cases:
                context = await person.asks(case["request"])
                parts = (context.style, context.recalled, *context.profiles, *context.excerpts)
                shown[case["fact"]] = any(each.text == case["fact"] for part in parts for each in part)
                sizes.append(characters_of(context.profiles))
            report(f"{labels} preferences shown, in {mean(sizes):,.0f} characters", shown, arguments.misses)

        memory.reader.kinds |= {case[side]: "other" for case in premises for side in ("old", "new")}
        memory.reader.replaces = {case["new"]: case["old"] for case in premises}
        for case in premises:
            await person.says([case["old"]])
            await person.says([case["new"]])
        await person.says(later[_LATER_MESSAGES : _LATER_MESSAGES + 30])
        ended = {fact.text for fact in await memory.facts.list(person.scope, None) if not fact.live}
        shown = {}
        for case in (case for case in premises if case["old"] in ended):
            endings = (await person.asks(case["request"])).endings
            shown[case["old"]] = any(item.text == case["new"] for ending in endings for item in ending.now)
        report(
            f"changes shown ({len(premises) - len(shown)} more were never put to the judge)", shown, arguments.misses
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", choices=["tuning", "check"], default="check")
    parser.add_argument("--misses", action="store_true")
    asyncio.run(main(parser.parse_args()))
