"""Read CommonMark into a flat list of styled runs, which is all that a chat platform can show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.token import Token

from adapters.common.markdown.signs import keep_signs


class Style(Flag):
    NONE = 0
    BOLD = auto()
    ITALIC = auto()
    STRIKE = auto()
    CODE = auto()
    BLOCK = auto()  # This is a block of code.
    QUOTE = auto()


@dataclass(frozen=True)
class Run:
    text: str
    style: Style = Style.NONE
    link: str | None = None  # It is set only where the address differs from the text.
    language: str = ""  # Only a block of code has a language.


class _Parser(MarkdownIt):
    def normalizeLinkText(self, link: str) -> str:
        return link  # the default decodes percent signs, and an address should show as typed


PARSER = _Parser("commonmark", {"html": False}).enable(["strikethrough", "table"]).use(keep_signs)

_STYLES = {"strong": Style.BOLD, "em": Style.ITALIC, "s": Style.STRIKE}
_LONGEST_LINK = 1000  # a longer address is shown as text, which can be split
_WEB = ("http://", "https://")


def parse(markdown: str) -> list[Run]:
    runs = (
        replace(run, link=None) if run.link and not _can_link(run.link) else run
        for run in _blocks(PARSER.parse(markdown))
        if run.text
    )
    return [
        replace(look, text="".join(run.text for run in alike))
        for look, alike in groupby(runs, key=lambda run: replace(run, text=""))
    ]


def plain(markdown: str) -> str:
    """Returns the text without markup, but with its line breaks, list markers and the addresses of links."""
    return "".join(
        "".join(run.text for run in runs) + (f" ({link})" if link else "")
        for link, runs in groupby(parse(markdown), key=lambda run: run.link)
    )


def _blocks(tokens: Sequence[Token]) -> Iterator[Run]:
    numbers: list[int | None] = []  # Each open list has its next number here, or None if it has bullets.
    quotes = 0
    heading = False
    gap = marker = ""  # These are written before the next text.
    previous: Style | None = None
    for token in tokens:
        match token.type:
            case "bullet_list_open":
                numbers.append(None)
            case "ordered_list_open":
                numbers.append(int(token.attrs.get("start", 1)))
            case "bullet_list_close" | "ordered_list_close":
                numbers.pop()
                gap = "\n" if numbers else "\n\n"
            case "list_item_open":
                number = numbers[-1]
                marker += "  " * (len(numbers) - 1) + ("• " if number is None else f"{number}. ")
                numbers[-1] = None if number is None else number + 1
            case "blockquote_open" | "blockquote_close":
                quotes += token.nesting
            case "heading_open" | "heading_close" | "thead_open" | "thead_close":
                heading = token.nesting > 0
            case "th_close" | "td_close":
                gap = " | "
            case "tr_close":
                gap = "\n"
            case "table_close":
                gap = "\n\n"
            case "inline" | "fence" | "code_block" | "hr":
                style = Style.QUOTE if quotes else Style.NONE
                if previous is not None:
                    yield Run(gap, style & previous)
                yield Run(marker, style)
                yield from _leaf(token, style | Style.BOLD if heading else style)
                previous, marker, gap = style, "", "\n" if numbers else "\n\n"
            case "list_item_close" if marker:  # The item is empty, as in the answer "42."
                yield Run(gap + marker.rstrip())
                previous, marker, gap = Style.NONE, "", "\n"


def _leaf(token: Token, style: Style) -> Iterator[Run]:
    if token.type == "inline":
        yield from _inline(token.children or (), style)
    elif token.type == "hr":
        yield Run("———", style)
    else:
        yield Run(token.content.removesuffix("\n"), Style.BLOCK, language=next(iter(token.info.split()), ""))


def _inline(tokens: Sequence[Token], outer: Style) -> Iterator[Run]:
    styles = [outer]
    link = None
    for token in tokens:
        if token.tag in _STYLES:
            styles = [*styles, styles[-1] | _STYLES[token.tag]] if token.nesting > 0 else styles[:-1]
        elif token.tag == "a":
            if link and not _can_link(link):
                yield Run(f" ({link})", styles[-1])
            link = None if token.markup == "autolink" else _web_address(token, "href")
        elif token.type == "image":
            address = _web_address(token, "src")
            yield Run(token.content or address or "", styles[-1], address if token.content else None)
        elif token.type == "code_inline":
            yield Run(token.content, styles[-1] | Style.CODE, link)
        elif token.type in ("softbreak", "hardbreak"):
            yield Run("\n", styles[-1], link)
        else:
            yield Run(token.content, styles[-1], None if link == token.content else link)


def _can_link(address: str) -> bool:
    """Telegram refuses a whole message for a link to a host with no dot."""
    return len(address) <= _LONGEST_LINK and "." in address.split("/")[2].strip(".")


def _web_address(token: Token, attribute: str) -> str | None:
    """Returns the token's address if it is a web link. Others are dropped, since `tg://user` is a mention."""
    address = str(token.attrs.get(attribute, ""))
    return address if address.lower().startswith(_WEB) else None
