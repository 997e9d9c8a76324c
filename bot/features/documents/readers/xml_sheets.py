"""The sheets of Excel's "XML Spreadsheet 2003", with each cell as the sheet shows it."""

import io
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from lxml import etree

from bot.features.documents.readers.archives import attribute, integer, name_of
from bot.features.documents.readers.grids import SheetLayout
from bot.features.documents.readers.number_formats import cell_text
from bot.features.documents.readers.pieces import Piece, omissions_of
from bot.features.documents.readers.symbols import in_unicode
from bot.features.documents.readers.tables import table_text
from bot.infra.typography.runs import Position, StyledRun, TextStyle, VisibleText

_MOST_COLUMNS, _MOST_ROWS = 16_384, 1_048_576
_DAY_ZERO = datetime(1899, 12, 31)  # A time of day is saved on this day.
_POSITIONS: dict[str, Position] = {"Superscript": "raised", "Sup": "raised", "Subscript": "lowered", "Sub": "lowered"}
_NAMED_FORMATS = {
    **dict.fromkeys(("General Date", "Short Date", "Medium Date", "Long Date"), ""),
    **dict.fromkeys(("Short Time", "Medium Time"), "h:mm"),
    **dict.fromkeys(("Standard", "Currency"), "#,##0.00"),
    **dict.fromkeys(("General Number", "Scientific"), "General"),
    "Long Time": "h:mm:ss",
    "Fixed": "0.00",
    "Percent": "0.00%",
    "Euro Currency": '"€"#,##0.00',
    "Yes/No": '"Yes";"Yes";"No"',
    "True/False": '"True";"True";"False"',
    "On/Off": '"On";"On";"Off"',
}

_Style = dict[str, str]  # These are the attributes of a style's font and of its number format.


def xml_sheets(content: bytes) -> Iterator[Piece]:
    book = etree.parse(io.BytesIO(content), etree.XMLParser(resolve_entities=False, remove_comments=True))
    styles, visible = dict[str, _Style](), VisibleText()
    for style in book.iterfind("{*}Styles/{*}Style"):
        parts = style.iterchildren("{*}Font", "{*}NumberFormat")
        own = {key.rpartition("}")[2]: value for part in parts for key, value in part.items()}
        styles[attribute(style, "ID")] = styles.get(attribute(style, "Parent") or "Default", {}) | own
    for sheet in book.iterfind("{*}Worksheet"):
        if sheet.findtext("{*}WorksheetOptions/{*}Visible") in ("SheetHidden", "SheetVeryHidden"):
            visible.omitted.add("hidden")
        else:
            yield "sheet", attribute(sheet, "Name"), _sheet_text(sheet, styles, visible)
    yield from omissions_of(visible)


def _sheet_text(sheet: Any, styles: dict[str, _Style], visible: VisibleText) -> str:
    layout, column_styles, rows = SheetLayout(), dict[int, str](), list[list[str]]()
    for columns, column in _placed(sheet.iterfind("{*}Table/{*}Column"), "Span", _MOST_COLUMNS):
        column_styles |= dict.fromkeys(columns, attribute(column, "StyleID"))
        layout.hidden_columns.update(columns if attribute(column, "Hidden") == "1" else ())
    for numbers, row in _placed(sheet.iterfind("{*}Table/{*}Row"), "Span", _MOST_ROWS):
        layout.hidden_rows.update(numbers if attribute(row, "Hidden") == "1" else ())
        rows += [[] for _ in range(numbers.start + 1 - len(rows))]
        for columns, cell in _placed(row.iterfind("{*}Cell"), "MergeAcross", _MOST_COLUMNS):
            name = attribute(cell, "StyleID") or attribute(row, "StyleID") or column_styles.get(columns.start)
            if (down := integer(cell, "MergeDown", 0)) or len(columns) > 1:
                layout.merged.append((range(numbers.start, numbers.start + down + 1), columns))
            text = visible.join(_runs(cell, styles.get(name or "Default", {})))
            rows[-1] += [*[""] * (columns.start - len(rows[-1])), text]
    return table_text(layout.shown(rows, visible))


def _placed(elements: Iterator[Any], span: str, most: int) -> Iterator[tuple[range, Any]]:
    """Yields each element with the places that it covers. It states its place only if it skips some."""
    start = 0
    for element in elements:
        start = max(start, integer(element, "Index", 0) - 1)
        end = start + 1 + max(0, integer(element, span, 0))
        if end > most:
            raise ValueError("The sheet is larger than Excel allows.")
        yield range(start, end), element
        start = end


def _runs(cell: Any, style: _Style) -> Iterator[StyledRun]:
    own = TextStyle(
        style.get("StrikeThrough") == "1", position=_POSITIONS.get(style.get("VerticalAlign", ""), "baseline")
    )
    for data in cell.iterfind("{*}Data"):
        if len(data):
            yield from _rich_runs(data, TextStyle(), style.get("FontName", ""))
        elif data.text:
            number_format = _NAMED_FORMATS.get(style.get("Format", ""), style.get("Format", ""))
            text = cell_text(_value(data.text, attribute(data, "Type"), number_format), number_format)
            yield in_unicode(text, style.get("FontName", "")), own
    for comment in cell.iterfind("{*}Comment/{*}Data") if own.is_read else ():
        yield from [(" [", TextStyle()), *_rich_runs(comment, TextStyle(), ""), ("]", TextStyle())]


def _rich_runs(element: Any, style: TextStyle, font: str) -> Iterator[StyledRun]:
    name, font = name_of(element), attribute(element, "Face") or font
    style = TextStyle(style.struck or name == "S", position=_POSITIONS.get(name, style.position))
    yield in_unicode(element.text or "", font), style
    for child in element:
        yield from _rich_runs(child, style, font)
        yield in_unicode(child.tail or "", font), style


def _value(text: str, kind: str, number_format: str) -> object:
    """Programs other than Excel sometimes give a word the type of a number or a date."""
    try:
        if kind == "DateTime":
            moment = datetime.fromisoformat(text).replace(tzinfo=None)
            if "[h" in number_format.lower():
                return moment - _DAY_ZERO
            return moment.time() if moment.date() == _DAY_ZERO.date() else moment
        return float(text) if kind == "Number" else text == "1" if kind == "Boolean" else text
    except ValueError:
        return text
