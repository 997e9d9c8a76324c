"""Markdown to HTML, without the losses that CommonMark allows."""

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
    """As a rule of the parser, it leaves the double brackets in code alone."""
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
    """A line such as "> 39: call the doctor" is a comparison."""
    return not _GREATER_THAN.match(getLine(state, start)) and blockquote(state, start, end, silent)


def _shown_reference(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line such as "[Monday]: 5mg" defines a link, and would not be shown."""
    found = reference(state, start, end, silent)
    if found and not silent:
        state.push("code_block", "code", 0).content = state.getLines(start, state.line, state.blkIndent, True)
    return found


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A row's last cell also takes the cells that the heading has no column for."""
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
    """A browser would count "3." and "7." as 3 and 4. A list that repeats one number asks to be counted."""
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
    parser = MarkdownIt("js-default").disable("image")  # this preset escapes HTML, and refuses links that run code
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
    """Nothing has escaped a page's text, so a backslash in a path is the person's own."""
    return Markup(_PAGES.render(text))
