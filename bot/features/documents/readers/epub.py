"""A book's chapters, in reading order."""

import re
from collections.abc import Iterator
from zipfile import ZipFile

from bot.features.documents.readers.archives import path_beside, xml_of
from bot.features.documents.readers.html import html_page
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
        # HTML would take <title/> or <s/> for an opening tag.
        chapter = re.sub(r"<(?!br\b)([\w:]+)([^<>]*)/>", r"<\1\2></\1>", decode(archive.read(path)))
        links = (path_beside(path, href) for href in re.findall(r"""<link\b[^<>]*href=["']([^"']+)""", chapter))
        sheets = [decode(archive.read(link)) for link in links if link.endswith(".css") and link in archive.NameToInfo]
        yield from html_page(chapter, whole=True, stylesheets=sheets)[1]
    if any(item.get("media-type", "").startswith("image/") for item in items.values()):
        yield left_out("pictures")
