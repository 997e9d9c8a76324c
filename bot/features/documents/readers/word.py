"""The pages of a Word file, with its notes and comments where they are anchored."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any
from zipfile import ZipFile

from lxml import etree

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
from bot.features.documents.readers.pieces import Piece, omissions_of, picture
from bot.features.documents.readers.symbols import in_unicode
from bot.features.documents.readers.tables import table_text
from bot.features.documents.readers.word_styles import WordLists, WordStyles
from bot.infra.typography.equations import office_math_text
from bot.infra.typography.runs import PLAIN, StyledRun, TextStyle, VisibleText

_MAIN_PART = re.compile(r"word/document\d*\.xml")
_MARKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_REFERENCES = {"footnoteReference": "footnotes", "endnoteReference": "endnotes", "commentReference": "comments"}
# These hold formatting, a second copy of a text box, moved text in its old place, and a picture's data.
_UNSEEN = ("pPr", "rPr", "sdtPr", "Fallback", "moveFrom", "binData")
_MOST_COLUMNS = 63  # Word allows no more.


@dataclass
class _Block:
    """A paragraph or a table, with the page breaks of each kind that come before its first word, and after."""

    text: str = ""
    before: Counter[str] = field(default_factory=Counter)
    after: Counter[str] = field(default_factory=Counter)


@dataclass
class _Paragraph:
    """Gathers what a paragraph holds while it is read."""

    style: str
    block: _Block = field(default_factory=_Block)
    runs: list[StyledRun] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    boxes: list[str] = field(default_factory=list)


def word_pages(archive: ZipFile) -> Iterator[Piece]:
    main = min(filter(_MAIN_PART.fullmatch, archive.namelist()))
    parts = list(related(archive, main).values())

    def roots(*kinds: str) -> Iterator[tuple[str, Any]]:
        return ((kind, xml_of(archive, path)) for kind, path in parts if kind in kinds)

    definitions = dict(roots("styles", "numbering"))
    reader = _Reader(definitions.get("styles"), definitions.get("numbering"), roots(*_REFERENCES.values()))
    with archive.open(main) as xml:
        yield from _pages(reader.blocks(streamed(xml, "p", "tr", "tbl", inside=("p", "tr"))))
    margins = [reader.content(root).text for _, root in roots("header", "footer")]
    rest = [*margins, *reader.unplaced_notes(), *side_text(archive, main, reader.visible, ("diagramData", "chart"))]
    yield "", "", "\n".join(filter(None, dict.fromkeys(rest)))
    yield from [*omissions(archive, main), *omissions_of(reader.visible)]


def flat_word_pages(content: bytes) -> Iterator[Piece]:
    """Reads a Word file that was saved as one XML file."""
    root = etree.parse(io.BytesIO(content), etree.XMLParser(resolve_entities=False, huge_tree=True))
    notes = [(name_of(part), part) for part in root.iter(*(f"{{*}}{kind}" for kind in _REFERENCES.values()))]
    reader = _Reader(root.find(".//{*}styles"), root.find(".//{*}numbering"), notes)
    yield from _pages(reader.blocks(_block_elements(root.find(".//{*}body"))))
    margins = (reader.content(part).text for part in root.iter("{*}hdr", "{*}ftr"))
    yield "", "", "\n".join(filter(None, dict.fromkeys(margins)))
    yield from omissions_of(reader.visible)


def _pages(blocks: Iterable[_Block]) -> Iterator[Piece]:
    """Word records where the pages broke when it last saved. Other programs give only typed breaks."""
    blocks = [block for block in blocks if block.text or block.before or block.after]
    kind = "rendered" if any(block.before["rendered"] or block.after["rendered"] for block in blocks) else "typed"
    page, lines = 1, []
    for block in blocks:
        lines.append((page + block.before[kind], block.text))
        page += block.before[kind] + block.after[kind]
    for number, on_page in groupby(lines, lambda line: line[0]):
        yield "page", str(number), "\n".join(text for _, text in on_page if text)


def _block_elements(holder: Any) -> Iterator[Any]:
    """Yields the paragraphs, rows and tables in the order in which they end, as `streamed` does."""
    for child in holder:
        if name_of(child) not in ("p", "tr"):
            yield from _block_elements(child)
        if name_of(child) in ("p", "tr", "tbl"):
            yield child


class _Reader:
    def __init__(self, styles: Any, numbering: Any, notes: Iterable[tuple[str, Any]]) -> None:
        self.visible = VisibleText()
        self._styles = WordStyles(styles)
        self._lists = WordLists(numbering, self._styles)
        self._notes = {(kind, attribute(note, "id")): note for kind, part in notes for note in part}

    def blocks(self, elements: Iterable[Any]) -> Iterator[_Block]:
        table, rows = _Block(), list[list[str]]()
        for element in elements:
            if name_of(element) == "p":
                yield self._paragraph(element)
            elif name_of(element) == "tbl":
                table.text = table_text(rows).removesuffix("\n")
                yield table
                table, rows = _Block(), []
            elif element.find("{*}trPr/{*}del") is not None:
                self.visible.omitted.add("struck")
                self.content(element)  # This uses up the row's notes.
            else:
                rows.append(self._cells(element, table, rows[-1] if rows else None))

    def content(self, holder: Any) -> _Block:
        """Returns all that a cell, a note or a text box holds as one block."""
        whole, texts = _Block(), list[str]()
        for block in self.blocks(_block_elements(holder)):
            (whole.after if texts else whole.before).update(block.before)
            whole.after.update(block.after)
            texts += filter(None, [block.text])
        whole.text = "\n".join(texts)
        return whole

    def unplaced_notes(self) -> list[str]:
        return [self._note(note) for note in list(self._notes.values())]

    def _note(self, note: Any) -> str:
        text = self.content(note).text
        return text and ": ".join(filter(None, [attribute(note, "author"), text]))

    def _cells(self, row: Any, table: _Block, above: list[str] | None) -> list[str]:
        """Returns a row's texts, and adds its page breaks to the table's. Word may repeat a break in each cell."""
        texts = [""] * min(integer(row.find("{*}trPr/{*}gridBefore"), "val", 0), _MOST_COLUMNS)
        before, after = Counter[str](), Counter[str]()
        for cell in row.xpath("*[local-name()='tc'] | *[local-name()='sdt']/*/*[local-name()='tc']"):
            content = self.content(cell)
            for name, neighbour in (("vMerge", (above or [])[len(texts) : len(texts) + 1]), ("hMerge", texts[-1:])):
                merge = cell.find(f"{{*}}tcPr/{{*}}{name}")
                if merge is not None and attribute(merge, "val") != "restart" and neighbour:
                    content.text = neighbour[0]
            texts += [content.text] * min(integer(cell.find("{*}tcPr/{*}gridSpan"), "val", 1), _MOST_COLUMNS)
            before, after = before | content.before, after | content.after
        (table.before if above is None else table.after).update(before)
        table.after.update(after)
        return texts

    def _paragraph(self, element: Any) -> _Block:
        paragraph, mark = _Paragraph(self._styles.of_paragraph(element)), element.find("{*}pPr/{*}rPr")
        is_removed = mark is not None and next(mark.iterchildren("{*}del", "{*}moveFrom"), None) is not None
        is_counted = not (is_removed or (mark is not None and is_on(mark.find("{*}vanish"))))
        label = self._lists.label(element) if is_counted else ""
        self._read(element, paragraph, PLAIN, "")
        text = self.visible.join(paragraph.runs).strip()
        line = " ".join(filter(None, [text and label, text, *(f"[{note}]" for note in paragraph.notes if note)]))
        paragraph.block.text = "\n".join(filter(None, [line, *paragraph.boxes]))
        return paragraph.block

    def _read(self, element: Any, paragraph: _Paragraph, style: TextStyle, font: str) -> None:
        for child in element:
            name = name_of(child)
            if name in ("t", "delText"):
                paragraph.runs.append((in_unicode(child.text or "", font), style))
            elif name == "r":
                own, own_font = self._styles.of_run(child.find("{*}rPr"), paragraph.style)
                self._read(
                    child, paragraph, own._replace(struck=own.struck or style.struck, deleted=style.deleted), own_font
                )
            elif name == "lastRenderedPageBreak" or (name == "br" and "page" in child.values()):
                breaks = paragraph.block.after if paragraph.runs else paragraph.block.before
                breaks["typed" if name == "br" else "rendered"] += 1
                paragraph.runs += [(" ", PLAIN)] if paragraph.runs and name == "br" else []
            elif name in _REFERENCES:
                note = self._notes.pop((_REFERENCES[name], attribute(child, "id")), None)
                paragraph.notes += [self._note(note)] if note is not None and style.is_read else []
            elif name == "txbxContent":
                paragraph.boxes += [self.content(child).text] if style.is_read else []
            elif name in ("oMath", "oMathPara"):
                paragraph.runs.append((office_math_text(child), style))
            elif name not in _UNSEEN:
                if sign := _sign(child, name):
                    paragraph.runs.append((sign, style if name == "sym" else style._replace(position="baseline")))
                self._read(child, paragraph, style._replace(deleted=True) if name == "del" else style, font)


def _sign(element: Any, name: str) -> str:
    """Returns the text that stands for an element which holds none."""
    match name:
        case "sym":
            return in_unicode(chr(int(attribute(element, "char") or "20", 16)), attribute(element, "font"))
        case "docPr" | "shape":
            return picture(element.get("descr") or element.get("alt") or element.get("title"))
        case "checkBox":
            state = element.find("{*}checked")
            return "☒" if is_on(element.find("{*}default") if state is None else state) else "☐"
        case "ddList":
            entries, chosen = element.findall("{*}listEntry"), integer(element.find("{*}result"), "val", 0)
            return "".join(attribute(entry, "val") for entry in entries[chosen : chosen + 1])
    return _MARKS.get(name, "")
