"""Notices that the clock has been set, and corrects the timers that were set by the wrong time."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core import EventBus
from bot.core.events import ClockJumpUndone
from bot.core.registry import PluginRegistry
from bot.infra.database import DatabaseError
from bot.infra.jobs import Queue
from bot.infra.jobs.clock_repair import JobClockRepair
from bot.runtime.clock_changes.repository import TimelineRepository
from memory.clock import Clock
from memory.memory import Memory

_CHECK_SECONDS = 1
_SAVE_EVERY = timedelta(minutes=1)
_SMALLEST_JUMP = 2 * _SAVE_EVERY
_SMALLEST_SETBACK = timedelta(seconds=10)
_LONGEST_NIGHT = timedelta(hours=12)

log = logging.getLogger(__name__)


@dataclass
class ClockMonitor:
    timelines: TimelineRepository
    jobs: JobClockRepair
    queue: Queue
    memory: Memory
    events: EventBus
    registry: PluginRegistry
    clock: Clock

    def __post_init__(self) -> None:
        self._seen: datetime | None = None
        self._saved: datetime | None = None

    async def watch(self) -> None:
        while True:
            with suppress(DatabaseError):  # The next check finds the same change.
                await self.check()
            await asyncio.sleep(_CHECK_SECONDS)

    async def check(self) -> None:
        """Only a change in this process's own clock counts, so workers whose clocks differ leave each other alone."""
        now = self.clock.now()
        if self._seen is None or not -_SMALLEST_SETBACK < now - self._seen < _SMALLEST_JUMP:
            await self._compare(now)
            self._saved = now
        elif self._saved is None or now - self._saved >= _SAVE_EVERY:
            await self.timelines.extend(now)
            self._saved = now
        self._seen = now

    async def _compare(self, now: datetime) -> None:
        """The timeline is saved last, so that a repair which is cut short is made again."""
        timeline = await self.timelines.get()
        if timeline and self._seen and timeline.latest > now:
            timeline.latest = max(timeline.latest, self._seen)  # The stored time can be a minute old.
        if timeline and timeline.latest - now >= _SMALLEST_SETBACK:
            log.warning("The clock has been set back, from %s to %s.", timeline.latest, now)
            await self.queue.keep_order()
            await self.jobs.end_waits()
            if jump := timeline.undone_by(now):
                # A clock that falls behind soon after a night's stop looks the same, so then less is undone.
                is_doubtful = jump.was_stopped and timeline.latest - now < _LONGEST_NIGHT
                await self._undo(timeline.latest - now, until=jump.end if is_doubtful else timeline.latest)
            await self.timelines.save(timeline.after_setback(now))
            self.queue.notifier.on_due_time_changed(now)
        elif timeline and now - timeline.latest >= _SMALLEST_JUMP:
            await self.timelines.save(timeline.after_jump(now, was_stopped=self._seen is None))
        else:
            await self.timelines.extend(now)

    async def _undo(self, setback: timedelta, until: datetime) -> None:
        handlers = (handler for plugin in self.registry.plugins for handler in plugin.jobs)
        repeating = [handler.payload.stored_as for handler in handlers if handler.repeats]
        await self.jobs.move_timers_back(setback, repeating)
        await self.memory.undo_clock_jump()
        await self.events.publish(ClockJumpUndone(until))
