"""Renders Markdown as HTML. Its extra rules keep the text that CommonMark would drop or change."""

import re
from collections.abc import Sequence
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote, reference, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from adapters.common.markdown.signs import keep_signs
from memory.consolidation.wiki import path_of

_WIKI_LINK = re.compile(r"\[\[([^\[\]|\n]+)(?:\|([^\[\]\n]+))?\]\]")
_GREATER_THAN = re.compile(r">=? ?\d")
_PATHS_AND_ENTITIES = re.compile(r"\\\\(?=\w)|(?<=[\w:])\\(?![*_~`|\[\]\n])|(?<=\w)&(?=#?\w+;\w)")


def _wiki_link(state: StateInline, silent: bool) -> bool:
    """Parses a [[wiki link]]. It is a parser rule, so that double brackets in code are left alone."""
    found = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        state.push("link_open", "a", 1).attrs = {"href": f"/pages/{quote(path_of(unquote(found[1])))}"}
        state.push("text", "", 0).content = found[2] or found[1]
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


def _quotation(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parses a block quote, unless the line is a comparison such as "> 39: call the doctor"."""
    return not _GREATER_THAN.match(getLine(state, start)) and blockquote(state, start, end, silent)


def _shown_reference(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Shows a line such as "[Monday]: 5mg", which CommonMark would hide as the definition of a link."""
    found = reference(state, start, end, silent)
    if found and not silent:
        state.push("code_block", "code", 0).content = state.getLines(start, state.line, state.blkIndent, True)
    return found


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parses a table. Cells for which the heading has no column are added to their row's last cell."""
    first = len(state.tokens)
    found = table(state, start, end, silent)
    row = list[Token]()
    for token in state.tokens[first:]:
        if token.type == "inline":
            row.append(token)
        elif token.type == "tr_close" and row[-1].map:
            cells = escapedSplit(getLine(state, row[-1].map[0]).strip().removeprefix("|"))
            row[-1].content = " | ".join([row[-1].content, *filter(None, map(str.strip, cells[len(row) :]))])
            row = []
    return found


def _own_numbers(state: StateCore) -> None:
    """Keeps a list's own numbers, since a browser would show "3." and "7." as 3 and 4. Repeated 1s count up."""
    previous = dict[int, str]()
    for token in state.tokens:
        if token.type == "ordered_list_open":
            previous.pop(token.level + 1, None)
        elif token.type == "list_item_open" and token.info:
            before = previous.get(token.level)
            if before and int(token.info) != int(before) + 1 and (before, token.info) != ("1", "1"):
                token.attrSet("value", int(token.info))
            previous[token.level] = token.info


def _parser(more_signs: Sequence[re.Pattern[str]] = ()) -> MarkdownIt:
    parser = MarkdownIt("js-default").disable("image")  # This preset escapes HTML, and refuses links that run code.
    parser.use(keep_signs)
    for signs in more_signs:
        parser.use(keep_signs, signs)
    parser.inline.ruler.before("link", "wiki_link", _wiki_link)
    parser.block.ruler.at("blockquote", _quotation, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    parser.block.ruler.at("reference", _shown_reference)
    parser.block.ruler.at("table", _whole_table, {"alt": ["paragraph", "reference"]})
    parser.core.ruler.after("block", "own_numbers", _own_numbers)
    return parser


_MESSAGES, _PAGES = _parser(), _parser([_PATHS_AND_ENTITIES])


def as_html(markdown: str) -> Markup:
    return Markup(_MESSAGES.render(markdown))


def page_as_html(text: str) -> Markup:
    """Renders a page. Nothing has escaped its text, so a backslash in a path is kept."""
    return Markup(_PAGES.render(text))
