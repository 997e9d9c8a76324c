"""Gets the text out of a web page, and the events out of a calendar feed."""

from datetime import datetime
from zoneinfo import ZoneInfo

from bot.ical.components import is_calendar
from bot.ical.expansion import Occurrence, occurrences
from bot.ical.reading import CalendarFile, UnreadableItem
from bot.infra.http import HttpResponse
from bot.infra.typography.runs import VisibleText
from memory.calendar import with_checked_rules

_MARKUP_READ = 2_000_000  # No article has more characters of HTML.
MOST_EVENTS = 1000


def readable(page: HttpResponse) -> str:
    if "html" not in page.media_type:
        return page.text
    import trafilatura

    from bot.infra.typography.html import page_as_seen

    seen = page_as_seen(page.text[:_MARKUP_READ], VisibleText())
    return trafilatura.extract(seen, url=page.url, include_links=True, favor_recall=True) or trafilatura.html2txt(seen)


def events_in(feed: str, start: datetime, end: datetime) -> list[dict[str, str]]:
    """Returns the first events in that time, in the zone of `start`, and then the faults. Raises `ValueError`."""
    if not is_calendar(feed):
        raise ValueError("it is no calendar")
    found, faults = [], []
    for item in CalendarFile(feed.split("\n"), ZoneInfo(str(start.tzinfo))).items():
        try:
            if isinstance(item, UnreadableItem):
                raise ValueError(item.cause)
            if item.event and not item.is_todo:
                found += occurrences(with_checked_rules(item.event), start, end)
        except (ValueError, OverflowError) as error:
            faults.append({"unreadable": f"the event at line {item.line}: {error}"})
    found.sort(key=lambda each: each.start)
    events = [{"when": _when(each), "title": each.event.title, "where": each.event.place} for each in found]
    return [*events, *faults][:MOST_EVENTS]


def _when(found: Occurrence) -> str:
    times = "" if found.event.all_day else f" {found.start:%H:%M}-{found.end or found.start:%H:%M}"
    return f"{found.start:%a %F}{times}"
