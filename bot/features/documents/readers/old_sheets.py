"""The sheets of Excel 97 to 2003 (.xls), with each cell as the sheet shows it."""

import io
import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import xlrd

from bot.features.documents.readers.grids import SheetLayout
from bot.features.documents.readers.number_formats import EAST_ASIAN_DATES, LAST_DAY, cell_text
from bot.features.documents.readers.pieces import ParseFailed, Piece, left_out, omissions_of
from bot.features.documents.readers.symbols import in_unicode
from bot.features.documents.readers.tables import table_text
from bot.infra.typography.runs import Position, StyledRun, TextStyle, VisibleText

_POSITIONS: dict[int, Position] = {1: "raised", 2: "lowered"}
_BOLD = 700
_PICTURE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff[\xe0\xe1]..(?:JFIF|Exif)", re.DOTALL)
_DURATION = re.compile(r"\[(?:h+|m+|s+)\]", re.IGNORECASE)


def old_sheets(content: bytes) -> Iterator[Piece]:
    try:
        # The library would write its warnings to standard output, which carries the result.
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        raise ParseFailed("encrypted" if "encrypted" in str(error) else "broken") from None
    visible = VisibleText()
    for sheet in book.sheets():
        if sheet.visibility:
            visible.omitted.add("hidden")
            continue
        layout = SheetLayout(
            [(range(top, bottom), range(left, right)) for top, bottom, left, right in sheet.merged_cells],
            {number for number, row in sheet.rowinfo_map.items() if row.hidden},
            {number for number, column in sheet.colinfo_map.items() if column.hidden},
            {number for number in range(sheet.nrows) if _is_bold(sheet, number)},
        )
        rows = (
            [visible.join(_runs(sheet, row, column)) for column in range(sheet.row_len(row))]
            for row in range(sheet.nrows)
        )
        notes = (
            f"{xlrd.cellname(*cell)}: {visible.join(_styled(book, note.text, 0, note.rich_text_runlist))}"
            for cell, note in sheet.cell_note_map.items()
        )
        yield "sheet", sheet.name, table_text(layout.shown(rows, visible)) + "\n".join(notes)
    if _PICTURE.search(content):
        yield left_out("pictures")
    yield from omissions_of(visible)


def _is_bold(sheet: Any, row: int) -> bool:
    styles = (sheet.book.xf_list[cell.xf_index] for cell in sheet.row(row) if cell.value != "")
    return all(sheet.book.font_list[style.font_index].weight >= _BOLD for style in styles)


def _runs(sheet: Any, row: int, column: int) -> list[StyledRun]:
    book, cell = sheet.book, sheet.cell(row, column)
    if cell.value == "":
        return []
    style = book.xf_list[cell.xf_index]
    number_format = getattr(book.format_map.get(style.format_key), "format_str", None) or ""
    text = cell_text(_value(cell, style.format_key, number_format, book.datemode), number_format)
    return _styled(book, text, style.font_index, sheet.rich_text_runlist_map.get((row, column), []))


def _value(cell: Any, format_key: int, number_format: str, datemode: int) -> object:
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(cell.value, "#N/A")
    is_date = cell.ctype == xlrd.XL_CELL_DATE or (cell.ctype == xlrd.XL_CELL_NUMBER and format_key in EAST_ASIAN_DATES)
    if isinstance(cell.value, float) and _DURATION.search(number_format) and abs(cell.value) < LAST_DAY:
        return timedelta(days=cell.value)
    if not is_date or not 0 <= cell.value < LAST_DAY:
        return cell.value
    moment = xlrd.xldate_as_datetime(cell.value, datemode)
    return moment.time() if cell.value < 1 else moment


def _styled(book: Any, text: str, first_font: int, changes: list[tuple[int, int]]) -> list[StyledRun]:
    """`changes` gives each font with the place where it starts, which counts UTF-16's units."""
    units, starts = text.encode("utf-16-le", "surrogatepass"), [(0, first_font), *changes]
    runs = []
    for (start, index), end in zip(starts, [*(start for start, _ in changes), len(units)], strict=True):
        font, part = book.font_list[index], units[2 * start : 2 * end].decode("utf-16-le", "replace")
        style = TextStyle(bool(font.struck_out), position=_POSITIONS.get(font.escapement, "baseline"))
        runs.append((in_unicode(part, font.name), style))
    return runs
