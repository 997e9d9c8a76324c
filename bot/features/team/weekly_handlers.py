"""/weekly, and the job that sends a room its summary."""

from dataclasses import dataclass
from datetime import time

from bot.core import Turn, UserContext, say
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.core.services.people.language import for_whole_room
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reading.service import ReadingService
from bot.features.team import formatting
from bot.features.team.models import SendWeeklySummary
from bot.features.team.repository import WeeklySummaryRepository
from bot.features.team.weekly import FRIDAY, USUAL_TIME, WeeklySummaryService
from bot.timeparse.clock_settings import read_clock
from memory.memory import Memory
from memory.text.periods import find_period


@dataclass
class WeeklyHandlers:
    service: WeeklySummaryService
    reading: ReadingService
    summaries: WeeklySummaryRepository
    visibility: VisibilityService
    membership: MembershipService
    memory: Memory

    async def command(self, turn: Turn, words: str) -> None:
        if not words:
            rooms = await self.visibility.rooms(turn)
            return say(turn, formatting.week(turn, await self.service.week(turn, rooms), None))
        is_off, when = words.lower() in OFF_WORDS, _weekday_and_time(turn, words)
        if (room := turn.room) is None or not (is_off or when):
            return say(turn, turn.t("team.weekly_how"))

        async def change() -> None:
            say(turn, formatting.weekly_set(turn, await self.service.set_time(turn, room, None if is_off else when)))

        return await turn.work.commit_and_finish(change)

    async def send(self, turn: Turn, _: SendWeeklySummary) -> None:
        if turn.room and await self.summaries.of_room(turn.room.id):
            is_behind = await self.reading.catch_up(turn)
            if (week := await self.service.week(turn, [turn.room])).ids:
                to_room = await for_whole_room(self.memory, await self.membership.unlogged_if_left(turn))
                say(to_room, formatting.week(to_room, week, is_behind and to_room.t("memory.behind")))
            await turn.work.commit_and_finish(lambda: self.service.schedule_next(turn))

    async def skip(self, turn: Turn, _: SendWeeklySummary) -> None:
        await self.service.schedule_next(turn)


def _weekday_and_time(user: UserContext, words: str) -> tuple[int, time] | None:
    if words.lower() in ON_WORDS:
        return FRIDAY, USUAL_TIME
    if clock := read_clock(words):
        return FRIDAY, clock
    period = find_period(words, user.now, user.zone, 1)
    if period is None or period.unit not in ("day", "minute"):
        return None
    return period.start.weekday(), period.start.time() if period.unit == "minute" else USUAL_TIME
