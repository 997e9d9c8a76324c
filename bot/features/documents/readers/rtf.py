"""Rich text, and the HTML that Outlook wraps in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from typing import Any

from lxml import etree

from bot.features.documents.readers.html import html_page
from bot.features.documents.readers.pieces import Piece, omissions_of, picture
from bot.features.documents.readers.rtf_groups import ControlWord, RtfGroup, parse_rtf
from bot.features.documents.readers.tables import table_text
from bot.infra.typography.equations import office_math_text
from bot.infra.typography.runs import PLAIN, Position, StyledRun, TextStyle, VisibleText

_UNSEEN = {"fonttbl", "colortbl", "stylesheet", "info", "nonshppict", "shprslt", "nonesttables", "sp", "xe", "tc"}
_UNSEEN |= {"fldinst", "listtable", "listoverridetable", "revtbl", "pn", "objdata", "filetbl"}
_OPTIONAL_BUT_SEEN = ("shpinst", "nesttableprops", "do", "ud")
_MARGINS = {f"{margin}{pages}" for margin in ("header", "footer") for pages in ("", "l", "r", "f")}
_POSITIONS: dict[str, Position] = {"super": "raised", "up": "raised", "sub": "lowered", "dn": "lowered"}
_LEAST_SHIFT = 5  # In half-points. Text is moved by less only to align it.
_UNDEFINED_STATE = 25  # A check box with this result shows its default.


def rich_text(content: bytes) -> Iterator[Piece]:
    root = parse_rtf(content)
    if any(group.number("fromhtml") for group in root.groups()):
        yield from html_page(_whole_characters("".join(_wrapped_html(root))), whole=True)[1]
        return
    reader = _Reader(VisibleText())
    text = reader.text_of(root, PLAIN)
    yield "", "", _whole_characters("\n".join(filter(None, [text, *dict.fromkeys(reader.margins)])))
    yield from omissions_of(reader.visible)


def _whole_characters(text: str) -> str:
    """RTF writes an emoji as the two halves that UTF-16 has for it."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _wrapped_html(group: RtfGroup, is_tag: bool = False, is_rtf_only: bool = False) -> Iterator[str]:
    """Yields the HTML of an e-mail, without the rich text that Outlook adds to imitate it."""
    for item in group.items:
        if isinstance(item, RtfGroup):
            if item.name == "htmltag" or not (item.is_optional or item.name in _UNSEEN):
                yield from _wrapped_html(item, is_tag or item.name == "htmltag", is_rtf_only and item.name != "htmltag")
        elif isinstance(item, ControlWord) and item.name == "htmlrtf":
            is_rtf_only = item.number != 0
        elif not is_rtf_only:
            text = item if isinstance(item, str) else "\n" * (item.name == "par")
            yield text if is_tag else escape(text)


@dataclass
class _Table:
    """A cell is defined by its right edge and by whether it goes on from the cell to its left or the one above."""

    rows: list[list[tuple[int, str, str]]] = field(default_factory=list)
    definitions: list[tuple[int, str]] = field(default_factory=list)
    merge: str = ""
    cells: list[str] = field(default_factory=list)

    def end_row(self) -> None:
        last = self.definitions[-1][0] if self.definitions else 0
        undefined = ((last + 1000 * at, "") for at in range(1, len(self.cells) + 1))
        self.rows.append(
            [(*each, text) for each, text in zip([*self.definitions, *undefined], self.cells, strict=False)]
        )
        self.cells = []

    def take_text(self) -> str:
        """Word writes a cell that is merged across as one wide cell, so the columns come from all the rows' edges."""
        edges = sorted({edge for row in self.rows for edge, _, _ in row})
        has_equal_rows, grid = len({len(row) for row in self.rows}) == 1, list[list[str]]()
        for row in self.rows:
            texts: list[str] = []
            for edge, merge, text in row:
                neighbour = texts[-1:] if merge == "clmrg" else grid[-1][len(texts) :][:1] if merge and grid else []
                columns = 1 if has_equal_rows else max(1, edges.index(edge) + 1 - len(texts))
                texts += [neighbour[0] if neighbour else text] * columns
            grid.append(texts)
        self.rows = []
        return table_text(grid).removesuffix("\n")


