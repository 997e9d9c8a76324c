"""PowerPoint's slides, with their speaker notes and comments."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any
from zipfile import ZipFile

from lxml import etree

from bot.features.documents.readers.archives import integer, name_of, omissions, related, xml_of
from bot.features.documents.readers.drawings import drawn_text, side_text
from bot.features.documents.readers.pieces import Piece, omissions_of, picture
from bot.features.documents.readers.tables import TableCell, table_text, unmerged
from bot.infra.typography.runs import VisibleText

_MAIN_PART = "ppt/presentation.xml"
_YES = ("1", "true")


def slides(archive: ZipFile) -> Iterator[Piece]:
    parts, visible, template = related(archive, _MAIN_PART), VisibleText(), cache(partial(xml_of, archive))
    listed = xml_of(archive, _MAIN_PART).iterfind("{*}sldIdLst/{*}sldId")
    paths = (parts[id][1] for slide in listed for key, id in slide.items() if key.endswith("}id"))
    for number, path in enumerate(paths, 1):
        if (slide := xml_of(archive, path)).get("show") in ("0", "false"):
            visible.omitted.add("hidden")
            continue
        notes = [xml_of(archive, note) for kind, note in related(archive, path).values() if kind == "notesSlide"]
        lines = [*_lines(slide, list(_templates(archive, path, template)), visible)]
        lines += [line for note in notes for line in _lines(note, [], visible)]
        yield "slide", str(number), "\n".join(filter(None, [*lines, *side_text(archive, path, visible)]))
        yield from omissions(archive, path)
    yield from omissions_of(visible)


def _templates(archive: ZipFile, path: str, parsed: Callable[[str], Any]) -> Iterator[Any]:
    """Yields a slide's layout, and then its master."""
    for wanted in ("slideLayout", "slideMaster"):
        if path := next((found for kind, found in related(archive, path).values() if kind == wanted), ""):
            yield parsed(path)


def _lines(slide: Any, templates: list[Any], visible: VisibleText) -> Iterator[str]:
    etree.strip_elements(slide, "{*}Fallback")
    for shape in [each.getparent().getparent() for each in slide.iter("{*}cNvPr") if each.get("hidden") in _YES]:
        visible.omitted.add("hidden")
        shape.clear()
    for element in slide.iter("{*}tbl", "{*}txBody", "{*}cNvPr"):
        if name_of(element) == "tbl":
            yield table_text(unmerged(_cells(row, visible) for row in element.iterfind("{*}tr"))).removesuffix("\n")
        elif name_of(element) == "cNvPr":
            yield picture(element.get("descr")).strip()
        elif name_of(element.getparent()) != "tc":
            yield drawn_text(element, visible, list(_list_styles(element.getparent(), templates)))


def _list_styles(shape: Any, templates: list[Any]) -> Iterator[Any]:
    """Yields the styles that a placeholder inherits."""
    if (own := shape.find(".//{*}ph")) is None:
        return
    is_title = own.get("type") in ("title", "ctrTitle")
    for template in templates:
        key = "idx" if name_of(template) == "sldLayout" else "type"
        wanted = own.get("idx") if key == "idx" else "title" if is_title else own.get("type", "body")
        for other in template.iterfind(".//{*}sp"):
            if (placeholder := other.find(".//{*}ph")) is not None and placeholder.get(key) == wanted:
                yield from other.iterfind("{*}txBody/{*}lstStyle")
        yield from template.iterfind("{*}txStyles/{*}titleStyle" if is_title else "{*}txStyles/{*}bodyStyle")


def _cells(row: Any, visible: VisibleText) -> Iterator[TableCell]:
    for cell in row.iterfind("{*}tc"):
        if cell.get("hMerge") not in _YES and cell.get("vMerge") not in _YES:
            text = "".join(drawn_text(body, visible) for body in cell.iterfind("{*}txBody"))
            yield TableCell(text, integer(cell, "gridSpan", 1), integer(cell, "rowSpan", 1))
