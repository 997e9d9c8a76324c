"""When a place is sent which report: a room's weekly summary, or a list of what is late or open."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.core import Person, PersonRepository, Scheduler, Turn, UserContext
from bot.core.events import TimezoneChanged
from bot.core.identity.repository import RoomRepository
from bot.core.personal_data import ExportRecord
from bot.core.ports import SharedThing
from bot.core.services.shared.models import PRIVATE, ChangeAction, ThingChange
from bot.core.services.shared.reverters import ChangedSince
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import NotAllowed
from bot.features.team.models import CommitmentFilter, ScheduledReport, SendReport
from bot.features.team.repository import ScheduledReportRepository
from bot.infra.owned import new_id
from bot.timeparse import Schedule, describe_repeat
from memory.memory import Memory
from memory.text.normalization import plain

_MOST_REPORTS = 10


def report_thing(user: UserContext, report: ScheduledReport) -> SharedThing:
    """A report is posted to everyone, so in a moderated room it is for admins."""
    is_weekly = report.kind == "week"
    return SharedThing(
        kind="weekly_summary" if is_weekly else "scheduled_report",
        id="weekly" if is_weekly else report.id,
        room=report.room or PRIVATE,
        maker=report.person,
        title="" if is_weekly else describe_repeat(report.schedule, user.t.language),
        shapes_kith=True,
    )


@dataclass
class ReportScheduleService:
    """Call the methods that write in a transaction. They raise `NotAllowed`."""

    reports: ScheduledReportRepository
    scheduler: Scheduler
    shared: SharedThingService
    people: PersonRepository
    rooms: RoomRepository
    memory: Memory

    async def of_place(self, user: UserContext) -> list[ScheduledReport]:
        return await self.reports.of_place(user.scope)

    async def due(self, user: UserContext, job: SendReport) -> ScheduledReport | None:
        return next((report for report in await self.of_place(user) if _job(report) == job), None)

    async def start(self, turn: Turn, report: ScheduledReport) -> tuple[ScheduledReport, datetime]:
        """Stores a report in the place of any that says the same. Returns it, and when it is first sent."""
        if report.schedule.repeats_within_a_day:
            raise NotAllowed(turn.t("team.report_too_often"))
        others = await self.of_place(turn)
        earlier = next((each for each in others if _content(each) == _content(report)), None)
        if earlier is None and len(others) >= _MOST_REPORTS:
            raise NotAllowed(turn.t("team.too_many_reports", limit=_MOST_REPORTS))
        report = report.model_copy(update={"id": earlier.id}) if earlier else report
        thing = report_thing(turn, earlier or report)
        await self.shared.require(turn, thing)
        if (first := _next_time(turn, report)) is None:
            raise NotAllowed(turn.t("team.report_never"))
        if earlier:
            await self.reports.delete(earlier)
        await self.reports.save(report)
        await self.schedule_next(turn, report)
        action: ChangeAction = "move" if earlier else "add"
        await self.shared.record(turn, ThingChange(thing, action, earlier, report, turn.moment(first)))
        return report, first

    async def stop(self, turn: Turn, filter: CommitmentFilter | None) -> list[ScheduledReport]:
        """Stops the reports that have all that the filter names, or with None the weekly summary."""
        if turn.room:
            await self.shared.require_admin(turn, turn.room)
        stopped = [report for report in await self.of_place(turn) if _fits(report, filter)]
        for report in stopped:
            await self.shared.require(turn, report_thing(turn, report))
            await self.reports.delete(report)
            await self.scheduler.cancel(_timer(report))
        await self.shared.record(turn, *(ThingChange(report_thing(turn, each), "remove", each) for each in stopped))
        return stopped

    async def schedule_next(self, user: UserContext, report: ScheduledReport) -> None:
        """Sets the report's timer, or deletes a report whose repeat has ended."""
        if at := _next_time(user, report):
            await self.scheduler.schedule(user.address, _timer(report), _job(report), at)
        else:
            await self.reports.delete(report)

    async def resume(self, turn: Turn, restored: Sequence[ScheduledReport]) -> None:
        """Sets the timers of the reports that /undo has brought back, unless the place has a newer one of the same."""
        for report in restored:
            if sum(_content(each) == _content(report) for each in await self.of_place(turn)) > 1:
                raise ChangedSince
            await self.schedule_next(turn.for_person(await self.people.get(report.person) or turn.person), report)

    async def give(self, turn: Turn, thing: SharedThing, receiver: Person) -> None:
        """Makes a room's order for a report someone else's. From then on it goes by their time zone."""
        for report in await self.of_place(turn):
            if report_thing(turn, report).key == thing.key:
                await self.reports.delete(report)
                await self.reports.save(given := report.model_copy(update={"person": receiver.id}))
                await self.schedule_next(turn.for_person(receiver), given)

    async def follow_zone(self, changed: TimezoneChanged) -> None:
        turn = changed.turn
        for report in await self.reports.of_person(turn.person.id):
            if report.room is None:
                await self.schedule_next(turn.in_private_chat(), report)
            elif room := await self.rooms.get(report.room):
                await self.schedule_next(turn.in_room(room), report)

    async def restore(self, user: UserContext, record: ExportRecord) -> bool | None:
        """Imports a private report. A room's is left out, since a file cannot prove that the room wants it."""
        report = ScheduledReport.model_validate(record)
        if report.room or user.room or report.kind == "week":
            return None
        owner = user.person if report.owner == report.person else await self.people.get(report.owner)
        report = report.model_copy(
            update={"id": new_id(), "person": user.person.id, "owner": owner.id if owner else ""}
        )
        others = await self.of_place(user)
        is_known = any(_content(each) == _content(report) for each in others)
        if is_known or await self.memory.log.any_erased(user.scope, report.derived_from):
            return False
        if len(others) >= _MOST_REPORTS or report.schedule.repeats_within_a_day:
            raise ValueError(f"a chat can have {_MOST_REPORTS} reports, and each comes at most once a day")
        await self.reports.save(report)
        await self.schedule_next(user, report)
        return True


def new_report(turn: Turn, schedule: Schedule, filter: CommitmentFilter | None) -> ScheduledReport:
    """With no filter, it is the room's weekly summary."""
    if filter is None:
        return ScheduledReport(person=turn.person.id, room=turn.scope.room, schedule=schedule)
    return ScheduledReport(
        person=turn.person.id, room=turn.scope.room, schedule=schedule, kind="commitments", **dict(filter)
    )


def _next_time(user: UserContext, report: ScheduledReport) -> datetime | None:
    return next(iter(report.schedule.in_zone(user.zone).upcoming(user.now)), None)


def _content(report: ScheduledReport) -> tuple[object, ...]:
    return report.kind, report.late, report.owner or plain(report.owner_name), plain(report.project)


def _fits(report: ScheduledReport, filter: CommitmentFilter | None) -> bool:
    if filter is None or report.kind == "week":
        return filter is None and report.kind == "week"
    is_owner = report.owner == filter.owner if report.owner and filter.owner else report.owner_name == filter.owner_name
    is_project = plain(filter.project) in ("", plain(report.project))
    return (report.late or not filter.late) and (is_owner or not filter.owner_name) and is_project


def _job(report: ScheduledReport) -> SendReport:
    return SendReport() if report.kind == "week" else SendReport(report=report.id)


def _timer(report: ScheduledReport) -> str:
    return f"weekly:{report.room}" if report.kind == "week" else f"report:{report.id}"
