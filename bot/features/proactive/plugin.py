"""Registers the proactive feature."""

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Priority, Subscription
from bot.core.events import DocumentChanged, FactChanged
from bot.core.plugin import drop_timer
from bot.features.proactive.handlers import QUIET_PHRASES, NotificationHandlers
from bot.features.proactive.models import (
    AcceptNudge,
    ConsiderNews,
    EditNudge,
    NudgeDue,
    PostponeNudge,
    RefuseNudge,
    ReviseNudge,
)
from bot.features.proactive.planner import NudgePlanner
from bot.features.proactive.repository import NUDGES
from bot.features.proactive.service import NudgeService


def create(container: Container) -> Plugin:
    nudges, planner = container[NudgeService], container[NudgePlanner]
    handlers = container[NotificationHandlers]
    return Plugin(
        commands=[
            ChatCommand(
                "quiet",
                handlers.quiet,
                phrases=QUIET_PHRASES,
                priority=Priority.FIRST,
                usage="[off|22:00-08:00]: by itself, stops suggestions",
            ),
        ],
        actions=[
            Handler(AcceptNudge, nudges.accept),
            Handler(EditNudge, nudges.ask_for_edit),
            Handler(PostponeNudge, nudges.postpone),
            Handler(RefuseNudge, nudges.refuse),
            Handler(ReviseNudge, nudges.revise, atomic=False),
        ],
        jobs=[
            Handler(ConsiderNews, planner.consider, atomic=False),
            Handler(NudgeDue, nudges.send, skip=drop_timer),
        ],
        subscriptions=[
            Subscription(FactChanged, planner.on_fact_changed),
            Subscription(DocumentChanged, planner.on_document_changed),
        ],
        personal_data=[PersonalData(NUDGES, text_fields=["topic", "suggestion", "evidence.text"])],
    )
