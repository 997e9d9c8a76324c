"""Registers the team feature."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Subscription
from bot.core.events import FactChanged
from bot.core.plugin import drop_timer
from bot.core.services.shared.followers import FollowerSources
from bot.core.services.shared.reverters import RecordReverter, Reverters
from bot.features.team.agenda import CommitmentAgenda
from bot.features.team.check_ins import CheckInJobs
from bot.features.team.decisions import DECISIONS_PHRASES, DecisionHandlers
from bot.features.team.followers import CommitmentFollowers
from bot.features.team.models import (
    ChangeCommitment,
    CheckCommitments,
    CommitmentButton,
    SaveCommitment,
    SaveDecision,
    SendWeeklySummary,
    WithdrawDecision,
)
from bot.features.team.repository import WEEKLY_SUMMARIES
from bot.features.team.things import TeamThings
from bot.features.team.todo import TODO_PHRASES, TodoHandlers
from bot.features.team.tools import TeamTools
from bot.features.team.tracker import TeamTracker
from bot.features.team.weekly_handlers import WeeklyHandlers


def create(container: Container) -> Plugin:
    todo, decisions, weekly = container[TodoHandlers], container[DecisionHandlers], container[WeeklyHandlers]
    tracker, check_ins = container[TeamTracker], container[CheckInJobs]
    tools = container[TeamTools].all()
    command = partial(ChatCommand, private=False, atomic=False, uses_facts=True)
    container[FollowerSources].by_kind["commitment"] = container[CommitmentFollowers]
    container[Reverters]["weekly_summary"] = RecordReverter(weekly.service.summaries, then=weekly.service.resume)
    return Plugin(
        commands=[
            command("todo", todo.command, phrases=TODO_PHRASES, reads_with="|mine"),
            command("decisions", decisions.command, phrases=DECISIONS_PHRASES, reads_with=""),
            command("weekly", weekly.command),
        ],
        actions=[
            Handler(CommitmentButton, todo.press, atomic=False),
            Handler(ChangeCommitment, todo.change_chosen, atomic=False),
            Handler(SaveCommitment, todo.save, atomic=False),
            Handler(SaveDecision, decisions.save, atomic=False),
            Handler(WithdrawDecision, decisions.withdraw_chosen, atomic=False),
        ],
        jobs=[
            Handler(CheckCommitments, check_ins.check, atomic=False, skip=drop_timer),
            Handler(SendWeeklySummary, weekly.send, atomic=False, skip=weekly.skip, repeats=True),
        ],
        subscriptions=[Subscription(FactChanged, check_ins.on_fact_changed)],
        reading_topics=[tracker.topic],
        tools=lambda _: tools,
        shared_things=container[TeamThings].source,
        agenda=container[CommitmentAgenda].entries,
        personal_data=[PersonalData(WEEKLY_SUMMARIES)],
    )
