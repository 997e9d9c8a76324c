"""Registers the polls feature."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Subscription
from bot.core.events import RequestEdited, TimezoneChanged
from bot.core.ports import Handover, Polls, ThingSource
from bot.core.services.shared.reverters import FieldReverter, RecordReverter, Reverters
from bot.features.polls.answering import PollAnswering
from bot.features.polls.delivery import PollDelivery
from bot.features.polls.handlers import PollHandlers
from bot.features.polls.models import (
    AdvancePoll,
    CastVote,
    ClosePoll,
    DeclinePoll,
    LeaveStandups,
    RecordPollResult,
    SetBlocked,
    StartPollAnswer,
    StartStandup,
    SubmitPollAnswer,
    WrittenPollAnswer,
)
from bot.features.polls.repository import POLL_ANSWERS, POLLS, STANDUPS
from bot.features.polls.service import PollAnswerReverter
from bot.features.polls.standup_handlers import StandupHandlers
from bot.features.polls.tools import PollTools
from bot.features.polls.transfer import PollTransfer
from bot.features.polls.voting import PollVoting


def create(container: Container) -> Plugin:
    polls, standups, answering = container[PollHandlers], container[StandupHandlers], container[PollAnswering]
    delivery, transfer, tools = container[PollDelivery], container[PollTransfer], container[PollTools].all()
    voting = container[PollVoting]
    container.provide(Polls, polls)
    container[Reverters].update(
        poll=FieldReverter(polls.service.read_state, polls.service.write_state),
        poll_answer=container[PollAnswerReverter],
        standup=RecordReverter(standups.service.standups, then=standups.service.resume, ignored={"next_at"}),
        standup_part=FieldReverter(standups.service.read_left, standups.service.write_left),
    )
    command = partial(ChatCommand, private=False, atomic=False)
    return Plugin(
        commands=[
            command("poll", polls.poll),
            command("vote", voting.command, logged=False),
            command("meet", polls.meet, uses_facts=True),
            command("standup", standups.command),
        ],
        actions=[
            # A press is not logged, so that no prompt and no summary of the room can tell a secret vote.
            Handler(CastVote, voting.press, logged=False),
            Handler(StartPollAnswer, answering.start_answer, atomic=False, consent=True),
            Handler(SetBlocked, answering.start_answer, atomic=False),
            Handler(DeclinePoll, answering.decline, atomic=False),
            Handler(WrittenPollAnswer, answering.written, atomic=False),
            Handler(SubmitPollAnswer, answering.submit, atomic=False, consent=True),
            Handler(ClosePoll, polls.end_chosen),
            Handler(RecordPollResult, polls.record_result, consent=True),
            Handler(LeaveStandups, standups.leave),
        ],
        jobs=[
            Handler(AdvancePoll, delivery.advance, skip=partial(delivery.advance, is_restored=True)),
            Handler(StartStandup, standups.start, atomic=False, skip=standups.skip, repeats=True),
        ],
        subscriptions=[
            Subscription(TimezoneChanged, standups.service.follow_zone),
            Subscription(RequestEdited, answering.edited),
        ],
        tools=lambda user: tools if user.person.rooms else [],
        shared_things=ThingSource(standups.service.things, Handover(standups.service.things, standups.service.give)),
        personal_data=[
            PersonalData(
                POLLS,
                ["question", "options"],
                requested=True,
                export_as="poll",
                withheld=["invitations"],
                describe=transfer.describe,
                restore=transfer.restore_poll,
            ),
            PersonalData(POLL_ANSWERS, ["text"], export_as="poll_answer", restore=transfer.restore_answer),
            PersonalData(STANDUPS, ["question"], requested=True, export_as="standup", restore=transfer.restore_standup),
        ],
    )
