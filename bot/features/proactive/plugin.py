"""Registers the proactive feature."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin, Priority, Subscription
from bot.core.events import DocumentChanged, FactChanged
from bot.core.plugin import drop_timer
from bot.core.services.shared.preferences import NotificationSettings
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.proactive.handlers import QUIET_PHRASES, ProactiveHandlers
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
from bot.features.proactive.tools import QuietTools


def create(container: Container) -> Plugin:
    handlers, planner, tools = container[ProactiveHandlers], container[NudgePlanner], container[QuietTools].all()
    settings, nudges = container[NotificationSettings], container[NudgeService]
    container[Reverters]["quiet_times"] = FieldReverter(settings.read, settings.write)
    container[Reverters]["suggestion"] = FieldReverter(nudges.read_state, nudges.write_state)
    return Plugin(
        commands=[ChatCommand("quiet", handlers.quiet, phrases=QUIET_PHRASES, priority=Priority.FIRST)],
        actions=[
            Handler(AcceptNudge, partial(handlers.decide, "accept")),
            Handler(EditNudge, handlers.ask_for_edit),
            Handler(PostponeNudge, partial(handlers.decide, "later")),
            Handler(RefuseNudge, partial(handlers.decide, "never")),
            Handler(ReviseNudge, handlers.revise, atomic=False),
        ],
        jobs=[
            Handler(ConsiderNews, planner.consider, atomic=False),
            Handler(NudgeDue, handlers.send, skip=drop_timer),
        ],
        subscriptions=[
            Subscription(FactChanged, planner.on_fact_changed),
            Subscription(DocumentChanged, planner.on_document_changed),
        ],
        tools=lambda _: tools,
        personal_data=[PersonalData(NUDGES, text_fields=["topic", "suggestion", "evidence.text"])],
    )
