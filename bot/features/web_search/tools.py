"""The model's tools for a web page, a search and a calendar feed."""

import asyncio
import json
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field
from yarl import URL

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, UserContext, tool, tool_on_request
from bot.core.tools import records_in_parts
from bot.features.web_search.service import MOST_EVENTS, events_in, readable
from bot.infra.http import FetchFailed, HttpResponse, fetch
from bot.infra.i18n import shortened

_BRAVE = "https://api.search.brave.com/res/v1/web/search"
_PART = 5500
_RESULTS = 8


def _list_of(*fields: str) -> dict[str, Any]:
    item = {"type": "object", "properties": {name: {"type": "string"} for name in fields}, "required": list(fields)}
    return {"type": "array", "items": item}


class ReadPage(ToolInput):
    """Read a web page as text. A long one comes in parts."""

    url: str
    part: int = Field(default=1, ge=1)


class SearchWeb(ToolInput):
    """Search the web. The query leaves Kith, so put in it only what the search needs, and no one's name."""

    query: str


class ReadCalendar(ToolInput):
    """List the events in a calendar feed (ICS), from a day (default: today) for some days."""

    url: str
    start: date | None = None
    days: int = Field(default=7, ge=1, le=366)
    part: int = Field(1, ge=1)


async def _read_page(call: ToolContext, given: ReadPage) -> str:
    page = await _fetch(call, given.url)
    if not page.media_type.startswith("text/") and not page.media_type.endswith(("json", "xml")):
        raise ToolFailed(Fault.UNAVAILABLE, f"it is {page.media_type}, not a web page; the person can /save it")
    text = await asyncio.to_thread(readable, page)
    parts = -(-len(text) // _PART)
    more = f"\n[part {given.part} of {parts}]" if parts > 1 else ""
    return text[(given.part - 1) * _PART : given.part * _PART] + more or "The page has no text."


async def _search(call: ToolContext, given: SearchWeb) -> list[dict[str, str]]:
    settings = call.turn.settings
    if settings.searxng_url:
        url = (URL(settings.searxng_url) / "search").with_query(q=given.query, format="json")
        page = await _fetch(call, str(url), configured=True)
    else:
        assert settings.brave_key
        key = {"X-Subscription-Token": settings.brave_key.get_secret_value(), "Accept": "application/json"}
        page = await _fetch(
            call, str(URL(settings.brave_url or _BRAVE).with_query(q=given.query)), key, configured=True
        )
    try:
        answer = json.loads(page.content)
        return [
            {
                "title": result["title"],
                "url": result["url"],
                "text": shortened(result.get("content") or result.get("description", ""), 300),
            }
            for result in answer.get("web", answer).get("results", [])[:_RESULTS]
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ToolFailed(Fault.UNAVAILABLE, "the search service's answer could not be read") from None


async def _read_calendar(call: ToolContext, given: ReadCalendar) -> object:
    page = await _fetch(call, given.url)
    zone = ZoneInfo(call.turn.zone)
    start = datetime.combine(given.start or call.turn.now.date(), datetime.min.time(), zone)
    try:
        events = await asyncio.to_thread(events_in, page.text, start, start + timedelta(given.days))
    except (ValueError, KeyError):
        raise ToolFailed(Fault.UNAVAILABLE, "it is not a calendar in the ICS format") from None
    if len(events) == MOST_EVENTS:
        raise ToolFailed(Fault.UNAVAILABLE, f"those days have {MOST_EVENTS} events or more, so ask for fewer days")
    return records_in_parts(events, given.part)


async def _fetch(
    call: ToolContext, url: str, headers: Mapping[str, str] | None = None, *, configured: bool = False
) -> HttpResponse:
    try:
        return await fetch(url, call.turn.settings, headers, configured=configured)
    except FetchFailed as failure:
        raise ToolFailed(Fault.TRANSIENT if failure.transient else Fault.UNAVAILABLE, str(failure)) from None


_READ_PAGE = tool("read_page", ReadPage, _read_page, Permission.FETCH, untrusted=True, address="url", brief="")
_READ_CALENDAR = tool_on_request(
    "read_calendar",
    ReadCalendar,
    _read_calendar,
    Permission.FETCH,
    untrusted=True,
    address="url",
)
# A search goes only to the service that the owner chose, so a page cannot use it to send anything to itself.
_SEARCH = tool(
    "search_web",
    SearchWeb,
    _search,
    Permission.FETCH,
    gives=_list_of("title", "url", "text"),
    untrusted=True,
    trusted_host=True,
    brief="put no one's name or private detail in it",
)


def web_tools(user: UserContext) -> list[Tool]:
    settings = user.settings
    return [_READ_PAGE, _READ_CALENDAR, *([_SEARCH] if settings.searxng_url or settings.brave_key else [])]
