"""Templates to HTML. Everything that goes into one is escaped."""

from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.entrypoints.web.markdown import as_html
from bot.infra.i18n import Language, shortened, wording

_EXPLAINED = (400, 401, 403, 404, 410, 413, 503)

_templates = Environment(
    loader=PackageLoader("bot.entrypoints.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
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
