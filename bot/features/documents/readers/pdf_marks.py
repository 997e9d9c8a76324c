"""Finds the raised, lowered and struck-out characters of a PDF's page, which knows only where each is drawn."""

import ctypes
import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import takewhile
from typing import Any, NamedTuple

from pypdfium2 import raw

from bot.features.documents.readers.pdf_layout import THICKEST_LINE
from bot.features.documents.readers.symbols import in_unicode
from bot.infra.typography.runs import PLAIN, StyledRun, TextStyle

_SCRIPT = re.compile(r"[-−+]?\d+")
_SYMBOL = re.compile(r"[\uf021-\uf0ff]|m(?= ?(?:[gGlLm]\b|mol))")  # In the font Symbol, the m of "mg" is a μ.
_TICKS = "\uf0a8\uf0fb\uf0fc\uf0fd\uf0fe"
_SMALLER = 0.9  # A raised or lowered character is at most this share of the size of the one beside it.
_LINE = re.compile(r"[^\r\n]+")
_NOTE_NUMBER = re.compile(r" *(\d{1,3})(?!\d)")


class _Glyph(NamedTuple):
    """A character's place, along its line and across it, so that a turned page is measured like any other."""

    along: float
    across: float
    size: float


class _Stroke(NamedTuple):
    height: float
    left: float
    right: float


class MarkedText:
    """A page's text, with the style of each character."""

    def __init__(self, page: Any, text_page: Any) -> None:
        count = text_page.count_chars()
        text = text_page.get_text_range()
        if len(text) != count:  # The library's text leaves out some characters, and their places are needed here.
            text = "".join(chr(min(raw.FPDFText_GetUnicode(text_page, at), 0x10FFFF)) for at in range(count))
        glyph = cache(partial(_glyph, text_page))
        bases, struck = _shifted(text, glyph), _struck(page, text_page, text)
        raised = {at: base for at, base in bases.items() if _shift(glyph(at), glyph(base)) > 0}
        struck.update(_struck_notes(text, raised, struck, glyph) if struck else ())
        self.text = _SYMBOL.sub(lambda sign: _symbol(sign[0], _font(text_page, sign.start())), text)
        self.styles = dict.fromkeys(struck, TextStyle(struck=True))
        for at in bases:
            self.styles[at] = TextStyle(at in struck, position="raised" if at in raised else "lowered")
        self.is_plain = not self.styles and self.text == text
        breaks = _false_breaks(text, bases, glyph)
        self._false_breaks = {at for at in breaks if raw.FPDFText_IsGenerated(text_page, at) == 1}

    def runs(self, places: Iterable[int]) -> Iterator[StyledRun]:
        kept = (at for at in places if at not in self._false_breaks and self.text[at] != "\0")
        return ((self.text[at], self.styles.get(at, PLAIN)) for at in kept)


def _font(text_page: Any, at: int) -> str:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(text_page, at, name, len(name), None)
    return name.value.decode("latin-1").rpartition("+")[2].lower()


def _symbol(sign: str, font: str) -> str:
    """LibreOffice draws both Symbol and Wingdings with its own font, and keeps their codes."""
    if font == "opensymbol":
        return in_unicode(sign, "wingdings" if sign in _TICKS else "symbol" if sign in "m\uf06d" else "")
    family = re.sub(r"(?:mt|-?regular)$", "", font)
    return in_unicode(sign, "wingdings 2" if family == "wingdings2" else family)


def _struck_notes(text: str, raised: dict[int, int], struck: set[int], glyph: Callable[[int], _Glyph]) -> list[int]:
    """Returns the places of the footnotes whose every mark is struck out. A footnote is in smaller type, below."""
    marks = defaultdict[str, list[int]](list)
    for mark in re.finditer(r"\d+", "".join(sign if at in raised else " " for at, sign in enumerate(text))):
        marks[mark[0]].append(mark.start())
    found, last = list[int](), None
    for line in _LINE.finditer(text):
        number, end = _NOTE_NUMBER.match(line[0]), glyph(line.start() + len(line[0].rstrip()) - 1)
        own = [at for at in marks.get(number[1], ()) if at < line.start()] if number else []
        if own and glyph(line.start()).size <= _SMALLER * glyph(raised[own[0]]).size:
            is_struck = all(at in struck for at in own) and end.across < glyph(own[0]).across
            last = end if is_struck else None
        elif last:  # A note goes on in the next line of its size, or in the text beside its raised number.
            is_next = 0 <= last.across - end.across < 1.6 * end.size and abs(end.size - last.size) < 0.3
            last = end if is_next or abs(last.across - end.across) < 0.6 * end.size else None
        found += range(*line.span()) if last else ()
    return found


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
        if top - bottom <= THICKEST_LINE and right - left > 1.5 * (top - bottom):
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
