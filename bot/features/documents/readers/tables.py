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
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATE = re.compile(r"\d{1,4}([-./])\d\d?\1\d{1,4}")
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
    """Gives a line for each row, and an empty line after each table. `memory.documents.tables` reads this form."""
    return "".join(_lines(table) for table in _tables([[cell.strip() for cell in row] for row in rows]))


def _lines(table: list[list[str]]) -> str:
    is_used = [any(column) for column in zip_longest(*table)]
    if sum(is_used) == 1 or all(map(_is_title, table)):
        return "".join(f"{next(filter(None, row))}\n" for row in table)
    letters = [numeral(at, "A") for at in range(1, sum(is_used) + 1)]
    lines = []
    for row in table:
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


def _tables(rows: list[list[str]]) -> Iterator[list[list[str]]]:
    """Splits a sheet into its tables. That decides only which top rows are shown with a row that a search finds."""
    full = [at for at, row in enumerate(rows) if any(row) and not _is_title(row)]
    starts, first = [0], 0
    for index in range(1, len(full)):
        before, at = full[index - 1], full[index]
        if at > before + 1:
            gaps = [between for between in range(before + 1, at) if not any(rows[between])]
            after = rows[at + 1] if full[index + 1 : index + 2] == [at + 1] else []
            if _starts_table(rows[before], rows[at], after, has_gap=bool(gaps), follows_top=index == first + 1):
                titles = [between for between in range(before + 1, at) if any(rows[between])]
                starts.append(next((title for title in titles if not gaps or title > gaps[0]), at))
                first = index
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
        if table := [row for row in rows[start:end] if any(row)]:
            yield table


def _starts_table(before: list[str], row: list[str], after: list[str], *, has_gap: bool, follows_top: bool) -> bool:
    """Whether a row that follows a gap or a title starts a table, and does not go on with the one above."""
    kinds = [[_kind(cell) for cell in each] for each in (before, row, after)]
    differs_from_before, differs_from_after = (
        any(one and other and one != other for one, other in zip(kinds[1], each, strict=False)) for each in kinds[::2]
    )
    if "figure" in kinds[1]:
        return has_gap and not follows_top and (differs_from_before or any(row[len(before) :]))
    if differs_from_after:
        return has_gap or differs_from_before
    is_like_before = not differs_from_before and list(map(bool, row)) == list(map(bool, before))
    return has_gap and not (is_like_before and (follows_top or not after or "date" in kinds[1]))


def _kind(cell: str) -> str:
    """A year counts as a word, since it heads columns more often than it fills them."""
    if _DATE.match(cell):
        return "date"
    return "figure" if _FIGURE.match(cell) and not _YEAR.fullmatch(cell) else "word" if cell else ""
