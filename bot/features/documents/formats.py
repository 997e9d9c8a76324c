"""Chooses a file's reader. This runs in a process of its own, since a parser cannot be trusted with a file."""

import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from math import inf
from pathlib import PurePath
from types import ModuleType
from zipfile import ZipFile

from bot.features.documents.readers import markup, subtitles
from bot.features.documents.readers.pieces import (
    LEFT_OUT,
    LEVEL,
    NO_OCR,
    ParseFailed,
    Piece,
    ReadingLimits,
    ReadInnerFile,
    left_out,
)
from bot.features.documents.readers.tables import csv_rows, table_text
from bot.infra.decoding import decode
from bot.infra.typography.runs import STRUCK_MARK

_PAGE_CHARACTERS = 8000  # Where a format has no pages, this many count as one.
_MOST_NESTING = 3  # Files inside e-mails and zips are read to this depth.
_BOM = b"\xef\xbb\xbf"
_OPENS_WITH_HEADERS = re.compile(r"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)+")
_OLE = b"\xd0\xcf\x11\xe0"
_BASE64 = re.compile(
    r"data:[\w/+.-]{1,60};base64,[\w+/=]+|(?<![\w+/])(?:[a-zA-Z0-9+/]{60,}={0,2}\n?)+(?:(?<=\n)[\w+/]*=+)?"
)
_ONLY_MARKS = re.compile(rf"(?:[\s|]*+{re.escape(STRUCK_MARK)})++[\s|]*+")
_XML_WORKBOOK = re.compile(r"\s*(?:<[?!][^>]*>\s*)*<(?:\w+:)?Workbook\s[^>]*microsoft-com:office:spreadsheet")
_SHORTEST_BASE64 = 200
_MAIL_SUFFIXES = (".eml", ".mht", ".mhtml")
TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst", ".log", ".csv", ".tsv", ".html", ".htm", ".ics", ".rtf")
_BINARY_SUFFIXES = (".pdf", ".docx", ".pptx", ".xlsx", ".xlsm", ".odt", ".ods", ".odp", ".epub", ".msg")
SUFFIXES = (*_BINARY_SUFFIXES, *_MAIL_SUFFIXES, *TEXT_SUFFIXES, ".vtt", ".srt", ".xls", ".ipynb")


def read(
    name: str, content: bytes, most_pages: int, most_unpacked: int, seconds: float = inf, whole: bool = True
) -> tuple[str, str, list[Piece]]:
    """Returns the kind of file, its own title if it has one, and its text. What was left out comes last."""
    kind, title, pieces = _pieces(name, content, ReadingLimits(most_pages, most_unpacked, seconds, whole), 0)
    found, omitted, size, pages = [], dict[Piece, None](), 0, 0
    for unit, which, text in pieces:
        size, pages = size + len(text), pages + (unit.rpartition(LEVEL)[2] in ("page", "slide"))
        if size > most_pages * _PAGE_CHARACTERS or pages > most_pages:
            raise ParseFailed("too_many_pages")
        if unit == LEFT_OUT:
            omitted[unit, which, text] = None
        elif (words := _BASE64.sub(_drop_if_encoded, text)).strip():
            found.append((unit, which, words))
        if unit != LEFT_OUT and words != text:
            omitted[left_out("encoded")] = None
    if kind == "file" and all(_ONLY_MARKS.fullmatch(text) for _, _, text in found):
        raise ParseFailed(_why_nothing_was_read({what for _, what, _ in omitted}))
    return kind, " ".join(title.split()), [*found, *omitted]


def _why_nothing_was_read(omitted: set[str]) -> str:
    causes = {"no_ocr": "no_ocr", "file_no_ocr": "no_ocr", "file_encrypted": "encrypted"}
    causes |= dict.fromkeys(("struck", "hidden"), "nothing_shown")
    other = "no_readable_files" if any(what.startswith("file_") for what in omitted) else "empty"
    return next((cause for what, cause in causes.items() if what in omitted), other)


