"""Measures the words and the ruled lines of a PDF's page, as if its text were upright."""

import ctypes
import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from pypdfium2 import PdfMatrix, raw

THICKEST_LINE = 3.5  # In points, with the width of the pen.
_MOST_SEGMENTS = 2000  # A longer path is a drawing.
_WIDEST_LETTERS = 0.75  # Prose takes less than this share of its height for each character.
_WORD = re.compile(r"[^\s\0\x02\ufffe]+[\x02\ufffe]?")  # The last two stand for a hyphen that ends a line.
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def joined(self, other: "Box") -> "Box":
        left, bottom, right, top = other
        return Box(min(self.left, left), min(self.bottom, bottom), max(self.right, right), max(self.top, top))

    def is_level_with(self, other: "Box") -> bool:
        return min(self.top, other.top) - max(self.bottom, other.bottom) > 0.3 * min(self.height, other.height)


class Word(NamedTuple):
    start: int  # This and `end` are places in the page's text.
    end: int
    box: Box
    is_detached: bool  # No space was typed before it, on a page whose spaces are typed.


class PageLayout:
    def __init__(self, page: Any, text_page: Any, text: str) -> None:
        self._page, self._text_page, self._text = page, text_page, text
        self._rectangle = raw.FS_RECTF()
        middle = _WORD.search(text, len(text) // 2)
        raw.FPDFText_GetMatrix(text_page, middle.start() if middle else 0, matrix := raw.FS_MATRIX())
        self._turn = PdfMatrix(0, -1, 1, 0) if matrix.b > 0 else PdfMatrix(0, 1, -1, 0)
        self._is_sideways = abs(matrix.b) > abs(matrix.a)

    def words(self) -> list[Word]:
        spans = [span for word in _WORD.finditer(self._text) for span in self._split_at_gaps(*word.span())]
        # The library adds a space wherever it sees a gap. Some programs, such as TeX, write no spaces at all.
        added = {
            start
            for start, _ in spans
            if self._text[start - 1 : start] == " " and raw.FPDFText_IsGenerated(self._text_page.raw, start - 1) == 1
        }
        has_typed_spaces = len(added) < 0.8 * self._text.count(" ")
        return [Word(start, end, self._box(start, end), has_typed_spaces and start in added) for start, end in spans]

    def _split_at_gaps(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The library may add no space before a cell of one character, however far away that is."""
        if raw.FPDFText_CountRects(self._text_page.raw, start, end - start) <= 1:
            return iter([(start, end)])
        boxes = enumerate(pairwise(map(self._character, range(start, end))), start + 1)
        cuts = [at for at, (first, second) in boxes if second.left - first.right > first.height / 2 > 0]
        return pairwise([start, *cuts, end])

    def may_have_columns(self) -> bool:
        """Whether two lines have a wide gap, or are too long for their letters. This spares measuring each word."""
        spans = [line.span() for line in _LINE.finditer(self._text)]
        boxes = [self._box(*span) for span in spans]
        widths = [
            box.width / max(box.height, 1) / (end - start) for box, (start, end) in zip(boxes, spans, strict=True)
        ]
        widest = min(_WIDEST_LETTERS, 1.35 * median(widths or [0]))
        spread = sum(
            (width > widest and " " in self._text[start:end]) or self._has_gap(start, end, box)
            for (start, end), box, width in zip(spans, boxes, widths, strict=True)
        )
        return spread + sum(first.is_level_with(second) for first, second in pairwise(boxes)) > 1

    def _has_gap(self, start: int, end: int, box: Box) -> bool:
        count = self._text_page.count_rects(start, end - start)
        parts = [self._upright(*self._text_page.get_rect(at)) for at in range(count)] if count > 1 else []
        return any(second.left - first.right > box.height / 2 for first, second in pairwise(parts))

    def rules(self) -> list[Box]:
        """Returns the level and upright lines. Programs draw them as thin shapes, or as the sides of an outline."""
        found: list[Box] = []
        for path in self._page.get_objects(filter=[raw.FPDF_PAGEOBJ_PATH], max_depth=1):
            box = self._upright(*path.get_bounds())
            found += [box] if min(box.width, box.height) <= THICKEST_LINE else self._sides(path)
        return [box for box in found if min(box.width, box.height) <= THICKEST_LINE < max(box.width, box.height)]

    def _sides(self, path: Any) -> Iterator[Box]:
        raw.FPDFPath_GetDrawMode(path, ctypes.c_int(), is_stroked := ctypes.c_int())
        count = raw.FPDFPath_CountSegments(path) if is_stroked.value else 0
        matrix, x, y, last = path.get_matrix(), ctypes.c_float(), ctypes.c_float(), None
        for at in range(count if count <= _MOST_SEGMENTS else 0):
            raw.FPDFPathSegment_GetPoint(segment := raw.FPDFPath_GetPathSegment(path, at), x, y)
            here = self._upright(*matrix.on_point(x.value, y.value) * 2)
            if last and raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_LINETO:
                yield here.joined(last)
            last = here

    def _box(self, start: int, end: int) -> Box:
        return self._character(start).joined(self._character(end - 1))

    def _character(self, at: int) -> Box:
        raw.FPDFText_GetLooseCharBox(self._text_page.raw, at, found := self._rectangle)
        return self._upright(found.left, found.bottom, found.right, found.top)

    def _upright(self, *edges: float) -> Box:
        return Box(*self._turn.on_rect(*edges)) if self._is_sideways else Box(*edges)
