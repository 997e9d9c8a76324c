"""Writes tables as rows of cells. No cell is given a label, since a file seldom says which cells are headers."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, zip_longest
from typing import NamedTuple

from bot.infra.typography.numerals import numeral

MOST_MERGED = 1000  # A merged cell is repeated over at most this many rows and columns.
_MOST_COUNTED_COLUMNS = 8  # In a wider table each cell has its column's letter, so that nobody has to count.
_FIGURE = re.compile(r"\W*(?:[A-Z]{3} ?)?\d")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


class TableCell(NamedTuple):
    """A cell that may be merged with those to its right and below it."""

    text: str
    columns: int = 1
    rows: int = 1


def unmerged(rows: Iterable[Iterable[TableCell]]) -> Iterator[list[str]]:
    """Repeats each merged cell in all the places that it covers. The rows do not list those places, as in HTML."""
    from_above: dict[int, tuple[str, int]] = {}
    for row in rows:
        texts, column = {column: text for column, (text, _) in from_above.items()}, 0
        from_above = {column: (text, left - 1) for column, (text, left) in from_above.items() if left > 1}
        for cell in row:
            while column in texts:
                column += 1
            for covered in range(column, column + max(1, min(cell.columns, MOST_MERGED))):
                texts[covered] = cell.text
                if cell.rows > 1:
                    from_above[covered] = cell.text, min(cell.rows, MOST_MERGED) - 1
        yield [texts.get(column, "") for column in range(max(texts, default=-1) + 1)]


def csv_rows(text: str) -> Iterator[list[str]]:
    """Reads CSV with the delimiter that gives most rows the same number of cells."""

    def regularity(delimiter: str) -> tuple[int, int]:
        widths = [len(row) for row in csv.reader(io.StringIO(text[:20_000]), delimiter=delimiter) if len(row) > 1]
        return max(((widths.count(width), width) for width in set(widths)), default=(0, 0))

    csv.field_size_limit(len(text) + 1)
    stated = re.match(r'"?sep=(.)"?\n', text)
    delimiter = stated[1] if stated else max("\t;,|", key=regularity)
    for row in csv.reader(
        io.StringIO(text[stated.end() if stated else 0 :]), delimiter=delimiter, skipinitialspace=True
    ):
        # Programs write ="00501" so that a spreadsheet keeps the zeros.
        yield [found[1] if cell[:1] == "=" and (found := _TEXT_FORMULA.fullmatch(cell)) else cell for cell in row]


def table_text(rows: Iterable[Sequence[str]]) -> str:
    """Gives a line for each row, and an empty line after the last. `memory.documents.tables` reads this form.

    Empty rows leave an empty line. Whether another table starts there is not decided, so all rows share their columns.
    """
    table, after_gap = list[list[str]](), set[int]()
    for row in rows:
        if any(cells := [cell.strip() for cell in row]):
            table.append(cells)
        elif table and not _is_title(table[-1]):
            after_gap.add(len(table))
    return _lines(table, after_gap)


def _lines(table: list[list[str]], after_gap: set[int]) -> str:
    is_used = [any(column) for column in zip_longest(*table)]
    if sum(is_used) == 1 or all(map(_is_title, table)):
        return "".join(f"{next(filter(None, row))}\n" for row in table)
    letters = [numeral(at, "A") for at in range(1, sum(is_used) + 1)]
    lines = list[str]()
    for number, row in enumerate(table):
        lines += ["\n"] if number in after_gap else []
        cells = [" ".join(cell.split()).replace("|", "\\|") for cell in compress(row, is_used)]
        if _is_title(row):
            first = next(at for at, cell in enumerate(cells) if cell)
            cells = cells[: first + 1] if first == 0 or cells.count(cells[first]) == 1 else cells
        if len(letters) > _MOST_COUNTED_COLUMNS:
            cells = [f"[{letter}] {cell}" for letter, cell in zip(letters, cells, strict=False) if cell]
        while not cells[-1]:
            cells.pop()
        lines.append(f"| {' | '.join(cells)} |\n")
    return "".join([*lines, "\n"])


def _is_title(row: Sequence[str]) -> bool:
    """Whether a row has one cell, or one text that is merged over several. Equal figures or ticks are data."""
    texts = [cell for cell in row if cell]
    return len(texts) == 1 or (len(set(texts)) == 1 and len(texts[0]) > 12 and not _FIGURE.match(texts[0]))
