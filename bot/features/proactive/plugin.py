"""Registers the proactive feature."""

from bot.core import (
    Agenda,
    ChatCommand,
    Container,
    DocumentChanged,
    FactChanged,
    Handler,
    PersonalData,
    Plugin,
    Priority,
    Subscription,
    TimezoneChanged,
)
from bot.features.proactive.digest import DigestService
from bot.features.proactive.handlers import QUIET_PHRASES, NotificationHandlers
from bot.features.proactive.models import (
    AcceptNudge,
    ConsiderNews,
    EditNudge,
    NudgeDue,
    PostponeNudge,
    RefuseNudge,
    ReviseNudge,
    SendDigest,
)
from bot.features.proactive.planner import NudgePlanner
from bot.features.proactive.repository import NUDGES
from bot.features.proactive.service import NudgeService


def create(container: Container) -> Plugin:
    nudges, planner, digest = container[NudgeService], container[NudgePlanner], container[DigestService]
    handlers = container[NotificationHandlers]
    container.provide(Agenda, digest)
    return Plugin(
        commands=[
            ChatCommand("digest", handlers.digest, usage="[TIME|off]: their day"),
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
            Handler(NudgeDue, nudges.send),
            Handler(SendDigest, digest.send),
        ],
        subscriptions=[
            Subscription(FactChanged, planner.on_fact_changed),
            Subscription(DocumentChanged, planner.on_document_changed),
            Subscription(TimezoneChanged, lambda changed: digest.schedule(changed.turn.in_private_chat())),
        ],
        personal_data=[PersonalData(NUDGES, text_fields=["topic", "suggestion", "evidence.text"])],
    )
