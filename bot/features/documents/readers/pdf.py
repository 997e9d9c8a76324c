"""The pages of a PDF, with their comments and filled-in fields. A scanned page is read by OCR."""

import ctypes
import re
from collections.abc import Iterator
from typing import Any

import pypdfium2
from pypdfium2 import raw

from bot.features.documents.readers.pdf_text import PdfText
from bot.features.documents.readers.pieces import NO_OCR, ParseFailed, Piece, ReadingLimits, left_out, omissions_of
from bot.infra.extras import has_extra
from bot.infra.typography.runs import VisibleText

_SCAN_PIXELS = 1700  # This is the longer side, which gives about 150 pixels an inch on A4.
_STAMP_CHARACTERS = 80  # A scanner may add a line of real text.
_MOSTLY = 0.5


def pdf_pages(content: bytes, limits: ReadingLimits) -> Iterator[Piece]:
    try:
        pdf = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        raise ParseFailed("encrypted" if re.search("password|security", str(error)) else "broken") from None
    if len(pdf) > limits.pages:
        raise ParseFailed("too_many_pages")
    skipped, visible, reader = [], VisibleText(), PdfText()
    for number, page in enumerate(pdf, 1):
        text, has_strikes = reader.of_page(page, on_page := VisibleText()).replace("\r\n", "\n"), bool(on_page.omitted)
        visible.omitted |= on_page.omitted
        cover = _share_in_pictures(page)
        is_bare = len(text.strip()) < _STAMP_CHARACTERS and not has_strikes  # OCR would read struck-out words again.
        is_scan = is_bare and (cover > _MOSTLY or (cover and not text.strip()))
        if is_scan and not has_extra("ocr"):
            yield NO_OCR
        elif is_scan and limits.has_time_for_ocr:
            text = _by_ocr(page) or text
        elif is_scan:
            skipped.append(number)
        elif cover:
            yield left_out("pictures")
        # A line that goes on in lower case was only wrapped.
        text = re.sub(r"[\x02\ufffe]\n?", "", re.sub(r"(?<![.:!?|\]\n ]) ?\n(?=[a-z])", " ", text))
        yield "page", str(number), "\n".join([text, *_annotations(page)])
        page.close()
    yield from omissions_of(visible)
    if skipped:
        yield left_out("scans", str(skipped[0]))
    for index in range(pdf.count_attachments()):
        yield left_out("attachment", pdf.get_attachment(index).get_name())


def _share_in_pictures(page: Any) -> float:
    boxes = (picture.get_bounds() for picture in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
    width, height = page.get_size()
    return float(sum((right - left) * (top - bottom) for left, bottom, right, top in boxes) / max(width * height, 1))


def _by_ocr(page: Any) -> str:
    from bot.infra.ocr import text_in

    return text_in(page.render(scale=min(4, _SCAN_PIXELS / max(page.get_size()))).to_pil())


def _annotations(page: Any) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        text = _string(annotation, b"Contents") or _string(annotation, b"V")
        if (
            text
            and not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN
            and raw.FPDFAnnot_GetSubtype(annotation) not in (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_LINK)
        ):
            yield f"[{': '.join(filter(None, [_string(annotation, b'T'), text]))}]"
        raw.FPDFPage_CloseAnnot(annotation)


def _string(annotation: Any, key: bytes) -> str:
    size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = ctypes.create_string_buffer(size)
    raw.FPDFAnnot_GetStringValue(annotation, key, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").strip("\0 ")
