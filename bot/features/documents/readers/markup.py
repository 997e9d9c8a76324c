"""Plain text with headings, XML and feeds."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from bot.features.documents.readers.pieces import LEFT_OUT, Piece

_OPENING = 600


def sections(text: str) -> Iterator[Piece]:
    before, *rest = re.split(r"^#{1,4}[ \t]+(\S.*)$", text, flags=re.MULTILINE)
    yield "", "", before
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        title = re.sub(r"[ \t]#+$", "", heading.rstrip()).rstrip()  # "C#" keeps its sign.
        yield "section", title, f"{title}{body}"


def xml_text(text: str) -> Iterator[Piece]:
    """Reads any other XML, such as an SVG drawing."""
    from lxml import etree

    root = _parsed(text)
    etree.strip_elements(root, "{*}style", "{*}script", "{*}settings", "{*}binData", "{*}binary-data", with_tail=False)
    etree.strip_tags(root, "{*}span", "{*}tspan", "{*}r", "{*}t", "{*}rPr", etree.Comment)
    yield "", "", "\n".join(filter(None, map(str.strip, root.itertext())))


def feed(text: str, *, whole: bool) -> tuple[str, Iterable[Piece]]:
    """Unless it is wanted `whole`, an entry is given by its title, its opening and its link."""
    root = _parsed(text)

    def line(entry: Any) -> str:
        fields = [entry.findtext(f"{{*}}{name}") or "" for name in ("title", "description", "summary", "link")]
        texts = (" ".join(_without_tags(value).split()) for value in (entry.itertext() if whole else fields))
        return " — ".join(value if whole else value[:_OPENING] for value in texts if value)

    return root.findtext(".//{*}title") or "", [("", "", "\n".join(map(line, root.iter("{*}item", "{*}entry"))))]


def _without_tags(value: str) -> str:
    """An entry's fields may hold HTML."""
    if not re.search(r"</?[^\s<>\d=][^<>]*>", value):
        return value
    from bot.features.documents.readers.html import html_page

    return " ".join(text for unit, _, text in html_page(value, whole=False)[1] if unit != LEFT_OUT)


def _parsed(text: str) -> Any:
    from lxml import etree

    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, recover=True)
    return etree.fromstring(text.strip().encode(), parser)
