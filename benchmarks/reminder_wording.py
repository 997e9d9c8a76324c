"""How well the rules read reminders with no model, and how their time grows with the text.

Usage: python -m benchmarks.reminder_wording FOLDER, which holds reminders.jsonl and time-expressions.jsonl.
"""

import json
import sys
import time
from collections import Counter
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from bot.timeparse import Schedule, read_request, read_when

LONG_TEXTS = [
    "lorem ipsum ",
    "remind me tomorrow at 9 ",
    "1 ",
    "1",
    "every ",
    "a",
    " ,",
    "明天三点提醒我",
    "十",
    "please ",
]


def cases(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def occurrences(when, now):
    if not isinstance(when, Schedule):
        return "ask"
    return [f"{moment.astimezone(now.tzinfo):%Y-%m-%dT%H:%M}" for moment in when.upcoming(now, 3)]


def score_request(case):
    now = datetime.fromisoformat(case["now"]).replace(tzinfo=ZoneInfo(case["zone"]))
    request = read_request(case["text"], now)
    got = occurrences(request.when, now) if request else "none"
    return got, got == case["expect"]


def score_expression(case):
    now = datetime.fromisoformat(case["now"]).replace(tzinfo=ZoneInfo("UTC"))
    got = occurrences(read_when(case["text"], now, region="US"), now)
    return got, got != "ask" and got[0].startswith(tuple(case["any_of"]))


def report(path, score):
    tally = Counter()
    for case in cases(path):
        got, right = score(case)
        outcome = "right" if right else "asked" if got == "ask" else "missed" if got == "none" else "wrong time"
        tally[outcome] += 1
        if not right:
            print(f"  {outcome}: {case['text']!r} gave {got}, not {case.get('expect') or case['any_of']}")
    print(f"{path.name}: {dict(tally)}, {tally['right'] / tally.total():.1%} right")


def growth():
    now = datetime(2027, 3, 10, 14, 20, tzinfo=ZoneInfo("Europe/London"))
    for unit in LONG_TEXTS:
        timings = []
        for length in (16_000, 64_000):
            started = time.process_time()
            read_request("remind me " + unit * (length // len(unit)), now)
            timings.append(f"{length:,} characters {1000 * (time.process_time() - started):.0f} ms")
        print(f"{unit!r}: {', '.join(timings)}")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    report(folder / "reminders.jsonl", score_request)
    report(folder / "time-expressions.jsonl", score_expression)
    growth()
