"""Collects what is coming from every feature. It asks the platform, so call it outside a transaction."""

from dataclasses import dataclass
from datetime import datetime, time

from adapters.common.markdown import plain
from bot.core import UserContext
from bot.core.ports import AgendaEntry
from bot.core.registry import PluginRegistry
from bot.core.services.events.agenda import SERIES_AHEAD, EventAgenda
from bot.core.services.people.notifications import next_time
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reading.service import ReadingService

BEHIND, SERIES_CUT = "behind", "series_cut"  # The notices with these ids belong to no day.


@dataclass
class AgendaService:
    registry: PluginRegistry
    visibility: VisibilityService
    reading: ReadingService
    events: EventAgenda

    async def between(self, user: UserContext, start: datetime, end: datetime) -> list[AgendaEntry]:
        """Reminders and commitments are listed only from now on, since what is over of them is not kept."""
        warning, rooms = await self.reading.catch_up(user), await self.visibility.rooms(user)
        entries = await self.events.entries(user, start, end)
        has_series = len({entry.id for entry in entries}) < len(entries)
        sources = [plugin.agenda for plugin in self.registry.plugins if plugin.agenda and end > user.now]
        entries += [entry for source in sources for entry in await source(user, rooms, max(start, user.now), end)]
        entries = await self.events.with_warnings(user, entries)
        entries.sort(
            key=lambda entry: (max(entry.start, start).astimezone(start.tzinfo).date(), not entry.all_day, entry.start)
        )
        notices = {BEHIND: warning}
        if has_series and end > (cut := start + SERIES_AHEAD):
            notices[SERIES_CUT] = user.t("agenda.series_cut", day=user.day(cut))
        return entries + [
            AgendaEntry(id, start, plain(text), all_day=True, kind="notice") for id, text in notices.items() if text
        ]

    async def today(self, user: UserContext) -> list[AgendaEntry]:
        return await self.between(user, user.now, next_time(time.min, user.now))
