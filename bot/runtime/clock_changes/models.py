"""The history of the clock, which shows whether setting it back has corrected an earlier jump forward."""

from datetime import datetime, timedelta

from pydantic import BaseModel

_KEPT_JUMPS = 100
_MARGIN = timedelta(minutes=10)  # The clock may have been a little off before the jump too.


class Jump(BaseModel):
    """Time that Kith did not see pass: it was stopped or asleep, or the clock was set forward."""

    start: datetime
    end: datetime
    was_stopped: bool = False


class Timeline(BaseModel):
    latest: datetime
    jumps: list[Jump] = []  # The oldest comes first.

    def after_jump(self, now: datetime, *, was_stopped: bool = False) -> "Timeline":
        jump = Jump(start=self.latest, end=now, was_stopped=was_stopped)
        return Timeline(latest=now, jumps=[*self.jumps, jump][-_KEPT_JUMPS:])

    def after_setback(self, now: datetime) -> "Timeline":
        return Timeline(latest=now, jumps=[jump for jump in self.jumps if jump.end <= now])

    def undone_by(self, now: datetime) -> Jump | None:
        """Returns the earlier jump forward that setting the clock back to `now` has undone, if there is one."""
        seen, until = timedelta(), self.latest
        for jump in reversed(self.jumps):
            seen, until = seen + (until - jump.end), jump.start
            if jump.start + seen - _MARGIN <= now < jump.end:
                return jump
        return None
