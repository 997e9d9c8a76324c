"""Renders templates as HTML, escaping every value."""

from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.entrypoints.web.markdown import as_html
from bot.infra.i18n import Language, shortened, wording

_EXPLAINED_STATUSES = (400, 401, 403, 404, 410, 413, 503)

_templates = Environment(
    loader=PackageLoader("bot.entrypoints.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"shortened": shortened, "thousands": "{:,.0f}".format, "markdown": as_html}


def translate(language: Language, key: str, /, **values: object) -> str:
    """Returns a wording as `Translator` does, but without escaping the values for Markdown."""
    topic, _, name = key.partition(".")
    return str(wording()[topic][name][language].format_map(values))


def render(template: str, language: Language, status: int = 200, **values: Any) -> Response:
    words = partial(translate, language)
    page = _templates.get_template(f"{template}.html").render(values, t=words, language=language)
    return HTMLResponse(page, status)


def browser_language(request: Request) -> Language:
    return "zh" if request.headers.get("accept-language", "").lower().startswith("zh") else "en"


def refusal(request: Request, status: int, heading: str = "") -> Response:
    language = getattr(request.state, "language", None) or browser_language(request)
    fallback = 404 if status < 500 else 500
    reason = status if status in _EXPLAINED_STATUSES else fallback
    return render("refusal", language, status, reason=reason, heading=heading)
