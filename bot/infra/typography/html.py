"""Parses HTML into a tree whose bare text says what a browser shows."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from lxml import etree, html

from bot.infra.typography.css import declared_styles, has_scripts
from bot.infra.typography.equations import mathml_text
from bot.infra.typography.numerals import numeral
from bot.infra.typography.runs import (
    STRUCK_MARK,
    Position,
    TextStyle,
    VisibleText,
    apart_from,
    positioned,
    with_fractions,
)

_Styles = Mapping[Any, Mapping[str, str]]

_REPLACED = "replaced-text"  # An element has this tag until it is merged into the text around it.
# lxml cannot store control characters. The first pattern is a terminal's colour code, which logs and notebooks have.
_CONTROLS = re.compile(
    r"\x1b\[[\d;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#0*(?:[1-8]|1[124-9]|2\d|3[01]|6553[45])(?!\d);?|&#[xX]0*(?i:[1-8bcef]|1[\da-f]|fff[ef])(?![\da-fA-F]);?"
)
_STRUCK = ("s", "strike", "del")
_OWN_LINE = ("td", "th", "li", "p", "div", "dt", "dd", "br", "caption", "h1", "h2", "h3", "h4", "h5", "h6")
_ZERO = re.compile(r"(?:0+\.?0*|\.0+)(?:[a-z]+|%)?")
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
        _replace(equation, apart_from(_text_before(equation), mathml_text(equation)))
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
    has_replaced = bool(page.xpath(f"//{_REPLACED}"))
    etree.strip_tags(page, _REPLACED)
    for element in page.iter("*") if has_replaced else ():
        for side in ("text", "tail"):
            if "^" in (text := getattr(element, side) or ""):
                setattr(element, side, with_fractions(text))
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
    is_still = not has_scripts(page)  # Scripts fade text in and slide it open.
    for element in {*page.xpath("//*[@hidden]"), *styles}:
        style = styles.get(element, {})
        is_hidden = style.get("display", "none" if element.get("hidden") not in (None, "until-found") else "") == "none"
        can_open = element.get("id") in opened or element.get("role") == "tabpanel"
        is_unseen = is_hidden or style.get("visibility") in ("hidden", "collapse")
        is_unseen = is_unseen or (is_still and _is_shrunk_or_clear(element, styles))
        if is_unseen and not can_open and element.tag not in ("html", "body", "head", "style", "script"):
            visible.keeps(element.text_content(), TextStyle(hidden=True))
            if is_hidden and element.getparent() is not None:
                element.drop_tree()
            else:  # An invisible cell still takes up its column.
                element.clear(keep_tail=True)


def _is_shrunk_or_clear(element: Any, styles: _Styles) -> bool:
    """Whether an element has no size or no opacity, which is how e-mails hide the line for an inbox's preview."""
    style = styles.get(element, {})
    if "animation" in style or "transition" in style:
        return False
    zero = {name for name, value in style.items() if _ZERO.fullmatch(value)}
    # Padding gives a box of no height its room, and a table's cells grow to fit their text.
    is_clipped = style.get("overflow") in ("hidden", "clip") and element.tag not in ("table", "tr", "td", "th")
    is_clipped = is_clipped and ("padding" not in style or "padding" in zero)
    if "opacity" in zero or (is_clipped and zero & {"height", "max-height", "width", "max-width"}):
        return True
    # A layout often sets the size to zero around parts that set their own.
    return "font-size" in zero and not len(element)


def _strike(element: Any, visible: VisibleText) -> None:
    """The elements stay, so that a table keeps its columns. Each cell and each paragraph gets one mark."""
    visible.keeps(element.text_content(), TextStyle(struck=True))
    is_marked = False
    for event, inner in etree.iterwalk(element, events=("start", "end")):
        is_marked = is_marked and inner.tag not in _OWN_LINE
        side = "text" if event == "start" else "tail"
        if (text := getattr(inner, side) or "").strip() and (inner is not element or side == "text"):
            mark = "" if is_marked else STRUCK_MARK
            setattr(inner, side, text.replace(text.strip(), mark))
            is_marked = True
        inner.attrib.pop("alt", None)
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
    if element.getparent() is not None:
        after = element.tail or (element.getnext().text_content() if element.getnext() is not None else "")
        _replace(element, positioned(element.text_content(), position, _text_before(element), after))


def _text_before(element: Any) -> str:
    previous = element.getprevious()
    return (element.getparent().text if previous is None else previous.tail or previous.text_content()) or ""
