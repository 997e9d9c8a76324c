"""The pages of a Word file, read as a stream: held whole, its markup takes over ten times its size in memory."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import IO, Any

from bot.features.documents.tables import table_text

_MAIN_PART = re.compile(r"word/document\d*\.xml")
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_IN_A_RUN = [f"{{*}}{name}" for name in ("t", "lastRenderedPageBreak", *_MARKS)]
_WIDEST = 63  # Word allows no more columns


@dataclass
class _Block:
    """A paragraph or a table, with the page breaks of each kind that come before its first word, and after."""

    text: str = ""
    before: Counter[str] = field(default_factory=Counter)
    after: Counter[str] = field(default_factory=Counter)


def word_pages(file: io.BytesIO) -> Iterator[tuple[int, str]]:
    """Word records where its pages broke when it last saved. Other programs give only the breaks that were typed."""
    with zipfile.ZipFile(file) as archive, archive.open(min(filter(_MAIN_PART.fullmatch, archive.namelist()))) as xml:
        blocks = [block for block in _blocks(xml) if block.text or block.before]
    kind = "rendered" if any(block.before["rendered"] or block.after["rendered"] for block in blocks) else "typed"
    page, lines = 1, []
    for block in blocks:
        lines.append((page + block.before[kind], block.text))
        page += block.before[kind] + block.after[kind]
    for number, same in groupby(lines, lambda line: line[0]):
        yield number, "\n".join(text for _, text in same)


def _blocks(xml: IO[bytes]) -> Iterator[_Block]:
    from lxml import etree

    table, rows = _Block(), list[list[str]]()
    for _, element in etree.iterparse(xml, tag=("{*}p", "{*}tr", "{*}tbl"), resolve_entities=False):
        if next(element.iterancestors("{*}p", "{*}tr"), None) is not None:
            continue  # it is read with what holds it
        etree.strip_elements(element, "{*}Fallback", "{*}pPr")  # a second copy of a text box; tab stops
        if element.tag.endswith("}p"):
            yield _read(element)
        elif element.tag.endswith("}tr"):
            rows.append(_cells(element, table, first=not rows))
        else:
            table.text = table_text(rows)
            yield table
            table, rows = _Block(), []
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]


def _cells(row: Any, table: _Block, *, first: bool) -> list[str]:
    """The row's breaks are added to the table's. Word may repeat one in each cell."""
    texts, before, after = [], Counter[str](), Counter[str]()
    for cell in row.iterfind("{*}tc"):
        read, span = _read(cell), cell.find("{*}tcPr/{*}gridSpan")
        texts += [read.text, *[""] * (min(int(span.values()[0]), _WIDEST) - 1 if span is not None else 0)]
        before, after = before | read.before, after | read.after
    (table.before if first else table.after).update(before)
    table.after.update(after)
    return texts


def _read(element: Any) -> _Block:
    block, pieces = _Block(), list[str]()
    for each in element.iter("{*}p", *_IN_A_RUN):
        name = each.tag.rpartition("}")[2]
        if name == "t":
            pieces += [each.text] if each.text else []
        elif name == "lastRenderedPageBreak" or (name == "br" and "page" in each.values()):
            (block.after if pieces else block.before)["typed" if name == "br" else "rendered"] += 1
        elif pieces:
            pieces.append(_MARKS.get(name, "\n"))
    block.text = "".join(pieces)
    return block