@dataclass
class _Reader:
    """Reads one flow of text: the body, a note or a text box."""

    visible: VisibleText
    margins: list[str] = field(default_factory=list)
    _lines: list[str] = field(default_factory=list)
    _runs: list[StyledRun] = field(default_factory=list)
    _label: str = ""
    _table: _Table = field(default_factory=_Table)
    _is_in_table: bool = False

    def text_of(self, group: RtfGroup, style: TextStyle) -> str:
        self._read(group, style, False)
        self._is_in_table = False
        self._end_paragraph()
        return "\n".join(filter(None, self._lines))

    def _read(self, group: RtfGroup, style: TextStyle, is_deleted: bool) -> None:
        for item in group.items:
            shown = style._replace(deleted=True) if is_deleted else style
            if isinstance(item, str):
                self._runs.append((item, shown))
            elif isinstance(item, RtfGroup):
                if (text := self._special(item)) is None:
                    self._read(item, style, is_deleted)
                elif text:
                    self._runs.append((text, shown._replace(position="baseline")))
            elif item.name in ("deleted", "mvfrom", "plain"):
                is_deleted = item.name != "plain" and item.number != 0
                style = PLAIN if item.name == "plain" else style
            else:
                style = _restyled(style, item)
                self._lay_out(item)

    def _special(self, group: RtfGroup) -> str | None:
        """Returns the text that stands for a group, or None if its content is part of the text around it."""
        if group.name in ("footnote", "annotation"):
            note = " ".join(_Reader(self.visible).text_of(group, PLAIN).split())
            return note and f" [{note}]"
        if group.name in ("listtext", "pntext"):
            label = group.text.strip()
            self._label = label if any(each.isalnum() or each in "☐☑☒✓✗" for each in label) and label != "o" else ""
        elif group.name in _MARGINS:
            self.margins.append(_Reader(self.visible).text_of(group, PLAIN))
        elif group.name == "shptxt":
            return f"\n{_Reader(self.visible).text_of(group, PLAIN)}\n"
        elif group.name == "mmath":
            return "; ".join(office_math_text(_as_xml(each)) for each in group.find("moMath"))
        elif group.name in ("pict", "shppict"):
            self.visible.omitted.add("pictures")
            return "".join(map(_description, group.find("sp")))
        elif group.name == "sp":
            return _description(group)
        elif group.name in ("fldinst", "formfield"):
            return _check_box(group)
        elif group.name == "upr":  # It holds its text twice, the second time in Unicode.
            return "".join(each.text for each in group.find("ud"))
        elif group.name not in _UNSEEN and (not group.is_optional or group.name in _OPTIONAL_BUT_SEEN):
            return None
        return ""

    def _lay_out(self, word: ControlWord) -> None:
        table = self._table
        match word.name:
            case "pard" | "intbl":
                self._is_in_table = word.name == "intbl"
            case "par" | "sect" | "page" if not self._is_in_table:
                self._end_paragraph()
            case "par" | "nestcell" | "nestrow":
                self._runs = [(self._take_text() + (" | " if word.name == "nestcell" else "\n"), PLAIN)]
            case "cell":
                table.cells.append(self._take_text())
            case "row":
                table.end_row()
            case "trowd":
                table.definitions = []
            case "clmrg" | "clvmrg":
                table.merge = word.name
            case "cellx":
                table.definitions.append((word.number or 0, table.merge))
                table.merge = ""

    def _take_text(self) -> str:
        before, newline, text = self.visible.join(self._runs).strip(" ").rpartition("\n")
        label, self._label, self._runs = self._label, "", []
        if self._is_in_table or not newline:
            return before + newline + (f"{label} {text.strip()}".strip() if text.strip() else "")
        return f"{label} {before}\n{text}".strip()

    def _end_paragraph(self) -> None:
        if self._table.cells:
            self._table.end_row()
        if self._table.rows:
            self._lines.append(self._table.take_text())
        self._lines.append(self._take_text())


def _restyled(style: TextStyle, word: ControlWord) -> TextStyle:
    is_on = word.number != 0
    match word.name:
        case "strike" | "striked":
            return style._replace(struck=is_on)
        case "v":
            return style._replace(hidden=is_on)
        case "super" | "sub" | "nosupersub" | "up" | "dn":
            is_moved = is_on and (word.name in ("super", "sub") or word.number is None or word.number >= _LEAST_SHIFT)
            return style._replace(position=_POSITIONS.get(word.name, "baseline") if is_moved else "baseline")
    return style


def _description(shape_property: RtfGroup) -> str:
    parts = {part.name: part.text.strip() for part in shape_property.groups()}
    return picture(parts.get("sv")) if parts.get("sn") == "wzDescription" else ""


def _check_box(instruction: RtfGroup) -> str:
    for form in [instruction] if instruction.name == "formfield" else instruction.find("formfield"):
        for settings in (form, *form.groups()):
            if settings.number("fftype") == 1:
                state = settings.number("ffres")
                return "☒" if (settings.number("ffdefres") if state in (None, _UNDEFINED_STATE) else state) else "☐"
    return ""


def _as_xml(group: RtfGroup) -> Any:
    """RTF writes an equation with the names of Word's XML, each after an "m"."""
    element = etree.Element(group.name[1:])
    if group.name == "mr":
        etree.SubElement(element, "t").text = _whole_characters(group.text)
        return element
    element.set("val", _whole_characters(group.text.strip()))
    _add_parts(element, group)
    return element


def _add_parts(element: Any, group: RtfGroup) -> None:
    for part in group.groups():
        if part.name.startswith("m") and part.name[1:].isalpha():
            element.append(_as_xml(part))
        elif ControlWord("mr") in part.items:  # Word sets a run's font before it names the run.
            element.append(_as_xml(RtfGroup(part.items, "mr")))
        else:
            _add_parts(element, part)
