"""Finds the raised, lowered and struck-out characters of a PDF's page, which knows only where each is drawn."""

import ctypes
import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import takewhile
from typing import Any, NamedTuple

from pypdfium2 import raw

from bot.infra.typography.runs import PLAIN, TextStyle, VisibleText

_SCRIPT = re.compile(r"[-−+]?\d+")
_SMALLER = 0.9  # A raised or lowered character is at most this share of the size of the one beside it.
_THICKEST_LINE = 3.5  # In points, with the width of the pen.


class _Glyph(NamedTuple):
    """A character's place, along its line and across it, so that a turned page is measured like any other."""

    along: float
    across: float
    size: float


class _Stroke(NamedTuple):
    height: float
    left: float
    right: float


def text_as_seen(page: Any, visible: VisibleText) -> str:
    text_page = page.get_textpage()
    count = text_page.count_chars()
    text = text_page.get_text_range()
    if len(text) != count:  # The library's text leaves out some characters, and their places are needed here.
        text = "".join(chr(min(raw.FPDFText_GetUnicode(text_page, at), 0x10FFFF)) for at in range(count))
    glyph = cache(partial(_glyph, text_page))
    bases, struck = _shifted(text, glyph), _struck(page, text_page, text)
    if not (bases or struck):
        return str(text_page.get_text_bounded())
    styles = dict.fromkeys(struck, TextStyle(struck=True))
    for at, base in bases.items():
        styles[at] = TextStyle(at in struck, position="raised" if _shift(glyph(at), glyph(base)) > 0 else "lowered")
    breaks = {at for at in _false_breaks(text, bases, glyph) if raw.FPDFText_IsGenerated(text_page, at) == 1}
    runs = ((sign, styles.get(at, PLAIN)) for at, sign in enumerate(text) if at not in breaks and sign != "\0")
    return visible.join(runs).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _glyph(text_page: Any, at: int) -> _Glyph:
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(text_page, at, matrix)
    raw.FPDFText_GetCharOrigin(text_page, at, x, y)
    scale = math.hypot(matrix.a, matrix.b) or 1
    along, across = x.value * matrix.a + y.value * matrix.b, y.value * matrix.a - x.value * matrix.b
    size = raw.FPDFText_GetFontSize(text_page, at) * math.hypot(matrix.c, matrix.d)
    return _Glyph(along / scale, across / scale, size or 1)


def _shift(glyph: _Glyph, base: _Glyph) -> float:
    """Returns how far a character stands above another, as a share of that one's size."""
    return (glyph.across - base.across) / base.size


def _shifted(text: str, glyph: Callable[[int], _Glyph]) -> dict[int, int]:
    """Returns, by the place of each raised or lowered digit, the place of the character that it belongs to.

    Only numbers are measured, since each character costs several calls.
    """
    bases = dict[int, int]()
    for at in (at for number in _SCRIPT.finditer(text) for at in range(*number.span())):
        if (before := next((each for each in range(at - 1, -1, -1) if not text[each].isspace()), None)) is not None:
            own, base = glyph(at), glyph(bases.get(before, before))
            is_beside = own.size <= _SMALLER * base.size and 0 <= own.along - glyph(before).along < 1.5 * base.size
            if is_beside and (0.15 < _shift(own, base) < 0.7 or -0.4 < _shift(own, base) < -0.05):
                bases[at] = bases.get(before, before)
    return bases


def _false_breaks(text: str, bases: dict[int, int], glyph: Callable[[int], _Glyph]) -> Iterator[int]:
    """The library may take a shifted character, or the one after it, for the start of a new line."""
    for at, base in bases.items():
        yield from takewhile(lambda each: text[each].isspace(), range(at - 1, -1, -1))
        if text[at + 1 : at + 3] == "\r\n" and text[at + 3 : at + 4] and abs(_shift(glyph(at + 3), glyph(base))) < 0.1:
            yield from (at + 1, at + 2) if glyph(at + 3).along - glyph(at).along < 2 * glyph(base).size else ()


def _struck(page: Any, text_page: Any, text: str) -> set[int]:
    """A line strikes a character out if it crosses the character's middle and ends where the text does."""
    strokes, marked = sorted(_strokes(page)), list(_marked_areas(page))
    crossing = set[_Stroke]()
    for index in range(text_page.count_rects() if strokes else 0):
        _, bottom, _, top = text_page.get_rect(index)
        margin = (top - bottom) / 5
        crossing.update(strokes[bisect_left(strokes, (bottom + margin,)) : bisect_left(strokes, (top - margin,))])
    if not (crossing or marked):
        return set()
    found, crossed, strokes = set[int](), dict[_Stroke, list[tuple[int, float, float, float]]](), sorted(crossing)
    for at in (at for at, sign in enumerate(text) if sign not in "\r\n"):
        left, bottom, right, top = text_page.get_charbox(at, loose=True)
        x, y, height = (left + right) / 2, (bottom + top) / 2, top - bottom
        if any(area[0] <= x <= area[2] and area[1] <= y <= area[3] for area in marked):
            found.add(at)
        low, high = (bisect_left(strokes, (bottom + share * height,)) for share in (0.3, 0.65))
        for stroke in strokes[low:high]:
            if stroke.left <= x <= stroke.right:
                crossed.setdefault(stroke, []).append((at, left, right, height))
    for stroke, signs in crossed.items():
        overhang = max(min(each[1] for each in signs) - stroke.left, stroke.right - max(each[2] for each in signs))
        if overhang < signs[0][3]:  # A chart's grid or a rule behind a heading runs on past the text.
            found.update(each[0] for each in signs)
    return found | {at + 1 for at in found if at + 2 in found and text[at + 1] == " "}


def _strokes(page: Any) -> Iterator[_Stroke]:
    for path in page.get_objects(filter=[raw.FPDF_PAGEOBJ_PATH], max_depth=1):
        left, bottom, right, top = path.get_bounds()
        if top - bottom <= _THICKEST_LINE and right - left > 1.5 * (top - bottom):
            yield _Stroke((bottom + top) / 2, left, right)


def _marked_areas(page: Any) -> Iterator[tuple[float, float, float, float]]:
    """Yields the areas that someone has struck out in a PDF viewer."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_STRIKEOUT:
            for at in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, at, quad := raw.FS_QUADPOINTSF())
                xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
                yield min(xs), min(ys), max(xs), max(ys)
        raw.FPDFPage_CloseAnnot(annotation)
