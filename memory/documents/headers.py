"""Finds the rows of a table that could be headers. Pure functions.

A file seldom says which rows are headers, and one sheet may hold several tables. So no row is chosen as the header:
those that could be one are repeated in order above a later row, where one too many does no harm.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import groupby, pairwise

Cells = Mapping[str, str]  # A row's texts, by column. An empty row has none.

LOOKED_AT = 12  # The header is sought among this many rows, since titles and notes may precede it.
_MOST_TOP_ROWS = 5
_COMMON = 3  # A text that a column holds this often is likely to be data, as "none" is among doses.
_DIGIT = re.compile(r"\d")
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATE = re.compile(r"\d{1,4}([-./])\d\d?\1\d{1,4}")
_FIGURE = re.compile(r"\W*(?:[A-Z]{3} ?)?\d")


class HeaderSign(Enum):
    """Why a row could be a header."""

    TOP = auto()
    TITLE = auto()
    LABELS = auto()  # It has no figures, and has words of its own in columns of figures or dates.
    WORDS = auto()  # It has no figures, but may as well be data.
    FIGURES = auto()  # It has figures, so it is most likely data.


# This many of the first and of the nearest rows of each kind are repeated, so that no kind crowds out another.
_REPEATED = {
    HeaderSign.TOP: (_MOST_TOP_ROWS, 1),
    HeaderSign.TITLE: (0, 2),
    HeaderSign.LABELS: (2, 3),
    HeaderSign.WORDS: (2, 3),
    HeaderSign.FIGURES: (1, 2),
}


def candidates(table: Sequence[Cells], *, has_top: bool = True) -> dict[int, HeaderSign]:
    """Returns the rows that could be headers, by their index. Without `has_top`, the rows start inside a table."""
    rows = [{column: text for column, text in cells.items() if text} for cells in table]
    kinds = [_kinds(row) for row in rows]
    counts = Counter(cell for row in rows for cell in row.items())
    found = {at: HeaderSign.TITLE for at, row in enumerate(rows) if len(row) == 1}
    for number, section in enumerate(_sections(rows)):
        first, before = rows[section.start], rows[max(0, section.start - LOOKED_AT) : section.start]
        is_data = _recurs(first, before) and _recurs(first, [rows[at] for at in section[2:LOOKED_AT]])
        top = section[: _header_length([table[at] for at in section[:LOOKED_AT]])]
        if has_top and number == 0:
            found |= dict.fromkeys(range(top.stop)[-_MOST_TOP_ROWS:], HeaderSign.TOP)
        elif section.start and not is_data:
            found |= {at: HeaderSign.FIGURES if "figure" in kinds[at].values() else HeaderSign.WORDS for at in top}
    for at, row in enumerate(rows):
        if len(row) < 2 or found.get(at) is HeaderSign.TOP:
            continue
        above, below = kinds[at - 1] if at else {}, kinds[at + 1] if at + 1 < len(rows) else {}
        labels = [column for column, kind in kinds[at].items() if _labels(kind, above.get(column), below.get(column))]
        has_own_label = any(counts[column, row[column]] < _COMMON for column in labels)
        if "figure" not in kinds[at].values() and labels:
            found[at] = HeaderSign.LABELS if has_own_label else HeaderSign.WORDS
        elif has_own_label:
            found[at] = HeaderSign.FIGURES
    return found


def repeated_above(rows: Sequence[str], found: Mapping[int, HeaderSign]) -> Iterator[list[int]]:
    """Yields for each row the indexes of the candidates to repeat above it. Of equal rows the nearest is given."""
    kept, indexes = defaultdict[HeaderSign, list[int]](list), list[int]()
    for at, row in enumerate(rows):
        yield indexes
        if kind := found.get(at):
            first, nearest = _REPEATED[kind]
            same_kind = [*(other for other in kept[kind] if rows[other] != row), at]
            kept[kind] = same_kind[:first] + same_kind[first:][-nearest:]
            indexes = sorted(other for each in kept.values() for other in each)


def _sections(rows: Sequence[Cells]) -> Iterator[range]:
    """Yields the runs of rows between empty rows and titles."""
    for is_full, run in groupby(range(len(rows)), lambda at: len(rows[at]) > 1):
        if is_full:
            indexes = list(run)
            yield range(indexes[0], indexes[-1] + 1)


def _header_length(table: Sequence[Cells]) -> int:
    """A header goes on past narrow rows, grouped columns and a row of units."""
    widths = [sum(map(bool, cells.values())) for cells in table]
    last = next(at for at, width in enumerate(widths) if width > max(widths) / 2)
    for at in range(last, min(last + 2, len(table) - 1)):
        texts, columns = list(table[at].values()), {column for cells in table[at + 1 :] for column in cells}
        is_grouped = any(one == other for one, other in pairwise(texts)) or widths[at] < len(columns) - 1
        names_units = not _has_digit(table[at + 1]) and all(map(_has_digit, table[at + 2 : at + 4]))
        if not (is_grouped or names_units):
            break
        last = at + 1
    return last + 1


def _recurs(row: Cells, near: Sequence[Cells]) -> bool:
    """Whether most of a row's texts come again in their columns, in rows that differ from it. A header's do not."""
    others = [other for other in near if other != row]
    return 2 * sum(any(other.get(column) == text for other in others) for column, text in row.items()) > len(row)


def _labels(kind: str, above: str | None, below: str | None) -> bool:
    """Whether a cell could label its column, given its own kind and those of its neighbours."""
    return kind != "figure" and any(other not in (None, "word", kind) for other in (above, below))


def _kinds(row: Cells) -> dict[str, str]:
    """A year counts as a word unless the row has other figures, since years often head columns."""
    kinds = {
        column: "date" if _DATE.match(text) else "figure" if _FIGURE.match(text) else "word"
        for column, text in row.items()
    }
    figures = [column for column, kind in kinds.items() if kind == "figure"]
    return kinds | dict.fromkeys(figures, "word") if all(_YEAR.fullmatch(row[each]) for each in figures) else kinds


def _has_digit(cells: Cells) -> bool:
    return any(map(_DIGIT.search, cells.values()))