def _drop_if_encoded(found: re.Match[str]) -> str:
    """Drops a run that is base64. A list of hashes stays, as it has one case, and so does DNA, as it has no digits."""
    run = found[0]
    is_mixed = run not in (run.lower(), run.upper()) and any(map(str.isdigit, run))
    return "" if run.startswith("data:") or (len(run) >= _SHORTEST_BASE64 and is_mixed) else run


def _pieces(name: str, content: bytes, limits: ReadingLimits, depth: int) -> tuple[str, str, Iterable[Piece]]:
    """Reads a file with the reader that its content calls for, or else its name."""
    suffix, read_inner = PurePath(name).suffix.lower(), partial(_inner_file, limits, depth + 1)
    if not content.strip():
        raise ParseFailed("empty")
    if b"%PDF-" in content[: 1024 if suffix == ".pdf" else 8]:
        return "file", "", _reader("pdf").pdf_pages(content, limits)
    if content.startswith(_OLE):
        return "file", "", _compound_file(content, read_inner)
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "file", "", _zipped(suffix, ZipFile(io.BytesIO(content)), limits, read_inner)
    text = decode(content)
    if text.lstrip().startswith("{\\rtf"):
        wide = b"\0" in content[:20]  # An editor has saved it as UTF-16.
        return "file", "", _reader("rtf").rich_text(text.encode() if wide else content.removeprefix(_BOM).lstrip())
    if suffix in _BINARY_SUFFIXES:
        raise ParseFailed("broken")
    if len(re.findall(r"[\x00-\x08\x0e-\x1a\ufffd]", text[:4000])) > 2 + len(text[:4000]) / 50:
        raise ParseFailed("broken" if suffix == ".xls" else "unsupported")
    if suffix in _MAIL_SUFFIXES or _is_mail(text):
        as_sent = text.encode() if b"\0" in content[:20] else content.removeprefix(_BOM)
        return "file", "", _reader("mail").mail(as_sent.lstrip(), read_inner)
    return _text(suffix, text.replace("\0", ""), limits.whole)


def _inner_file(limits: ReadingLimits, depth: int, name: str, content: bytes) -> list[Piece]:
    if depth > _MOST_NESTING:
        raise ParseFailed("too_deep")
    try:
        pieces = list(_pieces(name, content, limits, depth)[2])
    except Exception as error:  # Each parser has its own ways of failing on a damaged file.
        if isinstance(error, ParseFailed) or _ran_out_of_memory(error):
            raise
        raise ParseFailed("broken") from None
    if not any(text.strip() for _, _, text in pieces):
        raise ParseFailed("no_ocr" if NO_OCR in pieces else "empty")
    return pieces


def _is_mail(text: str) -> bool:
    head = _OPENS_WITH_HEADERS.match(text[:20_000])
    return bool(head and re.search(r"(?im)^(?:mime-version|message-id):", head[0]))


def _text(suffix: str, text: str, whole: bool) -> tuple[str, str, Iterable[Piece]]:
    opening = text[:1000].lstrip().lower()
    if opening.startswith("begin:vcalendar"):
        title, lines = _reader("events").event_lines(text, whole=whole)
        return "calendar", title, lines
    if opening.startswith("<") and re.search(r"<(?:rss|feed|rdf:rdf)\b", opening):
        return "feed", *markup.feed(text, whole=whole)
    if suffix in (".md", ".markdown") and not opening.startswith(("<!doctype", "<html")):
        return "file", "", _reader("markdown").markdown(text)
    if suffix in (".html", ".htm") or re.match(r"(?:<[?!][^>]*>\s*)*<(?:!doctype html|html|table|meta)", opening):
        title, pieces = _reader("html").html_page(text, whole=whole)
        return "file", title, pieces
    if (
        opening.startswith(("<?xml", "<svg"))
        or (suffix == ".xml" and opening.startswith("<"))
        or _is_xml_workbook(text)
    ):
        return "file", "", _xml(text)
    if suffix == ".ipynb" or (opening.startswith("{") and '"cell_type"' in opening and '"nbformat"' in text):
        return "file", "", _reader("markdown").notebook(text)
    if subtitles.is_subtitles(text):
        return "file", "", subtitles.cues(text)
    if suffix in (".csv", ".tsv", ".xls"):  # Banks and other sites often give such text the name of a workbook.
        return "file", "", [("", "", table_text(csv_rows(text)))]
    if "\f" in text:
        return "file", "", [("page", str(number), page) for number, page in enumerate(text.rstrip().split("\f"), 1)]
    return "file", "", markup.sections(text)


