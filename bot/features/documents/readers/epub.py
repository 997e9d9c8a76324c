"""A book's chapters, in reading order."""

from collections.abc import Iterator
from zipfile import ZipFile

from bot.features.documents.readers.archives import path_beside, xml_of
from bot.features.documents.readers.markup import html_page
from bot.features.documents.readers.pieces import ParseFailed, Piece, left_out
from bot.infra.decoding import decode


def chapters(archive: ZipFile) -> Iterator[Piece]:
    root = xml_of(archive, "META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    package = xml_of(archive, root)
    items = {item.get("id"): item for item in package.iterfind("{*}manifest/{*}item")}
    paths = [
        path_beside(root, items[each.get("idref")].get("href")) for each in package.iterfind("{*}spine/{*}itemref")
    ]
    if "META-INF/encryption.xml" in archive.NameToInfo:  # Perhaps only the fonts are encrypted.
        locked = xml_of(archive, "META-INF/encryption.xml").iter("{*}CipherReference")
        if any(path_beside("", each.get("URI")) in paths for each in locked):
            raise ParseFailed("encrypted")
    for path in paths:
        yield from html_page(decode(archive.read(path)), whole=True)[1]
    if any(item.get("media-type", "").startswith("image/") for item in items.values()):
        yield left_out("pictures")
