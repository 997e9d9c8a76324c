"""Finds the tables of a PDF's page, from its ruled lines or from gaps that line up."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import pairwise, product
from statistics import mean
from typing import NamedTuple

from bot.features.documents.readers.pdf_layout import Box, PageLayout, Word

Cell = list[Word]
_Cells = list[list[Cell]]
_Span = tuple[float, float]

_NEAR = 4.0  # Lines within this many points of each other are one line, or meet.
_MOST_RULES = 600  # A page with more separate lines is a drawing.
_TALLEST_WORD = 200  # In points.
_MOST_WRAPPED = 8  # Without ruled lines, a cell may have this many lines. A longer stack is a column of prose.
# These are in heights of a line of text.
_TIGHT_CELL_GAP, _CELL_GAP, _ROW_GAP, _WRAP_GAP, _PROSE_WIDTH = 0.15, 0.7, 2.5, 0.3, 9
_LIST_LABEL = re.compile(r"\W|o|\(?\w{1,4}[.)]|\[\d+\]|\d{1,3}|\d+(?:\.\d+)+\.?")


class _Phrase(NamedTuple):
    """Words that follow each other on a line without a wide gap."""

    words: list[Word]
    box: Box


_Row = list[_Phrase]


class Table(NamedTuple):
    rows: _Cells
    columns: list[_Span]  # Each has its left and its right edge.

    def under(self, columns: list[_Span]) -> "Table | None":
        """Returns this table in the columns of another, or None unless each of its own fits a different one."""
        rows: _Cells = [[[] for _ in columns] for _ in self.rows]
        used = set[int]()
        for own, (left, right) in enumerate(self.columns):
            if any(row[own] for row in self.rows):
                fitting = [at for at, other in enumerate(columns) if min(right, other[1]) > max(left, other[0]) + 1]
                if len(fitting) != 1 or fitting[0] in used:
                    return None
                used.add(fitting[0])
                for cells, row in zip(rows, self.rows, strict=True):
                    cells[fitting[0]] = row[own]
        return Table(rows, columns)


def tables_of(layout: PageLayout, text: str) -> list[Table]:
    """Returns the tables in the order of their first words."""
    rules = layout.rules()
    is_ruled = len({rule.width > rule.height for rule in rules}) == 2
    if not (is_ruled or layout.may_have_columns()):
        return []
    words, tables = layout.words(), []
    grids = _grids(_without_decorations(rules, words)) if is_ruled else ()
    for grid in sorted(grids, key=lambda grid: grid.box.width * grid.box.height):
        if rows := grid.rows([word for word in words if grid.holds(word)], text):
            tables.append(Table(rows, grid.columns))
            words = [word for word in words if not grid.holds(word)]
    runs = map(_without_last_lines, _aligned_runs(_rows(_phrases(words))))
    tables += [_in_columns(rows, text) for rows in runs if _is_table(rows, text)]
    return sorted(tables, key=lambda table: min(word.start for cell in table.rows[0] for word in cell))


def _without_decorations(rules: list[Box], words: list[Word]) -> list[Box]:
    """Leaves out the lines that strike words out or underline them."""
    by_height = defaultdict[int, list[Box]](list)
    for box in (word.box for word in words if word.box.height < _TALLEST_WORD):
        for height in range(int(box.bottom), int(box.top) + 1):
            by_height[height].append(box)

    def decorates(rule: Box, word: Box) -> bool:
        is_through = abs(_middle(rule)[1] - _middle(word)[1]) < word.height / 4 and rule.left < word.right
        return abs(rule.left - word.left) < 0.5 or (is_through and word.left < rule.right)

    def is_decoration(rule: Box) -> bool:
        return rule.width > rule.height and any(decorates(rule, word) for word in by_height[int(_middle(rule)[1])])

    return [rule for rule in rules if not is_decoration(rule)]


def _around(boxes: Iterable[Box]) -> Box:
    return reduce(Box.joined, boxes)


def _middle(box: Box) -> tuple[float, float]:
    return (box.left + box.right) / 2, (box.bottom + box.top) / 2


def _merged(spans: Iterable[_Span], gap: float) -> list[_Span]:
    found: list[_Span] = []
    for start, end in sorted(spans):
        if found and start - found[-1][1] <= gap:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found


class _Rule(NamedTuple):
    """A line at one height, or at one distance from the left, and how far it runs the other way."""

    at: float
    start: float
    end: float

    def reaches(self, place: float, slack: float = 0) -> bool:
        return self.start - slack <= place <= self.end + slack


class _Grid:
    """Ruled lines that meet. A side may be open."""

    def __init__(self, level: list[_Rule], upright: list[_Rule]) -> None:
        self._level, self._upright = level, upright
        self._xs, self._ys = self._edges(upright, level), self._edges(level, upright)
        self.box = Box(self._xs[0], self._ys[0], self._xs[-1], self._ys[-1])
        self.columns = list(pairwise(self._xs))

    @staticmethod
    def _edges(rules: list[_Rule], crossing: list[_Rule]) -> list[float]:
        places = sorted({rule.at for rule in rules})
        first, last = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
        return [first] * (first < places[0] - 2 * _NEAR) + places + [last] * (last > places[-1] + 2 * _NEAR)

    def holds(self, word: Word) -> bool:
        x, y = _middle(word.box)
        return self.box.left < x < self.box.right and self.box.bottom < y < self.box.top

    def rows(self, words: list[Word], text: str) -> _Cells:
        """Returns no rows if the lines only frame prose. A merged cell is in each place that it covers."""
        cells = defaultdict[tuple[range, range], Cell](list)
        for word in words:
            x, y = _middle(word.box)
            cells[self._between(self._ys, self._level, y, x), self._between(self._xs, self._upright, x, y)].append(word)
        if len({columns.start for _, columns in cells}) < 2:
            return []
        bands: _Cells = [[[] for _ in self._xs[1:]] for _ in self._ys[1:]]
        for (down, across), cell in cells.items():
            for row, column in product(down, across):
                bands[row][column] += cell
        bands = [band for band in reversed(bands) if any(band)]
        lines = [_lines(band) for band in bands]
        body = max(range(len(bands)), key=lambda at: len(lines[at]))
        is_most = len(lines[body]) > max(1, sum(map(len, lines)) / 2)
        if is_most and all(_is_prose(list(_phrases(cell))) for cell in bands[body] if cell):
            return bands if len(bands) > 1 and len(lines[body]) <= _MOST_WRAPPED else []
        # A statement often has lines between its columns, but none between its rows, or only between groups of them.
        rows: _Cells = []
        for at, band in enumerate(bands):
            labelled = [line[1:] for line in lines[at] if line[0] and any(line[1:])]
            has_rows = sum(any(_has_digits(cell, text) for cell in line) for line in labelled) > 1
            is_body = is_most and at == body and (len(labelled) > 1 or len(lines[at]) > _MOST_WRAPPED)
            rows += lines[at] if has_rows or is_body else [band]
        return rows

    @staticmethod
    def _between(edges: list[float], rules: list[_Rule], place: float, along: float) -> range:
        """Returns the rows or the columns between the nearest lines on either side of a place."""
        drawn = [rule.at for rule in rules if rule.reaches(along)]
        first = max((at for at in drawn if at <= place), default=edges[0])
        last = min((at for at in drawn if at > place), default=edges[-1])
        return range(bisect_left(edges, first), bisect_left(edges, last))


def _lines(band: list[Cell]) -> _Cells:
    """Splits a row of cells into its lines of text."""
    lines: list[tuple[Box, list[Cell]]] = []
    placed = ((word, column) for column, cell in enumerate(band) for word in cell)
    for word, column in sorted(placed, key=lambda each: -each[0].box.top):
        if not (lines and lines[-1][0].is_level_with(word.box)):
            lines.append((word.box, [[] for _ in band]))
        lines[-1][1][column].append(word)
    return [[sorted(cell) for cell in cells] for _, cells in lines]


def _grids(boxes: list[Box]) -> Iterator[_Grid]:
    level = _whole_rules(_Rule(_middle(box)[1], box.left, box.right) for box in boxes if box.width > box.height)
    upright = _whole_rules(_Rule(_middle(box)[0], box.bottom, box.top) for box in boxes if box.width < box.height)
    groups: list[tuple[set[_Rule], list[_Rule]]] = []
    for rule in upright if len(level) + len(upright) <= _MOST_RULES else ():
        met = {other for other in level if rule.reaches(other.at, _NEAR) and other.reaches(rule.at, _NEAR)}
        joined = [group for group in groups if group[0] & met]
        groups = [group for group in groups if not group[0] & met]
        groups.append((met.union(*(each for each, _ in joined)), [rule, *(r for _, each in joined for r in each)]))
    grids = (_Grid(list(met), rules) for met, rules in groups if met)
    return (grid for grid in grids if len(grid.columns) > 1)


def _whole_rules(pieces: Iterable[_Rule]) -> list[_Rule]:
    """Joins the pieces of each line, since many programs draw each cell's border by itself."""
    pieces = list(pieces)
    places = _merged(((piece.at, piece.at) for piece in pieces), _NEAR)
    starts, spans = [start for start, _ in places], defaultdict[float, list[_Span]](list)
    for piece in pieces:
        spans[mean(places[bisect_right(starts, piece.at) - 1])].append((piece.start, piece.end))
    return [_Rule(at, *span) for at, each in spans.items() for span in _merged(each, _NEAR)]


