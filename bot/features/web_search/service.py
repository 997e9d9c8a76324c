"""Gets the text out of a web page, and the events out of a calendar feed."""

from datetime import date, datetime

from bot.infra.http import HttpResponse

_MARKUP_READ = 2_000_000  # No article has more characters of HTML.
MOST_EVENTS = 1000


def readable(page: HttpResponse) -> str:
    if "html" not in page.media_type:
        return page.text
    import trafilatura

    html = page.text[:_MARKUP_READ]
    html = html if "<html" in html.lower() else f"<html><body>{html}</body></html>"  # Browsers accept a fragment.
    return trafilatura.extract(html, url=page.url, include_links=True, favor_recall=True) or trafilatura.html2txt(html)


def events_in(feed: str, start: datetime, end: datetime) -> list[dict[str, str]]:
    """Returns the first events in that time, repeats included, in the zone of `start`."""
    import icalendar
    import recurring_ical_events

    def local(moment: date) -> datetime:
        if not isinstance(moment, datetime):
            return datetime.combine(moment, datetime.min.time(), start.tzinfo)
        return moment.astimezone(start.tzinfo) if moment.tzinfo else moment.replace(tzinfo=start.tzinfo)

    events: list[dict[str, str]] = []
    for event in recurring_ical_events.of(icalendar.Calendar.from_ical(feed), skip_bad_series=True).after(start):
        assert isinstance(event, icalendar.Event)
        begins = event.start
        if local(begins) >= end or len(events) == MOST_EVENTS:
            break
        if event.get("STATUS") != "CANCELLED":
            when = f"{local(begins):%a %F}"
            if isinstance(begins, datetime):
                when += f" {local(begins):%H:%M}-{local(event.end):%H:%M}"
            events.append(
                {"when": when, "title": str(event.get("SUMMARY", "")), "where": str(event.get("LOCATION", ""))}
            )
    return events
