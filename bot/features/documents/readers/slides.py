"""PowerPoint's slides, with their speaker notes and comments."""

from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from lxml import etree

from bot.features.documents.readers.archives import name_of, omissions, related, side_text, xml_of
from bot.features.documents.readers.pieces import Piece
from bot.features.documents.readers.tables import table_text

_MAIN_PART = "ppt/presentation.xml"


def slides(archive: ZipFile) -> Iterator[Piece]:
    parts = related(archive, _MAIN_PART)
    listed = xml_of(archive, _MAIN_PART).iterfind("{*}sldIdLst/{*}sldId")
    paths = (parts[id][1] for slide in listed for key, id in slide.items() if key.endswith("}id"))
    for number, path in enumerate(paths, 1):
        notes = [note for kind, note in related(archive, path).values() if kind == "notesSlide"]
        lines = [line for part in (path, *notes) for line in _lines(xml_of(archive, part))]
        yield "slide", str(number), "\n".join([*lines, *side_text(archive, path)])
        yield from omissions(archive, path)


def _lines(slide: Any) -> Iterator[str]:
    etree.strip_elements(slide, "{*}Fallback")
    for element in slide.iter("{*}tbl", "{*}txBody"):
        if name_of(element) == "tbl":
            yield table_text(_rows(element))
        elif name_of(element.getparent()) != "tc":
            yield _text(element)


def _rows(table: Any) -> Iterator[list[str]]:
    above: dict[int, str] = {}
    for row in table.iterfind("{*}tr"):
        cells = enumerate(row.iterfind("{*}tc"))
        above = {column: above.get(column, "") if cell.get("vMerge") else _text(cell) for column, cell in cells}
        yield list(above.values())


def _text(body: Any) -> str:
    marks = body.iter("{*}p", "{*}br", "{*}t")
    visible = (mark for mark in marks if mark.getparent().get("type") != "slidenum")
    return "".join(mark.text or "" if name_of(mark) == "t" else "\n" for mark in visible).strip()
