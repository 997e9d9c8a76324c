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
from bot.features.documents.readers.mail import is_mail, mail
from bot.features.documents.readers.pieces import LEFT_OUT, NO_OCR, ParseFailed, Piece, ReadingLimits, left_out
from bot.features.documents.readers.tables import csv_rows, table_text
from bot.infra.decoding import decode

_PAGE_CHARACTERS = 8000  # Where a format has no pages, this many count as one.
_MOST_NESTING = 3  # E-mails inside e-mails are read to this depth.
_OLE = b"\xd0\xcf\x11\xe0"
_BASE64 = re.compile(
    r"data:[\w/+.-]{1,60};base64,[\w+/=]+|(?<![\w+/])(?:[a-zA-Z0-9+/]{60,}={0,2}\n?)+(?:(?<=\n)[\w+/]*=+)?"
)
_SHORTEST_BASE64 = 200
_MAIL_SUFFIXES = (".eml", ".mht", ".mhtml")
TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst", ".log", ".csv", ".tsv", ".html", ".htm", ".ics", ".rtf")
_BINARY_SUFFIXES = (".pdf", ".docx", ".pptx", ".xlsx", ".xlsm", ".odt", ".ods", ".odp", ".epub")
SUFFIXES = (*_BINARY_SUFFIXES, *_MAIL_SUFFIXES, *TEXT_SUFFIXES, ".vtt", ".srt")


def read(
    name: str, content: bytes, most_pages: int, most_unpacked: int, seconds: float = inf, whole: bool = True
) -> tuple[str, str, list[Piece]]:
    """Returns the kind of file, its own title if it has one, and its text. What was left out comes last."""
    kind, title, pieces = _pieces(name, content, ReadingLimits(most_pages, most_unpacked, seconds, whole), 0)
    found, omitted, size, pages = [], dict[Piece, None](), 0, 0
    for unit, which, text in pieces:
        size, pages = size + len(text), pages + (unit in ("page", "slide"))
        if size > most_pages * _PAGE_CHARACTERS or pages > most_pages:
            raise ParseFailed("too_many_pages")
        if unit == LEFT_OUT:
            omitted[unit, which, text] = None
        elif (words := _BASE64.sub(_drop_if_encoded, text)).strip():
            found.append((unit, which, words))
        if unit != LEFT_OUT and words != text:
            omitted[left_out("encoded")] = None
    if not found and kind == "file":
        raise ParseFailed("no_ocr" if NO_OCR in omitted else "empty")
    return kind, " ".join(title.split()), [*found, *omitted]


def _drop_if_encoded(found: re.Match[str]) -> str:
    """Drops a run that is base64. A list of hashes stays, as it has one case, and so does DNA, as it has no digits."""
    run = found[0]
    is_mixed = run not in (run.lower(), run.upper()) and any(map(str.isdigit, run))
    return "" if run.startswith("data:") or (len(run) >= _SHORTEST_BASE64 and is_mixed) else run


def _pieces(name: str, content: bytes, limits: ReadingLimits, depth: int) -> tuple[str, str, Iterable[Piece]]:
    """Reads a file with the reader that its content calls for, or else its name."""
    suffix = PurePath(name).suffix.lower()
    if not content.strip():
        raise ParseFailed("empty")
    if b"%PDF-" in content[: 1024 if suffix == ".pdf" else 8]:
        return "file", "", _reader("pdf").pdf_pages(content, limits)
    if content.startswith(_OLE):
        raise ParseFailed("encrypted" if "EncryptedPackage".encode("utf-16-le") in content else "old_format")
    if content.startswith(b"PK\x03\x04"):
        return "file", "", _zipped(ZipFile(io.BytesIO(content)), limits)
    text = decode(content)
    if text.lstrip().startswith("{\\rtf"):
        return "file", "", _reader("rtf").rich_text(text.encode() if b"\0" in content[:20] else content)
    if suffix in _BINARY_SUFFIXES:
        raise ParseFailed("broken")
    if len(re.findall(r"[\x00-\x08\x0e-\x1a\ufffd]", text[:4000])) > 2 + len(text[:4000]) / 50:
        raise ParseFailed("unsupported")
    if suffix in _MAIL_SUFFIXES or is_mail(text):
        as_sent = text.encode() if b"\0" in content[:20] else content.removeprefix(b"\xef\xbb\xbf")
        return "file", "", mail(as_sent.lstrip(), partial(_attachment, limits, depth + 1))
    return _text(suffix, text.replace("\0", ""), limits.whole)


def _attachment(limits: ReadingLimits, depth: int, name: str, content: bytes) -> list[Piece]:
    if depth <= _MOST_NESTING:
        with suppress(Exception):  # One attachment must not cost the rest.
            return list(_pieces(name, content, limits, depth)[2])
    return [left_out("attachment", name)]


def _text(suffix: str, text: str, whole: bool) -> tuple[str, str, Iterable[Piece]]:
    opening = text[:1000].lstrip().lower()
    if opening.startswith("begin:vcalendar"):
        title, lines = _reader("events").event_lines(text, whole=whole)
        return "calendar", title, lines
    if opening.startswith("<") and re.search(r"<(?:rss|feed|rdf:rdf)\b", opening):
        return "feed", *markup.feed(text, whole=whole)
    if suffix in (".html", ".htm") or re.match(r"(?:<[?!][^>]*>\s*)*<(?:!doctype html|html|table)", opening):
        return "file", *markup.html_page(text, whole=whole)
    if opening.startswith(("<?xml", "<svg")) or (suffix == ".xml" and opening.startswith("<")):
        return "file", "", markup.xml_text(text)
    if subtitles.is_subtitles(text):
        return "file", "", subtitles.cues(text)
    if suffix in (".csv", ".tsv"):
        return "file", "", [("", "", table_text(csv_rows(text)))]
    if "\f" in text:
        return "file", "", [("page", str(number), page) for number, page in enumerate(text.rstrip().split("\f"), 1)]
    return "file", "", markup.sections(text)


def _zipped(archive: ZipFile, limits: ReadingLimits) -> Iterator[Piece]:
    limits.unpack(sum(member.file_size for member in archive.infolist()))
    names = {*archive.namelist(), *(name.partition("/")[0] for name in archive.namelist())}
    readers = {
        "word": ("word", "word_pages"),
        "ppt": ("slides", "slides"),
        "xl": ("sheets", "sheets"),
        "META-INF/container.xml": ("epub", "chapters"),
        "content.xml": ("opendocument", "opendocument"),
    }
    for sign, (module, function) in readers.items():
        if sign in names:
            yield from getattr(_reader(module), function)(archive)
            return
    raise ParseFailed("encrypted" if "encrypted-package" in names else "unsupported")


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
