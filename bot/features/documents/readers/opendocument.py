"""OpenDocument text, sheets and slides. A cell holds its text as it is shown."""

from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from bot.features.documents.readers.archives import attribute, name_of, streamed, xml_of
from bot.features.documents.readers.pieces import ParseFailed, Piece, left_out
from bot.features.documents.readers.tables import table_text

_MARKS = {"s": " ", "tab": "\t", "line-break": "\n"}
_UNSEEN = ("note-citation", "date", "creator-initials", "binary-data", "tracked-changes", "page-number")
_MOST_REPEATS = 1000  # The empty rest of a sheet is one row, repeated a million times.


def opendocument(archive: ZipFile) -> Iterator[Piece]:
    names = archive.namelist()
    if "META-INF/manifest.xml" in names and b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise ParseFailed("encrypted")
    lines, rows, slides, merged = list[str](), list[list[str]](), 0, dict[int, tuple[str, int]]()
    with archive.open("content.xml") as xml:
        holders = ("p", "h", "table-row", "tracked-changes")
        for element in streamed(xml, "p", "h", "table-row", "table", "page", inside=holders):
            match name_of(element):
                case "table-row":
                    cells = _cells(element, merged)
                    rows += [cells] * _repeats(element, "number-rows-repeated") if any(cells) else []
                case "table" if name_of(element.getparent()) == "spreadsheet":
                    yield "sheet", attribute(element, "name"), "\n".join([table_text(rows), *lines])
                    lines, rows = [], []
                case "table":
                    lines, rows = [*lines, table_text(rows)], []
                case "page":
                    yield "slide", str(slides := slides + 1), "\n".join(lines)
                    lines = []
                case _:
                    lines.append(_text(element))
    margins = xml_of(archive, "styles.xml").iterfind(".//{*}master-page//{*}p") if "styles.xml" in names else ()
    is_text = bool(lines)  # A sheet's margins hold only placeholders.
    yield "", "", "\n".join([*lines, *dict.fromkeys(map(_text, margins if is_text else ()))])
    for folder, what in (("Pictures/", "pictures"), ("Object ", "objects")):
        if any(name.startswith(folder) and name != folder for name in names):
            yield left_out(what)


def _cells(row: Any, merged: dict[int, tuple[str, int]]) -> list[str]:
    """Returns a row's texts. `merged` maps a column to the text merged downwards in it and the rows it has left."""
    cells: list[str] = []
    for cell in row:
        text = _text(cell)
        if (more := _repeats(cell, "number-rows-spanned") - 1) > 0:
            merged[len(cells)] = text, more + 1
        cells += [text] * _repeats(cell, "number-columns-repeated")
    for column, (text, left) in list(merged.items()):
        cells[column : column + 1] = [text]
        merged[column] = text, left - 1
        if left == 1:
            del merged[column]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _repeats(element: Any, name: str) -> int:
    return min(int(attribute(element, name) or 1), _MOST_REPEATS)


def _text(element: Any) -> str:
    def inner(child: Any) -> str:
        name = name_of(child)
        if name in _UNSEEN and not (name == "date" and name_of(element) != "annotation"):
            return ""
        if name in ("note", "annotation"):
            return f" [{' '.join(_text(child).split())}]"
        return _MARKS.get(name) or (f"\n{_text(child)}" if name in ("p", "h") else _text(child))

    return (element.text or "") + "".join(inner(child) + (child.tail or "") for child in element)
