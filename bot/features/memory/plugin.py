"""Registers the memory feature."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, Hook, Permission, Plugin, Subscription
from bot.core.events import DocumentSaved, MessageLogged
from bot.core.services.facts import ResolveConflict
from bot.features.memory.claims import ClaimService
from bot.features.memory.forgetting import ForgettingService
from bot.features.memory.handlers import MemoryHandlers
from bot.features.memory.learning import LearningService
from bot.features.memory.lookups import LookupHandlers
from bot.features.memory.models import (
    DisputeClaim,
    Erase,
    EraseEverything,
    Learn,
    PinFact,
    PreviewErasure,
    RetractClaim,
    ShareFact,
    TidyMemory,
    UnshareFact,
)
from bot.features.memory.phrases import shortcut
from bot.features.memory.reading import ChatReader
from bot.features.memory.repeats import BlankingNotices, ModelRepeatJudge
from bot.features.memory.service import MemoryService
from bot.features.memory.tools import MemoryTools
from memory.memory import Memory


def create(container: Container) -> Plugin:
    handlers, lookups, service = container[MemoryHandlers], container[LookupHandlers], container[MemoryService]
    learning, forgetting, tools = container[LearningService], container[ForgettingService], container[MemoryTools].all()
    reading, claims = container[ChatReader].tool(), container[ClaimService]
    eraser = container[Memory].eraser
    eraser.judge, eraser.on_blanked = container[ModelRepeatJudge], container[BlankingNotices].tell_owner
    lookup = partial(ChatCommand, atomic=False, permission=Permission.READ)
    commands = [
        ChatCommand("remember", handlers.remember, private=False, atomic=False),
        lookup("memory", lookups.facts, usage=": all that is known about them"),
        ChatCommand("dispute", claims.command, atomic=False, usage="FACT: that someone else stated about them"),
        lookup("recall", lookups.recall),
        lookup("why", lookups.why, usage="[FACT]"),
        lookup("history", lookups.history, usage="FACT"),
        lookup("changes", lookups.changes),
        ChatCommand("undo", handlers.undo, usage=": the last change to memory, or a cancelled reminder"),
        ChatCommand("forget", handlers.forget, atomic=False, logged=False, takes_secrets=True),
        ChatCommand("pin", handlers.pin, usage="FACT"),
        lookup("share", handlers.share, usage="FACT: with a room", asks_consent=True),
        ChatCommand("unshare", handlers.unshare, usage="FACT"),
    ]
    return Plugin(
        notes_own_changes=True,
        commands=commands,
        actions=[
            Handler(ResolveConflict, service.resolve_conflict),
            Handler(DisputeClaim, claims.dispute, atomic=False),
            Handler(RetractClaim, claims.retract),
            Handler(PinFact, handlers.pin_chosen),
            Handler(UnshareFact, handlers.unshare_chosen),
            Handler(ShareFact, service.share, consent=True),
            Handler(Erase, forgetting.erase, atomic=False, logged=False, consent=True),
            Handler(PreviewErasure, forgetting.offer_with_fact, atomic=False, logged=False, consent=True),
            Handler(EraseEverything, forgetting.erase_everything, logged=False, consent=True),
        ],
        jobs=[Handler(Learn, learning.learn, atomic=False), Handler(TidyMemory, learning.tidy, atomic=False)],
        subscriptions=[
            Subscription(MessageLogged, learning.learn_soon),
            Subscription(DocumentSaved, lambda saved: learning.tidy_later(saved.turn)),
        ],
        tools=lambda _: [*tools, reading],
        shortcuts=[Hook(partial(shortcut, {command.name: command for command in commands}))],
    )
