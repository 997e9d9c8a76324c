"""Chooses a few times for a meeting from the time that everyone has free. Pure functions."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot.core.ports import Span

_OFFERED = 4
_STEP = timedelta(minutes=30)
_WORKING_HOURS = 9, 17
_USUAL_HOURS = 10, 15  # The slots take turns to be near these, so that there is a choice of hour as well as of day.


def best_slots(
    free: Sequence[Span], length: timedelta, zones: Collection[str], earliest: time | None, latest: time | None
) -> list[datetime]:
    """Prefers different days, then weekdays, then the times that are least early or late for anyone."""
    candidates = [
        start
        for span in free
        for start in _starts(span, length)
        if (earliest or time.min) <= start.time() and (latest is None or _hour(start, length) <= _hour_of(latest))
    ]
    chosen: list[datetime] = []

    def rank(start: datetime) -> tuple[object, ...]:
        local = [start.astimezone(ZoneInfo(zone)) for zone in zones]
        opens, closes = _WORKING_HOURS
        return (
            sum(each.date() == start.date() for each in chosen),
            any(each.weekday() >= 5 for each in local),
            sum(max(0, opens - _hour(each), _hour(each, length) - closes) ** 2 for each in local),
            start.date(),
            abs(_hour(start) - _USUAL_HOURS[len(chosen) % 2]),
        )

    while candidates and len(chosen) < _OFFERED:
        chosen.append(min(candidates, key=rank))
        candidates = [each for each in candidates if abs(each - chosen[-1]) >= length]
    return sorted(chosen)


def _starts(span: Span, length: timedelta) -> Iterator[datetime]:
    """Yields each half hour of the span's own zone at which the meeting fits."""
    since, until = span
    start = (since + -timedelta(minutes=since.minute, seconds=since.second) % _STEP).replace(microsecond=0)
    while start.astimezone(UTC) + length <= until:
        yield start
        start += _STEP


def _hour(start: datetime, length: timedelta = timedelta()) -> float:
    return _hour_of(start.time()) + length / timedelta(hours=1)


def _hour_of(clock: time) -> float:
    return clock.hour + clock.minute / 60
