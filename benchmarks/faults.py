"""Traffic under faults, and a check of its history. `--without` removes a safeguard, and the check should then fail."""

import argparse
import asyncio
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.scale import storm
from tests.scale.history import check
from tests.scale.sabotaged import SAFEGUARDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seed": 1, "messages": 10_000, "reminders": 10_000, "passed-on": 1000, "people": 600}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--per-second", type=float, default=40)
    parser.add_argument("--fault-every", type=float, default=30, help="seconds")
    parser.add_argument("--sharded", action="store_true", help="two shards, in place of a replica set of three")
    parser.add_argument("--without", choices=SAFEGUARDS)
    started = time.monotonic()
    with TemporaryDirectory() as folder:
        history, dealt = asyncio.run(storm.run(Path(folder), **vars(parser.parse_args())))
    problems, in_doubt = check(history)
    print(f"{len(history.said):,} sent and {len(history.delivered):,} received in {time.monotonic() - started:.0f} s")
    drafts = sum(bool(each.draft) for each in history.delivered)
    print(f"{len(history.secrets)} secrets were erased, and {drafts:,} replies were streamed into a message")
    print("Faults:", ", ".join(f"{name} {count}" for name, count in sorted(dealt.items())))
    print(f"Repeated where a send was in doubt: {in_doubt}. Problems: {len(problems)}", *problems[:50], sep="\n")
    if problems:
        print(history.log, file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
