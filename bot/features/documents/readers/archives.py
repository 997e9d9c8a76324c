"""The XML parts of the formats that are zip files."""

import posixpath
from collections.abc import Iterator
from typing import IO, Any
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from bot.features.documents.readers.pieces import Piece, left_out

_WITHOUT_TEXT = {"image": "pictures", "oleObject": "objects", "package": "objects", "aFChunk": "objects"}


def xml_of(archive: ZipFile, part: str) -> Any:
    return etree.fromstring(archive.read(part), etree.XMLParser(resolve_entities=False))


def streamed(xml: IO[bytes], *names: str, inside: tuple[str, ...] = ()) -> Iterator[Any]:
    """Yields the elements with these names that are not within one of `inside`. A whole tree takes much more memory."""
    holders = [f"{{*}}{name}" for name in inside]
    for _, element in etree.iterparse(xml, tag=[f"{{*}}{name}" for name in names], resolve_entities=False):
        if not holders or next(element.iterancestors(*holders), None) is None:
            yield element
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]


def name_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Any, name: str) -> str:
    """Returns the attribute with this name, in any namespace."""
    return next((str(value) for key, value in element.items() if key.rpartition("}")[2] == name), "")


def integer(element: Any, name: str, default: int) -> int:
    """Returns an attribute's whole number, or the default if the element, the attribute or the number is missing."""
    text = "" if element is None else attribute(element, name)
    return int(text) if text.removeprefix("-").isdecimal() else default


def is_on(switch: Any) -> bool:
    """Whether an element such as <strike/> is there and is not turned off."""
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


def path_beside(part: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), unquote(target))).lstrip("/")


def related(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """Returns the kind and path of each part that an Office part refers to, by the id of the reference."""
    listing = path_beside(part, f"_rels/{posixpath.basename(part)}.rels")
    references = xml_of(archive, listing) if listing in archive.NameToInfo else ()
    found = {each.get("Id"): (each.get("Type", ""), path_beside(part, each.get("Target", ""))) for each in references}
    return {id: (kind.rpartition("/")[2], path) for id, (kind, path) in found.items() if path in archive.NameToInfo}


def omissions(archive: ZipFile, part: str) -> Iterator[Piece]:
    for kind, path in related(archive, part).values():
        if kind in _WITHOUT_TEXT:
            yield left_out(_WITHOUT_TEXT[kind])
        elif kind == "drawing":
            yield from (left_out("pictures") for inner, _ in related(archive, path).values() if inner == "image")
