"""HTML, from a file, an e-mail, a book or a link."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from bot.features.documents.readers.pieces import Piece, omissions_of, picture
from bot.features.documents.readers.tables import MOST_MERGED, TableCell, table_text, unmerged
from bot.infra.typography.html import page_as_seen
from bot.infra.typography.runs import VisibleText

_ADVERT = re.compile(r"(?:^|\s)(?:ads?|advert(?:isement)?s?|sponsored)(?:$|[\s_-])", re.IGNORECASE)
_LONGEST_ADVERT = 300
_UNSEEN = ("head", "script", "style", "template", "svg", "iframe")
_NAVIGATION = ("nav", "aside", "footer")
_HEADINGS = ("h1", "h2", "h3", "h4")
_BLOCKS = {"p", "div", "li", "ol", "ul", "dl", "dd", "br", "hr", "section", "article", "blockquote", "header", "main"}
_BLOCKS |= {"table", "caption", "tr", "td", "th", "figure", "figcaption", "address", "details", "summary", "center"}
_BLOCKS |= {"pre", "form", "fieldset", "legend", "h5", "h6", *_HEADINGS, *_NAVIGATION}
# These noncharacters stand for what must survive the collapsing of white space.
_BREAK, _HEADING, _SPACE, _EMPTY_LINE = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_VERBATIM = str.maketrans({"\n": _BREAK, " ": _SPACE, "\t": _SPACE * 4})


def html_page(text: str, *, whole: bool, stylesheets: Iterable[str] = ()) -> tuple[str, list[Piece]]:
    """Unless `whole`, this drops navigation, asides and footers. An article extractor would drop short lines too."""
    page = page_as_seen(text, visible := VisibleText(), stylesheets)
    title = page.findtext(".//title") or ""
    for element in list(page.iter(*_UNSEEN, *(() if whole else _NAVIGATION))):
        element.drop_tree()
    if not whole:
        _label_adverts(page)
        visible.omitted.discard("hidden")  # Nearly every site hides a menu.
    # A site's banners change at each visit, whereas a picture in a table is often a tick or a cross.
    for image in page.xpath("//img[@alt]" if whole else "//td//img[@alt]"):
        image.text = picture(image.get("alt"))
    for element in list(page.iter("*")):
        _mark_layout(element)
    for table in [table for table in page.iter("table") if _holds_data(table)]:
        captions = [each.text_content() for each in table.iterfind("caption")]
        lines = table_text([*([_text(each)] for each in captions), *unmerged(_rows(table))])
        table.clear(keep_tail=True)
        table.text = _BREAK + lines.replace("\n\n", f"\n{_EMPTY_LINE}\n").translate(_VERBATIM)
    return title, [*_sections(_text(page.text_content(), _HEADING)), *omissions_of(visible)]


def _label_adverts(page: Any) -> None:
    """It may be no advert, so its words are kept. The label stops a watch from reporting each new advert."""
    for element in page.xpath("//body//*[@class or @id]"):
        if _ADVERT.search(f"{element.get('class', '')} {element.get('id', '')}"):
            advert = " ".join(" ".join(element.itertext()).split())
            if 0 < len(advert) <= _LONGEST_ADVERT:
                element.clear(keep_tail=True)
                element.tag, element.text = "p", f"Advertisement: {advert}"


def _mark_layout(element: Any) -> None:
    if element.tag == "pre":
        verbatim = element.text_content().translate(_VERBATIM)
        element.clear(keep_tail=True)
        element.text = verbatim
    if element.tag in _BLOCKS:
        before = "" if element.tag == "dd" and _follows_term(element) else _BREAK
        element.text = before + _HEADING * (element.tag in _HEADINGS) + (element.text or "")
        element.tail = _BREAK + (element.tail or "")
    elif element.tag == "dt":
        element.tail = " | " + (element.tail or "")
    elif element.tag == "rt":
        element.text, element.tail = f"({element.text or ''}", f"){element.tail or ''}"


def _follows_term(definition: Any) -> bool:
    return definition.getprevious() is not None and definition.getprevious().tag == "dt"


def _holds_data(table: Any) -> bool:
    """A table that holds other tables or headings only lays the page out, as those of most e-mails do."""
    if table.xpath(".//table | .//td//h1 | .//td//h2 | .//td//h3"):
        return False
    in_cells = "".join(each.text_content() for each in table.iter("td", "th", "caption"))
    return len(_text(in_cells)) >= len(_text(table.text_content()))  # Text outside the cells must not be lost.


def _rows(table: Any) -> Iterator[list[TableCell]]:
    def span(cell: Any, name: str) -> int:
        given = cell.get(name, "").strip()
        return (int(given[:9]) or (MOST_MERGED if name == "rowspan" else 1)) if given.isdecimal() else 1

    rows = list(table.iter("tr"))
    for row in sorted(rows, key=lambda row: {"thead": -1, "tfoot": 1}.get(row.getparent().tag, 0)) or [table]:
        cells = row.iter("td", "th")
        yield [TableCell(_text(cell.text_content()), span(cell, "colspan"), span(cell, "rowspan")) for cell in cells]


def _text(marked: str, heading: str = "") -> str:
    lines = (" ".join(line.split()).removesuffix(" |") for line in marked.replace(_HEADING, heading).split(_BREAK))
    return "\n".join(filter(None, lines)).replace(_SPACE, " ").replace(_EMPTY_LINE, "")


def _sections(text: str) -> Iterator[Piece]:
    before, *sections = text.split(_HEADING)
    yield "", "", before
    for section in map(str.lstrip, sections):
        yield "section", section.partition("\n")[0], section
