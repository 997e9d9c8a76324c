"""Parses HTML into a tree whose bare text says what a browser shows."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from lxml import etree, html

from bot.infra.typography.css import declared_styles
from bot.infra.typography.equations import mathml_text
from bot.infra.typography.numerals import numeral
from bot.infra.typography.runs import Position, TextStyle, VisibleText, positioned

_Styles = Mapping[Any, Mapping[str, str]]

_REPLACED = "replaced-text"  # An element has this tag until it is merged into the text around it.
# lxml cannot store control characters. The first pattern is a terminal's colour code, which logs and notebooks have.
_CONTROLS = re.compile(
    r"\x1b\[[\d;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#0*(?:[1-8]|1[124-9]|2\d|3[01]|6553[45])(?!\d);?|&#[xX]0*(?i:[1-8bcef]|1[\da-f]|fff[ef])(?![\da-fA-F]);?"
)
_STRUCK = ("s", "strike", "del")
_POSITIONS: dict[str, Position] = {"sup": "raised", "super": "raised", "sub": "lowered"}
_LIST_STYLES = {"decimal": "1", "decimal-leading-zero": "01", "lower-roman": "i", "upper-roman": "I", "none": ""}
_LIST_STYLES |= {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A", "lower-greek": "α"}
_LIST_STYLES |= {"cjk-ideographic": "一", "simp-chinese-informal": "一", "disc": "", "circle": "", "square": ""}


def page_as_seen(text: str, visible: VisibleText, stylesheets: Iterable[str] = ()) -> Any:
    """Drops hidden and struck-out text, and writes out raised text, list numbers, equations and a form's state."""
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    page = html.document_fromstring(_CONTROLS.sub(_as_shown, text).encode(errors="replace") + b"<p>", parser)
    styles = declared_styles(page, stylesheets)
    for copy in page.find_class("katex-html"):  # KaTeX draws each equation a second time, beside its MathML.
        copy.drop_tree()
    for equation in list(page.iter("math", "m:math", "mml:math")):
        _replace(equation, mathml_text(equation))
    _drop_hidden(page, styles, visible)
    for field in list(page.iter("input", "select")):
        _replace(field, _state(field))
    for element in list(page.iter("*")):
        if element.tag in _STRUCK or "line-through" in styles.get(element, {}).get("text-decoration", ""):
            _strike(element, visible)
    for items in page.iter("ol"):
        _number(items, styles)
    for element in reversed(list(page.iter("*"))):
        if position := _position(element, styles.get(element, {})):
            _place(element, position)
    etree.strip_tags(page, _REPLACED)
    return page


def _as_shown(control: re.Match[str]) -> str:
    return "\n" if control[0] in ("\v", "\f") else ""


def _position(element: Any, style: Mapping[str, str]) -> Position | None:
    """Many sheets set <sup> on the baseline and then shift it by an offset, and books do the same with <span>."""
    if element.tag in ("td", "th", "tr", "img"):
        return None
    offset = re.fullmatch(r"(-?)0?\.[2-9]\d*em", style.get("top", ""))
    if offset and element.tag == "span" and element.text_content().isdecimal():
        return "raised" if offset[1] else "lowered"
    return _POSITIONS.get(style.get("vertical-align", "")) or _POSITIONS.get(element.tag)


def _replace(element: Any, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = _REPLACED, text


def _drop_hidden(page: Any, styles: _Styles, visible: VisibleText) -> None:
    """A tab or a folded section stays, since the reader opens it with one press."""
    opened = {id for ids in page.xpath("//@aria-controls") for id in ids.split()}
    for element in {*page.xpath("//*[@hidden]"), *styles}:
        style = styles.get(element, {})
        is_hidden = style.get("display", "none" if element.get("hidden") not in (None, "until-found") else "") == "none"
        can_open = element.get("id") in opened or element.get("role") == "tabpanel"
        is_unseen = is_hidden or style.get("visibility") in ("hidden", "collapse")
        if is_unseen and not can_open and element.tag not in ("html", "body", "head", "style", "script"):
            visible.keeps(element.text_content(), TextStyle(hidden=True))
            if is_hidden and element.getparent() is not None:
                element.drop_tree()
            else:  # An invisible cell still takes up its column.
                element.clear(keep_tail=True)


def _strike(element: Any, visible: VisibleText) -> None:
    """The elements stay, so that a table keeps its columns."""
    gap = visible.join([(element.text_content(), TextStyle(struck=True))])
    for inner in element.iterdescendants():
        inner.text = inner.tail = None
        inner.attrib.pop("alt", None)
    element.text = gap
    if element.tag in _STRUCK:
        element.tag = _REPLACED


def _number(items: Any, styles: _Styles) -> None:
    entries, step = items.xpath("li | *[not(self::li or self::ol or self::ul)]/li"), 1
    if "reversed" in items.attrib:
        step = -1
    number = _integer(items.get("start"), len(entries) if step < 0 else 1)
    for entry in entries:
        number = _integer(entry.get("value"), number)
        named = " ".join(styles.get(each, {}).get("list-style", "") for each in (entry, items)).split()
        first = next((_LIST_STYLES[name] for name in named if name in _LIST_STYLES), items.get("type", "1"))
        holder = entry
        while not (holder.text or "").strip() and len(holder) and holder[0].tag in ("p", "div"):
            holder = holder[0]
        if first and (entry.text_content().strip() or entry.find(".//img") is not None):
            holder.text = f"{numeral(number, first)}. {(holder.text or '').lstrip()}"
        number += step


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"\s*-?\d{1,9}\s*", text) else default


def _state(field: Any) -> str:
    if field.tag == "select":
        chosen = field.xpath(".//option[@selected]") or field.xpath(".//option")[:1]
        return f" {', '.join(option.text_content() for option in chosen)} "
    kind = field.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return "☒ " if "checked" in field.attrib else "☐ "
    return "" if kind in ("hidden", "password", "submit", "button") else f" {field.get('value', '')} "


def _place(element: Any, position: Position) -> None:
    previous, parent = element.getprevious(), element.getparent()
    if parent is not None:
        before = parent.text if previous is None else previous.tail or previous.text_content()
        after = element.tail or (element.getnext().text_content() if element.getnext() is not None else "")
        _replace(element, positioned(element.text_content(), position, before or "", after))
