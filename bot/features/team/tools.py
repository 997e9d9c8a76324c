"""The model's tools for commitments, decisions and reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Final, Literal

from pydantic import Field

from bot.core import (
    Fault,
    Offered,
    Permission,
    Room,
    Tool,
    ToolContext,
    ToolFailed,
    ToolInput,
    ToolResult,
    Turn,
    tool,
)
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import rooms_named
from bot.core.services.reading.service import ReadingService
from bot.core.tools import records_in_parts
from bot.features.team import formatting, report_formatting
from bot.features.team.commitments import CommitmentService
from bot.features.team.decisions import room_to_change
from bot.features.team.meeting_handlers import MeetingHandlers
from bot.features.team.models import (
    ChangeSource,
    Commitment,
    CommitmentFilter,
    CommitmentRefused,
    Decision,
    DecisionHistory,
    Details,
    OwnerUnclear,
    ReportRequest,
    Tracked,
    UnknownName,
)
from bot.features.team.report_handlers import USUAL_WEEKLY_TIME, ReportHandlers
from bot.features.team.report_schedules import ReportScheduleService
from bot.features.team.reports import CommitmentReportService
from bot.features.team.rules import parse_due, with_unclear_due
from bot.features.team.service import TeamService
from bot.features.team.weekly import WeeklySummaryService
from bot.infra.i18n import Markup, shortened
from bot.timeparse import Schedule, read_when
from memory import Entry
from memory.memory import Memory


class ListCommitments(ToolInput):
    """Who has promised what, the soonest first, with each person's numbers of open and late tasks."""

    state: Literal["pending", "late", "done", "dropped"] = "pending"
    room: str = Field("", description="Leave it out for all rooms")
    owner: str = Field("", description='A name, or "me"')
    project: str = Field("", description="A project, or anything else that tasks mention")
    part: int = Field(1, ge=1)


class EditCommitment(ToolInput):
    """Record or change who does a task."""

    action: Literal["add", "done", "drop", "accept", "refuse", "give", "move"]
    task: str = Field(min_length=1, description="To change one: its exact words")
    owner: str = Field("", description="To add or give it for someone else")
    due: str = Field("", description='To add or move it. In English: "Friday", "3 May at 17:00"')
    room: str = Field("", description="If it is another room's")


class ListDecisions(ToolInput):
    """What their rooms have decided, with what each decision replaced, and who disagrees."""

    room: str = ""
    part: int = Field(1, ge=1)


class EditDecision(ToolInput):
    """Record a room's decision or the person's disagreement with one, or drop either."""

    action: Literal["add", "dispute", "drop"]
    topic: str = Field(min_length=1)
    text: str = ""
    why: str = ""
    room: str = ""


class ReadMeeting(ToolInput):
    """Show the actions and decisions of a meeting's transcript or minutes, which the person records with one press.

    Give a saved document's title. With none, it is the text that they reply to, or the latest file or long message.
    """

    document: str = ""


class ShowWeek(ToolInput):
    """Show what was done, slipped and decided in the last week, and what is waiting."""


class ScheduleReport(ToolInput):
    """Have Kith send this chat a report again and again: what is late, what is open, or a room's weekly summary.

    Use this for them, and not a reminder or a scheduled task. It also stops and lists them.
    """

    action: Literal["start", "stop", "list"]
    report: Literal["late", "open", "weekly_summary"] = "late"
    when: str = Field("", description='To start one. A repeat in English: "every Monday at 9:00"')
    owner: str = Field("", description="For one person's tasks only")
    project: str = Field("", description="For one room's or project's tasks only")
    privately: bool = Field(False, description='For "send me", said in a room. Otherwise it is posted there')


