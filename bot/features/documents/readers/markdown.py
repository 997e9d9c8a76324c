"""Markdown, and the notebooks that are written in it."""

import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from lxml.html.defs import tags
from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.features.documents.readers.html import html_page
from bot.features.documents.readers.pieces import Piece, left_out

_TAG = re.compile(r"</?([a-zA-Z][\w-]*)[^<>]*>")
_KNOWN_TAGS = {*tags, "details", "summary", "mark", "figure", "figcaption", "picture"}


def markdown(text: str) -> list[Piece]:
    return html_page(_as_html(text), whole=True)[1]


def notebook(text: str) -> Iterator[Piece]:
    """Gives a Jupyter notebook's prose, its code and what the code printed."""
    saved, blocks, has_pictures = json.loads(text), list[str](), False
    for cell in saved["cells"] if "cells" in saved else saved["worksheets"][0]["cells"]:
        source = "".join(cell.get("source", cell.get("input", "")))
        blocks.append(_as_html(source) if cell["cell_type"] == "markdown" else _verbatim(source))
        for output in cell.get("outputs", ()):
            has_picture = any(kind.startswith("image/") for kind in output.get("data", ()))
            has_pictures |= has_picture
            blocks += [] if has_picture else [_output(output)]
    yield from html_page("".join(blocks), whole=True)[1]
    if has_pictures:
        yield left_out("pictures")


def _output(output: dict[str, Any]) -> str:
    data = output.get("data", {})
    if "text/html" in data:
        return f"<div>{''.join(data['text/html'])}</div>"
    if "text/markdown" in data:
        return _as_html("".join(data["text/markdown"]))
    error = f"{output['ename']}: {output['evalue']}" if "ename" in output else ""
    return _verbatim("".join(data.get("text/plain", output.get("text", error))))


def _verbatim(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"


def _as_html(text: str) -> str:
    """Links and emphasis stay as they were typed, so that addresses, 2*3*4 and __names__ are kept."""
    parser = MarkdownIt("commonmark", {"breaks": True, "maxNesting": 100}).enable(["table", "strikethrough"])
    parser.disable(["link", "image", "autolink", "reference", "emphasis", "lheading"])
    parser.add_render_rule("html_inline", _known_html)
    parser.add_render_rule("html_block", _known_html)
    _keep_bullets(tokens := parser.parse(text))
    return str(parser.renderer.render(tokens, parser.options, {}))


def _known_html(_: Any, tokens: Any, at: int, *__: Any) -> str:
    """Keeps a placeholder such as <your name>, which is no tag of HTML."""
    return _TAG.sub(lambda tag: tag[0] if tag[1].lower() in _KNOWN_TAGS else escape(tag[0]), tokens[at].content)


def _keep_bullets(tokens: list[Token]) -> None:
    """A bullet stays as it was typed. The HTML reader numbers the other items, as a Markdown viewer does."""
    for item, content in zip(tokens, tokens[2:], strict=False):
        if item.type == "list_item_open" and not item.info and content.children:
            content.children.insert(0, Token("text", "", 0, content=f"{item.markup} "))
