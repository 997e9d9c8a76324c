"""Reads the tables in a document's text, so that a later row can be shown with its headers. Pure functions.

A table is a run of lines such as `| Gas | 640 |`. In a wide one each cell starts with its column, as in `[C] 640`.
An empty line between two rows stands for an empty row, after which the same table may go on.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby

from memory.documents.headers import LOOKED_AT, HeaderSign, candidates
from memory.text.secrets import certain_secrets

SKIPPED = "…"  # This line stands for rows that are left out.

_BORDER = re.compile(r"(?<!\\)\|")
_COLUMN = re.compile(r"\[([A-Z]{1,3})\] ")
_LONGEST_TOP_CELL = 60
_SAMPLE_SECRETS = ("x7Kq2mP9z", "4821", "482")


def is_row(line: str) -> bool:
    return line.startswith("|") and line.rstrip().endswith("|")


def blocks(text: str) -> Iterator[tuple[bool, list[str]]]:
    """Yields the text's lines in runs, each with whether it is a table. Empty lines stay with the run before them."""
    is_table = False

    def in_table(line: str) -> bool:
        nonlocal is_table
        is_table = is_row(line) if line.strip() else is_table
        return is_table

    return ((key, list(lines)) for key, lines in groupby(text.splitlines(), in_table))


def header_candidates(rows: Sequence[str], *, has_top: bool = True) -> dict[int, HeaderSign]:
    return candidates([_cells(row) for row in rows], has_top=has_top)


def table_context(
    rows: Sequence[str], headers: Collection[int], above: Sequence[int], start: int, offset: int, passage: str
) -> str:
    """Returns the rows at `above`, to go before a passage that starts `offset` characters into the row at `start`."""
    wanted = {"A", *_COLUMN.findall(passage)}
    if offset and (open_cell := _COLUMN.findall(rows[start][:offset])):
        wanted.add(open_cell[-1])
    lines = with_skips(rows, {at: line for at in above if (line := _narrowed(rows[at], wanted))}, start)
    if offset:
        lines.append(f"{_narrowed(rows[start][:offset], {'A'}, 1)} …")
    elif SKIPPED in lines and (lines[-1] != SKIPPED or start in headers):
        # A possible header after the last skipped rows is set off, so that an excerpt can tell it from data.
        lines.insert(len(lines) - lines[::-1].index(SKIPPED), "")
    return "".join(f"{line}\n" for line in lines)


def with_skips(rows: Sequence[str], kept: Mapping[int, str], end: int) -> list[str]:
    """Returns the kept lines of the rows before `end`, with a mark wherever rows between or after them are left out."""
    lines = []
    for at, following in zip(kept, [*kept, end][1:], strict=True):
        lines.append(kept[at])
        if following > at + 1:
            lines.append(SKIPPED if any(rows[other].strip() for other in range(at + 1, following)) else "")
    return lines


def with_secrets_labelled(text: str) -> str:
    """Writes a column's name before each credential in it, since a password is recognised by its label."""
    if "|" not in text:
        return text
    lines = list[str]()
    labels: dict[str, str] = {}
    for is_table, block in blocks(text):
        headers, start = header_candidates(block) if is_table else {}, 0
        for at, row in enumerate(block if is_table else ()):
            if len(cells := _cells(row)) < 2:
                start = at
            if labels:
                block[at] = _labelled(row, labels)
            if at <= start + LOOKED_AT or at in headers:
                labels |= {column: name for column, name in cells.items() if _names_secret(name)}
        lines += block
    return "\n".join(lines) + "\n" * text.endswith("\n")


@lru_cache(maxsize=1000)
def _names_secret(name: str) -> bool:
    is_name = 0 < len(name) <= _LONGEST_TOP_CELL and not certain_secrets(name)
    return is_name and any(certain_secrets(f"{name}: {sample}") for sample in _SAMPLE_SECRETS)


def _labelled(row: str, labels: dict[str, str]) -> str:
    cells, changed = _cells(row), False
    for column, name in labels.items():
        if (value := cells.get(column)) and certain_secrets(f"{name}: {value}") and not certain_secrets(value):
            cells[column], changed = f"{name}: {value}", True
    return _row(cells) if changed else row


def _cells(row: str) -> dict[str, str]:
    """Returns a row's cells by their column: its letter in a wide table, and else its number."""
    texts = [cell.strip() for cell in _BORDER.split(row.strip().removesuffix("|"))[1:]]
    lettered = [found for text in texts if (found := _COLUMN.match(text))]
    if len(lettered) == len(texts):
        return {found[1]: found.string[found.end() :] for found in lettered}
    return {str(at): text for at, text in enumerate(texts)}


def _row(cells: dict[str, str]) -> str:
    return f"| {' | '.join(f'[{column}] {text}' if column.isalpha() else text for column, text in cells.items())} |"


def _narrowed(row: str, letters: set[str], most: int | None = None) -> str:
    """Returns a row with its long cells cut short. A wide row keeps only the columns with these letters."""
    cells = [(column, text) for column, text in _cells(row).items() if column in letters or column.isdigit()][:most]
    shortened = {key: text[:_LONGEST_TOP_CELL] + "…" * (len(text) > _LONGEST_TOP_CELL) for key, text in cells}
    return _row(shortened) if shortened else ""