def _phrases(words: list[Word]) -> Iterator[_Phrase]:
    phrase: list[Word] = []
    for word in words:
        if phrase and not _follows(phrase[-1].box, word):
            yield _Phrase(phrase, _around(each.box for each in phrase))
            phrase = []
        phrase.append(word)
    if phrase:
        yield _Phrase(phrase, _around(each.box for each in phrase))


def _follows(last: Box, word: Word) -> bool:
    gap = max(word.box.left - last.right, last.left - word.box.right) / max(last.height, word.box.height, 1)
    return last.is_level_with(word.box) and gap < (_TIGHT_CELL_GAP if word.is_detached else _CELL_GAP)


def _rows(phrases: Iterable[_Phrase]) -> list[_Row]:
    """Follows the order of the file, which gives a table row by row, but prose one whole column after another."""
    rows: list[_Row] = []
    for phrase in phrases:
        recent = range(max(0, len(rows) - _MOST_WRAPPED), len(rows))
        beside = next((at for at in recent if _around(each.box for each in rows[at]).is_level_with(phrase.box)), None)
        if beside is not None:
            rows[beside:] = [[*(each for row in rows[beside:] for each in row), phrase]]
        elif rows and _is_wrapped_from(rows[-1], phrase.box):
            rows[-1].append(phrase)
        else:
            rows.append([phrase])
    return rows


