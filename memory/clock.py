"""The one source of time."""

from datetime import UTC, datetime, timedelta
from typing import Protocol


class Clock(Protocol):
    def now(self) -> datetime:
        """The current time, in UTC."""


def as_stored(moment: datetime) -> datetime:
    """MongoDB keeps milliseconds, and a time must equal itself when it is read back."""
    return moment.astimezone(UTC).replace(microsecond=moment.microsecond // 1000 * 1000)


class SystemClock:
    def now(self) -> datetime:
        return as_stored(datetime.now(UTC))


class SimulatedClock:
    """Stands still until it is moved."""

    def __init__(self, start: datetime) -> None:
        self.move_to(start)

    def now(self) -> datetime:
        return self._now

    def move_to(self, moment: datetime) -> None:
        self._now = as_stored(moment)

    def advance(self, by: timedelta) -> None:
        self._now += by
