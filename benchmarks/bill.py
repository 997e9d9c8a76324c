"""What Kith's work costs in model calls and tokens, with background work waiting as long as it does in service.

Usage: python -m benchmarks.bill DATA [--checkouts OLD NEW] [--only ROW ...] [--replies]

Tokens are a request's or an answer's characters ÷ 4, schemas included. Each script starts on an empty database, and
every call counts until two hours after its last line.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.bill_side import Line
from benchmarks.serving import with_checkouts
from benchmarks.support import json_lines, locomo
from bot.infra.models.choice import ModelChoice, cheap_choice
from bot.infra.models.prices import listed_price
from bot.infra.settings import PROVIDERS, Settings

ROWS = ("ubuntu", "ubuntu-facts", "ubuntu-whole", "list", "reminder", "letter", "household", "community")

_SCRIPTS = Path(__file__).parent / "data" / "bill"
_WINDOW_STARTS = (0, 400, 800)
_MESSAGES_A_FACT = 20
_COMMUNITY_MESSAGES_A_DAY = 2000
_COMMUNITY_SAMPLE = 500
_MESSAGES_A_QUESTION = 40
_ANSWER = (
    "Run `sudo apt update` first, and then try again. If the same error comes back, paste the last lines of its output "
    "here, with your Ubuntu version. Someone in this room had a similar problem earlier, and a restart fixed it."
)


@dataclass(frozen=True)
class Script:
    title: str
    lines: list[Line]
    times_a_month: float = 0


def scripts(row: str, data: Path) -> Iterator[Script]:
    household = json_lines(_SCRIPTS / "household.jsonl")
    match row:
        case "ubuntu" | "ubuntu-facts":
            for name, lines in _logs(data).items():
                for start in _WINDOW_STARTS if row == "ubuntu" else _WINDOW_STARTS[:1]:
                    window, title = lines[start : start + 100], f"100 overheard messages of {name}, from {start}"
                    yield (
                        Script(title, window)
                        if row == "ubuntu"
                        else Script(f"{title}, with facts", _with_facts(window))
                    )
        case "ubuntu-whole":
            name, lines = next(iter(_logs(data).items()))
            yield Script(f"All {len(lines):,} overheard messages of {name}", lines)
        case "list":
            yield Script("Adding to a list", household[:1])
        case "reminder":
            line = next(line for line in household if line["text"].startswith("remind me"))
            yield Script("A plain reminder, in private", [line])
            yield Script("A plain reminder, in a room", [line | {"room": "home"}])
        case "letter":
            (line,) = json_lines(_SCRIPTS / "letter.jsonl")
            file = _SCRIPTS.resolve() / line.pop("file")
            yield Script("A school letter with five dates, as a file", [line | {"file": str(file)}])
            pasted = f"{line['text']}\n\n{file.read_text(encoding='utf-8')}"
            yield Script("A school letter with five dates, pasted", [line | {"text": pasted}])
        case "household":
            yield Script(f"A household's ten days, {len(household)} messages", household, times_a_month=3)
        case "community":
            title = f"Six hours of a community with {_COMMUNITY_MESSAGES_A_DAY:,} messages and 50 questions a day"
            lines = _community(next(iter(_logs(data).values()))[:_COMMUNITY_SAMPLE])
            yield Script(title, lines, times_a_month=30 * _COMMUNITY_MESSAGES_A_DAY / _COMMUNITY_SAMPLE)


def _logs(data: Path) -> dict[str, list[Line]]:
    return {
        name: [
            {"user": said["speaker"], "room": "ubuntu", "addressed": False, "at": said["at"], "text": said["text"]}
            for said in log["messages"]
        ]
        for name, log in locomo(data, "ubuntu").items()
    }


def _with_facts(lines: list[Line]) -> list[Line]:
    """Has the model find a fact in the longest of every twenty messages."""
    marked = [dict(line) for line in lines]
    for start in range(0, len(marked), _MESSAGES_A_FACT):
        line = max(marked[start : start + _MESSAGES_A_FACT], key=lambda line: len(line["text"]))
        line["facts"] = [{"quote": line["text"][:100], "text": line["text"][:100]}]
    return marked


def _community(lines: list[Line]) -> list[Line]:
    """Stretches the log's own gaps to the community's pace, and puts some of its real questions to Kith as well."""
    times = [datetime.fromisoformat(line["at"]) for line in lines]
    stretch = timedelta(days=len(lines) / _COMMUNITY_MESSAGES_A_DAY) / (times[-1] - times[0])
    paced = [
        line | {"at": (times[0] + (at - times[0]) * stretch).isoformat()}
        for line, at in zip(_with_facts(lines), times, strict=True)
    ]
    for start in range(0, len(paced), _MESSAGES_A_QUESTION):
        if questions := [line for line in paced[start : start + _MESSAGES_A_QUESTION] if line["text"].endswith("?")]:
            questions[-1] |= {"addressed": True, "reply": _ANSWER}
    return paced


def report(script: Script, result: dict[str, Any], *, with_replies: bool) -> None:
    calls, by_purpose = result["calls"], defaultdict(list)
    for call in calls:
        by_purpose[call["purpose"]].append(call)
    print(f"  {script.title}: {_totals(calls)}; {result['facts']} facts kept")
    for purpose, some in sorted(by_purpose.items(), key=lambda pair: -len(pair[1])):
        print(f"      {purpose}: {_totals(some)}")
    if overheard := result["overheard"]:
        shown, read = overheard - len(result["not_shown"]), overheard - len(result["not_read"])
        print(f"    Of {overheard} overheard messages, {shown} were in a request, and {read} were read for facts.")
        for text in result["not_shown"][:3]:
            print(f"      NOT in any request: {text!r}")
    if script.times_a_month:
        tokens = script.times_a_month * sum(call["input"] for call in calls)
        print(f"    A month: {tokens / 1e6:.2f} million input tokens, ${tokens / 1e6:.2f} at $1 a million.")
        for provider in PROVIDERS:
            print(f"      {_month_at_listed_prices(provider, calls, script.times_a_month)}")
    for reply in result["replies"] if with_replies else ():
        print(f"    {reply}")
    sys.stdout.flush()


def _totals(calls: list[dict[str, Any]]) -> str:
    read, written = (sum(call[side] for call in calls) for side in ("input", "output"))
    return f"{len(calls)} calls, {read:,.0f} tokens in, {written:,.0f} out"


def _month_at_listed_prices(provider: str, calls: list[dict[str, Any]], times: float) -> str:
    """Prices the calls at the provider's default models, with no discount for caching and no reasoning."""
    main = ModelChoice(f"{provider}:{PROVIDERS[provider][1]}")
    cheap = cheap_choice(Settings(model=main.name)) or main
    models = [cheap if call["is_cheap"] else main for call in calls]
    prices = [listed_price(model, call["input"], call["output"]) for model, call in zip(models, calls, strict=True)]
    names = " and ".join(sorted({model.model for model in models}))
    if None in prices:
        return f"{names}: no listed price"
    return f"{names}: ${times * sum(filter(None, prices)):.2f}, output included"


def measure(checkout: Path, chosen: list[Script], *, with_replies: bool) -> None:
    side = [sys.executable, "-P", str(Path(__file__).with_name("bill_side.py").resolve())]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    with subprocess.Popen(side, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True) as process:
        assert process.stdin
        assert process.stdout
        json.dump([script.lines for script in chosen], process.stdin)
        process.stdin.close()
        for script, line in zip(chosen, process.stdout, strict=False):
            report(script, json.loads(line), with_replies=with_replies)
    if process.returncode:
        raise SystemExit(f"The scripts failed on {checkout}.")


if __name__ == "__main__":
    parser = with_checkouts(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS, help="the rows to measure")
    parser.add_argument("--replies", action="store_true", help="also print what Kith said")
    arguments = parser.parse_args()
    chosen = [script for row in arguments.only for script in scripts(row, arguments.data)]
    for checkout in arguments.checkouts:
        print(checkout.resolve().name, flush=True)
        measure(checkout.resolve(), chosen, with_replies=arguments.replies)