def _is_xml_workbook(text: str) -> bool:
    return bool(_XML_WORKBOOK.match(text[:2000]))


def _xml(text: str) -> Iterator[Piece]:
    """Word, Excel and LibreOffice can save a document as one XML file."""
    content = re.sub(r"^<\?xml [^>]*>", "", text.strip()).encode()
    if "<office:document " in text[:1000]:
        yield from _reader("opendocument").flat_opendocument(content)
    elif 'progid="Word.Document"' in text[:1000]:
        yield from _reader("word").flat_word_pages(content)
    elif _is_xml_workbook(text):
        yield from _reader("xml_sheets").xml_sheets(content)
    else:
        yield from markup.xml_text(text)


def _compound_file(content: bytes, read_inner: ReadInnerFile) -> Iterator[Piece]:
    """Reads the container of Outlook's messages and of the old Office formats."""
    from olefile import OleFileIO

    if "EncryptedPackage".encode("utf-16-le") in content and b"_\0_\0s\0u\0b\0s\0t\0g\0" not in content:
        raise ParseFailed("encrypted")
    file = OleFileIO(io.BytesIO(content))
    if file.exists("__properties_version1.0"):
        yield from _reader("outlook").outlook_mail(file, read_inner)
    elif file.exists("Workbook") or file.exists("Book"):
        yield from _reader("old_sheets").old_sheets(content)
    else:
        raise ParseFailed("old_format")


def _zipped(suffix: str, archive: ZipFile, limits: ReadingLimits, read_inner: ReadInnerFile) -> Iterator[Piece]:
    limits.unpack(sum(member.file_size for member in archive.infolist()))
    names = {re.sub(r"\d+\.xml$", ".xml", name) for name in archive.namelist()}
    readers = {
        "word/document.xml": ("word", "word_pages"),
        "ppt/presentation.xml": ("slides", "slides"),
        "xl/workbook.xml": ("sheets", "sheets"),
        "META-INF/container.xml": ("epub", "chapters"),
        "content.xml": ("opendocument", "opendocument"),
    }
    for sign, (module, function) in readers.items():
        if sign in names and (suffix != ".zip" or names & {"mimetype", "[Content_Types].xml"}):
            yield from getattr(_reader(module), function)(archive)
            return
    if "encrypted-package" in names:
        raise ParseFailed("encrypted")
    if suffix not in (".zip", ""):  # Many other formats are zips too, such as those of Pages and of programs.
        raise ParseFailed("unsupported")
    yield from _reader("zips").members(archive, limits, read_inner)


def _reader(name: str) -> ModuleType:
    """Imports a reader. Each file gets a new process, which should load only the library that it needs."""
    return import_module(f"bot.features.documents.readers.{name}")


def _ran_out_of_memory(error: Exception) -> bool:
    """Also recognises libxml2's syntax error for a lack of memory, and the failed import of an unmappable library."""
    logged = [entry.type_name for entry in getattr(error, "error_log", ())]
    return isinstance(error, MemoryError) or "ERR_NO_MEMORY" in logged or "failed to map segment" in str(error)


def main(name: str, most_pages: str, most_unpacked: str, most_memory: str, seconds: str, whole: str) -> None:
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit, and macOS may refuse it.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (int(most_memory), int(most_memory)))
    answer: object
    try:
        answer = read(name, sys.stdin.buffer.read(), int(most_pages), int(most_unpacked), float(seconds), whole == "1")
    except ParseFailed as error:
        answer = error.cause
    except Exception as error:  # Each parser has its own ways of failing on a damaged file.
        answer = "too_heavy" if _ran_out_of_memory(error) else "broken"
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
