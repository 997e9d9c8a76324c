"""Excel's sheets, with each cell as the sheet shows it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from bot.features.documents.readers.archives import attribute, name_of, omissions, related, side_text, streamed, xml_of
from bot.features.documents.readers.pieces import Piece, left_out
from bot.features.documents.readers.tables import table_text

_MAIN_PART = "xl/workbook.xml"
_DIGITS = re.compile(r"[#0?][#0?,]*(?:\.[#0?]*,*)?|\.[#0?]+")
_NOT_A_DIGIT = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].')
_HEADER_CODES = re.compile(r'&(?:"[^"]*"|K\w{6}|\d+|[A-Z])')
_MOST_MERGED_ROWS = 1000


def sheets(archive: ZipFile) -> Iterator[Piece]:
    parts = related(archive, _MAIN_PART)
    paths = {
        each.get("name"): parts[attribute(each, "id")][1] for each in xml_of(archive, _MAIN_PART).find("{*}sheets")
    }
    for sheet in load_workbook(archive.fp, read_only=True, data_only=True).worksheets:
        path, merged, margins, uncomputed = paths[sheet.title], defaultdict[int, list[int]](list), [], False
        with archive.open(path) as xml:
            for element in streamed(xml, "row", "mergeCell", "headerFooter"):
                if name_of(element) == "row":
                    uncomputed |= any(map(_lacks_result, element.iter("{*}f")))
                elif name_of(element) == "mergeCell":
                    column, top, _, bottom = range_boundaries(element.get("ref"))
                    for row in range(top + 1, min(bottom, top + _MOST_MERGED_ROWS) + 1):
                        merged[row].append(column - 1)
                else:
                    margins += [_HEADER_CODES.sub(" ", text).strip() for text in element.itertext()]
        sheet.reset_dimensions()  # Some programs state a sheet's size wrongly.
        yield "sheet", sheet.title, "\n".join([table_text(_rows(sheet, merged)), *side_text(archive, path), *margins])
        yield from omissions(archive, path)
        if uncomputed:
            yield left_out("formulas")


def _lacks_result(formula: Any) -> bool:
    cell = formula.getparent()
    return not cell.findtext("{*}v") and cell.get("t") != "str"


def _rows(sheet: Any, merged: dict[int, list[int]]) -> Iterator[list[str]]:
    """Yields each row's texts. A cell that is merged downwards is repeated in each of its rows."""
    above: list[str] = []
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = ["" if cell.value is None else cell_text(cell.value, cell.number_format or "") for cell in row]
        for column in merged.get(number, ()):
            cells += [""] * (column + 1 - len(cells))
            cells[column] = "".join(above[column : column + 1])
        yield (above := cells)


def cell_text(value: object, number_format: str) -> str:
    """Formats a value as the sheet does. Dates are in ISO order, since a reader cannot tell 04/05 from 05/04."""
    seconds = "s" in number_format.lower()
    if isinstance(value, timedelta):
        minutes, second = divmod(round(abs(value.total_seconds())), 60)
        clock = f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}"
        return f"{clock}:{second:02}" if seconds else clock
    if isinstance(value, time):
        return value.isoformat("seconds" if seconds else "minutes")
    if isinstance(value, datetime):
        day = f"{value:%Y-%m-%d}"
        return day if value.time() == time.min else f"{day} {cell_text(value.time(), number_format)}"
    if isinstance(value, bool):
        return str(value).upper()
    return _number(value, number_format) if isinstance(value, int | float) else str(value)


def _number(value: float, number_format: str) -> str:
    literals: list[str] = []

    def put_aside(found: re.Match[str]) -> str:
        literals.append("".join(filter(None, found.groups())))
        return chr(0xE000 + len(literals) - 1)

    sections = _NOT_A_DIGIT.sub(put_aside, number_format).split(";")
    pattern = sections[1] if value < 0 and len(sections) > 1 else f"{'-' * (value < 0)}{sections[0]}"
    groups = _DIGITS.findall(pattern)
    if not groups or re.search("[Ee/]", pattern) or abs(value) >= 1e15:
        return f"{value:.15g}"
    if len(groups) > 1:  # The format is for a telephone number or a postcode.
        places = len(re.findall("[#0?]", pattern))
        digits = f"{abs(value):0{places}.0f}"
        filling = iter([digits[: len(digits) - places + 1], *digits[len(digits) - places + 1 :]])
        text = re.sub("[#0?]", lambda _: next(filling), pattern)
    else:
        whole, _, fraction = groups[0].rstrip(",").partition(".")
        scale = Decimal(100) ** ("%" in pattern) / 1000 ** (len(groups[0]) - len(groups[0].rstrip(",")))
        rounded = (Decimal(f"{abs(value):.15g}") * scale).quantize(Decimal(10) ** -len(fraction[:10]), ROUND_HALF_UP)
        integer, _, decimals = f"{rounded:{',' * (',' in whole)}f}".partition(".")
        decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
        text = pattern.replace(groups[0], f"{integer.zfill(whole.count('0'))}.{decimals}".rstrip("."))
    return text.translate({0xE000 + index: literal for index, literal in enumerate(literals)}).strip()
