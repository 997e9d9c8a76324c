"""The text of each kind of file. This runs in a process of its own, since a parser cannot be trusted with a file."""

import io
import json
import re
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, time
from pathlib import PurePath
from typing import Any

from bot.features.documents.tables import csv_rows, table_text
from bot.features.documents.word import word_pages
from bot.infra.decoding import decode

Piece = tuple[str, str, str]
"""A unit ("page", "slide", "sheet", "section" or ""), which one it is, and its text."""

_PAGE_CHARACTERS = 4000  # what counts as a page where a format has none
_OLE = b"\xd0\xcf\x11\xe0"
_CLUTTER = re.compile(r"(?:^|[\s_-])(?:ads?|advert\w*|sponsor\w*|promo\w*|cookies?)(?:$|[\s_-])", re.IGNORECASE)
_BLOCKS = ("p", "div", "li", "tr", "br", "dd", "section", "article", "blockquote", "pre", "h1", "h2", "h3", "h4")
TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst", ".log", ".csv", ".tsv", ".html", ".htm", ".ics")
SUFFIXES = (".pdf", ".docx", ".pptx", ".xlsx", ".xlsm", *TEXT_SUFFIXES)


class ParseFailed(Exception):
    """`cause` names an entry under [documents] in wording.toml."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


def read(name: str, content: bytes, most_pages: int, most_unpacked: int) -> tuple[str, str, list[Piece]]:
    """The kind of file, its own title if it has one, and its text. The content decides the kind before the name."""
    suffix, title, kind = PurePath(name).suffix.lower(), "", "file"
    pieces: Iterable[Piece]
    if not content.strip():
        raise ParseFailed("empty")
    if b"%PDF-" in content[: 1024 if suffix == ".pdf" else 8]:
        pieces = _pdf(content, most_pages)
    elif content.startswith(_OLE):
        raise ParseFailed("encrypted" if "EncryptedPackage".encode("utf-16-le") in content else "old_format")
    elif content.startswith(b"PK\x03\x04"):
        pieces = _office(content, most_unpacked)
    else:
        text = decode(content)
        if suffix in SUFFIXES and suffix not in TEXT_SUFFIXES:
            raise ParseFailed("broken")
        if len(re.findall(r"[\x00-\x08\x0e-\x1a\ufffd]", text[:4000])) > 2 + len(text[:4000]) / 50:
            raise ParseFailed("unsupported")
        kind, title, pieces = _text(suffix, text.replace("\0", ""))
    found, size = [], 0
    for count, piece in enumerate(pieces, 1):
        size += len(piece[2])
        if size > 2 * most_pages * _PAGE_CHARACTERS or (piece[0] in ("page", "slide") and count > most_pages):
            raise ParseFailed("too_many_pages")
        found += [piece] if piece[2].strip() else []
    if not found and kind == "file":
        raise ParseFailed("empty")
    return kind, " ".join(title.split()), found


def _text(suffix: str, text: str) -> tuple[str, str, Iterable[Piece]]:
    opening = text[:1000].lstrip().lower()
    if opening.startswith("begin:vcalendar"):
        return "calendar", *_calendar(text)
    if opening.startswith("<") and re.search(r"<(?:rss|feed|rdf:rdf)\b", opening):
        return "feed", *_feed(text)
    if suffix in (".html", ".htm") or opening.startswith(("<!doctype html", "<html")):
        return "file", *_html(text)
    if suffix in (".csv", ".tsv"):
        return "file", "", [("", "", table_text(csv_rows(text)))]
    if "\f" in text:
        return "file", "", [("page", str(number), page) for number, page in enumerate(text.rstrip().split("\f"), 1)]
    return "file", "", _sections(text)


def _pdf(content: bytes, most_pages: int) -> Iterator[Piece]:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        raise ParseFailed("encrypted" if re.search("password|security", str(error)) else "broken") from None
    if len(pdf) > most_pages:
        raise ParseFailed("too_many_pages")
    worded = False
    for number, page in enumerate(pdf, 1):
        text = page.get_textpage().get_text_bounded().replace("\r\n", "\n")
        page.close()
        worded |= bool(text.strip())
        # A line that goes on in lower case was only wrapped.
        yield "page", str(number), re.sub(r"[\x02\ufffe]\n?", "", re.sub(r"(?<![.:!?]) ?\n(?=[a-z])", " ", text))
    if not worded:
        raise ParseFailed("scanned")


def _office(content: bytes, most_unpacked: int) -> Iterator[Piece]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > most_unpacked:
            raise ParseFailed("too_large_unpacked")
        folders = {name.partition("/")[0] for name in archive.namelist()}
    readers: dict[str, Callable[[io.BytesIO], Iterator[Piece]]] = {"word": _word, "ppt": _slides, "xl": _sheets}
    for folder in folders & set(readers):
        return readers[folder](io.BytesIO(content))
    raise ParseFailed("unsupported")


def _word(file: io.BytesIO) -> Iterator[Piece]:
    return (("page", str(number), text) for number, text in word_pages(file))


def _slides(file: io.BytesIO) -> Iterator[Piece]:
    from pptx import Presentation

    def texts(shapes: Any) -> Iterator[str]:
        for shape in shapes:
            yield from texts(getattr(shape, "shapes", ()))
            if getattr(shape, "has_table", False):
                yield table_text([cell.text for cell in row.cells] for row in shape.table.rows)
            elif shape.has_text_frame:
                yield shape.text_frame.text

    for number, slide in enumerate(Presentation(file).slides, 1):
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        yield "slide", str(number), "\n".join([*texts(slide.shapes), notes.text if notes else ""])


def _sheets(file: io.BytesIO) -> Iterator[Piece]:
    from openpyxl import load_workbook

    def shown(value: object) -> str:
        is_day = isinstance(value, datetime) and value.time() == time.min
        return "" if value is None else f"{value:%Y-%m-%d}" if is_day else str(value)

    for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
        yield "sheet", sheet.title, table_text([*map(shown, row)] for row in sheet.iter_rows(values_only=True))


def _sections(text: str) -> Iterator[Piece]:
    before, *rest = re.split(r"^#{1,4}[ \t]+(\S.*)$", text, flags=re.MULTILINE)
    yield "", "", before
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        yield "section", heading.strip("# \t"), f"{heading.strip('# ')}{body}"


def _html(text: str) -> tuple[str, Iterable[Piece]]:
    """All that a reader sees but the furniture. An article extractor would drop a short line such as a date."""
    from lxml import html

    page = html.document_fromstring(text.encode(), html.HTMLParser(encoding="utf-8"))
    title = page.findtext(".//title") or ""
    for element in list(page.iter("*")):
        furniture = element.tag in ("head", "script", "style", "nav", "aside", "footer", "template", "svg", "iframe")
        advert = _CLUTTER.search(f"{element.get('class', '')} {element.get('id', '')}")
        if furniture or (advert and element.tag not in ("html", "body", "main") and element.find(".//h1") is None):
            element.drop_tree()
    for element in page.iter("*"):
        before = "\ue000# " if element.tag in ("h1", "h2", "h3") else "\ue000" if element.tag in _BLOCKS else ""
        after = "\ue000" if element.tag in _BLOCKS else " | " if element.tag in ("td", "th", "dt") else ""
        element.text, element.tail = before + (element.text or ""), after + (element.tail or "")
    lines = (" ".join(line.split()).strip("| ") for line in page.text_content().split("\ue000"))
    return title, _sections("\n".join(filter(None, lines)))


def _feed(text: str) -> tuple[str, Iterable[Piece]]:
    from lxml import etree

    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, recover=True)
    feed = etree.fromstring(text.strip().encode(), parser)

    def line(entry: Any) -> str:
        fields = (entry.findtext(f"{{*}}{name}") or "" for name in ("title", "description", "summary", "link"))
        return " — ".join(" ".join(re.sub(r"<[^<>]*>", " ", field).split())[:600] for field in fields if field.strip())

    return feed.findtext(".//{*}title") or "", [("", "", "\n".join(map(line, feed.iter("{*}item", "{*}entry"))))]


def _calendar(text: str) -> tuple[str, Iterable[Piece]]:
    """Each event as it is stated, so that the passing of time is no change."""
    from icalendar import Calendar

    def line(event: Any) -> str:
        start = event.get("DTSTART") and event["DTSTART"].dt
        when = f"{start:%d %B %Y %H:%M %Z}" if isinstance(start, datetime) else f"{start:%d %B %Y}" if start else ""
        rule = event["RRULE"].to_ical().decode() if hasattr(event.get("RRULE"), "to_ical") else ""
        cancelled = "CANCELLED" if event.get("STATUS") == "CANCELLED" else ""
        return ", ".join(filter(None, [event.get("SUMMARY"), when.strip(), rule, event.get("LOCATION"), cancelled]))

    calendar = Calendar.from_ical(text)
    return str(calendar.get("X-WR-CALNAME", "")), [("", "", "\n".join(sorted(map(line, calendar.walk("VEVENT")))))]


def _ran_out_of_memory(error: Exception) -> bool:
    """libxml2 calls it a syntax error, and a library that cannot be mapped fails to import."""
    logged = [entry.type_name for entry in getattr(error, "error_log", ())]
    return isinstance(error, MemoryError) or "ERR_NO_MEMORY" in logged or "failed to map segment" in str(error)


def main(name: str, most_pages: str, most_unpacked: str, most_memory: str) -> None:
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit, and macOS may refuse it
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (int(most_memory), int(most_memory)))
    answer: object
    try:
        answer = read(name, sys.stdin.buffer.read(), int(most_pages), int(most_unpacked))
    except ParseFailed as error:
        answer = error.cause
    except Exception as error:  # each parser has its own ways of failing on a damaged file
        answer = "too_heavy" if _ran_out_of_memory(error) else "broken"
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
