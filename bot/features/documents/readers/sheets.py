"""Excel's sheets, with each cell as the sheet shows it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.cell.text import InlineFont
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import from_excel

from bot.features.documents.readers.archives import (
    attribute,
    integer,
    is_on,
    name_of,
    omissions,
    related,
    streamed,
    xml_of,
)
from bot.features.documents.readers.drawings import side_text
from bot.features.documents.readers.grids import SheetLayout
from bot.features.documents.readers.number_formats import EAST_ASIAN_DATES, LAST_DAY, cell_text
from bot.features.documents.readers.pieces import Piece, left_out, omissions_of
from bot.features.documents.readers.symbols import in_unicode
from bot.features.documents.readers.tables import table_text
from bot.infra.typography.runs import Position, StyledRun, TextStyle, VisibleText

_MAIN_PART = "xl/workbook.xml"
_HEADER_CODES = re.compile(r'&(?:"[^"]*"|K\w{6}|\d+|[A-Z])')
_POSITIONS: dict[str, Position] = {"superscript": "raised", "subscript": "lowered"}
_YES = ("1", "true")
_MOST_COLUMNS = 16_384


@dataclass
class _Extras:
    """What openpyxl does not give when it streams a sheet."""

    layout: SheetLayout = field(default_factory=SheetLayout)
    margins: list[str] = field(default_factory=list)
    rich_texts: dict[str, Any] = field(default_factory=dict)  # These are by cell, such as "B2".
    rule_styles: set[int] = field(default_factory=set)  # Conditional formatting applies these.
    lacks_results: bool = False


def sheets(archive: ZipFile) -> Iterator[Piece]:
    parts, visible = related(archive, _MAIN_PART), VisibleText()
    paths = {
        each.get("name"): parts[attribute(each, "id")][1] for each in xml_of(archive, _MAIN_PART).find("{*}sheets")
    }
    styles = (xml_of(archive, path) for kind, path in parts.values() if kind == "styles")
    strikes = [is_on(each.find("{*}font/{*}strike")) for part in styles for each in part.iterfind("{*}dxfs/{*}dxf")]
    for sheet in load_workbook(archive.fp, read_only=True, data_only=True, rich_text=True).worksheets:
        if sheet.sheet_state != "visible":
            visible.omitted.add("hidden")
            continue
        with archive.open(path := paths[sheet.title]) as xml:
            extras = _extras(xml)
        sheet.reset_dimensions()  # Some programs state a sheet's size wrongly.
        rows = _rows(sheet, extras, visible)
        beside = [*side_text(archive, path, visible), *filter(None, extras.margins)]
        yield "sheet", sheet.title, table_text(extras.layout.shown(rows, visible)) + "\n".join(beside)
        yield from omissions(archive, path)
        if extras.lacks_results:
            yield left_out("formulas")
        if any(is_struck for at, is_struck in enumerate(strikes) if at in extras.rule_styles):
            yield left_out("rules", sheet.title)
    yield from omissions_of(visible)


def _rows(sheet: Any, extras: _Extras, visible: VisibleText) -> Iterator[list[str]]:
    for number, row in enumerate(sheet.iter_rows()):
        if all(cell.font.b for cell in row if cell.value is not None):
            extras.layout.bold_rows.add(number)
        yield [visible.join(_runs(cell, extras)) for cell in row]


def _extras(xml: IO[bytes]) -> _Extras:
    extras, row = _Extras(), 0
    for element in streamed(xml, "row", "col", "mergeCell", "cfRule", "headerFooter"):
        is_hidden = element.get("hidden") in _YES
        match name_of(element):
            case "row":
                row = integer(element, "r", row + 1)
                extras.layout.hidden_rows.update([row - 1] if is_hidden else [])
                extras.lacks_results |= any(map(_lacks_result, element.iter("{*}f")))
                for text in element.iter("{*}is"):
                    if text.find("{*}r") is not None:
                        extras.rich_texts[text.getparent().get("r")] = CellRichText.from_tree(text)
            case "col" if is_hidden:
                last = min(integer(element, "max", 0), _MOST_COLUMNS)
                extras.layout.hidden_columns.update(range(max(0, integer(element, "min", 1) - 1), last))
            case "mergeCell":
                left, top, right, bottom = range_boundaries(element.get("ref"))
                extras.layout.merged.append((range(top - 1, bottom), range(left - 1, right)))
            case "cfRule":
                extras.rule_styles.add(integer(element, "dxfId", -1))
            case "headerFooter":
                extras.margins += [_HEADER_CODES.sub(" ", text).strip() for text in element.itertext()]
    return extras


def _lacks_result(formula: Any) -> bool:
    cell = formula.getparent()
    return not cell.findtext("{*}v") and cell.get("t") != "str"


def _runs(cell: Any, extras: _Extras) -> list[StyledRun]:
    if cell.value is None:
        return []
    value, font = extras.rich_texts.get(cell.coordinate, cell.value) if extras.rich_texts else cell.value, cell.font
    if isinstance(value, CellRichText):
        return [_run(str(part), getattr(part, "font", font)) for part in value]
    if cell.style_array.numFmtId in EAST_ASIAN_DATES and isinstance(value, int | float) and 0 <= value < LAST_DAY:
        return [_run(cell_text(from_excel(value, cell.parent.parent.epoch), ""), font)]
    return [_run(cell_text(value, cell.number_format or ""), font)]


def _run(text: str, font: Any) -> StyledRun:
    name = (font.rFont if isinstance(font, InlineFont) else font.name) or ""
    return in_unicode(text, name), TextStyle(bool(font.strike), position=_POSITIONS.get(font.vertAlign, "baseline"))
