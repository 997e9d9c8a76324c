"""The times that Kith has seen, from which it tells a clock that was wrong from one that has gone wrong."""

from datetime import datetime, timedelta

from pydantic import BaseModel

_KEPT_JUMPS = 100
_MARGIN = timedelta(minutes=10)  # the clock may have been a little off before the jump too


class Jump(BaseModel):
    """Time that Kith did not see pass: it was stopped or asleep, or the clock was set forward."""

    start: datetime
    end: datetime


class Timeline(BaseModel):
    latest: datetime
    jumps: list[Jump] = []  # the oldest first

    def after_jump(self, now: datetime) -> "Timeline":
        return Timeline(latest=now, jumps=[*self.jumps, Jump(start=self.latest, end=now)][-_KEPT_JUMPS:])

    def after_setback(self, now: datetime) -> "Timeline":
        return Timeline(latest=now, jumps=[jump for jump in self.jumps if jump.end <= now])

    def undoes_a_jump(self, now: datetime) -> bool:
        """Whether a clock that has gone back to `now` shows what it would have shown without the latest jumps."""
        seen, until = timedelta(), self.latest
        for jump in reversed(self.jumps):
            seen, until = seen + (until - jump.end), jump.start
            if jump.start + seen - _MARGIN <= now < jump.end:
                return True
        return False
