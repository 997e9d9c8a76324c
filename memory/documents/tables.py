"""Finds the top rows of a table in a document's text, so that they can be shown with its later rows. Pure functions.

A table is a run of lines such as `| Gas | 640 |`. In a wide one each cell starts with its column, as in `[C] 640`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from memory.text.secrets import certain_secrets

_BORDER = re.compile(r"(?<!\\)\|")
_COLUMN = re.compile(r"\[([A-Z]{1,3})\] ")
_DIGIT = re.compile(r"\d")
_MOST_TOP_ROWS = 5
_LOOKED_AT = 12  # The header is sought among this many rows, since titles and notes may precede it.
_LONGEST_TOP_CELL = 60
_SAMPLE_SECRETS = ("x7Kq2mP9z", "4821", "482")


def is_row(line: str) -> bool:
    return line.startswith("|") and line.rstrip().endswith("|")


def blocks(text: str) -> Iterator[tuple[bool, list[str]]]:
    """Yields the text's lines in runs, each with whether it is a table."""
    return ((is_table, list(lines)) for is_table, lines in groupby(text.splitlines(), is_row))


def top_rows(rows: Sequence[str]) -> range:
    """Returns the rows that may head a table. They are only repeated as they stand, so one too many does no harm."""
    table = [_cells(row) for row in rows[:_LOOKED_AT]]
    widths = [sum(map(bool, cells.values())) for cells in table]
    last = next((at for at, width in enumerate(widths) if width > max(1, max(widths) / 2)), 0)
    for at in range(last, min(last + 2, len(table) - 2)):
        texts, columns = list(table[at].values()), {column for cells in table[at + 1 :] for column in cells}
        is_grouped = any(one == other for one, other in pairwise(texts)) or widths[at] < len(columns) - 1
        names_units = not _has_digit(table[at + 1]) and all(map(_has_digit, table[at + 2 : at + 4]))
        if not (is_grouped or names_units):
            break
        last = at + 1
    return range(max(0, last + 1 - _MOST_TOP_ROWS), last + 1)


def table_context(rows: Sequence[str], top: range, start: int, offset: int, passage: str) -> str:
    """Returns what goes before a passage that starts `offset` characters into the row at `start`."""
    wanted = {"A", *_COLUMN.findall(passage)}
    if offset and (open_cell := _COLUMN.findall(rows[start][:offset])):
        wanted.add(open_cell[-1])
    lines = [line for at in top if at < start and (line := _narrowed(rows[at], wanted))]
    skipped = ["…"] if start > top.stop else []
    opening = [f"{_narrowed(rows[start][:offset], {'A'}, 1)} …"] if offset else []
    return "".join(f"{line}\n" for line in [*lines, *skipped, *opening])


def with_secrets_labelled(text: str) -> str:
    """Writes a column's name before each credential in it, since a password is recognised by its label."""
    if "|" not in text:
        return text
    lines = list[str]()
    labels: dict[str, str] = {}
    for is_table, block in blocks(text):
        for at, row in enumerate(block if is_table else ()):
            if labels:
                block[at] = _labelled(row, labels)
            if at < _LOOKED_AT:
                labels |= {column: name for column, name in _cells(row).items() if _names_secret(name)}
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


def _has_digit(cells: dict[str, str]) -> bool:
    return any(map(_DIGIT.search, cells.values()))
