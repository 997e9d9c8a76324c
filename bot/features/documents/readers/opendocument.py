"""OpenDocument text, sheets and slides. A cell holds its text as it is shown."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any
from zipfile import ZipFile

from bot.features.documents.readers.archives import attribute, integer, name_of, path_beside, streamed, xml_of
from bot.features.documents.readers.grids import SheetLayout
from bot.features.documents.readers.opendocument_styles import OpenDocumentLists, OpenDocumentStyles
from bot.features.documents.readers.pieces import ParseFailed, Piece, omissions_of, picture
from bot.features.documents.readers.tables import table_text
from bot.infra.typography.equations import mathml_text
from bot.infra.typography.runs import FRACTION_SLASH, PLAIN, StyledRun, TextStyle, VisibleText

_MARKS = {"s": " ", "tab": "\t", "line-break": "\n"}
_UNSEEN = ("note-citation", "creator-initials", "binary-data", "page-number", "number", "script", "hidden-paragraph")
_STYLES = ("styles", "automatic-styles")
_BLOCKS = ("p", "h", "list", "frame", "desc", "tracked-changes", "forms", "master-styles", "table-row")
_MOST_REPEATS = 1000  # The empty rest of a sheet is one row, repeated a million times.
_MOST_COLUMNS = 16_384
_HIDDEN = TextStyle(hidden=True)
_FRACTION = re.compile(r"-?(?:\d+ +)?\d+/\d+")
_NUMERIC_DATE = re.compile(r"\d{1,4}([-./])\d\d?\1\d{1,4}")


def opendocument(archive: ZipFile) -> Iterator[Piece]:
    names = archive.namelist()
    if "META-INF/manifest.xml" in names and b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise ParseFailed("encrypted")
    reader = _Reader(archive)
    for part in [name for name in ("styles.xml", "content.xml") if name in names]:
        with archive.open(part) as xml:
            yield from reader.read(xml)
    yield from reader.finish()


def flat_opendocument(content: bytes) -> Iterator[Piece]:
    """Reads a document that was saved as one XML file."""
    reader = _Reader(None)
    yield from reader.read(io.BytesIO(content))
    yield from reader.finish()


@dataclass
class _Table:
    layout: SheetLayout = field(default_factory=SheetLayout)
    rows: list[list[str]] = field(default_factory=list)
    column_styles: list[str] = field(default_factory=list)


class _Reader:
    def __init__(self, archive: ZipFile | None) -> None:
        self._archive = archive
        self._visible = VisibleText()
        self._styles = OpenDocumentStyles()
        self._lists = OpenDocumentLists(self._styles)
        self._lines: list[str] = []
        self._margins: list[str] = []
        self._check_boxes: dict[str, str] = {}
        self._deletions: set[str] = set()
        self._is_in_deletion = False

    def read(self, xml: IO[bytes]) -> Iterator[Piece]:
        """Yields each sheet or slide. The text of any other document waits for `finish`."""
        table, slides = _Table(), 0
        for element in streamed(xml, *_STYLES, *_BLOCKS, "table-column", "table", "page", inside=(*_BLOCKS, *_STYLES)):
            style = _HIDDEN if any(map(self._hides, (element, *element.iterancestors()))) else PLAIN
            match name_of(element):
                case "styles" | "automatic-styles":
                    self._styles.add(element)
                case "master-styles":
                    self._margins = [self._text(margin, PLAIN) for page in element for margin in page]
                case "table-column" | "table-row":
                    self._add_to(table, element, style)
                case "table" if name_of(element.getparent()) == "spreadsheet":
                    yield "sheet", attribute(element, "name"), self._table_text(table) + self._take_lines()
                    table = _Table()
                case "table":
                    self._lines.append(self._table_text(table))
                    table = _Table()
                case "page":
                    yield "slide", str(slides := slides + 1), self._take_lines()
                case _:
                    self._lines.append(self._visible.join(self._runs(element, style)))

    def finish(self) -> Iterator[Piece]:
        text = self._take_lines()  # The margins of sheets and slides hold only placeholders.
        yield "", "", "\n".join(filter(None, [text, *dict.fromkeys(self._margins if text else ())]))
        yield from omissions_of(self._visible)

    def _take_lines(self) -> str:
        """An empty line must follow a table."""
        lines, self._lines = self._lines, []
        return "\n".join(line.strip() + "\n" * line.rstrip().endswith("|") for line in lines if line.strip())

    def _hides(self, element: Any) -> bool:
        match name_of(element):
            case "section":
                return attribute(element, "display") == "none"
            case "table":
                return self._styles.properties("table", attribute(element, "style-name")).get("display") == "false"
            case "page":
                properties = self._styles.properties("drawing-page", attribute(element, "style-name"))
                return properties.get("visibility") == "hidden"
        return False

    def _text(self, element: Any, style: TextStyle) -> str:
        return self._visible.join(self._content(element, style)).strip()

    def _content(self, element: Any, style: TextStyle) -> Iterator[StyledRun]:
        """Line breaks in the file's own text are only spaces, and between paragraphs they are nothing."""
        has_text = name_of(element) in ("p", "h") or next(element.iterancestors("{*}p", "{*}h"), None) is not None

        def run(text: str | None) -> Iterator[StyledRun]:
            if text and (has_text or text.strip()):
                yield re.sub(r"\s*\n\s*", " ", text), style._replace(deleted=True) if self._is_in_deletion else style

        yield from run(element.text)
        for child in element:
            yield from self._runs(child, style) if isinstance(child.tag, str) else ()
            yield from run(child.tail)

    def _runs(self, element: Any, style: TextStyle, label: str = "") -> Iterator[StyledRun]:
        name, own_style = name_of(element), attribute(element, "style-name")
        line = style._replace(position="baseline")
        match name:
            case "p" | "h":
                is_listed = name_of(element.getparent()) in ("list-item", "list-header")
                label = self._lists.heading_label(element) if name == "h" and not is_listed else label
                if text := self._text(element, self._styles.applied(style, "paragraph", own_style)):
                    yield f"\n{label} {text}" if label else f"\n{text}", PLAIN
            case "span":
                yield from self._content(element, self._styles.applied(style, "text", own_style))
            case "list":
                yield from self._items(element, style, own_style, 1, self._lists.counts_for(element, own_style))
            case "table":
                table = _Table()
                for part in element.iter("{*}table-column", "{*}table-row"):
                    if next(part.iterancestors("{*}table")) is element:
                        self._add_to(table, part, style)
                yield f"\n{self._table_text(table)}", PLAIN
            case "note" | "annotation":
                text = self._text(element, PLAIN) if style.is_read else ""
                yield f" [{' '.join(text.split())}] " if name == "annotation" else f" [{' '.join(text.split())}]", line
            case "creator":
                yield f"{element.text or ''}: ", line
            case "frame":
                yield from self._frame(element, line)
            case "desc":
                yield picture(element.text), line
            case "control":
                yield self._check_boxes.get(attribute(element, "control"), ""), line
            case "forms" | "tracked-changes" | "change-start" | "change-end":
                self._note_state(element)
            case "hidden-text" if attribute(element, "is-hidden") == "true":
                yield element.text or "", _HIDDEN
            case "section" if self._hides(element):
                yield from self._content(element, _HIDDEN)
            case _ if name in _MARKS:
                yield _MARKS[name], style
            case _ if name not in _UNSEEN and not (name == "date" and name_of(element.getparent()) == "annotation"):
                yield from self._content(element, style)

    def _note_state(self, element: Any) -> None:
        """Notes the check boxes and tracked deletions, to which the text later refers."""
        for box in element.iter("{*}checkbox"):
            state = attribute(box, "current-state") or attribute(box, "state")
            self._check_boxes[attribute(box, "id")] = f"{'☒' if state == 'checked' else '☐'} {attribute(box, 'label')}"
        for deletion in element.iter("{*}deletion"):
            self._deletions.add(attribute(deletion.getparent(), "id"))
            self._visible.omitted.add("struck")
        if attribute(element, "change-id") in self._deletions - {""}:
            self._is_in_deletion = name_of(element) == "change-start"

    def _items(self, items: Any, style: TextStyle, list_style: str, level: int, counts: Any) -> Iterator[StyledRun]:
        for item in items:
            for at, child in enumerate(item):
                if name_of(child) == "list":
                    yield from self._items(
                        child, style, attribute(child, "style-name") or list_style, level + 1, counts
                    )
                else:
                    is_first = not any(name_of(each) in ("p", "h", "list") for each in item[:at])
                    is_numbered = is_first and name_of(item) == "list-item" and name_of(child) in ("p", "h")
                    yield from self._runs(
                        child, style, self._lists.label(item, list_style, level, counts) if is_numbered else ""
                    )

    def _frame(self, frame: Any, style: TextStyle) -> Iterator[StyledRun]:
        """A frame's first child is its content. A picture after that is only a preview of it."""
        for at, child in enumerate(frame):
            name = name_of(child)
            if name in ("object", "object-ole"):
                if (equation := self._equation(child)) is None:
                    self._visible.omitted.add("objects")
                else:
                    yield mathml_text(equation), style
            elif name == "image" and at == 0:
                self._visible.omitted.add("pictures")
            elif name == "title":
                yield picture(child.text if frame.find("{*}desc") is None else ""), style
            elif name != "image":
                yield from self._runs(child, style)
                yield "\n" * (name == "text-box"), PLAIN

    def _equation(self, embedded: Any) -> Any:
        path = path_beside("", f"{attribute(embedded, 'href')}/content.xml")
        if self._archive and attribute(embedded, "href") and path in self._archive.NameToInfo:
            return root if name_of(root := xml_of(self._archive, path)) == "math" else None
        return embedded.find("{*}math")

    def _add_to(self, table: _Table, part: Any, style: TextStyle) -> None:
        """Adds the definition of a column, or a row."""
        is_hidden = attribute(part, "visibility") in ("collapse", "filter")
        if name_of(part) == "table-column":
            start = len(table.column_styles)
            count = min(integer(part, "number-columns-repeated", 1), _MOST_COLUMNS - start)
            table.column_styles += [attribute(part, "default-cell-style-name")] * count
            table.layout.hidden_columns.update(range(start, start + count) if is_hidden else ())
            return
        cells, top = list[str](), len(table.rows)
        for cell in part:
            default = attribute(part, "default-cell-style-name") or "".join(table.column_styles[len(cells) :][:1])
            own = self._styles.applied(style, "table-cell", attribute(cell, "style-name") or default)
            down, across = integer(cell, "number-rows-spanned", 1), integer(cell, "number-columns-spanned", 1)
            if down > 1 or across > 1:
                table.layout.merged.append((range(top, top + down), range(len(cells), len(cells) + across)))
            text = self._cell_text(cell, own) if name_of(cell) == "table-cell" else ""
            cells += [text] * min(integer(cell, "number-columns-repeated", 1), _MOST_REPEATS)
        while cells and not cells[-1]:
            cells.pop()
        repeats = min(integer(part, "number-rows-repeated", 1), _MOST_REPEATS)
        table.layout.hidden_rows.update(range(top, top + repeats) if is_hidden else ())
        table.rows += [list(cells) for _ in range(repeats)]

    def _cell_text(self, cell: Any, style: TextStyle) -> str:
        """Dates are in ISO order, since a reader cannot tell 04/05 from 05/04."""
        cell.extend(cell.findall("{*}annotation"))  # This moves a comment behind the value.
        text = self._text(cell, style)
        if attribute(cell, "formula") and not len(cell) and not attribute(cell, "value-type"):
            self._visible.omitted.add("formulas")
        if attribute(cell, "value-type") == "float" and _FRACTION.fullmatch(text):
            return text.replace("/", FRACTION_SLASH)
        return _NUMERIC_DATE.sub(day[:10], text, count=1) if (day := attribute(cell, "date-value")) else text

    def _table_text(self, table: _Table) -> str:
        return table_text(table.layout.shown(table.rows, self._visible))
