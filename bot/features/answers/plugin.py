"""Registers the answers feature."""

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Subscription
from bot.core.events import KithMentioned, MessagesOverheard, ReactionAdded
from bot.core.plugin import drop_timer
from bot.core.services.shared.reverters import FieldReverter, RecordReverter, Reverters
from bot.features.answers.handlers import AnswerHandlers
from bot.features.answers.models import (
    AnswerAttempt,
    ConsiderMessages,
    DecideAnswer,
    SendProposal,
    SendQuestionDigest,
    UpholdReply,
    WithdrawReply,
)
from bot.features.answers.repository import ANSWER_ATTEMPTS, ROOM_ANSWERS, ROOM_QUESTIONS
from bot.features.answers.tools import AnswerTools


def create(container: Container) -> Plugin:
    handlers, tools, reverters = container[AnswerHandlers], container[AnswerTools].all(), container[Reverters]
    reverters["answering"] = FieldReverter(handlers.service.read, handlers.restore, for_admins=True)
    reverters["accepted_answer"] = RecordReverter(handlers.answers)
    reverters["accepted_answer"].for_admins = True
    return Plugin(
        commands=[
            ChatCommand("answers", handlers.command, private=False, atomic=False, reads_with=r"(?:list(?: \d+)?)?"),
            ChatCommand(
                "unanswered", handlers.unanswered, private=False, atomic=False, uses_facts=True, reads_with=".*"
            ),
        ],
        actions=[
            Handler(DecideAnswer, handlers.decide, consent=True),
            Handler(UpholdReply, handlers.uphold, consent=True),
            Handler(WithdrawReply, handlers.withdraw, consent=True),
        ],
        jobs=[
            Handler(ConsiderMessages, handlers.consider, atomic=False, skip=drop_timer),
            Handler(SendProposal, handlers.send_proposal, atomic=False, skip=drop_timer),
            Handler(SendQuestionDigest, handlers.send_digest, atomic=False, skip=drop_timer),
        ],
        subscriptions=[
            Subscription(MessagesOverheard, handlers.on_overheard),
            Subscription(ReactionAdded, handlers.on_reaction),
            Subscription(KithMentioned, handlers.on_mention),
        ],
        tools=lambda user: tools if user.person.rooms else [],
        reading_topics=[handlers.tracker.topic],
        # With no `text_fields`, a record is erased whenever any part of a message that it names is.
        personal_data=[
            PersonalData(ROOM_QUESTIONS),
            PersonalData(ROOM_ANSWERS, contributors_field="accepted_by"),
            PersonalData(
                ANSWER_ATTEMPTS, ["text"], contributors_field="withdrawn_by", leaves=AnswerAttempt.without_words
            ),
        ],
    )
