"""The pages of a Word file, with its notes and comments where they are anchored."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import IO, Any
from zipfile import ZipFile

from lxml import etree

from bot.features.documents.readers.archives import attribute, name_of, omissions, related, side_text, streamed, xml_of
from bot.features.documents.readers.pieces import Piece
from bot.features.documents.readers.tables import table_text

_MAIN_PART = re.compile(r"word/document\d*\.xml")
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_REFERENCES = {"footnoteReference": "footnotes", "endnoteReference": "endnotes", "commentReference": "comments"}
_IN_A_RUN = [f"{{*}}{name}" for name in ("t", "lastRenderedPageBreak", *_MARKS, *_REFERENCES)]
# These hold a second copy of a text box, tab stops, and moved text in its old place.
_UNSEEN = ("{*}Fallback", "{*}pPr", "{*}moveFrom")
_MOST_COLUMNS = 63  # Word allows no more.

_Notes = dict[tuple[str, str], str]


@dataclass
class _Block:
    """A paragraph or a table, with the page breaks of each kind that come before its first word, and after."""

    text: str = ""
    before: Counter[str] = field(default_factory=Counter)
    after: Counter[str] = field(default_factory=Counter)


def word_pages(archive: ZipFile) -> Iterator[Piece]:
    """Yields the pages. Word records where they broke when it last saved; other programs give only typed breaks."""
    main = min(filter(_MAIN_PART.fullmatch, archive.namelist()))
    parts = related(archive, main)
    notes = _notes(archive, parts)
    with archive.open(main) as xml:
        blocks = [block for block in _blocks(xml, notes) if block.text or block.before]
    kind = "rendered" if any(block.before["rendered"] or block.after["rendered"] for block in blocks) else "typed"
    page, lines = 1, []
    for block in blocks:
        lines.append((page + block.before[kind], block.text))
        page += block.before[kind] + block.after[kind]
    for number, on_page in groupby(lines, lambda line: line[0]):
        yield "page", str(number), "\n".join(text for _, text in on_page)
    margins = (_text(xml_of(archive, path)) for part, path in parts.values() if part in ("header", "footer"))
    rest = [*margins, *notes.values(), *side_text(archive, main, ("diagramData", "chart"))]
    yield "", "", "\n".join(dict.fromkeys(rest))
    yield from omissions(archive, main)


def _notes(archive: ZipFile, parts: Mapping[str, tuple[str, str]]) -> _Notes:
    return {
        (kind, attribute(note, "id")): ": ".join(filter(None, [attribute(note, "author"), text]))
        for kind, path in parts.values()
        if kind in _REFERENCES.values()
        for note in xml_of(archive, path)
        if (text := _text(note))
    }


def _text(element: Any) -> str:
    etree.strip_elements(element, *_UNSEEN)
    return _read(element, {}).text.strip()


def _blocks(xml: IO[bytes], notes: _Notes) -> Iterator[_Block]:
    table, rows = _Block(), list[list[str]]()
    for element in streamed(xml, "p", "tr", "tbl", inside=("p", "tr")):
        etree.strip_elements(element, *_UNSEEN)
        if name_of(element) == "p":
            yield _read(element, notes)
        elif name_of(element) == "tr":
            rows.append(_cells(element, table, rows[-1] if rows else None, notes))
        else:
            table.text = table_text(rows)
            yield table
            table, rows = _Block(), []


def _cells(row: Any, table: _Block, above: list[str] | None, notes: _Notes) -> list[str]:
    """Returns a row's texts, and adds its page breaks to the table's. Word may repeat a break in each cell."""
    texts, before, after = list[str](), Counter[str](), Counter[str]()
    for cell in row.xpath("*[local-name()='tc'] | *[local-name()='sdt']/*/*[local-name()='tc']"):
        content, span = _read(cell, notes), cell.find("{*}tcPr/{*}gridSpan")
        merge = cell.find("{*}tcPr/{*}vMerge")
        if merge is not None and attribute(merge, "val") != "restart" and above:
            content.text = "".join(above[len(texts) : len(texts) + 1])
        texts += [content.text, *[""] * (min(int(span.values()[0]), _MOST_COLUMNS) - 1 if span is not None else 0)]
        before, after = before | content.before, after | content.after
    (table.before if above is None else table.after).update(before)
    table.after.update(after)
    return texts


def _read(element: Any, notes: _Notes) -> _Block:
    """Returns an element's text and page breaks. The notes that it refers to are taken out of `notes`."""
    block, pieces, referred = _Block(), list[str](), list[str]()
    for child in element.iter("{*}p", *_IN_A_RUN):
        name = name_of(child)
        if name == "t":
            pieces += [child.text] if child.text else []
        elif name in _REFERENCES:
            referred += filter(None, [notes.pop((_REFERENCES[name], attribute(child, "id")), None)])
        elif name == "lastRenderedPageBreak" or (name == "br" and "page" in child.values()):
            (block.after if pieces else block.before)["typed" if name == "br" else "rendered"] += 1
        elif pieces:
            pieces.append(_MARKS.get(name, "\n"))
    block.text = "".join([*pieces, *(f" [{note}]" for note in referred)])
    return block
