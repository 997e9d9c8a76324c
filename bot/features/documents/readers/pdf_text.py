"""Writes the text of a PDF's page, with each table in rows and columns."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from bot.features.documents.readers.pdf_layout import PageLayout
from bot.features.documents.readers.pdf_marks import MarkedText
from bot.features.documents.readers.pdf_tables import Cell, Table, tables_of
from bot.features.documents.readers.tables import table_text
from bot.infra.typography.runs import PLAIN, STRUCK_MARK, StyledRun, VisibleText

_LONGEST_MARGIN = 80  # A page's header or footer may stand between the parts of a table.
_STRUCK_LINES = re.compile(rf"(?m)(?<={re.escape(STRUCK_MARK)})(?: *\r?\n{re.escape(STRUCK_MARK)}(?= *\r?$))+")


class PdfText:
    """Reads the pages in order, since a table may go on from one to the next."""

    def __init__(self) -> None:
        self._open: tuple[Table, list[str]] | None = None  # This is the table that ended a page, with its top row.

    def of_page(self, page: Any, visible: VisibleText) -> str:
        text_page = page.get_textpage()
        marked = MarkedText(page, text_page)
        tables = tables_of(PageLayout(page, text_page, marked.text), marked.text)
        if not tables:
            self._open = None
        if marked.is_plain and not tables:
            return str(text_page.get_text_bounded())
        text = _STRUCK_LINES.sub("", "".join(self._blocks(marked, tables, visible))).rstrip()
        return (text + "\n" * text.endswith("|")).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _blocks(self, marked: MarkedText, tables: list[Table], visible: VisibleText) -> Iterator[str]:
        """Yields the text between the tables, and each table where its first word was."""
        owners = {
            at: number
            for number, table in enumerate(tables)
            for word in {word for row in table.rows for cell in row for word in cell}
            for at in range(word.start, word.end)
        }
        written = set[int]()
        for number, places in groupby(range(len(marked.text)), owners.get):
            if number is None:
                if text := visible.join(marked.runs(places)).strip():
                    self._open = self._open if len(text) <= _LONGEST_MARGIN else None
                    yield f"{text}\n"
            elif number not in written:
                self._open = None if written else self._open
                written.add(number)
                yield table_text(self._rows(tables[number], marked, visible))

    def _rows(self, table: Table, marked: MarkedText, visible: VisibleText) -> list[list[str]]:
        """A table that goes on gets its top row again, or else a column that is empty on this page would be lost."""

        def texts(table: Table) -> list[list[str]]:
            return [[visible.join(_cell_runs(marked, cell)) for cell in row] for row in table.rows]

        if self._open and (continued := table.under(self._open[0].columns)):
            top, rows = self._open[1], texts(continued)
            if _has_figures(rows[0]) and not _has_figures(top):
                return [top, *rows]
        rows = texts(table)
        self._open = table, rows[0]
        return rows


def _has_figures(row: list[str]) -> bool:
    return any(sign.isnumeric() for cell in row for sign in cell)


def _cell_runs(marked: MarkedText, cell: Cell) -> Iterator[StyledRun]:
    end = cell[0].start if cell else 0
    for word in cell:
        if word.start < end or any(marked.runs(range(end, word.start))):
            yield " ", PLAIN
        yield from marked.runs(range(word.start, end := word.end))