def _is_wrapped_from(row: _Row, box: Box) -> bool:
    """Whether a line goes on with a row's last cell. A single word above it would not have wrapped."""
    above = row[-1].box
    is_under = box.left < above.right and above.left < box.right and box.left > row[0].box.right
    return is_under and abs(above.bottom - box.top) < _WRAP_GAP * box.height and len(row[-1].words) > 1


def _columns(rows: Iterable[_Row]) -> list[_Span]:
    return _merged(((phrase.box.left, phrase.box.right) for row in rows for phrase in row), _NEAR / 2)


def _aligned_runs(rows: list[_Row]) -> Iterator[list[_Row]]:
    """Yields the runs of rows in which nothing bridges the gap between two cells of another row."""
    run: list[_Row] = []
    columns: list[_Span] = []
    for row in rows:
        own = _columns([row])
        shared = _merged([*columns, *own], _NEAR / 2)
        if run and _is_close_below(run[-1], row) and _stay_apart(own, shared) and _stay_apart(columns, shared):
            run, columns = [*run, row], shared
        else:
            yield run
            run, columns = ([row], own) if len(own) > 1 else ([], [])
    yield run


def _is_close_below(above: _Row, row: _Row) -> bool:
    gap = min(phrase.box.bottom for phrase in above) - max(phrase.box.top for phrase in row)
    return -1 < gap / max(row[0].box.height, 1) < _ROW_GAP


