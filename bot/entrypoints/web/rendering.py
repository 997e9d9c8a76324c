"""Templates to HTML. Everything that goes into one is escaped."""

import re
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup

from bot.infra.i18n import Language, shortened, wording
from memory.consolidation.wiki import path_of

_EXPLAINED = (400, 401, 403, 404, 410, 413, 503)

_templates = Environment(
    loader=PackageLoader("bot.entrypoints.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_WIKI_LINK = re.compile(r"\[\[([^\[\]|\n]+)(?:\|([^\[\]\n]+))?\]\]")
_MARKDOWN = MarkdownIt("js-default").disable("image")  # this preset escapes HTML, and refuses links that run code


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


_MARKDOWN.inline.ruler.before("link", "wiki_link", _wiki_link)


def as_html(markdown: str) -> Markup:
    return Markup(_MARKDOWN.render(markdown))


_templates.filters |= {"shortened": shortened, "thousands": "{:,.0f}".format, "markdown": as_html}


def worded(language: Language, key: str, /, **values: object) -> str:
    """Like `Translator`, but with the values as they are, since a page is not Markdown."""
    topic, _, name = key.partition(".")
    return str(wording()[topic][name][language].format_map(values))


def render(template: str, language: Language, status: int = 200, **values: Any) -> Response:
    words = partial(worded, language)
    page = _templates.get_template(f"{template}.html").render(values, t=words, language=language)
    return HTMLResponse(page, status)


def browser_language(request: Request) -> Language:
    return "zh" if request.headers.get("accept-language", "").lower().startswith("zh") else "en"


def refusal(request: Request, status: int) -> Response:
    language = getattr(request.state, "language", None) or browser_language(request)
    return render("refusal", language, status, reason=status if status in _EXPLAINED else 404 if status < 500 else 500)
