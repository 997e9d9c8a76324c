"""/todo with a filter, /weekly, and the job that sends a scheduled report."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import time

from bot.core import Reply, Turn, UserContext, say
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.core.services.people.language import for_whole_room
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reading.service import ReadingService
from bot.core.turn_factory import TurnFactory
from bot.features.team import formatting, report_formatting
from bot.features.team.models import (
    CommitmentFilter,
    ReportRequest,
    ScheduledReport,
    SendReport,
    UnknownName,
    every_week,
)
from bot.features.team.report_schedules import ReportScheduleService, new_report
from bot.features.team.reports import CommitmentReport, CommitmentReportService
from bot.features.team.weekly import WeeklySummaryService
from bot.infra.i18n import paragraphs, shortened
from bot.timeparse import Schedule, read_clock, read_when
from memory.memory import Memory
from memory.text.periods import find_period

FilterFinder = Callable[[Turn], Awaitable[list[CommitmentFilter]]]

_FRIDAY, _USUAL_HOUR = 4, time(16)
USUAL_WEEKLY_TIME = every_week(_FRIDAY, _USUAL_HOUR)
MINE_WORDS = ("mine", "我的")
_LATE_WORDS = ("late", "overdue", "逾期")
_ALL_WORDS = ("all", "全部")
_LIST_WORDS = ("reports", "报告")
_MOST_WORDS_IN_A_REPEAT = 12


@dataclass
class ReportHandlers:
    reports: CommitmentReportService
    weekly: WeeklySummaryService
    schedules: ReportScheduleService
    reading: ReadingService
    visibility: VisibilityService
    membership: MembershipService
    turns: TurnFactory
    memory: Memory

    async def todo_command(self, turn: Turn, words: str) -> None:
        """Takes "late", a person and a project in any order, and after them a repeat or "off"."""
        if words.lower() in _LIST_WORDS:
            return say(turn, report_formatting.scheduled(turn, await self.schedules.of_place(turn)))
        tokens = words.split()
        stops = tokens[-1].lower() in (*OFF_WORDS, "stop")
        tokens, schedule = (tokens[:-1], None) if stops else _without_repeat(turn, tokens)
        base = CommitmentFilter(late=any(token.lower() in _LATE_WORDS for token in tokens))
        named = [token for token in tokens if token.lower() not in (*_LATE_WORDS, *_ALL_WORDS)]
        names = " ".join("me" if token.lower() in MINE_WORDS else token for token in named)

        async def filters_in(place: Turn) -> list[CommitmentFilter]:
            return await self.reports.filters_for_words(place, base, names) if names else [base]

        try:
            filters = await filters_in(turn)
        except UnknownName as unknown:
            if not (stops or schedule) and any(token.lower() == "every" or token.startswith("每") for token in named):
                return say(turn, turn.t("team.bad_repeat", words=shortened(names, 60)))
            say(turn, paragraphs(report_formatting.unknown_name(turn, unknown).text, turn.t("team.todo_how")))
            return None if stops or schedule else await self.complete_privately(turn, None, filters_in)
        requests = [ReportRequest(filter=each, schedule=schedule, stops=stops) for each in filters]
        if len(requests) > 1:
            return say(turn, report_formatting.which_owner(turn, requests))
        return await self.answer(turn, requests[0])

    async def answer(self, turn: Turn, request: ReportRequest) -> None:
        async def change() -> None:
            say(turn, await self.set_report(turn, request))

        if request.schedule or request.stops:
            return await turn.work.commit_and_finish(change)
        report = await self.reports.report(turn, await self.visibility.rooms(turn), request.filter)
        say(turn, report_formatting.commitment_report(turn, report))
        return await self.complete_privately(turn, report)

    async def complete_privately(
        self, turn: Turn, shown: CommitmentReport | None, filters_in: FilterFinder | None = None
    ) -> None:
        """Sends someone who asked in a room the whole answer, if their other rooms add to it.

        If the room has no answer, since a name is unknown there, `filters_in` looks the name up for them alone.
        """
        if turn.room is None or turn.event is None:
            return
        # The room must learn nothing of this. So the reading has a unit of work of its own, whose outages the
        # room's replies do not mention, and a refused message is not reported in the room.
        private = replace(turn.in_private_chat(), redirected_from=None, request="")
        reader = self.turns.without_job(private)
        if question := turn.work.entries.get(turn.scope):  # The question itself is not worth a reading now.
            reader.work.entries[reader.scope] = question
        rooms = await self.visibility.rooms(reader)
        here = {room.id for room in await self.visibility.rooms(turn)}
        if all(room.id in here for room in rooms) and not reader.work.unanswered_platform:
            return
        behind, filters = await self.reading.catch_up(reader), [shown.filter] if shown else []
        with suppress(UnknownName):
            filters = await filters_in(reader) if filters_in and not shown else filters
        if len(filters) > 1:
            say(private, report_formatting.which_owner(private, [ReportRequest(filter=each) for each in filters]))
        elif filters:
            whole, away = await self.reports.report(reader, rooms, filters[0]), reader.work.unanswered_platform
            if away or not shown or any(item.room and item.room.id not in here for item in whole.pending):
                outage = private.t("turn.rooms_left_out", service=away.title()) if away else None
                origin = private.t("team.whole_answer", room=turn.room.title)
                reply = report_formatting.commitment_report(private, whole, behind, outage or origin)
                say(private, replace(reply, describes=f"report:{filters[0]}"))

    async def weekly_command(self, turn: Turn, words: str) -> None:
        async def change() -> None:
            say(turn, await self.set_weekly(turn, schedule))

        if not words:
            rooms = await self.visibility.rooms(turn)
            return say(turn, formatting.week(turn, await self.weekly.week(turn, rooms), None))
        is_off = words.lower() in OFF_WORDS
        schedule = None if is_off else _weekly_time(turn, words)
        if not (is_off or schedule):
            return say(turn, turn.t("team.weekly_how"))
        return await turn.work.commit_and_finish(change)

    async def set_report(self, turn: Turn, request: ReportRequest) -> Reply:
        """Starts or stops a report, and returns the confirmation. Call it in a transaction."""
        if request.schedule is None:
            return report_formatting.stopped(turn, await self.schedules.stop(turn, request.filter))
        return await self._start(turn, new_report(turn, request.schedule, request.filter))

    async def set_weekly(self, turn: Turn, schedule: Schedule | None) -> Reply:
        """Does for the room's weekly summary what `set_report` does. With no schedule, it stops."""
        if turn.room is None:
            return Reply(turn.t("team.weekly_how"))
        if schedule is None:
            return Reply(turn.t("team.weekly_off"), undoable=bool(await self.schedules.stop(turn, None)))
        return await self._start(turn, new_report(turn, schedule, None))

    async def send(self, turn: Turn, job: SendReport) -> None:
        if (report := await self.schedules.due(turn, job)) is None:
            return
        to_place = await for_whole_room(self.memory, await self.membership.unlogged_if_left(turn))
        if report.kind == "commitments":
            to_place = replace(to_place, is_scheduled=True)
            found = await self.reports.report(to_place, await self.visibility.rooms(to_place), report.filter)
            reply = report_formatting.commitment_report(to_place, found)
            say(to_place, replace(reply, derived_from=[report.id, *reply.derived_from]))
        elif turn.room:
            is_behind = await self.reading.catch_up(turn)
            if (week := await self.weekly.week(turn, [turn.room])).ids:
                say(to_place, formatting.week(to_place, week, is_behind and to_place.t("memory.behind")))
        await turn.work.commit_and_finish(lambda: self.skip(turn, job))

    async def skip(self, turn: Turn, job: SendReport) -> None:
        if report := await self.schedules.due(turn, job):
            await self.schedules.schedule_next(turn, report)

    async def _start(self, turn: Turn, report: ScheduledReport) -> Reply:
        return report_formatting.started(turn, *await self.schedules.start(turn, report))


def _without_repeat(user: UserContext, tokens: list[str]) -> tuple[list[str], Schedule | None]:
    """Splits off the longest ending that is a repeat, such as "every Monday at 9"."""
    for start in range(max(0, len(tokens) - _MOST_WORDS_IN_A_REPEAT), len(tokens)):
        found = read_when(" ".join(tokens[start:]), user.now, region=user.person.region)
        if isinstance(found, Schedule) and found.repeats:
            return tokens[:start], found
    return tokens, None


def _weekly_time(user: UserContext, words: str) -> Schedule | None:
    if words.lower() in ON_WORDS:
        return USUAL_WEEKLY_TIME
    if clock := read_clock(words):
        return every_week(_FRIDAY, clock)
    period = find_period(words, user.now, user.zone, 1)
    if period is None or period.unit not in ("day", "minute"):
        return None
    return every_week(period.start.weekday(), period.start.time() if period.unit == "minute" else _USUAL_HOUR)
