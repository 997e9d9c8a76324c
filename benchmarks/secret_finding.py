"""How often Kith would ask about a secret in real talk, and how many credentials it finds in model-labelled cases.

Usage: python -m benchmarks.secret_finding FOLDER [--show], where FOLDER holds locomo/, realtalk/ and ubuntu/.
"""

import argparse
import json
import time
from pathlib import Path

from benchmarks.support import locomo
from memory import redact
from memory.text.secrets import find_secrets, masked

_CASES = Path(__file__).with_name("data") / "secrets-check.jsonl"


def false_alarms(folder: Path, dataset: str, show: bool) -> None:
    """Every find counts as a false alarm, since these sets are not known to hold a credential."""
    texts = [said["text"] for talk in locomo(folder, dataset).values() for said in talk["messages"]]
    started = time.perf_counter()
    asked = [(text, found) for text in texts if (found := find_secrets(text))]
    each = 1e6 * (time.perf_counter() - started) / len(texts)
    changed = sum(redact(text) != text for text in texts)
    print(f"{dataset}: of {len(texts)}, {len(asked)} asked about and {changed} changed unasked; {each:.0f} µs each")
    for text, found in asked if show else ():
        print(f"  {[one.value for one in found]} in {text[:200]!r}")


def cases(show: bool) -> None:
    """A credential counts as found only if no word of it is left."""
    rows = [json.loads(line) for line in _CASES.read_text(encoding="utf-8").splitlines()]
    secret, ordinary = [row for row in rows if row["secret"]], [row["text"] for row in rows if not row["secret"]]

    def is_left(row: dict[str, str]) -> bool:
        left = masked(row["text"], find_secrets(row["text"]))
        return any(left.count(word) >= row["text"].count(word) for word in row["secret"].split())

    missed = [row["text"] for row in secret if is_left(row)]
    asked = [text for text in ordinary if find_secrets(text)]
    changed = [text for text in ordinary if redact(text) != text]
    print(f"credentials: {len(secret) - len(missed)} of {len(secret)} held back whole")
    print(f"look-alikes: of {len(ordinary)}, {len(asked)} asked about and {len(changed)} changed unasked")
    for kind, texts in {"missed": missed, "asked": asked, "changed": changed}.items() if show else ():
        print(*(f"  {kind}: {text}\n" for text in texts), sep="", end="")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print each mistake")
    arguments = parser.parse_args()
    for name in ("locomo", "realtalk", "ubuntu"):
        false_alarms(arguments.folder, name, arguments.show)
    cases(arguments.show)
