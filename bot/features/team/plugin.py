"""Registers the team feature."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Subscription
from bot.core.events import FactChanged, LetterReceived, TimezoneChanged
from bot.core.plugin import Priority, drop_timer
from bot.core.ports import Decisions
from bot.core.services.shared.followers import FollowerSources
from bot.core.services.shared.reverters import RecordReverter, Reverters
from bot.features.team.agenda import CommitmentAgenda
from bot.features.team.check_ins import CheckInJobs
from bot.features.team.decisions import DECISIONS_PHRASES, DecisionHandlers
from bot.features.team.followers import CommitmentFollowers
from bot.features.team.meeting_handlers import MeetingHandlers
from bot.features.team.models import (
    AcceptCommitments,
    ChangeCommitment,
    CheckCommitments,
    CommitmentButton,
    RecordMeeting,
    ReportRequest,
    SaveCommitment,
    SaveDecision,
    SendReport,
    WithdrawDecision,
)
from bot.features.team.port import DecisionsPort
from bot.features.team.report_handlers import ReportHandlers
from bot.features.team.report_schedules import ReportScheduleService
from bot.features.team.repository import SCHEDULED_REPORTS
from bot.features.team.things import TeamThings
from bot.features.team.todo import TODO_PHRASES, TodoHandlers
from bot.features.team.tools import TeamTools
from bot.features.team.tracker import TeamTracker


def create(container: Container) -> Plugin:
    todo, decisions = container[TodoHandlers], container[DecisionHandlers]
    reports, schedules = container[ReportHandlers], container[ReportScheduleService]
    tracker, check_ins = container[TeamTracker], container[CheckInJobs]
    meetings, tools = container[MeetingHandlers], container[TeamTools].all()
    command = partial(ChatCommand, private=False, atomic=False, uses_facts=True)
    container.provide(Decisions, container[DecisionsPort])
    container[FollowerSources].by_kind["commitment"] = container[CommitmentFollowers]
    for kind in ("weekly_summary", "scheduled_report"):
        container[Reverters][kind] = RecordReverter(schedules.reports, then=schedules.resume)
    return Plugin(
        commands=[
            # The reminders would take "every Monday tell me what's late" for a task that needs a model.
            command(
                "todo", todo.command, phrases=TODO_PHRASES, priority=Priority.FIRST, reads_with="|mine|late|all|reports"
            ),
            command("decisions", decisions.command, phrases=DECISIONS_PHRASES, reads_with=""),
            command("weekly", reports.weekly_command),
        ],
        actions=[
            Handler(CommitmentButton, todo.press, atomic=False),
            Handler(ChangeCommitment, todo.change_chosen, atomic=False),
            Handler(SaveCommitment, todo.save, atomic=False),
            Handler(ReportRequest, reports.answer, atomic=False),
            Handler(AcceptCommitments, todo.accept_all, atomic=False),
            Handler(RecordMeeting, meetings.approve, atomic=False, consent=True),
            Handler(SaveDecision, decisions.save, atomic=False),
            Handler(WithdrawDecision, decisions.withdraw_chosen, atomic=False),
        ],
        jobs=[
            Handler(CheckCommitments, check_ins.check, atomic=False, skip=drop_timer),
            Handler(SendReport, reports.send, atomic=False, skip=reports.skip, repeats=True),
        ],
        subscriptions=[
            Subscription(FactChanged, check_ins.on_fact_changed),
            Subscription(LetterReceived, meetings.file_received),
            Subscription(TimezoneChanged, schedules.follow_zone),
        ],
        gates=[meetings.read_message],
        reading_topics=[tracker.topic],
        tools=lambda _: tools,
        shared_things=container[TeamThings].source,
        agenda=container[CommitmentAgenda].entries,
        personal_data=[
            PersonalData(
                SCHEDULED_REPORTS,
                text_fields=["project"],
                requested=True,
                export_as="report",
                restore=schedules.restore,
            )
        ],
    )
