"""A zip of documents. Each is cited by its name, and each that cannot be read is named."""

import re
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

import chardet

from bot.features.documents.readers.pieces import (
    LEFT_OUT,
    ParseFailed,
    Piece,
    ReadingLimits,
    ReadInnerFile,
    inside,
    left_out,
)

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # These are bits of a member's flags.
_UNICODE_NAME = re.compile(rb"up(..)\x01....", re.DOTALL)
# Windows writes names in the DOS code page of its language, and macOS in UTF-8 without saying so.
_NAME_ENCODINGS = ("utf-8", "cp850", "cp852", "cp866", "gb18030", "cp932", "cp949", "big5hkscs")
_SYSTEM_FILE = re.compile(r"(?:^|/)(?:__MACOSX/|\._|~\$|(?:\.DS_Store|Thumbs\.db|desktop\.ini)$)", re.IGNORECASE)
_LIMITS = ("too_large_unpacked", "too_many_files", "too_many_pages")
_NAMED_CAUSES = ("encrypted", "empty", "old_format", "broken", "too_deep", "no_ocr")


def members(archive: ZipFile, limits: ReadingLimits, read: ReadInnerFile) -> Iterator[Piece]:
    files = [(name, each) for name, each in _named(archive) if not (name.endswith("/") or _SYSTEM_FILE.search(name))]
    limits.count_files(len(files))
    folders = {name.partition("/")[0] if "/" in name else "" for name, _ in files}
    shared = f"{folders.pop()}/" if len(folders) == 1 else ""  # A zipped folder puts its name before every other.
    for path, member in sorted(files, key=lambda file: file[0]):
        name = path.removeprefix(shared)
        try:
            pieces = read(name, _content(archive, member))
        except ParseFailed as error:
            if error.cause in _LIMITS:
                raise
            yield left_out(f"file_{error.cause if error.cause in _NAMED_CAUSES else 'unsupported'}", name)
            continue
        for unit, which, text in inside("member", name, pieces):
            is_inner_file = unit == LEFT_OUT and which.startswith("file_")
            yield unit, which, str(PurePosixPath(name, text.lstrip("/"))) if is_inner_file else text


def _content(archive: ZipFile, member: ZipInfo) -> bytes:
    if member.flag_bits & _ENCRYPTED:
        raise ParseFailed("encrypted")
    try:
        return archive.read(member)
    except NotImplementedError:  # The member is packed by a method that Python lacks.
        raise ParseFailed("unsupported") from None
    except (BadZipFile, zlib.error, EOFError, OSError):
        raise ParseFailed("broken") from None


def _named(archive: ZipFile) -> Iterator[tuple[str, ZipInfo]]:
    """One name is too short to tell its encoding by, so all are judged together."""
    unstated = {
        each: each.orig_filename.encode("cp437") for each in archive.infolist() if not each.flag_bits & _UTF8_NAME
    }
    stems = b" ".join(
        dict.fromkeys(name.rpartition(b".")[0] or name for name in unstated.values() if not name.isascii())
    )
    encoding = chardet.detect(stems, include_encodings=_NAME_ENCODINGS, no_match_encoding="cp850")["encoding"]
    for member in archive.infolist():
        name = unstated[member].decode(encoding or "cp850", "replace") if member in unstated else member.filename
        if stated := _UNICODE_NAME.search(member.extra):  # WinRAR and 7-Zip add the name in UTF-8.
            name = member.extra[stated.end() :][: int.from_bytes(stated[1], "little") - 5].decode(errors="replace")
        yield unicodedata.normalize("NFC", name.replace("\\", "/").replace("\0", "")), member
