"""Cut long CommonMark into parts that each stand alone: a style or a block of code that is cut opens again."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from adapters.common.markdown.runs import Run, Style, parse

Measure = Callable[[Sequence[Run]], int]

_BREAKS = [re.compile(pattern) for pattern in (r"\n\n", r"\n", r"[.!?] |[。！？]", r"\s")]
_MARKS = {Style.BOLD: "**", Style.ITALIC: "*", Style.STRIKE: "~~"}
# An empty link shows as nothing, and lets a mark open or close whatever stands beside it.
_SEAM = "[]()"


def split(markdown: str, measure: Measure, limit: int) -> list[str]:
    """Splits text into parts that `measure` finds within the limit. Text that shows nothing gives no parts."""
    runs = parse(markdown)
    if not any(run.text.strip() for run in runs):
        return []
    if measure(runs) <= limit:
        return [markdown]
    parts = []
    while runs:
        room = limit
        while True:
            cut = _cut(runs, measure, room)
            part = _as_markdown(_between(runs, 0, cut))
            # Rendering can add blank lines between blocks, so the part is measured again.
            excess = measure(parse(part)) - limit
            if excess <= 0 or cut == 1:
                break
            room -= excess
        parts.append(part)
        runs = _between(runs, cut, None)
    return [part for part in parts if part]


def _cut(runs: list[Run], measure: Measure, limit: int) -> int:
    head = _between(runs, 0, limit + 1)
    text = "".join(run.text for run in head)
    most = max(1, bisect_right(range(1, len(text) + 1), limit, key=lambda end: measure(_between(head, 0, end))))
    if most == len(text):
        return most
    prose = "".join("x" * len(run.text) if Style.BLOCK in run.style else run.text for run in head)
    for searched, earliest in ((prose, most // 3), (text, most // 2)):
        for pattern in _BREAKS:
            if ends := [found.end() for found in pattern.finditer(searched, earliest, most)]:
                return ends[-1]
    return most


def _between(runs: Sequence[Run], start: int, end: int | None) -> list[Run]:
    kept, position = [], 0
    for run in runs:
        if end is not None and position >= end:
            break
        if text := run.text[max(0, start - position) : None if end is None else end - position]:
            kept.append(run if text == run.text else replace(run, text=text))
        position += len(run.text)
    return kept


def _as_markdown(runs: Sequence[Run]) -> str:
    return "\n\n".join(_blocks(runs))


def _blocks(runs: Sequence[Run]) -> Iterator[str]:
    for kind, grouped in groupby(runs, key=lambda run: run.style & (Style.BLOCK | Style.QUOTE)):
        block = list(grouped)
        text = "".join(run.text for run in block)
        if not text.strip():
            continue
        if Style.BLOCK in kind:
            fence = _ticks(text, 3)
            yield f"{fence}{block[0].language.replace('`', '')}\n{text.removesuffix(chr(10))}\n{fence}"
        else:
            trimmed = _between(block, len(text) - len(text.lstrip("\n")), len(text.rstrip()))
            yield ("> " if kind else "") + "".join(map(_inline, trimmed))


def _inline(run: Run) -> str:
    if Style.CODE in run.style and run.text.strip():
        text = f"{_ticks(run.text, 1)} {run.text} {_ticks(run.text, 1)}"
    else:
        text = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", run.text)
        text = re.sub(r"\n|^\s|\s\Z", lambda space: f"&#{ord(space[0])};", text)
    if run.link:
        text = f"[{text}](<{run.link}>)"
    for style, mark in _MARKS.items():
        if style in run.style:
            text = f"{mark}{text}{mark}"
    return f"{_SEAM}{text}{_SEAM}" if run.link or run.style & ~Style.QUOTE else text


def _ticks(code: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