@dataclass
class TeamTools:
    team: TeamService
    commitments: CommitmentService
    weekly: WeeklySummaryService
    reports: CommitmentReportService
    schedules: ReportScheduleService
    report_handlers: ReportHandlers
    meetings: MeetingHandlers
    reading: ReadingService
    visibility: VisibilityService
    announcer: FactAnnouncer
    memory: Memory

    def all(self) -> list[Tool]:
        # These tools first have a model read the rooms' unread talk, and commit what it finds.
        team_tool = partial(tool, seconds=300, runs_alone=True)
        on_request = partial(team_tool, confirms=True, offered=Offered.ON_REQUEST)
        return [
            team_tool(
                "list_commitments",
                ListCommitments,
                self._list_commitments,
                Permission.READ,
                brief="",
                characters=12_000,
            ),
            team_tool(
                "change_commitment",
                EditCommitment,
                self._edit_commitment,
                Permission.CHANGE,
                confirms=True,
                needs_person=True,
                one_message=True,
                brief="due in English",
            ),
            team_tool("list_decisions", ListDecisions, self._list_decisions, Permission.READ, brief=""),
            on_request("change_decision", EditDecision, self._edit_decision, Permission.CHANGE),
            on_request("record_meeting", ReadMeeting, self._read_meeting, Permission.READ),
            on_request("weekly_summary", ShowWeek, self._show_week, Permission.READ),
            on_request("schedule_late_report", ScheduleReport, self._schedule_report, Permission.CHANGE),
        ]

    async def _list_commitments(self, call: ToolContext, given: ListCommitments) -> object:
        turn, (rooms, warning) = call.turn, await self._read_rooms(call, given.room)
        is_pending = given.state in ("pending", "late")
        base = CommitmentFilter(late=given.state == "late")

        async def filters_in(place: Turn) -> list[CommitmentFilter]:
            return await self.reports.filters(place, base, given.owner, given.project)

        problem = None
        try:
            filters = await filters_in(turn)
        except UnknownName as unknown:
            filters, problem = [], f"No person, room or project that can be seen here is called {unknown.words!r}."
        if len(filters) > 1:
            return {"problem": "Ask which of these people they mean.", "owners": [each.owner_name for each in filters]}
        report = await self.reports.report(turn, rooms, filters[0], only_rooms=bool(given.room)) if filters else None
        if is_pending and given.part == 1 and not given.room:
            await self.report_handlers.complete_privately(turn, report, filters_in)
        if report is None:
            return {"problem": problem}
        items = report.items if is_pending else [item for item in report.finished if item.details.state == given.state]

        def record(item: Tracked[Commitment]) -> dict[str, object]:
            details, late_by = item.details, report_formatting.late_by(item, turn.now, "en")
            return {
                "task": details.task,
                "owner": report.name_of(item),
                "state": details.state,
                "due": f"{details.due_at(turn.now.tzinfo):%F %H:%M}" if details.has_time else details.due,
                "late": bool(late_by),
                "room": item.room.title if item.room else "",
            } | {name: value for name, value in (("late_by", late_by), ("project", details.project)) if value}

        page = _as_data(call, items, [record(item) for item in items], given.part, warning)
        if turn.room:  # This is said whether or not there are others, so it tells the room nothing.
            page["covers"] = "Only the rooms that everyone here can read."
        return page | ({"by_person": records_in_parts(report.workloads, given.part)} if is_pending else {})

    async def _edit_commitment(self, call: ToolContext, given: EditCommitment) -> ToolResult:
        turn, (rooms, _) = call.turn, await self._read_rooms(call, given.room)
        due = parse_due(given.due, turn.said_at, turn.zone) or ""
        unclear_due = shortened(given.due, 60) if given.action == "add" and not due else ""
        if not (due or unclear_due) and (given.due or given.action == "move"):
            raise ToolFailed(Fault.LOGIC, "`due` is not a day or a time in English")
        if given.action == "give" and not given.owner:
            raise ToolFailed(Fault.LOGIC, "`owner` is required")
        if (due and given.action not in ("add", "move")) or (given.owner and given.action not in ("add", "give")):
            raise ToolFailed(
                Fault.LOGIC, "only `move` changes the date, and only `give` the owner: make a call for each"
            )
        try:
            if given.action == "add":
                room = rooms[0] if given.room else turn.room
                if room != turn.room:
                    call.require_approval_unless_said(given.task, unclear_due)
                task = with_unclear_due(given.task, unclear_due)
                change = await self.commitments.plan_add(turn, room, task, due, given.owner)
            else:
                target = due if given.action == "move" else given.owner
                found = await self.commitments.find(turn, rooms, given.task)
                if not isinstance(found, Tracked):
                    return call.show(formatting.which_commitment(turn, found, given.task, given.action, target))
                change = await self.commitments.plan_edit(turn, found, given.action, target)
        except (CommitmentRefused, OwnerUnclear) as error:
            return call.show(formatting.refused(turn, error, shortened(given.task, 120)))

        async def store() -> ToolResult:
            stored = await self.commitments.store(turn, change, await self._request(call))
            result = call.show(formatting.commitment_stored(turn, stored, unclear_due))
            await self.announcer.offer(turn, stored.offers if isinstance(stored, Tracked) else ())
            return result

        return await call.commit(store)

    async def _list_decisions(self, call: ToolContext, given: ListDecisions) -> object:
        turn, (rooms, warning) = call.turn, await self._read_rooms(call, given.room)
        histories = await self.team.decision_histories(turn, rooms)
        histories = [each for each in histories if each.current.room in rooms or not given.room]

        def record(item: Tracked[Decision]) -> dict[str, object]:
            day = item.fact.valid_from.astimezone(turn.now.tzinfo).date()
            claim = {"state": "only a member's claim"} if item.is_claim and item.details.state == "decided" else {}
            return item.details.model_dump(exclude_defaults=True) | {"by": item.fact.speaker, "on": day} | claim

        items = [history.current for history in histories]
        records = [
            record(item)
            | {"room": item.room and item.room.title, "earlier": [record(old) for old in history.earlier]}
            | ({"link": history.link} if history.link else {})
            for item, history in zip(items, histories, strict=True)
        ]
        return _as_data(call, items, records, given.part, warning)

    async def _edit_decision(self, call: ToolContext, given: EditDecision) -> ToolResult:
        turn, (rooms, _) = call.turn, await self._read_rooms(call, given.room)
        if (room := room_to_change(turn, rooms)) is None:
            return call.show(turn.t("team.decisions_room"))
        if given.action != "drop" and not given.text:
            raise ToolFailed(Fault.LOGIC, "`text` is required")
        if given.action != "drop" and turn.room != room:
            call.require_approval_unless_said(given.topic, given.text, given.why)
        origin = ChangeSource(turn, await self._request(call))

        async def change() -> ToolResult:
            if given.action != "drop":
                state: Final = "decided" if given.action == "add" else "disagreement"
                new = Decision(topic=given.topic, text=given.text, state=state, why=given.why)
                stored = await self.team.record_decision(origin, room, new)
                result = call.show(formatting.decision_stored(turn, stored))
                await self.announcer.offer(turn, stored.current.offers if isinstance(stored, DecisionHistory) else ())
                return result
            found = await self.team.to_withdraw(turn, rooms, given.topic)
            if not isinstance(found, Tracked):
                return call.show(formatting.which_decision(turn, found))
            ended = await self.team.withdraw(origin, found)
            result = call.show(formatting.decision_withdrawn(turn, ended))
            await self.announcer.offer(turn, ended.offers if isinstance(ended, Tracked) else ())
            return result

        return await call.commit(change)

    async def _read_meeting(self, call: ToolContext, given: ReadMeeting) -> ToolResult:
        if (transcript := await self.meetings.find(call.turn, given.document)) is None:
            raise ToolFailed(Fault.UNAVAILABLE, "no one such text is here; read_document lists the documents")
        if (reply := await self.meetings.asked_for(call.turn, transcript)) is None:
            raise ToolFailed(Fault.UNAVAILABLE, "the transcript could not be read just now")
        return call.show(reply)

    async def _show_week(self, call: ToolContext, _: ShowWeek) -> ToolResult:
        rooms, warning = await self._read_rooms(call, "")
        return call.show(formatting.week(call.turn, await self.weekly.week(call.turn, rooms), warning))

    async def _schedule_report(self, call: ToolContext, given: ScheduleReport) -> ToolResult:
        is_weekly, stops = given.report == "weekly_summary", given.action == "stop"
        turn, show = (call.turn.in_private_chat(), call.show_privately) if given.privately else (call.turn, call.show)
        if given.action == "list":
            return show(report_formatting.scheduled(turn, await self.schedules.of_place(turn)))
        schedule = None if stops else _repeat(turn, given.when, USUAL_WEEKLY_TIME if is_weekly else None)
        try:
            base = CommitmentFilter(late=given.report == "late")
            filters = [base] if is_weekly else await self.reports.filters(turn, base, given.owner, given.project)
        except UnknownName as unknown:
            return show(report_formatting.unknown_name(turn, unknown))
        requests = [ReportRequest(filter=each, schedule=schedule, stops=stops) for each in filters]
        if len(requests) > 1:
            return show(report_formatting.which_owner(turn, requests))

        async def change() -> ToolResult:
            handlers = self.report_handlers
            reply = handlers.set_weekly(turn, schedule) if is_weekly else handlers.set_report(turn, requests[0])
            return show(await reply)

        return await call.commit(change)

    async def _request(self, call: ToolContext) -> Entry | None:
        """Returns the person's latest message in the task, so that the record is erased together with it."""
        messages = await self.memory.log.get(call.turn.scope, call.derived_from)
        own = [entry for entry in messages if entry.person == call.turn.person.id and entry.role == "person"]
        return max(own, key=lambda entry: entry.at, default=None)

    async def _read_rooms(self, call: ToolContext, name: str) -> tuple[list[Room], Markup | None]:
        """Returns the rooms that are meant, once their unread talk has been read, and a warning if some is left."""
        rooms = await self.visibility.rooms(call.turn)
        chosen = rooms_named(name, rooms) if name else rooms
        if name and len(chosen) != 1:
            titles = ", ".join(room.title for room in rooms) or "none"
            raise ToolFailed(Fault.LOGIC, f"`room` must be one of those that can be seen here: {titles}")
        return chosen, await self.reading.catch_up(call.turn)


def _repeat(turn: Turn, when: str, usual: Schedule | None) -> Schedule:
    schedule = read_when(when, turn.now, region=turn.person.region) if when else usual
    if not (isinstance(schedule, Schedule) and schedule.repeats):
        raise ToolFailed(Fault.LOGIC, '`when` must be a repeat in English, such as "every Monday at 9:00"')
    return schedule


def _as_data(
    call: ToolContext, items: Sequence[Tracked[Details]], records: Sequence[object], part: int, warning: Markup | None
) -> dict[str, object]:
    page = records_in_parts(records, part)
    call.cite(item.fact.id for item, record in zip(items, records, strict=True) if record in page["items"])
    if any(item.fact.person != call.turn.person.id for item in items):
        call.note_outside_text()
    return {**page, "warning": warning} if warning else {**page}
