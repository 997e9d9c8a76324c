"""Orders the revisions of an event that arrive in separate files (RFC 5546, section 2.1.5)."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import AwareDatetime, BaseModel

from memory.calendar import as_datetime


class EventRevision(BaseModel, frozen=True):
    """A series and each of its changed occurrences count their revisions separately."""

    sequence: int = 0
    stamp: AwareDatetime | None = None  # This is DTSTAMP, which says when the file was written.

    @classmethod
    def of(cls, component: Any) -> Self:
        sequence, stamp = component.get("SEQUENCE"), None
        with suppress(ValueError, LookupError, TypeError, AttributeError, OverflowError):
            at = as_datetime(component["DTSTAMP"].dt)
            stamp = datetime.fromtimestamp(at.replace(tzinfo=at.tzinfo or UTC).timestamp(), UTC)
        return cls(sequence=sequence if isinstance(sequence, int) else 0, stamp=stamp)

    def is_older_than(self, other: "EventRevision") -> bool:
        """Compares two revisions of one series, or of one occurrence."""
        return self.sequence < other.sequence if self.sequence != other.sequence else self.is_stamped_before(other)

    def predates(self, series: "EventRevision") -> bool:
        """Compares an occurrence with its series. Some programs number them together, and others separately."""
        return self.sequence < series.sequence or self.is_stamped_before(series)

    def is_stamped_before(self, other: "EventRevision") -> bool:
        return bool(self.stamp and other.stamp and self.stamp < other.stamp)
