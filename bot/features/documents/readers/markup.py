"""Markdown, HTML, XML and feeds."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from bot.features.documents.readers.pieces import Piece

_ADVERT = re.compile(r"(?:^|\s)(?:ads?|advert(?:isement)?s?|sponsored)(?:$|[\s_-])", re.IGNORECASE)
_LONGEST_ADVERT = 300
_OPENING = 600
_BLOCKS = ("p", "div", "li", "tr", "br", "dd", "section", "article", "blockquote", "pre", "h1", "h2", "h3", "h4")
_UNSEEN = ("head", "script", "style", "template", "svg", "iframe")
_NAVIGATION = ("nav", "aside", "footer")


def sections(text: str) -> Iterator[Piece]:
    before, *rest = re.split(r"^#{1,4}[ \t]+(\S.*)$", text, flags=re.MULTILINE)
    yield "", "", before
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        title = re.sub(r"[ \t]#+$", "", heading.rstrip()).rstrip()  # "C#" keeps its sign.
        yield "section", title, f"{title}{body}"


def html_page(text: str, *, whole: bool = False) -> tuple[str, Iterable[Piece]]:
    """Unless `whole`, this drops navigation, asides and footers. An article extractor would drop short lines too."""
    from lxml import html

    page = html.document_fromstring(text.encode() + b"<p>", html.HTMLParser(encoding="utf-8", huge_tree=True))
    title = page.findtext(".//title") or ""
    for element in list(page.iter("*")):
        if element.tag in _UNSEEN or (not whole and element.tag in _NAVIGATION):
            element.drop_tree()
    for element in [] if whole else page.xpath("//body//*[@class or @id]"):
        # It may be no advert, so its words are kept. The label stops a watch from reporting each new advert.
        if _ADVERT.search(f"{element.get('class', '')} {element.get('id', '')}"):
            advert = " ".join(" ".join(element.itertext()).split())
            if 0 < len(advert) <= _LONGEST_ADVERT:
                element.clear(keep_tail=True)
                element.tag, element.text = "p", f"Advertisement: {advert}"
    for element in page.iter("*"):
        is_block = element.tag in _BLOCKS or element.tag in _NAVIGATION
        before = "\ue000# " if element.tag in ("h1", "h2", "h3") else "\ue000" if is_block else ""
        after = "\ue000" if is_block else " | " if element.tag in ("td", "th", "dt") else ""
        element.text, element.tail = before + (element.text or ""), after + (element.tail or "")
    lines = (" ".join(line.split()).strip("| ") for line in page.text_content().split("\ue000"))
    return title, sections("\n".join(filter(None, lines)))


def xml_text(text: str) -> Iterator[Piece]:
    """Reads any other XML, such as an SVG drawing, or an Office file that was saved as one XML file."""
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
        texts = (
            " ".join(re.sub(r"</?[^\s<>\d=][^<>]*>", " ", value).split())
            for value in (entry.itertext() if whole else fields)
        )
        return " — ".join(value if whole else value[:_OPENING] for value in texts if value)

    return root.findtext(".//{*}title") or "", [("", "", "\n".join(map(line, root.iter("{*}item", "{*}entry"))))]


def _parsed(text: str) -> Any:
    from lxml import etree

    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, recover=True)
    return etree.fromstring(text.strip().encode(), parser)
