"""Rich text."""

import re
from collections.abc import Iterator

from striprtf.striprtf import rtf_to_text

from bot.features.documents.readers.pieces import Piece, left_out

# The library skips these groups, though a reader sees them.
_BESIDE_THE_TEXT = re.compile(
    r"\{(?:\\\*)?\\(?:footnote|annotation|(?:head|foot)er[lrf]?|shpinst|shptxt|shp)(?![a-z]) ?"
)


def rich_text(content: bytes) -> Iterator[Piece]:
    source = content.decode("latin-1")
    escaped = re.sub(r"[\x80-\xff]", lambda byte: f"\\'{ord(byte[0]):02x}", source)
    yield "", "", rtf_to_text(_BESIDE_THE_TEXT.sub("{ ", escaped), errors="replace")  # type: ignore[no-untyped-call]
    if "\\pict" in source:
        yield left_out("pictures")