def _stay_apart(spans: list[_Span], columns: list[_Span]) -> bool:
    return len({_column_of(left, columns) for left, _ in spans}) == len(spans)


def _column_of(left: float, columns: list[_Span]) -> int:
    return bisect_right(columns, left, key=lambda column: column[0]) - 1


def _is_prose(phrases: list[_Phrase]) -> bool:
    return mean(phrase.box.width / max(phrase.box.height, 1) for phrase in phrases) > _PROSE_WIDTH


def _without_last_lines(rows: list[_Row]) -> list[_Row]:
    """Leaves out the short lines that follow a table."""
    columns = _columns(rows)
    last = max((at for at, row in enumerate(rows) if not _is_only_in_first(row, columns)), default=-1)
    return rows[: last + 1]


def _is_only_in_first(row: _Row, columns: list[_Span]) -> bool:
    return all(_column_of(phrase.box.left, columns) == 0 for phrase in row)


def _is_table(rows: list[_Row], text: str) -> bool:
    """A list has aligned gaps too, and so has prose that is justified or in columns."""
    full, columns = [row for row in rows if len(_columns([row])) > 1], _columns(rows)
    if len(full) < 2 or 2 * sum(_is_only_in_first(row, columns) for row in rows) > len(rows):
        return False
    stacks = defaultdict[int, list[_Phrase]](list)
    for phrase in (phrase for row in rows for phrase in row):
        stacks[_column_of(phrase.box.left, columns)].append(phrase)
    labels = (text[phrase.words[0].start : phrase.words[-1].end] for phrase in stacks[0])
    is_list = 2 in (len(columns), len(rows)) and all(map(_LIST_LABEL.fullmatch, labels))
    has_digits = any(_has_digits(phrase.words, text) for row in rows for phrase in row)
    is_justified = not has_digits and all(_is_justified(row, columns[0][0], columns[-1][1]) for row in full)
    return not (is_list or is_justified or all(map(_is_prose, stacks.values())))


def _has_digits(words: list[Word], text: str) -> bool:
    return any(sign.isnumeric() for word in words for sign in text[word.start : word.end])


def _is_justified(row: _Row, left: float, right: float) -> bool:
    gaps = [second.box.left - first.box.right for first, second in pairwise(row)]
    return max(max(gaps) - min(gaps), row[0].box.left - left, right - row[-1].box.right) < 1.5


def _in_columns(rows: list[_Row], text: str) -> Table:
    columns = _columns(rows)
    table: _Cells = [[[] for _ in columns] for _ in rows]
    for cells, row in zip(table, rows, strict=True):
        for phrase in row:
            cells[_column_of(phrase.box.left, columns)] += phrase.words
    # Figures that are set to the right may lie wholly beyond their heading, which is set to the left.
    has_heading = not any(_has_digits(cell, text) for cell in table[0])
    for first, second in pairwise(range(len(columns) * has_heading)):
        holds_figures = all(_has_digits(cells[second], text) for cells in table if cells[second])
        if holds_figures and table[0][first] and not any(cells[first] for cells in table[1:]):
            table[0][first], table[0][second] = [], table[0][first]
    return Table(table, columns)
